"""Networks that reach far without oversmoothing, and the design that You et al. 2020 favour."""

from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import Stack

PRESETS["gcnii"] = ModelEntry(Stack, {"conv": "gcnii", "pre_layers": 1, "depth": 16})
PRESETS["appnp"] = ModelEntry(Stack, {"conv": "appnp", "pre_layers": 1, "depth": 1})
PRESETS["design"] = ModelEntry(
    Stack,
    {
        "conv": "general",
        "aggregation": "sum",
        "norm": "batch",
        "dropout": 0.0,
        "pre_layers": 1,
        "post_layers": 1,
        "skip": "concat",
    },
)
