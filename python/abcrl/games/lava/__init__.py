"""Lava, a game with death and sparse reward."""
