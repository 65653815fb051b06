"""The networks that attend along edges."""

from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import Stack

# The transductive network of Veličković et al. 2018: 8 heads, ELU, one head for the result.
_PRESET = {"heads": 8, "activation": "elu", "output_conv_options": {"heads": 1}}

PRESETS["gat"] = ModelEntry(Stack, {"conv": "gat", **_PRESET})
PRESETS["gatv2"] = ModelEntry(Stack, {"conv": "gatv2", **_PRESET})
PRESETS["transformer"] = ModelEntry(
    Stack,
    {
        "conv": "transformer",
        "heads": 4,
        "gated_residual": True,
        "output_conv_options": {"heads": 1},
    },
)
