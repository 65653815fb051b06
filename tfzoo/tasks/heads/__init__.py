"""Heads, one task a file."""
