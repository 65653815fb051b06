"""Graphs as other libraries hold them."""
