import functools
from fractions import Fraction

import hypothesis
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn
from hypothesis import strategies as st

import tfzoo
from tests.layers.cases import cases, random_case, softmax, states
from tests.layers.formulas.gcn import gcn
from tests.support import assert_close
from tfzoo import graphs, ops
from tfzoo.layers import GINConv, JumpingKnowledge
from tfzoo.layers.pool.diffpool import DiffPool
from tfzoo.layers.pool.readout import Readout
from tfzoo.layers.pool.sagpool import SAGPool
from tfzoo.ops.blocks import Blocks
from tfzoo.ops.coarsening import top_share

BATCHES = st.lists(cases(), min_size=1, max_size=3)


def matrix(graph):
    edges, count = graph.edge_sets["edges"], len(states(graph))
    result = np.zeros((count, count))
    at = edges.adjacency.target.numpy(), edges.adjacency.source.numpy()
    np.add.at(result, at, np.asarray(edges.features.get("weight", 1.0)))
    return result


def each(merged):
    collection = graphs.GraphCollection(merged)
    return [collection.take([number]) for number in range(merged.num_components)]


def lone(*values):
    return tfzoo.graph(np.array(values, float), [], [])


def padded(graph):
    return graphs.pad(graph, tfgnn.SizeConstraints(6, {"nodes": 40}, {"edges": 90}))


def weighted(parts):
    """Graphs can only be merged if all have weights, or none."""
    return [p.replace(weight=np.ones(len(p.source))) if p.weight is None else p for p in parts]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("sum", [[4], [0], [-5]]),
        ("mean", [[2], [0], [-5]]),
        ("max", [[3], [0], [-5]]),
        ("attention", [[2], [0], [-5]]),
        ("mean+max", [[2, 3], [0, 0], [-5, -5]]),
    ],
)
def test_a_readout_stays_within_each_graph(mode, expected):
    layer, batch = Readout(mode), graphs.merge([lone(1, 3), lone(), lone(-5)])
    layer(batch)
    layer.set_weights([np.zeros_like(weight) for weight in layer.get_weights()])
    assert_close(layer(batch), expected)
    assert_close(layer(padded(batch))[:3], expected)


def test_attention_weighs_nodes_by_their_scores():
    case, layer = random_case(0), Readout("attention", dtype="float64")
    result = layer(case.graph())
    assert_close(result, softmax(case.x @ layer.score.kernel.numpy()).T @ case.x)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("concat", [1, 4, 3, 2]),
        ("sum", [4, 6]),
        ("mean", [2, 3]),
        ("max", [3, 4]),
        ("attention", [2, 3]),
    ],
)
def test_joining_layers(mode, expected):
    layer, rows = JumpingKnowledge(mode), [tf.constant([[1.0, 4]]), tf.constant([[3.0, 2]])]
    layer(rows)
    layer.set_weights([np.zeros_like(weight) for weight in layer.get_weights()])
    assert_close(layer(rows), [expected])


@hypothesis.given(st.lists(st.integers(0, 30), min_size=1, max_size=5))
def test_tiles_multiply_within_each_graph_in_twice_the_memory(sizes):
    rng, total = np.random.default_rng(0), sum(sizes)
    a, b = (tf.constant(rng.normal(size=(total, width))) for width in (2, 3))
    blocks, cuts = Blocks(tf.constant(sizes), total), np.cumsum(sizes)[:-1]
    products = blocks.inner(blocks.tiled(a), blocks.tiled(b))
    pairs = list(zip(np.split(a.numpy(), cuts), np.split(b.numpy(), cuts), strict=True))
    assert_close(products, [p.T @ q for p, q in pairs])
    assert_close(
        blocks.times(blocks.tiled(a), products), np.vstack([p @ p.T @ q for p, q in pairs])
    )
    assert np.prod(blocks.tiled(a).shape[:2]) <= 2 * (total + len(sizes))


