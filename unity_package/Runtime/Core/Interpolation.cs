using System;

namespace AbcRl
{
    /// <summary>A position between two adjacent rows of a table, for linear interpolation.</summary>
    readonly struct Interpolation<T>
    {
        readonly T _low, _high;
        readonly double _fraction;

        Interpolation(T low, T high, double fraction) => (_low, _high, _fraction) = (low, high, fraction);

        /// <summary>
        /// Locates <paramref name="value"/> in an ascending <paramref name="column"/>. Ties resolve to the last
        /// row, and an out-of-range value is clamped.
        /// </summary>
        public static Interpolation<T> Find(T[] rows, Func<T, double> column, double value)
        {
            var nextIndex = 0;
            while (nextIndex < rows.Length && column(rows[nextIndex]) <= value) nextIndex++;
            T low = rows[Math.Max(nextIndex - 1, 0)], high = rows[Math.Min(nextIndex, rows.Length - 1)];
            var width = column(high) - column(low);
            return new Interpolation<T>(low, high, width > 0 ? (value - column(low)) / width : 0);
        }

        public double Interpolate(Func<T, double> column) => column(_low) + _fraction * (column(_high) - column(_low));
    }
}
