"""Preprocessing steps, which run in training and in the export alike."""
