import numpy as np

import tfzoo
from tests.problems import Problem
from tests.problems.nodes import communities, node_problem, seed_row
from tfzoo import graphs
from tfzoo.data.adapters.augment import augment
from tfzoo.data.problems.edge import edge_data
from tfzoo.data.problems.link import link_data
from tfzoo.data.problems.unsupervised import unsupervised_data


def community_graph(nodes=60, seed=0):
    return tfzoo.graph(*communities(nodes, seed)[:3])


def augmented_problem():
    steps = "constant,one_hot_id,degree,clustering,pagerank,two_hop,virtual_node"
    more = [{"name": "cycle_counts", "longest": 4}, {"name": "random_walk", "steps": 2}]
    return augment(augment(node_problem(sparse=True, weighted=True), more), steps)


def edge_problem():
    x, source, target, group = communities()
    amount = np.random.default_rng(0).normal(size=(len(source), 2))
    graph = tfzoo.graph(x, source, target, edge_features=amount)
    return edge_data(graph, np.where(group[source] == group[target], "within", "across"))


def _asking(source, target):
    pairs = {"source": ("nodes", source), "target": ("nodes", target)}
    return lambda data: graphs.with_readout(data.graph, pairs)


_SMALL = {"units": 8, "embedding_units": 4}
_GCNII = {"units": 8, "depth": 3, "edge_dropout": 0.2, "feature_dropout": 0.2}
_PAIRS = {"request": _asking([0, 5, 0], [3, 2, 3]), "row": _asking([1], [4])}

PROBLEMS = {
    "augmented": Problem(augmented_problem, {"gcnii": _GCNII}, row=seed_row),
    "link": Problem(
        lambda: augment(link_data(community_graph()), "laplacian,virtual_node"),
        {"general": _SMALL},
        **_PAIRS,
    ),
    "edge": Problem(edge_problem, {"design": _SMALL}, **_PAIRS),
    "unsupervised": Problem(
        lambda: unsupervised_data(community_graph()),
        {"appnp": {**_SMALL, "steps": 2}},
        row=seed_row,
    ),
}