def test_diffpool_equals_the_dense_formulas():
    layer = DiffPool(3, 4, conv="gcn", dtype="float64")

    @hypothesis.given(BATCHES)
    def check(parts):
        parts = weighted(parts)
        result, losses = layer(graphs.merge([part.graph() for part in parts])), []
        for part, pooled in zip(parts, each(result), strict=True):
            a, s = part.matrix(), softmax(gcn(layer.assign.convs[0], part).T).T
            assert_close(states(pooled), s.T @ np.maximum(gcn(layer.embed.convs[0], part), 0))
            assert_close(matrix(pooled), s.T @ a @ s)
            losses.append([np.linalg.norm(a - s @ s.T), -(s * np.log(s)).sum(axis=1).mean()])
        assert_close(layer.losses, np.mean(losses, axis=0))

    check()


@pytest.mark.parametrize("prepare", [lambda graph: graph, padded])
@pytest.mark.parametrize("xla", [False, True])
def test_diffpool_losses_of_a_uniform_assignment(prepare, xla):
    layer, graph = DiffPool(2), prepare(tfzoo.graph([1, 2], [0, 1], [1, 0]))
    layer(graph)
    layer.set_weights([np.zeros_like(weight) for weight in layer.get_weights()])

    def losses(graph):
        layer(graph)
        return layer.losses

    assert_close(tf.function(losses, jit_compile=xla, autograph=False)(graph), [1, np.log(2)])


@pytest.mark.parametrize("size", [0.0, 1.0, 40.0, 1e4])
@pytest.mark.parametrize("conv", ["sage", "gcn"])
def test_diffpool_gradients_stay_finite(size, conv):
    """With isolated nodes, an exact fit of the links, and clusters that are all but empty."""
    layers = [DiffPool(3, 2, conv=conv), DiffPool(1, 2, conv=conv)]
    graph = graphs.merge(
        [tfzoo.graph([size], [0], [0]), tfzoo.graph([size, 0, 0], [0], [1]), lone()]
    )
    with tf.GradientTape() as tape:
        result = layers[1](layers[0](graph)).node_sets["nodes"][tfgnn.HIDDEN_STATE]
        loss = tf.reduce_sum(result) + tf.add_n(layers[0].losses + layers[1].losses)
    gradients = tape.gradient(loss, layers[0].trainable_weights + layers[1].trainable_weights)
    assert all(np.isfinite(tensor).all() for tensor in [loss, *gradients])


def test_diffpool_takes_a_graph_whose_square_would_not_fit():
    count = 200_000
    graph = tfzoo.graph(np.ones(count), np.arange(count), np.roll(np.arange(count), 1))
    layer = DiffPool(2)
    result = layer(graphs.merge([graph, lone(1)]))
    assert_close(states(result).sum() / (count + 1), 1, 1e-3)


@pytest.mark.parametrize(
    ("ratio", "nodes", "kept"),
    [(0.6, 25, 15), (0.28, 25, 7), (0.5, 3, 2), (1.0, 4, 4), (1e-9, 4, 1)],
)
def test_sagpool_keeps_the_exact_ceiling_and_the_first_of_ties(ratio, nodes, kept):
    graph = graphs.with_features(lone(*[1] * nodes), {"nodes": {"old": tf.range(nodes)}})
    assert SAGPool(ratio)(graph).node_sets["nodes"]["old"].numpy().tolist() == list(range(kept))


def test_negative_scores_beside_a_larger_graph():
    scores = tf.constant([-3, -4, 5, 0.0, -0.0, 7, -1e-30])
    kept = top_share(scores, tf.constant([2, 0, 5]), Fraction(1, 2))
    assert np.flatnonzero(kept).tolist() == [0, 2, 3, 5]


