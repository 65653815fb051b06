"""Layers that read edge features: epochs on molecules, with shuffling and batching included."""

import numpy as np

from benchmarks.row import Arrays, Row
from benchmarks.suites import whole_graphs

HEADS = 4
EDGE_WIDTH = 8


def molecules_with_bonds() -> Arrays:
    """NCI1's size, with a one-hot kind for each edge."""
    arrays = whole_graphs.molecules()
    kinds = (arrays["source"] + arrays["target"]) % EDGE_WIDTH
    return {**arrays, "edge_features": np.eye(EDGE_WIDTH, dtype=np.float32)[kinds]}


_MODES = {"tfzoo": ["default", "threads=1"], "pyg": ["default"]}

ROWS = [
    Row(f"{conv}_bonds_epoch", "epoch", molecules_with_bonds, _MODES, 1, {"conv": conv})
    for conv in ("transformer", "gated_gcn", "pna", "gps", "gat")
]
