"""The data that people bring from other libraries, its weights, and its seeds."""

import types

import networkx as nx
import numpy as np
import pytest
import scipy.special
import tensorflow as tf

import tfzoo
from tests.layers.cases import states
from tests.problems.nodes import communities
from tests.support import assert_close
from tfzoo import InputError, graphs
from tfzoo.data.problems.signals import signal_data, signal_graphs

RNG = np.random.default_rng(0)
SIZES = RNG.integers(3, 8, 20)
XS = [RNG.normal(size=(size, 2)).astype("float32") for size in SIZES]
SIGNS = [(x[:, 0] > 0).astype(int) for x in XS]
RARE = (np.arange(20) % 4 == 0).astype(int)
SIGNALS = RNG.normal(size=(20, 5, 2))
CHAIN = np.eye(5, k=1) * 2


def pyg(x, y=None, **more):
    steps = np.arange(len(x) - 1)
    ends = np.c_[[steps, steps + 1], [steps + 1, steps]]
    return types.SimpleNamespace(x=x, edge_index=ends, y=y, **more)


def network(x):
    path = nx.path_graph([f"n{number}" for number in range(len(x))])
    nx.set_node_attributes(path, dict(zip(path, x, strict=True)), "x")
    return path


def edges_of(graph):
    links = graph.edge_sets["edges"].adjacency
    return sorted(np.c_[links.source, links.target].tolist())


@pytest.mark.parametrize("make", [pyg, network])
def test_a_list_of_other_libraries_graphs_is_the_merged_graph(make):
    expected = graphs.merge([tfzoo.graph(x, *pyg(x).edge_index) for x in XS])
    data = tfzoo.data.graph_data([make(x) for x in XS], RARE)
    model = tfzoo.create_model("gcn", data, units=4, depth=1)
    assert_close(model.predict(make(XS[0])), model.predict(expected)[:1], 1e-4)
    found = data.graph
    assert_close(states(found), states(expected))
    assert_close(found.node_sets["nodes"].sizes, SIZES)
    assert edges_of(found) == edges_of(expected)


