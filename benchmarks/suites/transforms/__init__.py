"""Preprocessing steps, on one graph and on a collection of small ones.

A peer transforms a collection graph by graph ("each"), or "whole" where that gives the same result.
"""

import numpy as np

from benchmarks import graphs
from benchmarks.row import Arrays, Row
from benchmarks.suites.whole_graphs import each_graph, molecules

MAX_DEGREE = 8
WALK_STEPS = 8
VECTORS = 4
WL_ROUNDS = 3


def _one_graph(edges: Arrays, nodes: int) -> Arrays:
    x = np.ones((nodes, 1), np.float32)
    return {**edges, "x": x, "sizes": np.array([nodes])}


def citations() -> Arrays:
    """ogbn-arxiv's size, with each pair listed one way round and in no order."""
    edges = graphs.power_law(169_343, 1_157_799)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(edges["source"] < edges["target"]))
    return _one_graph({end: index[rows] for end, index in edges.items()}, 169_343)


def medium() -> Arrays:
    """Ten times Cora's size."""
    return _one_graph(graphs.power_law(27_080, 52_780), 27_080)


def small() -> Arrays:
    """Cora's size."""
    return _one_graph(graphs.power_law(2708, 5278), 2708)


def few_molecules() -> Arrays:
    """The first 500 of `molecules`, for what takes a peer milliseconds a graph."""
    whole = molecules()
    nodes = whole["sizes"][:500].sum()
    edges = whole["target"].searchsorted(nodes)
    counts = {"x": nodes, "source": edges, "target": edges, "sizes": 500, "labels": 500}
    return {name: whole[name][:count] for name, count in counts.items()}


def parts(arrays: Arrays, mode: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """The states and the `[2, edges]` sources and targets of each graph that a peer is given."""
    if mode == "each":
        return [(x, edges) for x, edges, _ in each_graph(arrays)]
    return [(arrays["x"], np.stack([arrays["source"], arrays["target"]]))]


_EACH = ["each"]
_WHOLE = ["whole"]

ROWS = [
    Row(
        name,
        "transform",
        arrays,
        {"tfzoo": ["default"], **peers},
        repeats,
        {"step": step},
        prepares=True,
    )
    for name, step, arrays, repeats, peers in (
        ("undirected_large", "undirected", citations, 2, {"pyg": _WHOLE, "dgl": _WHOLE}),
        ("two_hop_medium", "two_hop", medium, 2, {"pyg": _WHOLE, "dgl": _WHOLE}),
        ("random_walk_small", "random_walk", small, 1, {"pyg": _WHOLE, "dgl": _WHOLE}),
        ("degree_nci1", "degree", molecules, 20, {"pyg": _WHOLE, "dgl": _WHOLE}),
        ("virtual_node_nci1", "virtual_node", molecules, 1, {"pyg": _EACH}),
        ("wl_colors_nci1", "wl_colors", molecules, 1, {"pyg": _WHOLE}),
        ("random_walk_500", "random_walk", few_molecules, 2, {"pyg": _WHOLE + _EACH, "dgl": _EACH}),
        ("laplacian_500", "laplacian", few_molecules, 1, {"pyg": _EACH, "dgl": _EACH}),
    )
]
