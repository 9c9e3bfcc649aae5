"""One behavior's training: its components, checkpoints, card and final summary."""
