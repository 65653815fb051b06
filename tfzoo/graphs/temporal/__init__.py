"""Graphs that hold time: windows of readings, snapshots and skeleton sequences."""
