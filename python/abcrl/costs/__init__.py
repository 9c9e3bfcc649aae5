"""Cost functions: one number for each decision, computed from its actions."""
