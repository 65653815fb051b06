"""What holds for every registered convolution."""

import hypothesis
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn
from hypothesis import strategies as st

from tests.layers.cases import cases, random_case
from tests.support import assert_close, collected
from tfzoo import graphs
from tfzoo.layers import CONVS

FORMULAS = collected("tests.layers.formulas", "FORMULAS")
VARIANTS = [
    pytest.param(name, options, id="-".join([name, *map(str, options.values())]))
    for name in CONVS
    if name in FORMULAS
    for options in [{}, *FORMULAS[name].variants]
]


def having(trait=None):
    names = [name for name, entry in CONVS.items() if not trait or getattr(entry, trait)]
    return pytest.mark.parametrize("name", names)


def case_for(name, seed=0, **options):
    return random_case(seed, undirected=FORMULAS[name].undirected, **options)


def built(name, case, units=4, dtype="float64", **options):
    """A layer whose weights are all random, biases too."""
    layer = CONVS[name].create(units, dtype=dtype, **options)
    layer(case.graph())
    rng = np.random.default_rng(1)
    for weight in layer.trainable_weights:
        weight.assign(rng.normal(0, 0.6, weight.shape))
    return layer


def expected(name, layer, case):
    return FORMULAS[name].function(layer, case) + (layer.bias.numpy() if layer.use_bias else 0)


def with_gradients(layer, graph):
    x, weight = graph.node_sets["nodes"][tfgnn.HIDDEN_STATE], graph.edge_sets["edges"]["weight"]
    with tf.GradientTape() as tape:
        tape.watch([x, weight])
        result = layer(graph)
        loss = tf.reduce_sum(tf.sin(result))
    sources = [x, weight, *layer.trainable_weights]
    gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
    return [result, *map(tf.convert_to_tensor, gradients)]


def test_every_convolution_has_a_formula():
    assert FORMULAS.keys() == CONVS.keys()


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_equals_the_formula(name, options):
    # Narrowing and widening layers multiply in different orders.
    layers = [built(name, case_for(name), units, **options) for units in (2, 4)]

    @hypothesis.given(cases(undirected=FORMULAS[name].undirected), st.sampled_from(layers))
    def check(case, layer):
        assert_close(layer(case.graph()), expected(name, layer, case), 1e-6)

    check()


@having("bipartite")
def test_equals_the_formula_between_two_node_sets(name):
    layer = built(name, random_case(0, receivers=3))

    @hypothesis.given(cases(bipartite=True))
    def check(case):
        assert_close(layer(case.graph()), expected(name, layer, case), 1e-6)

    check()


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_gradients_equal_finite_differences(name, options):
    case = case_for(name)
    layer = built(name, case, **options)
    _, *gradients = with_gradients(layer, case.graph())
    rng, step = np.random.default_rng(2), 1e-6
    directions = [rng.normal(size=gradient.shape) for gradient in gradients]
    directions[1] *= not FORMULAS[name].constant_weights
    start = [weight.numpy() for weight in layer.trainable_weights]

    def loss(distance):
        for weight, value, way in zip(layer.trainable_weights, start, directions[2:], strict=True):
            weight.assign(value + distance * way)
        x, weight = case.x + distance * directions[0], case.weight + distance * directions[1]
        return np.sin(expected(name, layer, case.replace(x=x, weight=weight))).sum()

    slope = sum(np.sum(g.numpy() * way) for g, way in zip(gradients, directions, strict=True))
    assert_close(slope, (loss(step) - loss(-step)) / (2 * step), 1e-5)


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_second_derivatives_equal_finite_differences(name, options):
    case = case_for(name)
    # Wide and narrow states take different kernels.
    layer = built(name, case, units=26 if "gat" in name and not options else 4, **options)
    assert_right_second_derivatives(layer, case, not FORMULAS[name].constant_weights)


@pytest.mark.parametrize("name", ["gcn", "gat", "sage_pool"])
def test_second_derivatives_in_a_trace(name):
    case = case_for(name)
    assert_right_second_derivatives(built(name, case), case, True, tf.function)


def assert_right_second_derivatives(layer, case, by_weights, trace=lambda f, autograph: f):
    """The slope of a penalty on the gradients of states, edge weights and the layer's weights."""

    def penalty(graph):
        _, by_state, by_weight, *others = with_gradients(layer, graph)
        slopes = [by_state, *others, *[by_weight] * by_weights]
        return tf.add_n([tf.reduce_sum(tf.sin(slope)) for slope in slopes])

    def second(graph):
        inputs = [graph.node_sets["nodes"][tfgnn.HIDDEN_STATE], graph.edge_sets["edges"]["weight"]]
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            value = penalty(graph)
        found = tape.gradient(value, inputs + layer.trainable_weights, unconnected_gradients="zero")
        return list(map(tf.convert_to_tensor, found))

    gradients = trace(second, autograph=False)(case.graph())
    rng = np.random.default_rng(3)
    directions = [rng.normal(size=gradient.shape) for gradient in gradients]
    directions[1] *= by_weights
    start = [weight.numpy() for weight in layer.trainable_weights]

    def moved(distance):
        for weight, value, way in zip(layer.trainable_weights, start, directions[2:], strict=True):
            weight.assign(value + distance * way)
        x = case.x + distance * directions[0]
        return penalty(case.replace(x=x, weight=case.weight + distance * directions[1]).graph())

    slope = sum(np.sum(g.numpy() * way) for g, way in zip(gradients, directions, strict=True))
    assert_close(slope, (moved(1e-6) - moved(-1e-6)) / 2e-6, 1e-4)


