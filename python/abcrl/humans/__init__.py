"""Demonstrations (`.demo` recordings), and the profiles that are computed from them."""
