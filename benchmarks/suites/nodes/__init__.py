"""Full-batch node classification with GCN, GraphSAGE and GAT."""

import dataclasses

import numpy as np

from benchmarks import graphs
from benchmarks.row import Arrays, Row


@dataclasses.dataclass(frozen=True)
class Shape:
    """The network that every library builds. GAT splits `units` over `heads`."""

    layers: int
    units: int
    heads: int
    input_dropout: float
    attention_dropout: float
    dropout: float = 0.5


SMALL = Shape(layers=2, units=64, heads=8, input_dropout=0.5, attention_dropout=0.5)
LARGE = Shape(layers=3, units=128, heads=4, input_dropout=0.0, attention_dropout=0.0)
RECIPE = dataclasses.replace(SMALL, units=16)
RECIPE_EPOCHS = 200


def _labelled(edges: Arrays, x: np.ndarray, classes: int, train: int) -> Arrays:
    rng = np.random.default_rng(0)
    order = rng.permutation(len(x))
    return {
        **edges,
        "x": x.astype(np.float32),
        "labels": rng.integers(classes, size=len(x)),
        "train": np.sort(order[:train]),
        "validation": np.sort(order[train : train + 500]),
    }


def small() -> Arrays:
    """Cora's size, with bag-of-words features of Cora's sparsity."""
    words = np.random.default_rng(0).random((2708, 1433)) < 0.0127
    return _labelled(graphs.power_law(2708, 5278), words, classes=7, train=140)


def large() -> Arrays:
    """ogbn-arxiv's size."""
    x = np.random.default_rng(0).standard_normal((169_343, 128), np.float32)
    return _labelled(graphs.power_law(169_343, 1_157_799), x, classes=40, train=90_941)


def is_sparse(x: np.ndarray) -> bool:
    """Whether contenders should hold these features in their sparse format."""
    return bool(np.mean(x[:1000] != 0) < 0.1)


_MODES = {
    "tfzoo": ["default"],
    "tfgnn": ["graph", "xla"],
    "pyg": ["csr", "edges", "compiled"],
    "dgl": ["default"],
}

ROWS = [
    *(
        Row(f"{model}_{size.__name__}_{function}", function, size, _MODES, repeats, options)
        for function in ("step", "predict")
        for size, shape, repeats in ((small, SMALL, 100), (large, LARGE, 2))
        for model in ("gcn", "sage", "gat")
        for options in [{"model": model, "shape": shape}]
    ),
    Row("gcn_cora_training", "training", small, _MODES, 1, {"model": "gcn", "shape": RECIPE}),
]
