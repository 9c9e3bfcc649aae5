namespace AbcRl.Samples.Banana
{
    /// <summary>SplitMix64, seeded as abcrl's built-in game seeds it.</summary>
    public sealed class SplitMix64
    {
        ulong _state;

        public SplitMix64(int seed, int area) => _state = ((ulong)(uint)seed << 32) + (ulong)area;

        /// <summary>The next number in [0, 1).</summary>
        public double NextDouble()
        {
            var bits = _state += 0x9E3779B97F4A7C15;
            bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
            bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
            bits ^= bits >> 31;
            return (bits >> 11) / (double)(1UL << 53);
        }
    }
}
