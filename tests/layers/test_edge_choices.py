"""Layers on a part of a graph's edges."""

import numpy as np
import pytest
import tensorflow as tf

import tfzoo
from tests.support import assert_close
from tfzoo import graphs, layers, models


def star(**on_edges):
    """Nodes 1 to 40, with the states 1 to 40, each send to node 0."""
    graph = tfzoo.graph(np.arange(41.0), np.arange(1, 41), np.zeros(40))
    return graph.replace_features(edge_sets={graphs.EDGES: on_edges})


@pytest.mark.parametrize(("name", "option"), [("gin", "aggregator"), ("general", "aggregation")])
def test_a_drawn_edge_does_not_stand_for_others_in_a_maximum(name, option):
    layer = layers.CONVS[name].create(8, **{option: "max"})
    drawn = star(**{graphs.hops.INVERSE_CHANCE: tf.fill([40], 5.0)})
    assert_close(layer(drawn), layer(star()))


def test_edges_that_survive_dropout_keep_their_relations():
    relation = np.arange(40) % 2
    graph = tfzoo.graph(np.r_[0.0, relation], np.arange(1, 41), np.zeros(40))
    graph = graph.replace_features(edge_sets={graphs.EDGES: {"relation": tf.constant(relation)}})
    options = {"conv_options": {"relations": 2}, "depth": 1, "dropout": 0.0, "output_units": 3}
    stack = models.Stack("rgcn", edge_dropout=0.3, **options)
    # Each relation's senders are all alike, so their mean is the same whichever are left.
    results = [
        stack(graph, training=flag).node_sets[graphs.NODES]["hidden_state"]
        for flag in (True, False)
    ]
    assert_close(*results)
