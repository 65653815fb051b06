"""Whole commands from a cold start, beside plain scripts that do the same work."""
