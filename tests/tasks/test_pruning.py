"""A full-batch step leaves out what its rows do not depend on, and gives what the whole gives."""

import dataclasses

import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.support import assert_close
from tfzoo import graphs, layers, models
from tfzoo.data import Split, node_data

NODES = 150


def few_labels(sparse=False, weighted=False, **spec):
    """A directed graph with loops, repeated edges, and nodes that no labelled one can hear."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(NODES, size=(2, 330))
    source[:20], source[20:30], target[20:30] = target[:20], source[30:40], target[30:40]
    x = rng.normal(size=(NODES, 12))
    graph = tfzoo.graph(
        scipy.sparse.csr_array(x * (x > 0.5)) if sparse else x,
        source,
        target,
        rng.uniform(0.5, 2, 330) if weighted else None,
        edge_features=rng.normal(size=(330, 2)),
    )
    split = Split(np.array([9, 3, 77, 40, 41, 120]), np.arange(50, 56), np.zeros(0))
    return node_data(graph, np.arange(NODES) % 3, split, **spec)


def nodes_read(model, data, training=True):
    graph, *_ = model.needed_part(data.train, training)
    return int(graph.node_sets[graphs.NODES].total_size)


def assert_trains_as_on_the_whole(name, data, spec=None, **options):
    model = tfzoo.create_model(name, spec or data, units=8, dropout=0.0, **options)
    model.compile(tf.keras.optimizers.legacy.SGD(0.1))
    start = model.get_weights()
    logs = model.fit(data.train, validation_data=data.validation, verbose=0).history
    found = model.get_weights()

    model.set_weights(start)
    model.reset_metrics()
    assert_close(logs["loss"][0], model.train_step(next(iter(data.train)))["loss"], 1e-4)
    for pair in zip(found, model.get_weights(), strict=True):
        assert_close(*pair, 1e-4)
    model.reset_metrics()
    assert_close(logs["val_loss"][0], model.test_step(next(iter(data.validation)))["loss"], 1e-4)
    return model


@pytest.mark.parametrize("name", [k for k, e in layers.CONVS.items() if e.prunes and e.equivariant])
def test_each_convolution_that_prunes(name, monkeypatch):
    monkeypatch.setitem(models.PRESETS, "stack", models.ModelEntry(models.Stack))
    data = few_labels(sparse=name in ("gat", "sage"), weighted=name != "gat")
    model = assert_trains_as_on_the_whole("stack", data, conv=name, pre_layers=int(name == "gcnii"))
    assert nodes_read(model, data) < NODES / 2


@pytest.mark.parametrize(
    "options",
    [{"skip": "concat", "jump": "max", "norm": "layer"}, {"skip": "sum", "depth": 3}],
    ids=str,
)
def test_stacks_with_shortcuts_and_transforms(options):
    data = few_labels(transforms=[{"name": "degree"}])
    assert nodes_read(assert_trains_as_on_the_whole("gcn", data, **options), data) < NODES


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gcn", {"norm": "batch"}),
        ("gcn", {"receiver_tag": tfgnn.SOURCE}),
        ("gcn", {"edge_weight_feature": None}),
        ("appnp", {}),
    ],
)
def test_a_model_that_reads_further_gets_the_whole_graph(name, options):
    data = few_labels(weighted=True)
    assert nodes_read(assert_trains_as_on_the_whole(name, data, **options), data) == NODES


def test_transforms_that_only_the_model_has_see_the_whole_graph():
    data = few_labels()
    spec = dataclasses.replace(data.spec, transforms=[{"name": "degree"}])
    assert nodes_read(assert_trains_as_on_the_whole("gcn", data, spec), data) == NODES


def test_an_order_of_senders_and_dropped_edges_are_kept():
    data = few_labels()
    lstm = tfzoo.create_model("sage_lstm", data)
    thinned = tfzoo.create_model("gcn", data, edge_dropout=0.5)
    assert nodes_read(lstm, data, training=False) == nodes_read(thinned, data) == NODES
    assert nodes_read(lstm, data) == nodes_read(thinned, data, training=False) < NODES
