"""A side-scrolling platformer with the dimensions of the Mario AI Benchmark 0.1.9."""
