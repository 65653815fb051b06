"""Full-batch node classification with GCN, GraphSAGE and GAT."""

import dataclasses
from collections.abc import Callable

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


def _dense_features(edges: Arrays, nodes: int, width: int = 64) -> Arrays:
    x = np.random.default_rng(0).standard_normal((nodes, width), np.float32)
    return _labelled(edges, x, classes=8, train=nodes // 2)


def medium() -> Arrays:
    """Ten times the small graph."""
    return _dense_features(graphs.power_law(27_080, 52_780), 27_080)


def hubs() -> Arrays:
    """Three nodes with 100,000 neighbours each."""
    return _dense_features(graphs.hubs(3, 100_000), 100_003)


def grid() -> Arrays:
    return _dense_features(graphs.grid(250), 250**2)


def communities() -> Arrays:
    return _dense_features(graphs.communities(50_000, 100, 500_000), 50_000)


def dense() -> Arrays:
    """A fifth of all pairs are linked."""
    return _dense_features(graphs.communities(2000, 1, 450_000), 2000)


def _row(
    model: str,
    arrays: Callable[[], Arrays],
    function: str,
    shape: Shape,
    repeats: int,
    label: str = "",
    **peers: list[str],
) -> Row:
    name = f"{model}_{label or arrays.__name__}_{function}"
    ours = ["default", "threads=1"] if arrays is small else ["default"]
    modes = {"tfzoo": ours, **peers, "dgl": ["default"]}
    return Row(name, function, arrays, modes, repeats, {"model": model, "shape": shape})


_BOTH = ["csr", "edges"]
_PLAIN = dataclasses.replace(LARGE, layers=2, units=64)
_MODELS = ("gcn", "sage", "gat")


def _pyg(model: str) -> list[str]:
    # Only a plain sum gains from the CSR format. On large graphs torch.compile only loses.
    return ["csr" if model in ("gcn", "sage") else "edges"]


ROWS = [
    *(
        _row(m, small, "step", SMALL, 60, tfgnn=["graph", "xla"], pyg=["csr", "edges", "compiled"])
        for m in _MODELS
    ),
    _row("gcn", small, "training", RECIPE, 1, "cora", tfgnn=["xla"], pyg=_BOTH),
    *(_row(m, large, "step", LARGE, 2, tfgnn=["xla"], pyg=_pyg(m)) for m in _MODELS),
    *(_row(m, small, "predict", SMALL, 100, pyg=_BOTH) for m in _MODELS),
    *(_row(m, large, "predict", LARGE, 2, pyg=_pyg(m)) for m in _MODELS),
    *(
        _row("gcn", shape, "step", _PLAIN, 12, pyg=["csr"])
        for shape in (hubs, grid, communities, dense)
    ),
    _row("gat", hubs, "step", _PLAIN, 5, pyg=["edges"]),
    _row("gcn", medium, "step", dataclasses.replace(_PLAIN, units=16), 20, "width_16", pyg=["csr"]),
    _row(
        "gcn",
        medium,
        "step",
        dataclasses.replace(_PLAIN, units=512, layers=3),
        2,
        "width_512",
        pyg=["csr"],
    ),
    *(_row(m, medium, "step", _PLAIN, 8, pyg=["edges"]) for m in ("gatv2", "sage_pool")),
    _row("sage_lstm", medium, "step", _PLAIN, 2),
]
