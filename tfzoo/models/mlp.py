"""The baseline that reads no edges."""

from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import Stack

PRESETS["mlp"] = ModelEntry(Stack, {"conv": "gcn", "depth": 0, "pre_layers": 1})
