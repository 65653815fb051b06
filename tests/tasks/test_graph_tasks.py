import dataclasses

import hypothesis
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import tfzoo
from tests.problems.whole_graphs import graph_problem, shapes
from tests.support import assert_close
from tfzoo import graphs
from tfzoo.data import Split, graph_data
from tfzoo.data.folds import k_fold
from tfzoo.graphs.batching import cut_into_graphs
from tfzoo.graphs.serializing import serialized_components

POOLED = ["gin", "diffpool", "sagpool", "sagpool_global"]


def numbered(batch_size, **options):
    """Each graph's label is its number."""
    split = Split(np.arange(23), np.arange(23, 28), np.arange(28, 30))
    return graph_data(shapes()[0], np.arange(30.0), split, batch_size=batch_size, **options)


def order(dataset):
    return [labels[:, 0].numpy().astype(int).tolist() for _, labels, _ in dataset]


def test_an_epoch_has_each_graph_once_with_its_label():
    data = numbered(7)
    assert len(data.train) == 4
    first, second = order(data.train.repeat(2))[::4]
    assert first != second
    assert sorted(map(len, order(data.train))) == [5, 6, 6, 6]
    assert sorted(np.concatenate(order(data.train))) == list(range(23))
    assert order(data.examples([29, 3, 11, 4, 5, 6, 7, 8])) == [[29, 3, 11, 4, 5, 6, 7], [8]]
    for batch, labels, _ in data.train:
        expected = graphs.merge([shapes()[0][int(number)] for number in labels[:, 0]])
        ours, theirs = (tf.nest.flatten(graphs.sort_edges(g), True) for g in (batch, expected))
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair)


def test_the_seed_alone_decides_the_order():
    data, orders = numbered(7), []
    for seed in (1, 1, 2):
        tf.keras.utils.set_random_seed(seed)
        orders.append(order(data.train.repeat(2)))
    assert orders[0] == orders[1] != orders[2]


@pytest.mark.parametrize("name", [*POOLED, "gine", "gat"])
def test_alone_equals_batched_equals_padded(name):
    model, parts = tfzoo.create_model(name, graph_problem(), units=8), shapes()[0][2:5]
    batch = graphs.merge(parts)
    alone = np.vstack([model(part) for part in parts])
    assert_close(model(batch), alone, 1e-4)
    padded = graphs.pad(batch, tfgnn.SizeConstraints(5, {"nodes": 30}, {"edges": 60}))
    assert_close(model(padded)[:3], alone, 1e-4)
    assert_close(model(padded, training=True)[:3], model(batch, training=True), 1e-3)


@pytest.mark.parametrize("name", ["gin", "diffpool"])
def test_padded_batches_train_alike_under_xla(name):
    data, losses = graph_problem(), []
    for xla in (False, True):
        tf.keras.utils.set_random_seed(0)
        options = {"clusters": 2} if name == "diffpool" else {}
        model = tfzoo.create_model(name, data, units=4, depth=1, **options)
        model.compile(tf.keras.optimizers.legacy.SGD(0.01), jit_compile=xla)
        batches = tfzoo.data.adapt(data, padded=xla).train
        losses.append(model.fit(batches, epochs=2, verbose=0).history["loss"])
    assert batches.element_spec[0].node_sets_spec["nodes"].total_size is not None
    assert_close(*losses, 1e-3)


def test_padding_does_not_overflow_a_deep_sum():
    data = tfzoo.data.adapt(graph_problem(), padded=True)
    model = tfzoo.create_model("gin", data, units=8, depth=40, norm=None)
    *_, (batch, _, _) = data.examples(np.arange(9))
    assert np.isfinite(model(batch)).all()


def test_a_model_learns_what_only_the_edges_show():
    data = graph_problem()
    model = tfzoo.create_model("gin", data, units=16, depth=2, learning_rate=0.01)
    model.fit(data.train, epochs=40, verbose=0)
    assert data.score(model, "test")["accuracy"] == 1


