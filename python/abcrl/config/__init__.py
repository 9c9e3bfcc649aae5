"""Typed, validated configs."""
