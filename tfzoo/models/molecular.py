"""The networks that lead the benchmarks on molecules and other small graphs."""

from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import Stack

# One layer is the whole encoder, in Chemprop's width.
PRESETS["dmpnn"] = ModelEntry(Stack, {"conv": "dmpnn", "depth": 1, "units": 300, "norm": None})

# The residual blocks of Dwivedi et al. 2020, "Benchmarking graph neural networks".
_RESIDUAL = {"pre_layers": 1, "norm": "batch", "skip": "sum"}
PRESETS["gated_gcn"] = ModelEntry(
    Stack, {"conv": "gated_gcn", "normalize_gates": True, **_RESIDUAL}
)
PRESETS["pna"] = ModelEntry(Stack, {"conv": "pna", **_RESIDUAL})

# Each layer has its own residuals, norms and activation.
PRESETS["gps"] = ModelEntry(
    Stack,
    {
        "conv": "gps",
        "heads": 4,
        "random_walk_steps": 8,
        "pre_layers": 1,
        "activation": "linear",
        "norm": None,
    },
)
