"""Penalty methods: how behavioral costs are weighted against the score."""
