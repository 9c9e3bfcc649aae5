using System;
using System.Linq;

namespace AbcRl
{
    /// <summary>How turns are measured. The fields are keys of a trainer config's human_like.</summary>
    [Serializable]
    public class Turning
    {
        public const int MaxWindow = 1000;

        public Turn turn = new Turn();

        /// <summary>Two opposite turns within this many decisions are shaking.</summary>
        public int window = 8;

        /// <summary>An analogue turn of at most this many degrees counts as none.</summary>
        public double dead_zone = 3;

        /// <summary>0 where it is not known.</summary>
        public double decisions_per_second;

        internal int Window => Math.Min(Math.Max(window, 2), MaxWindow);

        internal double DeadZone => turn.IsAnalogue ? Math.Max(dead_zone, 0) : 0;

        public Turning Copy() => new Turning
        {
            turn = turn.Copy(), window = window, dead_zone = dead_zone, decisions_per_second = decisions_per_second,
        };

        /// <summary>An error message if the mapping is invalid for <paramref name="actions"/>, or null.</summary>
        internal string FindError(ActionLayout actions)
        {
            if (!turn.IsSet) return null;
            if (turn.degrees.Any(degrees => double.IsNaN(degrees) || double.IsInfinity(degrees)))
                return "Degrees must be finite numbers.";
            return turn.IsAnalogue ? FindContinuousError(actions) : FindDiscreteError(actions);
        }

        string FindContinuousError(ActionLayout actions)
        {
            if (turn.continuous >= actions.Continuous)
                return $"The agent has no continuous action {turn.continuous}: it has {actions}.";
            if (turn.degrees.Length != 1 || turn.degrees[0] == 0)
                return "Degrees of a continuous action is one number other than 0.";
            if (Math.Abs(turn.degrees[0]) <= DeadZone)
                return $"A dead zone of {dead_zone}° hides every turn. Lower it.";
            return null;
        }

        string FindDiscreteError(ActionLayout actions)
        {
            if (turn.branch >= actions.Branches.Length)
                return $"The agent has no branch {turn.branch}: it has {actions}.";
            var size = actions.Branches[turn.branch];
            if (actions.IsOrdered && turn.degrees.Length != size)
                return $"Branch {turn.branch} has {size} actions, so Degrees needs {size} numbers.";
            if (!turn.degrees.Any(degrees => degrees > 0) || !turn.degrees.Any(degrees => degrees < 0))
                return "Degrees needs a turn each way: a positive number and a negative one.";
            return null;
        }
    }
}