def test_sagpool_equals_the_dense_formulas():
    layer = SAGPool(0.5, dtype="float64")

    @hypothesis.given(BATCHES)
    def check(parts):
        parts = weighted(parts)
        result = layer(graphs.merge([part.graph() for part in parts]))
        for part, pooled in zip(parts, each(result), strict=True):
            z = gcn(layer.score.convs[0], part)
            kept = np.sort(np.argsort(-z[:, 0].round(9), kind="stable")[: (len(z) + 1) // 2])
            assert_close(states(pooled), (part.x * np.tanh(z))[kept])
            assert_close(matrix(pooled), part.matrix()[np.ix_(kept, kept)])
            inside = np.isin(part.source, kept) & np.isin(part.target, kept)
            assert_close(pooled.edge_sets["edges"][tfgnn.HIDDEN_STATE], part.edge[inside])

    check()


def test_pooling_follows_the_nodes_of_the_readout():
    graph = graphs.with_readout(lone(1, 2, 3, 4), {"seed": ("nodes", [3, 0])})
    graph = graphs.with_features(graph, {"nodes": {"old": tf.range(4)}})
    pooled = SAGPool(0.25)(graph)
    assert_close(
        tf.gather(pooled.node_sets["nodes"]["old"], graphs.readout_nodes(pooled, "seed")), [3, 0]
    )
    layer = DiffPool(3)
    clusters = graphs.readout_nodes(layer(graph), "seed")
    assert_close(clusters, layer.assignments(graph).numpy().argmax(axis=1)[[3, 0]])


def test_stacked_pooling_through_a_saved_model(tmp_path):
    parts = [random_case(seed, nodes=4 + 3 * seed).graph(tf.float32) for seed in range(3)]
    inputs = tf.keras.Input(
        type_spec=parts[0].spec.relax(num_nodes=True, num_edges=True, num_components=True)
    )
    steps = [SAGPool(0.8), DiffPool(3, 4), SAGPool(0.5), Readout("mean+attention")]
    model = tf.keras.Model(inputs, functools.reduce(lambda x, step: step(x), steps, inputs))
    model.save(tmp_path, include_optimizer=False)
    loaded = tf.saved_model.load(str(tmp_path))
    assert_close(loaded(graphs.merge(parts)), np.vstack([model(part) for part in parts]))


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_the_fused_batch_norm_equals_the_masked_one(rows):
    x, gamma, beta = tf.random.normal([rows, 3]) + 5, tf.constant([1.0, -2, 3]), tf.ones(3)
    results = []
    for is_real in (None, tf.ones(rows, tf.bool)):
        with tf.GradientTape() as tape:
            tape.watch([x, gamma, beta])
            outputs = ops.batch_norm(x, gamma, beta, is_real, 1e-5)
            loss = tf.reduce_sum(tf.sin(outputs[0]))
        results.append([*outputs, *tape.gradient(loss, [x, gamma, beta])])
    for pair in zip(*results, strict=True):
        assert_close(*pair, 1e-3)


@pytest.mark.parametrize("receivers", [None, 4])
def test_gin_s_folded_norms_equal_those_of_its_only_batch(receivers):
    layer = GINConv(4, mlp_norm="batch", output_norm="batch", dtype="float64")
    graph = random_case(0, receivers=receivers).graph()
    layer(graph)
    for weight in layer.trainable_weights:
        weight.assign(tf.random.normal(weight.shape, dtype=tf.float64))
    in_training = layer(graph, training=True)
    assert_close(layer(graph), in_training, 1e-9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SAGPool(0), "ratio"),
        (lambda: SAGPool(2), "ratio"),
        (lambda: DiffPool(0), "clusters"),
        (lambda: DiffPool(2, link_weight=-1), "link_weight"),
        (lambda: Readout("mean+maximum"), "Did you mean 'max'"),
        (lambda: tf.function(SAGPool(), jit_compile=True, autograph=False)(lone(1)), "XLA"),
    ],
)
def test_bad_options(make, message):
    with pytest.raises(tfzoo.InputError, match=message):
        make()
