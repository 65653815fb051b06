"""Training on pairs of nodes, with the drawing of negatives and walks included.

A link epoch is `ROUNDS` steps. Each hides its share of the links from a two-layer GCN, and scores
them and as many new negatives by dot products. An unsupervised epoch is one step of a two-layer
GraphSAGE on a new walk and `NEGATIVES` noise nodes for every node. A LightGCN step propagates
`LIGHTGCN_DEPTH` times among users and items, and scores every training link and as many negatives.
"""

import numpy as np

from benchmarks import graphs
from benchmarks.row import Arrays, Row
from benchmarks.suites.nodes import small

UNITS = 64
DROPOUT = 0.2
ROUNDS = 4
HELD_OUT = 0.15
WALK_LENGTH = 5
NEGATIVES = 5
USERS = 6040
ITEMS = 3706
LIGHTGCN_DEPTH = 3


def medium() -> Arrays:
    """PubMed's size, with dense features."""
    x = np.random.default_rng(0).standard_normal((19_717, 128), np.float32)
    return {**graphs.power_law(19_717, 44_324), "x": x}


def purchases() -> Arrays:
    """The users and items of MovieLens 1M, with a fifth of its links."""
    rng = np.random.default_rng(0)
    popularity = rng.permutation((np.arange(ITEMS) + 10.0) ** -0.7)
    items = rng.choice(ITEMS, 200_000, p=popularity / popularity.sum())
    keys = np.unique(items * USERS + rng.integers(USERS, size=len(items)))
    return {"source": keys % USERS, "target": keys // USERS}


_MODES = {"tfzoo": ["default", "one_thread"], "pyg": ["csr", "edges"]}

ROWS = [
    Row(f"{task}_{size.__name__}_epoch", task, size, _MODES, repeats * scale)
    for task, repeats in (("link", 2), ("unsupervised", 6))
    for size, scale in ((small, 8), (medium, 1))
]
ROWS.append(Row("lightgcn_step", "lightgcn", purchases, _MODES, 8))
