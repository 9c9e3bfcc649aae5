"""Code shared by Banana Collector and Lava: a walled square in which agents move and turn."""
