using System;
using System.Collections.Generic;
using System.Linq;

namespace AbcRl
{
    /// <summary>
    /// Finds the action that best explains how an agent's heading changed. It fits medians, which
    /// are robust to collisions and to decisions truncated by an episode end.
    /// </summary>
    sealed class TurnDetector
    {
        public const int MinDecisionCount = 100;

        /// <summary>After this many decisions, an action that was never taken counts as no turn.</summary>
        public const int MaxDecisionCount = 1000;

        const int MinSampleCount = 5;
        const double MinExplainedFraction = 0.6, MinActionMagnitude = 0.2, MinDegrees = 0.25;

        readonly ActionLayout _actions;
        readonly List<(float[] continuous, int[] discrete, double degrees)> _samples =
            new List<(float[], int[], double)>();

        public TurnDetector(ActionLayout actions) => _actions = actions;

        public int DecisionCount => _samples.Count;

        /// <summary>Records one decision's actions and the resulting heading change.</summary>
        public void Add(float[] continuous, int[] discrete, double degrees) =>
            _samples.Add((continuous.ToArray(), discrete.ToArray(), degrees));

        /// <summary>The turn mapping, or null while no action explains turns in both directions.</summary>
        public Turn Detect()
        {
            if (DecisionCount < MinDecisionCount) return null;
            var bestTurn = Enumerable.Range(0, _actions.Branches.Length).Select(FitBranch)
                .Concat(Enumerable.Range(0, _actions.Continuous).Select(FitContinuous))
                .Where(turn => turn != null)
                .OrderBy(SumAbsoluteResiduals)
                .FirstOrDefault();
            var totalDegrees = _samples.Sum(sample => Math.Abs(sample.degrees));
            return bestTurn != null && SumAbsoluteResiduals(bestTurn) < (1 - MinExplainedFraction) * totalDegrees
                ? bestTurn
                : null;
        }

        Turn FitBranch(int branch)
        {
            var degrees = new double[_actions.Branches[branch]];
            for (var action = 0; action < degrees.Length; action++)
            {
                var turns = _samples.Where(sample => sample.discrete[branch] == action)
                    .Select(sample => sample.degrees).ToList();
                if (turns.Count >= MinSampleCount) degrees[action] = GetRoundedMedian(turns);
                else if (DecisionCount < MaxDecisionCount) return null;
            }
            return degrees.Min() < 0 && degrees.Max() > 0 ? new Turn { branch = branch, degrees = degrees } : null;
        }

        Turn FitContinuous(int action)
        {
            var activeSamples =
                _samples.Where(sample => Math.Abs(sample.continuous[action]) > MinActionMagnitude).ToList();
            var positiveCount = activeSamples.Count(sample => sample.continuous[action] > 0);
            if (Math.Min(positiveCount, activeSamples.Count - positiveCount) < MinSampleCount) return null;
            var degrees =
                GetRoundedMedian(activeSamples.Select(sample => sample.degrees / sample.continuous[action]).ToList());
            return degrees == 0 ? null : new Turn { continuous = action, degrees = new[] { degrees } };
        }

        double SumAbsoluteResiduals(Turn turn) =>
            _samples.Sum(sample => Math.Abs(sample.degrees - turn.DegreesOf(sample.continuous, sample.discrete)));

        static double GetRoundedMedian(List<double> degrees)
        {
            degrees.Sort();
            var median = degrees[degrees.Count / 2];
            return Math.Abs(median) < MinDegrees ? 0 : Math.Round(median, 1);
        }
    }
}
