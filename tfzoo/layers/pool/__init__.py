"""Readouts and pooling, one a file."""
