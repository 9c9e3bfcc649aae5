"""The agent server: games connect as they would to a trainer, and brains control them."""
