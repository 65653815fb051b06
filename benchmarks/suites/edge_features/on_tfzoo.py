"""tfzoo, through `fit`."""

from typing import Any

import numpy as np

import tfzoo
from benchmarks.keras_tools import fitting_epochs
from benchmarks.row import Arrays, Work
from benchmarks.suites.edge_features import HEADS
from benchmarks.suites.whole_graphs import BATCH_SIZE, DEPTH, UNITS
from tfzoo.data import Split, graph_data
from tfzoo.graphs.batching import cut_into_graphs

# The network that PyG builds too: a dense layer, and then convolutions with ReLUs between them.
_PLAIN = {"pre_layers": 1, "activation": "relu", "norm": None, "skip": None}
_OPTIONS: dict[str, dict[str, Any]] = {
    "transformer": {"heads": HEADS},
    "gat": {"heads": HEADS},
    "gated_gcn": {"normalize_gates": False},
    "gps": {"heads": HEADS, "random_walk_steps": 0},
}


def epoch(arrays: Arrays, mode: str, conv: str) -> Work:
    ends = [arrays["source"], arrays["target"]]
    whole = tfzoo.graph(arrays["x"], *ends, edge_features=arrays["edge_features"])
    split = Split(*np.split(np.arange(len(arrays["sizes"])), [1, 2]))
    merged = cut_into_graphs(whole, arrays["sizes"])
    data = graph_data(merged, arrays["labels"], split, batch_size=BATCH_SIZE)
    options = {**_PLAIN, **_OPTIONS.get(conv, {})}
    model = tfzoo.create_model(conv, data, units=UNITS, depth=DEPTH, **options)
    return fitting_epochs(model, data.examples(np.arange(len(data.labels)), training=True))
