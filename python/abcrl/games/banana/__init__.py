"""Banana Collector, the first experiment of the ABC-RL paper."""
