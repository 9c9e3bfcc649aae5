"""Duel, a first-person shooter in which reaction time and aim decide the score."""
