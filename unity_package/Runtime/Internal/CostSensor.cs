using System;

namespace AbcRl
{
    /// <summary>
    /// Observes the amount of each cost reported since the previous observation. The trainer attributes it to
    /// the previous action, like a reward.
    /// </summary>
    sealed class CostSensor : BufferedVectorSensor
    {
        public readonly string[] Names;

        readonly float[] _pendingAmounts;

        public CostSensor(HumanLike owner, string[] names)
            : base(owner, SensorNames.GetCostSensorName(names), names.Length) =>
            (Names, _pendingAmounts) = (names, new float[names.Length]);

        public void Report(string name, float amount)
        {
            var index = Array.IndexOf(Names, name);
            if (index < 0)
                throw new ArgumentException(
                    $"\"{name}\" is not among the costs of {Owner.name}, which are [{string.Join(", ", Names)}]. " +
                    "Add it under Costs on Human Like, before the agent is enabled.");
            _pendingAmounts[index] += amount;
        }

        public override void Update()
        {
            _pendingAmounts.CopyTo(Values, 0);
            Array.Clear(_pendingAmounts, 0, _pendingAmounts.Length);
        }
    }
}
