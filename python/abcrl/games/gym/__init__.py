"""Gymnasium environments as ML-Agents environments."""
