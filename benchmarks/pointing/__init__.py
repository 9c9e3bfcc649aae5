"""Personas in `abcrl:pointing`, beside the twelve people whose recordings they learn from."""
