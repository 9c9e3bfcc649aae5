"""Pointing, a game of clicking a moving target with a mouse."""
