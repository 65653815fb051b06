import itertools
import warnings

import hypothesis
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import strategies as st

import tfzoo
from tests.support import assert_close
from tfzoo import graphs, models
from tfzoo.graphs.weisfeiler_lehman import wl_colors, wl_distinguishes
from tfzoo.layers import GINConv

HEXAGON, TRIANGLES = nx.cycle_graph(6), nx.disjoint_union(*[nx.cycle_graph(3)] * 2)
PATH, STAR = nx.path_graph(4), nx.star_graph(3)


def converted(network, x=None):
    x = np.ones(len(network)) if x is None else x
    return tfzoo.graph(x, *nx.to_scipy_sparse_array(network).nonzero())


def networkx_says(function, network, x, rounds):
    nx.set_node_attributes(network, dict(zip(network, map(str, x), strict=True)), "x")
    with warnings.catch_warnings(action="ignore"):
        return function(network, node_attr="x", iterations=rounds)


def embeddings(networks, aggregator="sum"):
    options = {
        "aggregator": aggregator,
        "mlp_activation": "tanh",
        "kernel_initializer": "random_normal",
    }
    model = models.GIN(depth=6, norm=None, conv_options=options, dtype="float64")
    batch = graphs.merge(list(map(converted, networks)))
    model(batch)
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(0, 0.2, weight.shape) for weight in model.get_weights()])
    return model(batch).context[models.EMBEDDING].numpy()


@hypothesis.given(st.integers(1, 12), st.integers(0, 2**16), st.integers(1, 2))
def test_colours_group_nodes_as_networkx_does(nodes, seed, labels):
    network = nx.gnp_random_graph(nodes, 0.3, seed)
    x = np.random.default_rng(seed).integers(labels, size=nodes)
    hashes = networkx_says(nx.weisfeiler_lehman_subgraph_hashes, network, x, 3)
    theirs = [x, *np.array([hashes[node] for node in network]).T]
    for ours, expected in zip(wl_colors(converted(network, x), 3), theirs, strict=True):
        assert (pd.factorize(ours)[0] == pd.factorize(expected)[0]).all()


def test_colours_stop_when_none_splits():
    assert [len(set(colors)) for colors in wl_colors(converted(nx.path_graph(7)))] == [1, 2, 3, 4]


def test_known_verdicts():
    assert not wl_distinguishes(converted(HEXAGON), converted(TRIANGLES))
    assert wl_distinguishes(converted(PATH), converted(STAR))
    assert not wl_distinguishes(converted(PATH), converted(STAR), rounds=0)
    assert wl_distinguishes(converted(PATH), converted(HEXAGON))
    marked = converted(PATH, [1, 0, 0, 0]), converted(PATH, [0, 1, 0, 0])
    assert wl_distinguishes(*marked)
    assert not wl_distinguishes(*marked, use_states=False)
    assert not wl_distinguishes(marked[0], converted(PATH, [0, 0, 0, 1]))


def test_gin_separates_exactly_what_wl_does():
    """On all graphs of six nodes and six or seven edges, with networkx as a third opinion."""
    atlas = [g for g in nx.graph_atlas_g()[:209] if len(g) == 6 and len(g.edges) in (6, 7)]
    rows, tensors = embeddings(atlas), list(map(converted, atlas))
    hashes = [networkx_says(nx.weisfeiler_lehman_graph_hash, g, [1] * 6, 6) for g in atlas]
    verdicts = set()
    for a, b in itertools.combinations(range(len(atlas)), 2):
        verdict = hashes[a] != hashes[b]
        assert (abs(rows[a] - rows[b]).max() > 1e-8) == verdict
        if not verdict or b == a + 1:
            assert wl_distinguishes(tensors[a], tensors[b]) == verdict
            verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("aggregator", ["sum", "mean", "max"])
def test_only_a_sum_counts_neighbours(aggregator):
    path, star, hexagon, triangles = embeddings([PATH, STAR, HEXAGON, TRIANGLES], aggregator)
    assert np.allclose(path, star) == (aggregator != "sum")
    assert_close(hexagon, triangles, 1e-9)
    layer = GINConv(1, aggregator=aggregator, mlp_depth=1, kernel_initializer="ones")
    result = layer(tfzoo.graph([0, 0, 1, 1], [2, 3, 2], [0, 0, 1]))
    assert_close(result[:2, 0], [2 if aggregator == "sum" else 1, 1])


def test_gin_without_edges_keeps_each_state():
    layer = GINConv(1, kernel_initializer=tf.keras.initializers.Identity())
    assert_close(layer(tfzoo.graph([1, 2], [], [])), [[1], [2]])


def test_first_colours_rank_the_states_and_both_zeros_are_one():
    x = [[0.5, 1], [-2, 7], [-0.0, 3], [-0.25, 9], [0.0, 3], [0.5, -1]]
    assert graphs.wl_colors(tfzoo.graph(x, [], []), 0).tolist() == [[4, 0, 2, 1, 2, 3]]
