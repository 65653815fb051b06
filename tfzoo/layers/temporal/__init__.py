"""Layers over time, one a file."""
