"""Descriptions of a game's controls, sensors and agents, and of the conditioning input."""
