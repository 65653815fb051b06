"""What the table model reads beside a node's columns, against loops over the edges."""

import hypothesis.strategies as st
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given

import tfzoo
from tests.support import assert_close
from tfzoo import graphs
from tfzoo.graphs.transforms.columns import Standardized, quantile_bins
from tfzoo.graphs.transforms.neighbor_labels import KNOWN_LABEL, NEIGHBOR_LABELS

NODES = 6
EDGES = st.lists(st.tuples(*[st.integers(0, NODES - 1)] * 2), min_size=1, max_size=20)


def in_octaves(count):
    doublings = np.log2(1 + count)
    return [*np.clip(doublings - np.arange(10), 0, 1), doublings / 4]


@pytest.mark.parametrize("end", ["source", "target", "either"])
@given(EDGES)
def test_a_node_gets_the_count_and_the_statistics_of_its_edges(end, edges):
    values = np.random.default_rng(0).normal(size=(len(edges), 2))
    graph = tfzoo.graph(np.ones(NODES), *np.transpose(edges), edge_features=values)
    result = graphs.apply_steps(graph, [{"name": "edge_summary", "end": end}])
    for node, actual in enumerate(result.node_sets["nodes"]["hidden_state"]):
        places = {"source": [0], "target": [1], "either": [0, 1]}[end]
        own = [x for pair, x in zip(edges, values, strict=True) for k in places if pair[k] == node]
        x = np.array(own or [[0, 0]])
        summary = [*x.mean(0), *x.min(0), *x.max(0), *np.arcsinh(x.sum(0)) / 2]
        assert_close(actual, [1, *in_octaves(len(own)), *summary])


@given(EDGES, st.lists(st.sampled_from(["a", "b", ""]), min_size=NODES, max_size=NODES))
def test_a_node_sees_each_neighbours_label_once_and_never_its_own(edges, labels):
    graph = tfzoo.graph(np.ones(NODES), *np.transpose(edges))
    graph = graph.replace_features(node_sets={"nodes": {KNOWN_LABEL: tf.constant(labels)}})
    step = {"name": "neighbor_labels", "node_set": "nodes", "classes": ["a", "b"]}
    shares = graphs.apply_steps(graph, [step]).node_sets["nodes"][NEIGHBOR_LABELS]
    for node, actual in enumerate(shares):
        neighbours = {end for pair in edges if node in pair for end in pair} - {node}
        counts = np.array([sum(labels[k] == name for k in neighbours) for name in "ab"])
        assert_close(actual, counts / (counts.sum() + 1))


def test_quantile_bins_rise_one_after_another():
    values = np.arange(9.0)[:, None] ** 2
    encoder = Standardized()
    fitted = {**encoder.fit(values), "features": ["x"], "bins": quantile_bins(values, 4)}
    assert [own[1:] for own in fitted["bins"]] == [[0, 4], [4, 16], [16, 36], [36, 64]]
    bins = encoder.encode(tf.constant([[10.0], [-5.0], [np.nan]]), fitted)[:, 1:]
    assert_close(bins, [[0.5, 0, -0.5, -0.5], [-0.5] * 4, [0] * 4])
    assert not quantile_bins(np.array([[0.0], [1.0], [1.0]]), 4)
