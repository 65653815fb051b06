"""Launchers: one absl program a command."""
