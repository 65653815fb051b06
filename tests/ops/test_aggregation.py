import hypothesis
import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import cases, random_case
from tests.support import assert_close
from tfzoo import ops

LOWERINGS = pytest.mark.parametrize("xla", [False, True], ids=["csr", "xla"])


def adjacency(source, target, senders, receivers=None):
    ends = (tf.constant(np.asarray(end), tf.int32) for end in (source, target))
    return ops.Adjacency(*ends, senders, senders if receivers is None else receivers)


@pytest.mark.parametrize("reduce", ops.segment.REDUCTIONS)
@hypothesis.given(case=cases(bipartite=True))
def test_equals_a_loop_over_receivers_with_any_trailing_dimensions(reduce, case):
    x = np.stack([case.x, -2 * case.x], axis=2)
    weight = np.ones(len(case.source)) if case.weight is None else case.weight
    expected = np.zeros((len(case.other), *x.shape[1:]))
    for node in set(case.target):
        own = weight[case.target == node]
        sent = x[case.senders(node)] * own[:, None, None]
        expected[node] = sent.sum(0) / own.sum() if reduce == "mean" else getattr(sent, reduce)(0)
    edges = adjacency(case.source, case.target, len(x), len(expected))
    assert_close(ops.aggregate(x, edges, reduce, case.weight), expected, 1e-9)


@pytest.mark.parametrize("reduce", ops.segment.REDUCTIONS)
def test_gradients_for_states_and_weights(reduce, monkeypatch):
    monkeypatch.setattr("tfzoo.ops.product.CHUNK", 12)
    case = random_case(3)
    edges = adjacency(case.source, case.target, 6)
    exact, numeric = tf.test.compute_gradient(
        lambda x, weight: ops.aggregate(x, edges, reduce, weight), [case.x, case.weight], 1e-6
    )
    for pair in zip(exact, numeric, strict=True):
        assert_close(*pair, 1e-6)


@LOWERINGS
@pytest.mark.parametrize(
    ("x", "source", "target", "reduce", "expected"),
    [
        ([1, 2, 3], [0], [1], "mean", [0, 1, 0]),
        ([-5, 7], [0], [1], "max", [0, -5]),
        ([5, 7], [0], [1], "min", [0, 5]),
        ([3, 0, 0], [0, 1, 0], [2, 2, 2], "mean", [0, 0, 2]),
    ],
)
def test_known_answers(xla, x, source, target, reduce, expected):
    @tf.function(jit_compile=xla, autograph=False)
    def aggregate(x):
        return ops.aggregate(x, adjacency(source, target, len(expected)), reduce)

    assert_close(aggregate(tf.constant(x, tf.float32)[:, None])[:, 0], expected)


@LOWERINGS
def test_half_precision_sums_do_not_stall(xla):
    edges = adjacency(np.arange(3000), np.zeros(3000), 3000, 1)
    total = tf.function(lambda x: ops.aggregate(x, edges), jit_compile=xla, autograph=False)
    assert float(total(tf.ones([3000, 1], tf.float16))[0, 0]) == 3000


def test_softmax_does_not_overflow_or_cross_receivers():
    scores = tf.constant([1, 1000, 2, -1000, 1001, 3.0])
    result = adjacency([0] * 6, [0, 1, 0, 2, 1, 0], 3).softmax(scores)
    assert_close(result, [0.090, 0.269, 0.245, 1, 0.731, 0.665], 1e-3)


@pytest.mark.parametrize(("source", "target"), [([3], [0]), ([0], [3]), ([-1], [0]), ([0], [-1])])
def test_an_index_out_of_range_is_an_error(source, target):
    with pytest.raises(tf.errors.InvalidArgumentError, match="out of range"):
        ops.aggregate(tf.ones([3, 2]), adjacency(source, target, 3))


