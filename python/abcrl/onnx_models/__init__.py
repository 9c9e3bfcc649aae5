"""Tracing, exporting, validating and running ONNX models."""
