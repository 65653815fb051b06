"""What the model "auto" is for labels in tables: one rule, from the data's size and shape."""

import math
from typing import Any

import numpy as np

from tfzoo import data as datasets
from tfzoo import graphs, tasks

_MOST_BLOCKS = 8
# Each block needs about so many training rows of the rarest outcome.
_ROWS_A_BLOCK = 100
# The few rows of a rare class are soon learned by heart.
_AGAINST_MEMORISING = {"dropout": 0.5, "input_dropout": 0.2}
# So are all rows from wide sparse inputs, which need no depth to tell them apart.
_FOR_SPARSE = {**_AGAINST_MEMORISING, "depth": 2, "weight_decay": 1e-5}


def is_for(spec: graphs.DataSpec) -> bool:
    """Whether the table model is the default. Runs of stored format 1 keep the one they had."""
    return (
        any(step["name"] == "edge_summary" for step in spec.transforms) and "tables" in spec.details
    )


def table_model(data: datasets.Data) -> dict[str, Any]:
    """The `name` and options of the default model.

    It is as deep as it takes to cross the graph twice, if there are labels enough for that, and
    narrower where it is deep.

    Args:
      data: For which `is_for` holds.
    """
    options: dict[str, Any] = {
        "name": "tabular",
        "dropout": 0.2,
        "learning_rate": 0.01,
        "weight_decay": 0.0,
    }
    if tasks.TASKS[data.spec.task].rows == "graph":
        return {
            **options,
            "units": 64,
            "depth": 3,
            "dropout": 0.1,
            "learning_rate": 0.003,
            "readout": "mean+sum",
        }
    graph = data.preprocessed
    nodes, edges = (
        sum(int(sets[name].total_size) for name in graphs.non_auxiliary(sets))
        for sets in (graph.node_sets, graph.edge_sets)
    )
    across = math.log(nodes) / math.log(max(edges / nodes, 2))
    seen = data.labels[data.split.train]
    rarest = len(seen) - np.bincount(seen).max() if data.spec.target.kind == "class" else len(seen)
    depth = int(np.clip(min(2 * across, rarest / _ROWS_A_BLOCK), 2, _MOST_BLOCKS))
    options.update(depth=depth)
    if tasks.TASKS[data.spec.task].rows == "pair":
        # Its head multiplies two nodes' states, which makes steps overshoot.
        options.update(learning_rate=0.003)
    if rarest < min(len(seen) / 10, _MOST_BLOCKS * _ROWS_A_BLOCK):
        options.update(_AGAINST_MEMORISING)
    if any(step.get("sparse") and "node_set" in step for step in data.spec.transforms):
        options.update(_FOR_SPARSE)
    if data.batch_size:
        # Samples that were written ahead go two hops by default.
        options.update(
            depth=data.sampler.hops if isinstance(data, datasets.SampledNodeData) else 2,
            learning_rate=0.003,
        )
    return {**options, "units": 64 if options["depth"] < 5 else 32}
