import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.cases import random_case
from tests.support import assert_close
from tfzoo import graphs


def test_edges_stay_exactly_as_given():
    graph = tfzoo.graph(np.eye(3), [2, 0, 2], [1, 0, 1], [3, 2, 1])
    edges = graph.edge_sets["edges"]
    assert type(graph) is tfgnn.GraphTensor
    assert_close([edges.adjacency.source, edges.adjacency.target], [[2, 0, 2], [1, 0, 1]])
    assert_close(edges["weight"], [3, 2, 1])
    assert_close(graph.node_sets["nodes"][tfgnn.HIDDEN_STATE], np.eye(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(2), [0, 2], [1, 1]), r"source\[1\] is 2, which is out of range"),
        ((np.eye(2), [0], [-1]), r"target\[0\] is -1"),
        ((np.eye(2), [0.5], [1]), "0.5"),
        ((np.eye(2), [0, 1], [1]), "target has 1 rows"),
        (([1, np.inf], [0], [1]), r"x\[1\] is inf"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(tfzoo.InputError, match=message):
        tfzoo.graph(*arguments)


def test_taking_from_a_collection_equals_merging():
    parts = [random_case(seed, seed, 2 * seed).graph() for seed in range(5)]
    taken = graphs.GraphCollection(graphs.merge(parts)).take(tf.constant([3, 0, 3, 1]))
    merged = graphs.merge([parts[k] for k in (3, 0, 3, 1)])
    for pair in zip(
        *(tf.nest.flatten(g, expand_composites=True) for g in (taken, merged)), strict=True
    ):
        assert_close(*pair)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"x": np.ones((2, 3))}, r"features on nodes: graph 1 has .*\[3\]"),
        ({"weight": [1.0]}, r"features on edges: graph 1 has \['weight'\]"),
    ],
)
def test_merging_names_the_graph_that_differs(other, message):
    usual = {"x": np.ones((2, 1)), "source": [0], "target": [1]}
    with pytest.raises(tfzoo.InputError, match=message):
        graphs.merge([tfzoo.graph(**usual), tfzoo.graph(**usual | other)])


def test_merging_merged_graphs_shifts_each_by_the_nodes_before_it():
    pair, triple = (tfzoo.graph(np.ones((n, 1)), [0], [n - 1]) for n in (2, 3))
    edges = graphs.merge([triple, graphs.merge([pair, triple]), pair]).edge_sets["edges"].adjacency
    assert edges.source.numpy().tolist() == [0, 3, 5, 8]
    assert edges.target.numpy().tolist() == [2, 4, 7, 9]
