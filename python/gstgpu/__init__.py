"""Reads video into tensors, and writes tensors as video."""
