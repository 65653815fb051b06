"""Forecasting the readings of a graph of sensors."""
