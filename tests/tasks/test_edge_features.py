"""Which models read edge features, and what the others say."""

import functools
import warnings

import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.cases import random_case
from tests.problems.nodes import node_problem
from tests.support import assert_close
from tfzoo import InputError, graphs, layers, tasks, training
from tfzoo.training import fitting

READERS = [k for k, conv in layers.CONVS.items() if issubclass(conv.layer, layers.EdgeAwareConv)]


@functools.cache
def told_by_edges():
    """A node's class is the sign of the feature on its one incoming edge."""
    sign = np.random.default_rng(0).choice([-1.0, 1.0], 80)
    nodes = np.arange(80)
    graph = tfzoo.graph(np.ones(80), np.roll(nodes, 1), nodes, edge_features=sign)
    return tfzoo.data.node_data(graph, (sign > 0).astype(int))


@pytest.mark.parametrize("name", ["sage", "general", "transformer"])
def test_a_default_model_learns_from_edge_features_and_its_export_agrees(name, tmp_path):
    data = told_by_edges()
    model = tfzoo.create_model(name, data, units=8)
    model.fit(data.train, epochs=60, verbose=0)
    assert data.score(model, "test")["accuracy"] == 1
    if name == "sage":
        tfzoo.export(model, tmp_path)
        assert_close(tfzoo.load_model(tmp_path)(data.graph), model(data.graph))


@pytest.mark.parametrize("name", [*READERS, "gine"])
def test_edge_features_count_and_sparse_ones_equal_dense_ones(name):
    case = random_case(0)
    options = {} if name == "gine" else {"use_edge_features": True}
    layer, dense = layers.CONVS[name].create(4, **options), case.graph(tf.float32)
    features = {"weight": dense.edge_sets["edges"]["weight"]}
    features |= graphs.from_sparse_matrix(scipy.sparse.csr_array(case.edge))
    assert_close(layer(dense.replace_features(edge_sets={"edges": features})), layer(dense), 1e-4)
    assert not np.allclose(layer(case.replace(edge=-case.edge).graph(tf.float32)), layer(dense))


@pytest.mark.parametrize("name", ["gat", "gatv2", "sage_pool"])
def test_xla_agrees_with_eager(name):
    layer = layers.CONVS[name].create(4, use_edge_features=True)
    graph = random_case(0).graph(tf.float32)
    assert_close(layer(graph), tf.function(layer, jit_compile=True)(graph), 1e-4)


@pytest.mark.parametrize("name", ["gat", "gatv2", "transformer"])
def test_attention_is_shown_in_the_order_of_the_edges(name):
    case = random_case(0)
    layer = layers.CONVS[name].create(4, heads=2, use_edge_features=True, dtype="float64")
    _, shown = layer(case.graph(), return_attention=True)
    order = np.argsort(case.target)
    _, by_target = layer(case.with_edges(order).graph(), return_attention=True)
    assert_close(shown.weights.numpy()[order], by_target.weights[: len(order)])
    totals = np.bincount(shown.target, shown.weights[:, 0])
    assert_close(totals[np.unique(shown.target)], np.ones(len(np.unique(shown.target))))


@pytest.mark.parametrize(("name", "options"), [("gcn", {}), ("gps", {"local_conv": "gcn"})])
def test_a_model_that_cannot_read_them_says_so(name, options):
    create = functools.partial(tfzoo.create_model, name, told_by_edges(), units=4, **options)
    with pytest.warns(UserWarning, match="does not read the edges' features. These do: dmpnn"):
        create()
    with pytest.raises(InputError, match="does not read"):
        create(use_edge_features=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The model")
        create(use_edge_features=False)


def test_what_cannot_be_obeyed_is_refused():
    with pytest.raises(InputError, match="edges have no features"):
        tfzoo.create_model("gat", node_problem(), use_edge_features=True)
    with pytest.raises(InputError, match="cannot do without"):
        tfzoo.create_model("gine", told_by_edges(), use_edge_features=False)
    layer, case = layers.SAGEConv(4), random_case(0)
    layer(case.graph())
    with pytest.raises(InputError, match="built for 3 features an edge, and this graph has 0"):
        layer(case.replace(edge=None).graph())


def test_a_stored_model_that_ignored_them_is_rebuilt_without_them(tmp_path):
    data = told_by_edges()
    # As stored before there was an option.
    old = tasks.GraphModel("sage", data.spec, {"units": 4})
    assert not any("edge" in name for name in old.named_weights())
    tfzoo.export(old, tmp_path)
    assert_close(tfzoo.serving.transfer(tmp_path, data)[0](data.graph), old(data.graph))
    config = training.recipe(data={"name": "own"}, model={"name": "sage", "units": 4})
    chosen = fitting.chosen_model(config, data, {"format_version": 1})
    resumed = fitting.build_model(config, data, chosen=chosen)
    assert resumed.named_weights().keys() == old.named_weights().keys()


def test_gps_tells_nodes_apart_by_its_positional_encoding():
    """A triangle beside a hexagon: message passing alone sees nine equal nodes."""
    one, other = np.arange(9), [1, 2, 0, 4, 5, 6, 7, 8, 3]
    graph = tfzoo.graph(np.ones(9), np.r_[one, other], np.r_[other, one])
    for steps in (0, 3):
        stack = tfzoo.models.Stack("gps", units=8, depth=1, random_walk_steps=steps)
        states = stack(graph).node_sets["nodes"][tfgnn.HIDDEN_STATE].numpy()
        assert np.allclose(states[0], states[3], atol=1e-5) == (steps == 0)
