"""Neighbour sampling on a graph of ogbn-arxiv's size: the sampler alone, and a GraphSAGE epoch."""

from benchmarks.row import Row
from benchmarks.suites.nodes import large

FANOUTS = (15, 10)
BATCH = 1024
UNITS = 128
# An epoch is over this many of the training nodes.
EPOCH_SEEDS = 20 * BATCH

ROWS = [
    Row(
        "sampler_batch",
        "sample",
        large,
        {"tfzoo": ["python", "traced"], "tfgnn": ["traced"], "dgl": ["default", "workers"]},
        20,
    ),
    Row(
        "sage_sampled_epoch",
        "epoch",
        large,
        {"tfzoo": ["default"], "tfgnn": ["graph"], "dgl": ["default", "workers"]},
        1,
    ),
]
