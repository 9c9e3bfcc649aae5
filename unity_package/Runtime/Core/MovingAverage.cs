using System;

namespace AbcRl
{
    /// <summary>The mean of the latest values, up to a fixed number of them.</summary>
    sealed class MovingAverage
    {
        readonly double[] _values;
        int _nextIndex;

        public MovingAverage(int capacity) => _values = new double[capacity];

        public int Capacity => _values.Length;

        public int Count { get; private set; }

        /// <summary>
        /// 0 if empty. The sum is recomputed, since a running sum would keep a large value's rounding error.
        /// </summary>
        public double GetMean()
        {
            var sum = 0.0;
            for (var i = 0; i < Count; i++) sum += _values[i];
            return sum / Math.Max(Count, 1);
        }

        public void Add(double value)
        {
            _values[_nextIndex] = value;
            _nextIndex = (_nextIndex + 1) % Capacity;
            Count = Math.Min(Count + 1, Capacity);
        }

        public void Fill(double value)
        {
            for (var i = 0; i < Capacity; i++) Add(value);
        }

        public void Clear() => _nextIndex = Count = 0;
    }
}
