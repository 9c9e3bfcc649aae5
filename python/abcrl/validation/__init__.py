"""Validation of configs and brains before training or deployment: `abcrl check`."""
