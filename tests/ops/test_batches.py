import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import random_case
from tests.support import assert_close
from tfzoo import ops
from tfzoo.ops.batches import for_batches, prefers_dense, undirected
from tfzoo.ops.layer_norm import layer_norm
from tfzoo.ops.walks import diffuse, random_walks

SIZES = pytest.mark.parametrize(("nodes", "is_dense"), [(6, True), (70, False)])


def adjacency_of(case):
    ends = (tf.constant(end, tf.int32) for end in (case.source, case.target))
    return ops.Adjacency(*ends, len(case.x), len(case.x))


def test_the_walks_of_a_small_graph():
    edges = ops.Adjacency(tf.constant([0, 0]), tf.constant([1, 2]), 3, 3)
    walks = random_walks(edges, tf.constant([1.0, 3.0]))
    _, forward, second, backward, _ = diffuse(tf.constant([[1.0], [2], [4]]), walks, 2).numpy().T
    assert_close(forward, [3.5, 0, 0])
    assert_close(backward, [0, 1, 1])
    assert_close(second, [0, 0, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="at least zero"):
        random_walks(edges, tf.constant([1.0, -3.0]))


@SIZES
@pytest.mark.parametrize(("learned", "xla"), [(False, False), (True, False), (False, True)])
def test_one_product_serves_each_of_a_batch(nodes, is_dense, learned, xla):
    case, rng = random_case(0, nodes, 3 * nodes), np.random.default_rng(0)
    (x, upstream), diagonal = rng.normal(size=(2, nodes, 4, 3)), rng.normal(size=nodes)
    assert prefers_dense(adjacency_of(case)) == is_dense

    @tf.function(jit_compile=xla, autograph=False)
    def run(rows, weight):
        with tf.GradientTape() as tape:
            tape.watch([rows, weight])
            operator = ops.Operator(adjacency_of(case), weight, tf.constant(diagonal))
            result = for_batches(operator, learned=learned)(rows)
        gradient = tf.constant(upstream.reshape(-1, 3))
        return result, *tape.gradient(result, [rows, weight], gradient, "zero")

    result, d_x, d_weight = run(tf.constant(x.reshape(-1, 3)), tf.constant(case.weight))
    matrix = case.matrix() + np.diag(diagonal)
    assert_close(result, np.einsum("ij,jbw->ibw", matrix, x).reshape(-1, 3))
    assert_close(d_x, np.einsum("ji,jbw->ibw", matrix, upstream).reshape(-1, 3))
    assert_close(d_weight, learned * (upstream[case.target] * x[case.source]).sum(axis=(1, 2)))


@SIZES
def test_undirected_edges_are_the_mean_of_both_directions(nodes, is_dense):
    case = random_case(1, nodes, 3 * nodes)
    edges, weight = undirected(adjacency_of(case), tf.constant(case.weight), tf.float64)
    both = case.replace(source=edges.source, target=edges.target, weight=weight.numpy())
    assert_close(both.matrix(), (case.matrix() + case.matrix().T) / 2)
    assert is_dense or len(weight) == np.count_nonzero(both.matrix())


def test_layer_norm_has_the_gradient_of_its_formula():
    rng = np.random.default_rng(0)
    inputs = [tf.constant(rng.normal(size=shape)) for shape in ((3, 7), 7, 7)]

    def plain(x, gamma, beta, epsilon):
        mean, variance = tf.nn.moments(x, 1, keepdims=True)
        return (x - mean) / tf.sqrt(variance + epsilon) * gamma + beta

    def results(norm):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = tf.sin(norm(*inputs, 0.01))
        return result, *tape.gradient(result, inputs)

    for pair in zip(results(layer_norm), results(plain), strict=True):
        assert_close(*pair)