@having()
def test_edge_order_changes_neither_result_nor_gradients(name):
    case = case_for(name)
    layer, order = built(name, case), np.argsort(case.target)
    shuffled = with_gradients(layer, case.graph())
    shuffled[2] = tf.gather(shuffled[2], order)
    for pair in zip(shuffled, with_gradients(layer, case.with_edges(order).graph()), strict=True):
        assert_close(*pair, 1e-6)


@having("equivariant")
def test_renumbering_nodes_renumbers_the_result(name):
    case = case_for(name)
    layer, old = built(name, case), np.random.default_rng(0).permutation(len(case.x))
    new = np.argsort(old)
    moved = case.replace(x=case.x[old], source=new[case.source], target=new[case.target])
    assert_close(layer(moved.graph()), layer(case.graph()).numpy()[old], 1e-6)


@having("local")
def test_only_senders_states_reach_a_node(name):
    case = case_for(name, nodes=9, edges=10)
    layer, node = built(name, case), case.target[0]
    is_stranger = ~np.isin(range(9), [node, *case.senders(node)])
    changed = case.replace(x=case.x + is_stranger[:, None])
    assert_close(layer(changed.graph())[node], layer(case.graph())[node], 1e-9)


@having()
def test_alone_equals_batched_equals_padded(name):
    parts = [case_for(name, 1), case_for(name, 2, nodes=1, edges=0), case_for(name, 3, nodes=4)]
    layer = built(name, parts[0])
    alone = np.concatenate([layer(part.graph()) for part in parts])
    batch = graphs.merge([part.graph() for part in parts])
    padded = graphs.pad(batch, tfgnn.SizeConstraints(5, {"nodes": 16}, {"edges": 64}))
    assert_close(layer(batch), alone, 1e-6)
    assert_close(layer(padded)[: len(alone)], alone, 1e-6)


@having()
@pytest.mark.parametrize("nodes", [0, 3])
def test_no_edges_and_no_nodes(name, nodes):
    layer = built(name, case_for(name))
    result, *gradients = with_gradients(layer, case_for(name, nodes=nodes, edges=0).graph())
    assert result.shape == (nodes, 4)
    assert all(np.isfinite(tensor).all() for tensor in [result, *gradients])


@having()
def test_both_lowerings_agree_with_eager(name):
    case = case_for(name)
    layer, graph = built(name, case, dtype="float32"), case.graph(tf.float32)
    any_size = graph.spec.relax(num_nodes=True, num_edges=True, num_components=True)
    eager = with_gradients(layer, graph)
    for xla in {False, CONVS[name].static_shape}:
        traced = tf.function(
            lambda g: with_gradients(layer, g), [any_size], autograph=False, jit_compile=xla
        )
        for pair in zip(traced(graph), eager, strict=True):
            assert_close(*pair, 2e-4)


@having()
def test_sparse_states_equal_dense_ones(name):
    case = case_for(name)
    case = case.replace(x=case.x * (case.x > 0))
    layer, dense = built(name, case, dtype="float32"), case.graph(tf.float32)
    features = graphs.from_sparse_matrix(scipy.sparse.csr_array(case.x))
    assert_close(layer(graphs.with_features(dense, {"nodes": features})), layer(dense), 1e-4)


@having()
def test_receiver_tag_turns_the_edges_round(name):
    case = case_for(name)
    layer, turned = built(name, case), case.replace(source=case.target, target=case.source)
    assert_close(layer(turned.graph(), receiver_tag=tfgnn.SOURCE), layer(case.graph()), 1e-6)


@having()
@pytest.mark.parametrize(("half", "tolerance"), [("float16", 0.03), ("bfloat16", 0.2)])
def test_mixed_precision(name, half, tolerance):
    case = case_for(name)
    layer = built(name, case, dtype=f"mixed_{half}")
    result, *gradients = with_gradients(layer, case.graph(tf.float32))
    exact = built(name, case)(case.graph()).numpy()
    assert result.dtype == half
    assert_close(
        tf.cast(result, tf.float32) / abs(exact).max(), exact / abs(exact).max(), tolerance
    )
    assert all(g.dtype == tf.float32 and np.isfinite(g).all() for g in gradients)


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_config_round_trip(name, options):
    case = case_for(name)
    layer = built(name, case, activation="tanh", **options)
    copy = tf.keras.saving.deserialize_keras_object(tf.keras.saving.serialize_keras_object(layer))
    copy(case.graph())
    copy.set_weights(layer.get_weights())
    assert_close(copy(case.graph()), layer(case.graph()), 1e-12)


@having()
def test_in_a_tfgnn_graph_update_through_a_saved_model(name, tmp_path):
    graph = case_for(name).graph(tf.float32)
    update = tfgnn.keras.layers.NodeSetUpdate(
        {"edges": CONVS[name].create(4)},
        tfgnn.keras.layers.NextStateFromConcat(tf.keras.layers.Dense(2)),
    )
    step = tfgnn.keras.layers.GraphUpdate(node_sets={"nodes": update})
    inputs = tf.keras.Input(type_spec=graph.spec.relax(num_nodes=True, num_edges=True))
    model = tf.keras.Model(inputs, step(inputs).node_sets["nodes"][tfgnn.HIDDEN_STATE])
    model.save(tmp_path, include_optimizer=False)
    other = case_for(name, 5, nodes=8).graph(tf.float32)
    loaded = tf.saved_model.load(str(tmp_path))
    assert_close(loaded(other), model(other))
    revived = tf.keras.models.load_model(tmp_path, compile=False)
    assert_close(revived(other), model(other))
    assert len(revived.weights) == len(model.weights)
