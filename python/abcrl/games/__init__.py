"""Built-in games, adapters for other games, and both sides of Unity's protocol."""
