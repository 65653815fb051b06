"""RGCN on several relations, in each of the ways that it is computed."""

import hypothesis
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf

import tfzoo
from tests.layers.cases import WIDTH, cases, random_case
from tests.layers.formulas.rgcn import relational
from tests.support import assert_close
from tfzoo import graphs, layers


def relations_of(case, count):
    """They leave the last one unused."""
    return (case.source * 3 + np.arange(len(case.source))) % (count - 1)


def numbered(case, relation, sparse=False, dtype=tf.float64):
    graph = case.graph(dtype)
    on_edges = {**graph.edge_sets["edges"].features, "relation": tf.constant(relation)}
    graph = graph.replace_features(edge_sets={"edges": on_edges})
    x = graphs.from_dense_matrix(tf.constant(case.x, dtype))
    return graphs.with_features(graph, {"nodes": x}) if sparse else graph


def gradients(layer, graph):
    weight = graph.edge_sets["edges"]["weight"]
    states = graph.node_sets["nodes"].features
    x = states["hidden_state"] if "hidden_state" in states else states["hidden_state.values"].values
    with tf.GradientTape() as tape:
        tape.watch([x, weight])
        result = layer(graph)
        loss = tf.reduce_sum(tf.sin(result))
    found = tape.gradient(loss, [x, weight, *layer.trainable_weights])
    return [result, *(tf.reshape(tf.convert_to_tensor(g), [-1]) for g in found)]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "options", [{"relations": 3}, {"relations": 7, "bases": 2}, {"relations": 9, "blocks": 3}]
)
def test_equals_the_formula(options, sparse):
    layer = layers.RGCNConv(6, dtype="float64", **options)

    @hypothesis.given(cases(bipartite=sparse))
    def check(case):
        case = case.replace(x=case.x * (case.x > -0.5))
        relation = relations_of(case, layer.relations)
        assert_close(
            layer(numbered(case, relation, sparse)), relational(layer, case, relation), 1e-9
        )

    check()


@pytest.mark.parametrize("sparse", [False, True])
def test_gradients_equal_those_of_plain_ops_under_xla(sparse):
    case = random_case(0, nodes=40, edges=400)
    relation = np.minimum(relations_of(case, 30), 5)
    layer, graph = (
        layers.RGCNConv(2, relations=7, dtype="float64"),
        numbered(case, relation, sparse),
    )
    ours = gradients(layer, graph)
    assert_close(ours[0], relational(layer, case, relation), 1e-9)
    plain = tf.function(lambda g: gradients(layer, g), autograph=False, jit_compile=True)
    for pair in zip(ours, plain(numbered(case, relation)), strict=True):
        assert_close(*pair, 1e-9)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("nodes", [0, 3])
def test_no_edges_and_no_nodes(nodes, sparse):
    graph = numbered(random_case(0, nodes, 0), np.zeros(0, int), sparse)
    result, *found = gradients(layers.RGCNConv(2, relations=7, dtype="float64"), graph)
    assert result.shape == (nodes, 2)
    assert all(np.isfinite(gradient).all() for gradient in found)


@pytest.mark.parametrize(("relations", "sparse"), [(3, True), (7, True), (7, False)])
def test_rows_that_are_not_kept_are_zero(relations, sparse):
    case, kept = random_case(0), [1, 2, 4, 5]
    graph = numbered(case, relations_of(case, relations), sparse)
    options = {"relations": relations, "self_connection": False, "dtype": "float64"}
    small, whole = layers.RGCNConv(2, kept_rows=kept, **options), layers.RGCNConv(2, **options)
    result, _ = small(graph), whole(graph)
    whole.kernel.assign(np.eye(relations * WIDTH)[:, kept] @ small.kernel.numpy())
    assert_close(result, whole(graph), 1e-9)


def with_identities(layer, graph):
    layer(graph)
    for weight in layer.weights:
        weight.assign(np.full(weight.shape, float(weight.shape.rank > 1)))
    return layer(graph)


def test_each_relation_has_its_own_mean():
    x, source, target = np.array([0.0, 2, 4, 10]), [1, 2, 3], [0, 0, 0]
    one_set = {"edges": ("nodes", source, "nodes", target, {"relation": [0, 0, 1]})}
    graph = graphs.heterogeneous_graph({"nodes": x}, one_set)
    assert with_identities(layers.RGCNConv(1, relations=2), graph)[0, 0] == 13
    two_sets = {"a": ("nodes", [1, 2], "nodes", [0, 0]), "b": ("nodes", [3], "nodes", [0])}
    graph = with_identities(
        layers.RelationalConv(1), graphs.heterogeneous_graph({"nodes": x}, two_sets)
    )
    assert graph.node_sets["nodes"]["hidden_state"][0, 0] == 13


def by_edge_set(case, relation, count):
    parts = {f"r{n:03}": case.with_edges(relation == n) for n in range(count)}
    edges = {
        k: ("nodes", p.source, "nodes", p.target, {"weight": p.weight}) for k, p in parts.items()
    }
    return graphs.heterogeneous_graph({"nodes": case.x}, edges)


def test_edge_sets_equal_numbered_relations():
    case = random_case(0, nodes=9, edges=40)
    relation, layer = relations_of(case, 6), layers.RelationalConv(4)
    result = layer(by_edge_set(case, relation, 6)).node_sets["nodes"]["hidden_state"]
    ((conv,), (own,)) = layer.convs, layer.own
    assert_close(result, relational(conv, case, relation) + case.x @ own.kernel.numpy())


def test_more_relations_take_no_more_ops():
    def op_count(count):
        case = random_case(0, nodes=9, edges=40)
        graph, layer = by_edge_set(case, relations_of(case, count), count), layers.RelationalConv(4)
        layer(graph)
        traced = tf.function(layer, autograph=False).get_concrete_function(graph)
        free = ("Placeholder", "Const", "Identity")
        return sum(op.type not in free for op in traced.graph.get_operations())

    assert op_count(200) == op_count(6)


def test_dropped_edges_leave_a_mean():
    graph = tfzoo.graph(np.ones(2), np.zeros(99), np.ones(99), np.arange(1, 100))
    layer = layers.RGCNConv(1, edge_dropout=0.5)
    assert_close(layer(graph, training=True), layer(graph))
    graph = tfzoo.graph(scipy.sparse.eye_array(99), np.arange(99), np.zeros(99))
    layer = layers.RGCNConv(1, edge_dropout=0.5)
    assert layer(graph, training=True)[0, 0] != layer(graph)[0, 0]


def test_mistakes():
    case = random_case(0)
    graph = numbered(case, np.full(len(case.source), 2))
    with pytest.raises(tf.errors.InvalidArgumentError, match="relation is out of range"):
        layers.RGCNConv(2, relations=2)(graph)
    with pytest.raises(ValueError, match="needs the integer edge feature"):
        layers.RGCNConv(2, relations=2)(case.graph())
    with pytest.raises(ValueError, match="needs both"):
        layers.RelationalConv(2)(graph)
    with pytest.raises(ValueError, match="must divide both widths"):
        layers.RGCNConv(2, blocks=2)(case.graph())
    with pytest.raises(ValueError, match="over the limit"):
        layers.RGCNConv(2, relations=10**9)(graph)
