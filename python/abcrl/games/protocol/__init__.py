"""Unity's gRPC protocol, read and written in bulk."""
