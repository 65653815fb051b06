"""Layers that update several node sets along several edge sets."""
