import io

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.cases import random_case
from tests.layers.formulas.gcn import normalized
from tests.problems.nodes import node_problem
from tests.support import assert_close
from tfzoo import InputError, graphs, layers
from tfzoo.evaluation.plots.smoothing import over_smoothing
from tfzoo.models import Stack
from tfzoo.models.smoothing import dirichlet_energy, energy_by_depth

CASE = random_case(0)
SMOOTH = normalized(CASE, True)


def result(stack, graph=None, **options):
    graph = CASE.graph() if graph is None else graph
    return stack(graph, **options).node_sets["nodes"][tfgnn.HIDDEN_STATE].numpy()


def relu(x):
    return np.maximum(x, 0)


@pytest.mark.parametrize("jump", [None, "concat", "max"])
@pytest.mark.parametrize("skip", [None, "sum", "concat", "initial"])
def test_connections_between_layers(skip, jump):
    options = {"units": 4, "depth": 3, "pre_layers": 1, "post_layers": 1, "output_units": 2}
    stack = Stack("gcn", skip=skip, jump=jump, dtype="float64", **options)
    actual = result(stack)
    x = first = relu(CASE.x @ stack.pre[0].kernel.numpy())
    each = []
    for conv in stack.convs:
        new = relu(SMOOTH @ x @ conv.kernel.numpy())
        new = x + new if skip == "sum" else 0.9 * new + 0.1 * first if skip == "initial" else new
        x = np.c_[x, new] if skip == "concat" else new
        each.append(new)
    x = {None: x, "concat": np.hstack(each), "max": np.max(each, axis=0)}[jump]
    assert_close(
        actual, relu(x @ stack.post[0].kernel.numpy()) @ stack.output_linear.kernel.numpy()
    )


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_the_linear_skip_is_added_before_the_norm(form):
    stack = Stack("gcn", units=4, skip="linear", norm="layer", output_units=2)
    actual = result(stack, tfzoo.graph(form(CASE.x), CASE.source, CASE.target, CASE.weight))
    x = CASE.x
    for conv, residual in zip(stack.convs, stack.residuals, strict=True):
        x = SMOOTH @ x @ conv.kernel.numpy() + x @ residual.kernel.numpy()
        x = relu((x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5))
    np.testing.assert_allclose(actual, x @ stack.output_linear.kernel.numpy(), atol=1e-4)


def test_gcnii_is_the_papers_network():
    options = {"alpha": 0.2, "strength": 0.7}
    stack = Stack(
        "gcnii",
        units=4,
        depth=5,
        pre_layers=1,
        output_units=2,
        conv_options=options,
        dtype="float64",
    )
    actual = result(stack)
    x = first = relu(CASE.x @ stack.pre[0].kernel.numpy())
    for number, conv in enumerate(stack.convs, 1):
        beta = np.log(0.7 / number + 1)
        x = relu((0.8 * SMOOTH @ x + 0.2 * first) @ ((1 - beta) * np.eye(4) + beta * conv.kernel))
    assert_close(actual, x @ stack.output_linear.kernel.numpy())


def test_a_gcnii_layer_reads_its_initial_feature():
    layer = layers.CONVS["gcnii"].create(3, strength=0, initial_feature="first", dtype="float64")
    graph = graphs.with_features(CASE.graph(), {"nodes": {"first": tf.constant(CASE.x**2)}})
    assert_close(layer(graph), 0.9 * SMOOTH @ CASE.x + 0.1 * CASE.x**2)


def test_appnp_converges_to_personalised_pagerank():
    layer = layers.CONVS["appnp"].create(2, steps=60, alpha=0.3, dtype="float64")
    actual = layer(CASE.graph())
    assert_close(actual, 0.3 * np.linalg.solve(np.eye(6) - 0.7 * SMOOTH, CASE.x @ layer.kernel))


@pytest.mark.parametrize("xla", [False, True])
def test_edge_dropout_drops_its_share_with_their_weights_and_only_in_training(xla):
    weight = np.arange(1.0, 2001)
    graph = tfzoo.graph(np.ones(2000), np.arange(2000)[::-1], np.arange(2000), weight)
    options = {"aggregation": "sum", "join": None, "kernel_initializer": "ones"}
    stack = Stack("general", depth=1, output_units=1, edge_dropout=0.3, conv_options=options)
    assert_close(result(stack, graph)[:, 0], weight)
    train = tf.function(
        lambda g: stack(g, training=True).node_sets["nodes"][tfgnn.HIDDEN_STATE], jit_compile=xla
    )
    first, second = (train(graph).numpy()[:, 0] for _ in range(2))
    assert np.all((first == 0) | (first == weight))
    assert 0.25 < np.mean(first == 0) < 0.35
    assert (first != second).any()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_feature_dropout_hides_whole_columns(form):
    graph = tfzoo.graph(form(np.ones((3, 400))), [0], [1])
    stack = Stack("gcn", depth=0, feature_dropout=0.5)
    dropped = result(stack, graph, training=True)
    assert (dropped == dropped[0]).all() and set(dropped[0]) == {0, 2}
    assert (result(stack, graph) == 1).all()


def test_dirichlet_energy_is_the_laplacians_rayleigh_quotient():
    case = random_case(1, undirected=True)
    laplacian = np.eye(6) - normalized(case, True)
    expected = np.trace(case.x.T @ laplacian @ case.x) / (case.x**2).sum()
    assert_close(dirichlet_energy(case.graph(), 1e-20 * case.x), expected)
    assert dirichlet_energy(case.graph(), np.ones((6, 2)), by_degree=False) < 1e-12


def test_32_plain_layers_collapse_and_skip_connections_do_not():
    ends = np.array(nx.connected_watts_strogatz_graph(200, 8, 0.5, seed=0).to_directed().edges).T
    graph = tfzoo.graph(np.random.default_rng(0).normal(size=(200, 16)), *ends)
    designs = {
        "plain": {"conv": "gcn"},
        "skip-sum": {"conv": "gcn", "skip": "sum", "norm": "layer"},
        "skip-concat": {"conv": "gcn", "skip": "concat"},
        "initial": {"conv": "gcn", "skip": "initial"},
        "gcnii": {"conv": "gcnii"},
    }
    energies = {
        name: energy_by_depth(Stack(depth=32, units=16, pre_layers=1, **options), graph)
        for name, options in designs.items()
    }
    kept = {name: values[32] / values[0] for name, values in energies.items()}
    assert kept.pop("plain") < 1e-8
    assert min(kept.values()) > 1e-3
    picture = over_smoothing(energies)
    picture.savefig(io.BytesIO())
    assert [len(line.get_ydata()) for line in picture.axes[0].lines] == [33] * 5


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gcn", {"skip": "intial"}, "Did you mean 'initial'"),
        ("general", {"aggregation": "median"}, "Choices: max, mean, min, sum"),
        ("gcn", {"edge_dropout": 1}, "edge_dropout must be"),
        ("gcnii", {"pre_layers": 0}, "set pre_layers"),
    ],
)
def test_mistakes_are_named(name, options, message):
    with pytest.raises(InputError, match=message):
        tfzoo.create_model(name, node_problem(), **options)
