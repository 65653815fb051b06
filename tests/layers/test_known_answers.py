"""Cases small enough to work by hand."""

import numpy as np
import pytest
import tensorflow as tf

import tfzoo
from tests.layers.cases import random_case
from tests.support import assert_close
from tfzoo import layers

IDENTITY = {"use_bias": False, "kernel_initializer": "identity"}


@pytest.mark.parametrize(
    ("x", "source", "target", "expected"),
    [
        (
            [[1, 0], [0, 1], [1, 1]],
            [0, 1, 1, 2],
            [1, 0, 2, 1],
            [[0.5, 0.408], [0.816, 0.742], [0.5, 0.908]],
        ),
        (np.eye(2), [0, 1], [1, 0], [[0.5, 0.5], [0.5, 0.5]]),
        ([[1], [0]], [0, 1, 0], [1, 0, 0], [[0.5], [0.5]]),
        ([[1], [0], [0]], [0, 0], [1, 2], [[1], [0.707], [0.707]]),
    ],
    ids=["path", "matrix", "loop already there", "directed"],
)
def test_gcn(x, source, target, expected):
    layer = layers.GCNConv(np.shape(x)[1], **IDENTITY)
    assert_close(layer(tfzoo.graph(x, source, target), edge_set_name="edges"), expected, 1e-3)


def test_gcn_with_a_weighted_degree_under_one():
    graph = tfzoo.graph([1, 0], [0, 1], [1, 0], [0.25, 0.25])
    assert_close(layers.GCNConv(1, add_self_loops=False, **IDENTITY)(graph), [[0], [1]])


@pytest.mark.parametrize("wrap", [lambda layer: layer, tf.function])
def test_gcn_names_a_weight_that_makes_a_degree_negative(wrap):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)negative degree.*-2"):
        wrap(layers.GCNConv(1))(tfzoo.graph([1, 0], [0, 1], [1, 0], [-2, -2]))


@pytest.mark.parametrize(
    ("a", "expected"), [([1, 1, 1, 1], [0.269, 0.731]), ([-1.5, 0, 1, 1], [0.354, 0.646])]
)
def test_gat_attention(a, expected):
    graph = tfzoo.graph([[1, 0], [0, 1], [1, 1]], [1, 2], [0, 0])
    layer = layers.GATConv(2, add_self_loops=False, **IDENTITY)
    layer(graph)
    layer.attention_kernel.assign(np.reshape(a, (4, 1)))
    result, attention = layer(graph, return_attention=True)
    assert_close(attention.weights[:, 0], expected, 1e-3)
    assert_close(result[0], [expected[1], 1], 1e-3)


@pytest.mark.parametrize("conv", [layers.GATConv, layers.GATv2Conv])
def test_attention_sums_to_one_with_added_loops_and_drops_out_in_training_only(conv):
    case, layer = random_case(0), conv(4, heads=2, attention_dropout=0.5)
    result, attention = layer(case.graph(), return_attention=True)
    assert_close(attention.source[: len(case.source)], case.source)
    assert_close(
        tf.math.unsorted_segment_sum(attention.weights, attention.target, 6), np.ones((6, 2))
    )
    assert_close(layer(case.graph()), result)
    assert not np.allclose(layer(case.graph(), training=True), result)


HALVES = np.array([[1, 0, 0.5, 0], [0, 1, 0, 0.5]]).T


@pytest.mark.parametrize(
    ("x", "kernel", "expected"),
    [
        ([[2, 1], [1, 2], [3, 0]], HALVES, [3, 1.5]),
        ([[1, 0], [0, 2], [0, 4]], HALVES, [1, 1.5]),
        ([[1, 2], [2, 1], [0, 3]], np.eye(4), [1, 2, 1, 2]),
    ],
)
def test_sage_mean(x, kernel, expected):
    layer = layers.SAGEConv(len(expected), kernel_initializer=tf.constant_initializer(kernel))
    assert_close(layer(tfzoo.graph(x, [1, 2], [0, 0]))[0], expected)


def test_sage_normalizes_after_the_activation():
    result = layers.SAGEConv(16, normalize=True, activation="relu")(random_case(0).graph())
    assert_close(np.linalg.norm(result, axis=1), np.ones(6))


def test_lstm_shuffles_in_training_only():
    graph, layer = random_case(0).graph(), layers.SAGEConv(4, aggregator="lstm")
    assert_close(layer(graph), layer(graph), 0)
    assert not np.allclose(layer(graph, training=True), layer(graph, training=True))


def test_a_layer_of_ones_own():
    class EdgeConv(layers.MessagePassing):
        def __init__(self, units):
            super().__init__(units, aggregation="max")
            self.dense = tf.keras.layers.Dense(units)

        def message(self, edges):
            return self.dense(edges.sender - edges.receiver) * edges.weight

        def update(self, state, pooled):
            return state + pooled

    case, layer = random_case(0), EdgeConv(3)
    result = layer(case.graph())
    sent = (case.x[case.source] - case.x[case.target]) @ layer.dense.kernel.numpy()
    sent *= case.weight[:, None]
    pooled = [sent[case.target == i].max(0) if i in case.target else np.zeros(3) for i in range(6)]
    assert_close(result, case.x + pooled)
    assert_close(layers.MessagePassing(3)(case.graph()), case.matrix() @ case.x)


def test_batch_norm_ignores_padding():
    norm = layers.BatchNorm()
    result = norm(tf.constant([[1.0], [3], [9], [9]]), tf.constant([1, 1, 0, 0]) > 0, training=True)
    assert_close(result[:2], [[-1], [1]], 1e-4)
    assert_close([norm.mean[0], norm.variance[0]], [2, 1])


def test_another_width_is_named():
    layer = layers.GCNConv(2)
    layer(tfzoo.graph(np.eye(2), [0], [1]))
    with pytest.raises(tfzoo.InputError, match="built for 2 features"):
        layer(tfzoo.graph(np.eye(3), [0], [1]))
