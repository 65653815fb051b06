"""A backbone's `hops` is true: a sample that deep gives what the whole graph gives."""

import functools

import numpy as np
import pytest
import tensorflow_gnn as tfgnn

import tfzoo
from tests.problems.heterogeneous import library_problem
from tests.support import assert_close
from tfzoo import training
from tfzoo.tasks import model_hops

FOR_NODES = [name for name, entry in tfzoo.models.entries().items() if entry.tasks is None]
NOT_LOCAL = ["appnp", "cheb", "diffusion", "dmpnn", "gps", "han", "spectral"]


@functools.cache
def sparse_graph():
    rng = np.random.default_rng(0)
    ends = rng.integers(150, size=(2, 300))
    on_edges = {"weight": rng.uniform(0.5, 2, 300), "edge_features": rng.normal(size=(300, 2))}
    graph = tfzoo.graph(rng.normal(size=(150, 4)), *ends, **on_edges)
    return tfzoo.data.node_data(graph, rng.integers(3, size=150))


def sampled(data, hops):
    return tfzoo.data.sampled(data, {"fanouts": [-1] * hops, "batch_size": 8})


def assert_sample_equals_whole(model, data):
    rows = data.split.test[:5]
    ((sample, *_),) = sampled(data, max(model.backbone.hops, 1)).sampled_examples(rows)
    assert_close(model(sample), model(data.graph).numpy()[rows], 1e-4)


# The LSTM reads senders in the order of their numbers, and a sample numbers them anew.
@pytest.mark.parametrize("name", sorted({*FOR_NODES} - {*NOT_LOCAL, "sage_lstm"}))
def test_unlimited_fanout_equals_the_whole_graph(name):
    data = sparse_graph()
    options = {"units": 8} if name == "mlp" else {"units": 8, "depth": 3}
    model = tfzoo.create_model(name, data, **options)
    assert model.backbone.hops == model_hops(name, **options) == options.get("depth", 0)
    assert_sample_equals_whole(model, data)
    if model.backbone.hops:
        with pytest.raises(tfzoo.InputError, match="goes 2 hops"):
            sampled(data, 2).check_model(model)


@pytest.mark.parametrize(
    ("name", "options"), [("rgcn", {}), ("hgt", {}), ("hetero", {}), ("hetero", {"conv": "gcn"})]
)
def test_unlimited_fanout_equals_a_heterogeneous_graph(name, options):
    data = library_problem()
    assert_sample_equals_whole(tfzoo.create_model(name, data, units=8, **options), data)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in NOT_LOCAL),
        ("gcn", {"receiver_tag": tfgnn.SOURCE}),
        ("rgcn", {"reverse_edges": True}),
        ("hetero", {"conv": "cheb"}),
    ],
)
def test_a_model_that_is_not_local_cannot_be_sampled(name, options):
    assert model_hops(name, **options) is None
    with pytest.raises(tfzoo.InputError, match="cannot be sampled"):
        tfzoo.create_model(name, sampled(sparse_graph(), 9), **options)


def test_every_backbone_declares_its_hops():
    others = [entry for entry in tfzoo.models.entries().values() if entry.tasks]
    assert all(entry.backbone.hops is None for entry in others)


@pytest.mark.parametrize(("model", "hops"), [({"name": "gin"}, 3), ({"name": "gcnii"}, 16)])
def test_a_configs_sampler_is_as_deep_as_its_model(model, hops):
    config = training.recipe(data={"name": "karate", "sampler": "neighbors"}, model=model)
    assert training.load_data(config).sampler.hops == hops
