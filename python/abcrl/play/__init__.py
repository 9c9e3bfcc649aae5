"""The loop that runs a policy in a game and measures it."""
