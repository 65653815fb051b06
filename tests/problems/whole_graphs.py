import functools

import numpy as np

import tfzoo
from tests.problems import Problem
from tests.problems.nodes import node_problem, seed_row
from tfzoo import graphs
from tfzoo.data.problems.graph import graph_data


def shape(nodes, is_ring, seed=0):
    """A ring or a star, with noise for features."""
    rng = np.random.default_rng(seed)
    one = np.arange(nodes) if is_ring else np.arange(1, nodes)
    other = (one + 1) % nodes if is_ring else 0 * one
    x = np.c_[np.ones(nodes), rng.normal(0, 0.1, (nodes, 2))]
    on_edges = np.tile(rng.normal(0, 0.1, (len(one), 2)), (2, 1))
    return tfzoo.graph(x, np.r_[one, other], np.r_[other, one], edge_features=on_edges)


@functools.cache
def shapes(count=30):
    """(graphs, whether each is a ring, their sizes)."""
    is_ring, nodes = np.arange(count) % 2 == 0, 4 + np.arange(count) % 7
    return (
        [shape(n, r, k) for k, (n, r) in enumerate(zip(nodes, is_ring, strict=True))],
        is_ring,
        nodes,
    )


def graph_problem(kind="class", batch_size=8):
    each, is_ring, nodes = shapes()
    labels = {
        "class": np.where(is_ring, "ring", "star"),
        "labels": np.c_[is_ring, np.where(nodes == 5, np.nan, nodes > 6)],
        "values": 100 + 10.0 * nodes,
    }[kind]
    return graph_data(each, labels, batch_size=batch_size)


def _problem(models, kind="class"):
    return Problem(
        functools.partial(graph_problem, kind),
        {name: {"units": 8, **options} for name, options in models.items()},
        request=lambda data: graphs.merge(shapes()[0][:3]),
        row=lambda data: shapes()[0][1],
    )


def _with_spectra():
    return tfzoo.data.adapt(node_problem(sparse=True), fourier_basis=20)


PROBLEMS = {
    "graph_class": _problem(
        {"gin": {"depth": 2}, "diffpool": {"clusters": [3, 2], "depth": 1}, "sagpool": {"depth": 2}}
    ),
    "graph_labels": _problem(
        {"gine": {"depth": 1, "jump": "attention"}, "sagpool_global": {"depth": 2}}, "labels"
    ),
    "graph_values": _problem(
        {"cheb": {"depth": 1, "readout": "attention"}, "spectral": {"depth": 1}}, "values"
    ),
    "node_spectra": Problem(_with_spectra, {"spectral": {"units": 8}}, row=seed_row),
}
