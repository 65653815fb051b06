import functools

import numpy as np
import scipy.sparse

import tfzoo
from tests.problems import Problem
from tfzoo import graphs


def communities(nodes=60, seed=0):
    """(x, source, target, community): three groups whose features alone are too noisy."""
    rng = np.random.default_rng(seed)
    group = np.arange(nodes) % 3
    chance = np.where(group[:, None] == group, 18, 1) / nodes
    source, target = np.nonzero(np.triu(rng.random((nodes, nodes)) < chance, 1))
    x = np.eye(3, 5)[group] + rng.normal(0, 0.7, (nodes, 5))
    return x, np.r_[source, target], np.r_[target, source], group


def node_problem(kind="class", sparse=False, weighted=False):
    x, source, target, group = communities()
    labels = {
        "class": np.array(["ant", "bee", "cat"])[group],
        "labels": np.c_[group == 0, group < 2].astype(float),
        "values": 1000 + 50.0 * group,
    }[kind]
    x = scipy.sparse.csr_array(x * (x > 0.3)) if sparse else x
    weight = 1 + (source + target) % 3 if weighted else None
    return tfzoo.data.node_data(tfzoo.graph(x, source, target, weight), labels)


def seed_row(data):
    return graphs.with_readout(data.graph, {"seed": (data.spec.node_set, [2])})


def _problem(models, **options):
    make = functools.partial(node_problem, **options)
    return Problem(make, {name: {"units": 8} for name in models.split()}, row=seed_row)


PROBLEMS = {
    "node_class": _problem("gat gatv2 sage_pool sage_lstm mlp"),
    "node_labels": _problem("sage", kind="labels", weighted=True),
    "node_values": _problem("gcn", kind="values", sparse=True),
}