def test_labels_and_masks_come_from_the_objects():
    each = [pyg(x, np.array([y])) for x, y in zip(XS, RARE, strict=True)]
    assert_close(tfzoo.data.graph_data(each).labels, RARE)
    part = np.arange(6) % 3
    masks = {f"{name}_mask": part == k for k, name in enumerate(("train", "val", "test"))}
    data = tfzoo.data.node_data(pyg(np.ones([6, 1]), np.arange(6) // 3, **masks))
    assert_close(data.split.numbers(6), part)
    assert_close(data.labels, np.arange(6) // 3)


def test_attributes_are_used_or_named_and_never_the_labels():
    path = nx.path_graph(6)
    for name, values in {"size": range(6), "town": "abcabc", "side": [0, 1] * 3}.items():
        nx.set_node_attributes(path, dict(enumerate(values)), name)
    path.edges[0, 1]["weight"] = 3
    with pytest.warns(UserWarning, match="left out: town"):
        graph = graphs.as_graph(path)
    assert_close(states(graph), np.c_[[0, 1] * 3, range(6)])
    assert_close(graph.edge_sets["edges"]["weight"], [3, 1, 1, 1, 1] * 2)
    with pytest.warns(UserWarning, match="town"), pytest.raises(InputError, match="'side' holds"):
        tfzoo.data.node_data(path, [0, 1] * 3)
    stray = types.SimpleNamespace(x=np.ones([2, 2]), edge_index=np.array([[0], [2]]))
    with pytest.raises(InputError, match="graph 0"):
        graphs.as_graph([stray, pyg(XS[0])])


@pytest.mark.parametrize("augment", [None, "virtual_node"])
def test_node_labels_on_a_list_are_split_and_batched_by_graph(augment):
    data = tfzoo.data.node_data([pyg(x) for x in XS], SIGNS, batch_size=5)
    data = tfzoo.data.adapt(data, augment=augment)
    owner = np.repeat(np.arange(20), SIZES)
    assert [len(set(owner[rows])) for rows in vars(data.split).values()] == [12, 4, 4]
    assert [int(graph.num_components) for graph, *_ in data.train] == [4, 4, 4]
    model = tfzoo.create_model("sage", data, units=8)
    model.fit(data.train, epochs=30, verbose=0)
    assert data.score(model, "test")["accuracy"] > 0.85
    assert_close(model.predict(data.test), model.predict(data.graph)[data.split.test], 1e-4)


def test_signals_on_one_adjacency_are_the_graphs_that_repeat_it():
    data = tfzoo.from_scipy(CHAIN, SIGNALS, RARE)
    each = graphs.merge([tfzoo.from_scipy(CHAIN, signal) for signal in SIGNALS])
    model = tfzoo.create_model("gcn", data, units=4)
    assert np.isfinite(model.fit(data.train, verbose=0).history["loss"]).all()
    expected = model.predict(each)
    assert_close(model.predict(data.test), expected[data.split.test], 1e-4)
    assert_close(model.predict(signal_graphs(CHAIN, SIGNALS)), expected, 1e-4)
    assert data.fingerprint() != signal_data(CHAIN, SIGNALS[[0, *range(19)]], RARE).fingerprint()


def on_nodes(**options):
    ring = tfzoo.graph(RNG.normal(size=20), np.arange(20), np.roll(np.arange(20), 1))
    return tfzoo.data.node_data(ring, RARE, **options)


WEIGHTED = {
    "node": on_nodes,
    "neighbors": lambda **o: tfzoo.data.sampled(on_nodes(**o), "neighbors"),
    "clusters": lambda **o: tfzoo.data.sampled(on_nodes(**o), "clusters"),
    "graph": lambda **o: tfzoo.data.graph_data([pyg(x) for x in XS], RARE, **o),
    "edge": lambda **o: tfzoo.data.adapt(tfzoo.data.edge_data(on_nodes().graph, RARE), **o),
    "list": lambda **o: tfzoo.data.node_data([pyg(XS[0][:1])] * 20, RARE[:, None], **o),
    "signals": lambda **o: signal_data(CHAIN, SIGNALS, RARE, **o),
    "skeleton": lambda **o: tfzoo.data.skeleton_data(SIGNALS[:, :, :, None], [(0, 1)], RARE, **o),
}


def pairs_in(dataset):
    return sorted(pair for _, y, w in dataset for pair in np.c_[y, w].tolist())


@pytest.mark.parametrize("name", WEIGHTED)
def test_class_weights_reach_training_alone_and_sample_weights_every_part(name):
    own = 1.0 + np.arange(20)
    data = WEIGHTED[name](class_weight={1: 3}, sample_weight=own)
    for part, factor in (("train", 1 + 2 * RARE), ("test", 1)):
        expected = np.c_[RARE, own * factor][getattr(data.split, part)]
        assert_close(pairs_in(getattr(data, part)), sorted(expected.tolist()))


def test_balanced_classes_weigh_the_same_and_the_loss_follows():
    data = on_nodes(class_weight="balanced", sample_weight=1.0 + np.arange(20))
    labels, weights = np.transpose(pairs_in(data.train))
    assert_close(weights[labels == 0].sum(), weights[labels == 1].sum())
    model = tfzoo.create_model("gcn", data, dropout=0.0, input_dropout=0.0)
    rows = data.split.train
    losses = -scipy.special.log_softmax(model.predict(data.graph), axis=1)[rows, RARE[rows]]
    means = [np.average(losses[RARE[rows] == k], weights=1 + rows[RARE[rows] == k]) for k in (0, 1)]
    assert_close(model.fit(data.train, verbose=0).history["loss"], [np.mean(means)], 1e-4)
    assert data.fingerprint() != data.weighted("0=1,1=2").fingerprint()

    several = tfzoo.data.node_data(data.graph, np.c_[RARE, 1 - RARE], class_weight="balanced")
    ((_, labels, weights),) = several.train
    assert_close(np.sum(weights * labels, axis=0), np.sum(weights * (1 - labels), axis=0))


def test_the_constant_guess_is_weighted_like_the_scores():
    own = 1.0 + np.arange(20)
    data = tfzoo.data.node_data(on_nodes().graph, own**2, sample_weight=own)
    train, _, test = vars(data.split).values()
    errors = abs(own[test] ** 2 - np.average(own[train] ** 2, weights=own[train]))
    found = tfzoo.evaluation.baseline_scores(data)["training mean"]["mae"]
    assert_close(found, np.average(errors, weights=own[test]))


def test_weights_that_mean_nothing_are_refused():
    graph = on_nodes().graph
    for data, options, message in (
        (on_nodes(), {"class_weight": {2: 1}}, "Unknown class"),
        (on_nodes(), {"class_weight": "even"}, "must be balanced"),
        (on_nodes(), {"sample_weight": -np.ones(20)}, "0 or more"),
        (on_nodes(), {"sample_weight": np.ones(19)}, "19 sample weights for 20"),
        (tfzoo.data.node_data(graph, RARE / 2), {"class_weight": "balanced"}, "needs classes"),
        (tfzoo.data.link_data(graph), {"class_weight": "balanced"}, "link task has none"),
    ):
        with pytest.raises(InputError, match=message):
            tfzoo.data.adapt(data, **options)


FACTS = np.array([[f"e{n}", f"r{k}", f"e{(n + k) % 12}"] for n in range(12) for k in (1, 2, 3)])
DRAWN = {
    "forecast": lambda: tfzoo.data.forecast_data(SIGNALS.reshape(-1, 2), [0], [1], steps=4),
    "completion": lambda: tfzoo.data.triple_data([FACTS]),
    "unsupervised": lambda: tfzoo.data.unsupervised_data(tfzoo.graph(*communities()[:3])),
    "snapshots": lambda: tfzoo.data.snapshot_data([pyg(x) for x in SIGNALS], SIGNALS[:, :, 0]),
    **{name: WEIGHTED[name] for name in ("skeleton", "list", "signals", "neighbors")},
    "graph": lambda: WEIGHTED["graph"](batch_size=4),
}


@pytest.mark.parametrize("name", DRAWN)
def test_one_seed_gives_the_same_epochs_when_data_is_used_twice(name):
    data = DRAWN[name]()

    def epochs(seed):
        tf.keras.utils.set_random_seed(seed)
        tensors = tf.nest.flatten(list(data.train.repeat(2)), expand_composites=True)
        return [tensor.numpy().tolist() for tensor in tensors]

    assert epochs(1) == epochs(1) != epochs(2)


def test_frames_of_zeros_change_no_prediction():
    sequences = list(SIGNALS[:, :, :, None])
    data = tfzoo.data.skeleton_data(sequences, [(0, 1)], RARE)
    model = tfzoo.create_model("st_gcn", data, units=[4])
    padded = [np.pad(own, [(2, 1), (0, 0), (0, 0)]) for own in sequences]
    assert_close(model.predict(graphs.sequences_graph(padded)), model.predict(data.graph))
    assert tfzoo.data.skeleton_data(padded, [(0, 1)], RARE).fingerprint() == data.fingerprint()


def test_every_held_out_entity_and_relation_has_a_training_triple():
    leaves = np.array([[f"leaf{n}", f"rare{n % 9}", f"e{n % 12}"] for n in range(20)])
    data = tfzoo.data.triple_data([np.r_[FACTS, leaves]])
    assert [len(rows) for rows in vars(data.split).values()] == [44, 6, 6]
    for columns in ([0, 2], [1]):
        assert np.isin(data.labels[:, columns], data.labels[data.split.train][:, columns]).all()