@pytest.mark.parametrize("narrow", [0, 16])
def test_attention_gradients_under_dropout_equal_autodiff(narrow, monkeypatch):
    monkeypatch.setattr("tfzoo.ops.csr.NARROW", narrow)
    monkeypatch.setattr("tfzoo.ops.csr._FEW_TERMS", 0)
    case, rng = random_case(4), np.random.default_rng(0)
    case = case.with_edges(np.argsort(case.target))
    edges, mask = adjacency(case.source, case.target, 6), rng.integers(2, size=(14, 2)) * 2.0
    monkeypatch.setattr("tfzoo.ops.attention.dropout_mask", lambda *_: tf.constant(mask))
    x, *scores = inputs = [tf.Variable(rng.normal(size=s)) for s in [(6, 2, 3), (6, 2), (6, 2)]]
    with tf.GradientTape(persistent=True) as tape:
        fused = tf.sin(ops.attend(x + 0, *(s + 0 for s in scores), edges, dropout=0.5))
        weights = ops.attention_weights(*(s + 0 for s in scores), edges) * mask
        plain = tf.sin(edges.pool(ops.gather(x + 0, edges.source) * weights[:, :, None]))
    for pair in zip(tape.gradient(fused, inputs), tape.gradient(plain, inputs), strict=True):
        assert_close(*pair, 1e-9)


@pytest.mark.parametrize("reduce", ["sum", "mean", "attention"])
def test_no_edges_by_width_tensor_in_either_pass(reduce):
    case, width = random_case(0, nodes=7, edges=53), 24

    @tf.function(autograph=False)
    def gradient(x):
        edges = adjacency(case.source, case.target, 7)
        with tf.GradientTape() as tape:
            tape.watch(x)
            if reduce == "attention":
                result = ops.attend(x, x[:, :, 0], x[:, :, 1], edges)
            else:
                result = ops.aggregate(x, edges, reduce, case.weight)
        return tape.gradient(result, x)

    graph = gradient.get_concrete_function(tf.ones([7, 2, width])).graph
    shapes = [t.shape for op in graph.get_operations() for t in op.outputs if t.shape.rank]
    wide = [shape for shape in shapes if shape[-1] in (width, 2 * width) and shape.rank > 1]
    assert wide
    assert all(shape[0] in (7, 7 * 2, None) for shape in wide)
    assert not any(op.type == "While" for op in graph.get_operations())


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.6])
def test_dropout_drops_its_rate_and_keeps_the_mean(rate):
    result = ops.dropout(tf.ones([1000, 333]), rate).numpy()
    assert np.mean(result == 0) == pytest.approx(rate, rel=0.05)
    assert result.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.6, 0.9])
def test_dropout_treats_neighbouring_elements_alike_and_apart(rate):
    tf.random.set_seed(0)
    is_dropped = ops.dropout(tf.ones([200_000, 16]), rate).numpy() == 0
    np.testing.assert_allclose(is_dropped.mean(axis=0), rate, atol=0.006)
    np.testing.assert_allclose(np.corrcoef(is_dropped.T), np.eye(16), atol=0.02)


def test_dropout_after_a_relu_has_the_gradient_of_the_two_apart():
    @tf.function(autograph=False)
    def result_and_gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            hidden = tf.nn.relu(x)
            result = ops.fused_dropout(hidden, 0.6)
            total = tf.sin(result) + hidden
        return result, tape.gradient(total, x)

    x = np.random.default_rng(0).normal(size=(50, 7))
    result, gradient = result_and_gradient(x)
    assert 0.1 < np.mean(result != 0) < 0.3
    assert_close(gradient, np.cos(result) * result / x + (x > 0), 1e-6)


@pytest.mark.parametrize("width", [1, 7, 25, 64])
@pytest.mark.parametrize("shape", [(0, 4), (4, 0), (5, 3), (300, 400)])
def test_both_sparse_kernels_equal_the_dense_product(shape, width, monkeypatch):
    monkeypatch.setattr("tfzoo.ops.csr._FEW_TERMS", -1)
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=shape) * (rng.random(shape) < 0.3)
    parts = tf.constant(np.argwhere(matrix)), matrix[matrix != 0], tf.constant(shape, tf.int64)
    for transpose, dense in enumerate((matrix, matrix.T)):
        x = rng.normal(size=(dense.shape[1], width))
        assert_close(ops.csr.matmul(*parts, tf.constant(x), bool(transpose)), dense @ x, 1e-9)
