using System;
using System.Linq;

namespace AbcRl
{
    /// <summary>Which action turns the agent, and by how many degrees a decision.</summary>
    [Serializable]
    public sealed class Turn
    {
        /// <summary>The discrete branch that turns, or -1.</summary>
        public int branch = -1;

        /// <summary>The continuous action that turns, or -1.</summary>
        public int continuous = -1;

        /// <summary>One entry for each action of the branch, or the turn at an action of 1.</summary>
        public double[] degrees = Array.Empty<double>();

        public bool IsSet => branch >= 0 || continuous >= 0;

        public bool IsAnalogue => branch < 0 && continuous >= 0;

        /// <summary>The turn in an agent's actions; 0 if the mapping is out of range for them.</summary>
        public double DegreesOf(float[] continuousActions, int[] discreteActions)
        {
            if (branch >= 0)
            {
                var action = branch < discreteActions.Length ? discreteActions[branch] : -1;
                return action >= 0 && action < degrees.Length ? degrees[action] : 0;
            }
            var isValid = continuous >= 0 && continuous < continuousActions.Length && degrees.Length > 0;
            return isValid ? continuousActions[continuous] * degrees[0] : 0;
        }

        public Turn Copy() =>
            new Turn { branch = branch, continuous = continuous, degrees = degrees.ToArray() };

        /// <summary>The mapping in the YAML syntax of a trainer config.</summary>
        public override string ToString() => IsAnalogue
            ? $"{{continuous: {continuous}, degrees: {Yaml.FormatNumber(degrees.FirstOrDefault())}}}"
            : $"{{branch: {branch}, degrees: [{string.Join(", ", degrees.Select(Yaml.FormatNumber))}]}}";
    }
}