def test_missing_labels_count_in_no_loss_and_no_metric():
    data = graph_problem("labels")
    model, rows = tfzoo.create_model("gin", data, units=8, depth=1), np.arange(30)
    scores = model.evaluate(data.examples(rows), verbose=0, return_dict=True)
    logits, known = model.predict(data.graph), ~np.isnan(data.labels)
    assert not known.all()
    assert_close(scores["loss"], (np.logaddexp(0, logits) - logits * data.labels)[known].mean())
    areas = [
        roc_auc_score(y[k], z[k]) for y, z, k in zip(data.labels.T, logits.T, known.T, strict=True)
    ]
    assert_close(scores["auc"], np.mean(areas), 0.02)


def test_five_graphs_on_two_replicas_count_once_each():
    data = numbered(2)
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
        model = tfzoo.create_model("gin", data, units=4, depth=1)
    assert np.isfinite(
        model.fit(data.examples(np.arange(5), True), verbose=0).history["loss"]
    ).all()
    errors = model.predict(data.validation) - data.labels[data.split.validation]
    assert_close(data.score(model, "validation")["mae"], abs(errors).mean(), 1e-4)


def test_readout_and_graph_states_reach_the_result():
    data = graph_problem()
    model = tfzoo.create_model("sagpool", data, units=4, readout="attention")
    assert [readout.modes for readout in model.backbone.readouts] == [("attention",)] * 3
    graph = graphs.with_features(data.graph, context={tfgnn.HIDDEN_STATE: tf.ones([30, 1])})
    model = tfzoo.create_model("gcn", graph_data(graph, data.labels), units=4)
    changed = graphs.with_features(graph, context={tfgnn.HIDDEN_STATE: tf.zeros([30, 1])})
    assert not np.allclose(model(graph), model(changed))


@hypothesis.given(st.integers(20, 60), st.integers(2, 10), st.integers(0, 99))
def test_folds_test_each_row_once_and_validate_on_others(count, folds, seed):
    rows, classes = 3 * np.arange(count), np.arange(count) < count // 3
    splits = [k_fold(rows, k, folds, classes=classes, seed=seed) for k in range(folds)]
    assert sorted(np.concatenate([split.test for split in splits])) == rows.tolist()
    assert np.ptp([classes[split.test // 3].sum() for split in splits]) <= 1
    for split in splits:
        assert sorted(np.concatenate(dataclasses.astuple(split))) == rows.tolist()


def test_cutting_one_graph_into_several():
    whole = tfzoo.graph([1, 2, 3, 4], [3, 0], [2, 1], weight=[7, 8])
    cut = cut_into_graphs(whole, [2, 0, 2])
    assert cut.edge_sets["edges"].sizes.numpy().tolist() == [1, 0, 1]
    assert_close(cut.edge_sets["edges"]["weight"], [8, 7])
    with pytest.raises(tfzoo.InputError, match="0 -> 1 joins two graphs"):
        cut_into_graphs(whole, [1, 3])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda each: graph_data(each, [0, 1]), "2 labels for 30 graphs"),
        (lambda each: graph_data(each, np.arange(30) % 2, batch_size=0), "batch_size"),
        (lambda each: graph_data(each, np.arange(30) % 2, Split([0], [1], [30])), "graph 30"),
        (lambda each: graph_data([each[0], tfzoo.graph([1], [], [])], [0, 1]), "graph 1 has"),
        (lambda each: graph_data([], []), "no graphs"),
    ],
)
def test_bad_collections(make, message):
    with pytest.raises(tfzoo.InputError, match=message):
        make(shapes()[0])


@pytest.mark.parametrize("ragged", [False, True])
def test_each_graph_is_serialized_as_tfgnn_does(ragged):
    def described(graph):
        count = graphs.size(graph.node_sets["nodes"])
        on_nodes = {"odd": tf.range(count) % 2 == 1}
        on_nodes.update(
            {"ids": tf.ragged.range(tf.range(count), row_splits_dtype=tf.int32)} if ragged else {}
        )
        return graphs.with_features(
            graph, {"nodes": on_nodes}, context={"name": tf.constant([str(count)])}
        )

    each = list(map(described, shapes()[0][:3]))
    found = map(tf.train.Example.FromString, serialized_components(graphs.merge(each)))
    assert list(found) == list(map(tfgnn.write_example, each))
