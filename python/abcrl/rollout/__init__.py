"""Acting during training, and the buffers that hold the experience."""
