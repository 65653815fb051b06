import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn
from sklearn import metrics as reference

import tfzoo
from tests.layers.cases import softmax
from tests.problems.nodes import communities, node_problem
from tests.support import assert_close
from tfzoo import graphs
from tfzoo.training import strategies


def trained(data, name="gcn", epochs=60, callbacks=(), **options):
    model = tfzoo.create_model(name, data, **options)
    fit = {"validation_data": data.validation, "callbacks": list(callbacks), "verbose": 0}
    return model, model.fit(data.train, epochs=epochs, **fit).history


def test_classes_are_learned_and_scored_as_scikit_learn_does():
    data = node_problem()
    model, _ = trained(data)
    scores, logits = (
        model.evaluate(data.test, verbose=0, return_dict=True),
        model.predict(data.test),
    )
    truth = data.labels[data.split.test]
    assert_close(logits, model.predict(data.graph)[data.split.test])
    assert scores["accuracy"] == reference.accuracy_score(truth, logits.argmax(1)) > 0.8
    assert_close(scores["macro_f1"], reference.f1_score(truth, logits.argmax(1), average="macro"))
    assert_close(scores["loss"], reference.log_loss(truth, softmax(logits.T.astype(float)).T), 1e-4)


def test_many_labels_ignore_missing_ones():
    x, source, target, group = communities()
    labels = np.c_[group == 0, group < 2].astype(float)
    labels[::4, 1] = np.nan
    data = tfzoo.data.node_data(tfzoo.graph(x, source, target), labels)
    model, _ = trained(data, "mlp", epochs=5)
    truth, logits = labels[data.split.train], model.predict(data.train)
    known = ~np.isnan(truth)
    scores = model.evaluate(data.train, verbose=0, return_dict=True)
    for name, score in (("auc", "roc_auc_score"), ("average_precision", "average_precision_score")):
        each = [
            getattr(reference, score)(truth[known[:, k], k], logits[known[:, k], k]) for k in (0, 1)
        ]
        assert_close(scores[name], np.mean(each), 5e-3)
    assert_close(scores["micro_f1"], reference.f1_score(truth[known], logits[known] > 0))


def test_regression_answers_in_the_labels_units():
    data = node_problem("values")
    model, _ = trained(data, "sage")
    errors = model.predict(data.test) - data.labels[data.split.test]
    scores = model.evaluate(data.test, verbose=0, return_dict=True)
    assert_close([scores["rmse"], scores["mae"]], [np.sqrt(np.mean(errors**2)), abs(errors).mean()])
    assert scores["rmse"] < 0.7 * data.labels.std()


def test_a_seed_makes_a_run_repeatable():
    runs = []
    for seed in (1, 1, 2):
        tf.keras.utils.set_random_seed(seed)
        runs.append(trained(node_problem(), "gat", epochs=4, attention_dropout=0.3)[1]["loss"])
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize("patience", [3, None])
def test_early_stopping_restores_the_best_epoch(patience):
    data, stopping = node_problem(), tfzoo.EarlyStopping("val_loss", patience)
    model, history = trained(data, "mlp", callbacks=[stopping], learning_rate=0.1, dropout=0.0)
    best = int(np.argmin(history["val_loss"]))
    assert len(history["loss"]) == (best + 1 + patience if patience else 60) > best + 1
    assert_close(model.evaluate(data.validation, verbose=0)[0], history["val_loss"][best])


def test_keras_callbacks_and_compile_options_work():
    data = node_problem()
    model = tfzoo.create_model("gcn", data)
    model.compile("sgd", metrics=[tf.keras.metrics.SparseTopKCategoricalAccuracy(2, name="top2")])
    stop = tf.keras.callbacks.EarlyStopping(min_delta=9, restore_best_weights=True)
    history = model.fit(data.train, validation_data=data.validation, epochs=9, callbacks=[stop])
    assert len(history.history["val_top2"]) == 2


def test_keras_file_round_trip(tmp_path):
    data = node_problem(sparse=True)
    model, _ = trained(data, "gat", epochs=2, norm="batch", heads=2)
    model.save(tmp_path / "model.keras")
    loaded = tf.keras.models.load_model(tmp_path / "model.keras")
    assert_close(loaded.predict(data.graph), model.predict(data.graph))
    assert loaded.fit(data.train, verbose=0).history["loss"][0] > 0


def test_padding_changes_neither_loss_nor_predictions():
    data = node_problem()
    model = tfzoo.create_model("gcn", data, norm="batch", dropout=0.0)
    ((graph, labels, weights),) = data.test
    sizes = tfgnn.SizeConstraints(
        2, {"nodes": 70, "_readout": 15}, {"edges": 500, "_readout/seed": 15}
    )
    padded = graphs.pad(graph, sizes)
    example = (padded, tf.pad(labels, [[0, 3]]), tf.pad(weights, [[0, 3]], constant_values=1))
    assert_close(model(padded, training=True)[:12], model(graph, training=True), 1e-4)
    assert_close(model.predict(padded), model.predict(graph))
    assert_close(model.evaluate(tf.data.Dataset.from_tensors(example)), model.evaluate(data.test))


def test_two_replicas_take_the_step_of_one_with_l2_counted_once():
    data, results = node_problem(), []
    rows = data.split.train[:4]
    uneven = [data.examples(part) for part in (rows[:3], rows[3:])]
    any_size = tf.nest.map_structure(
        lambda a, b: a.most_specific_common_supertype([b]), *(part.element_spec for part in uneven)
    )
    halves = tf.data.Dataset.from_generator(
        lambda: (next(iter(p)) for p in uneven), output_signature=any_size
    )
    mirrored = strategies.mirrored()
    for strategy, examples in (
        (tf.distribute.get_strategy(), data.examples(rows)),
        (mirrored, halves),
    ):
        tf.keras.utils.set_random_seed(0)
        with strategy.scope():
            model = tfzoo.create_model("gcn", data, dropout=0.0, weight_decay=0.1)
            model.compile(tf.keras.optimizers.legacy.SGD(0.5))
        history = model.fit(examples, validation_data=data.validation, epochs=3, verbose=0).history
        results.append([history["loss"], history["val_loss"], *model.get_weights()])
    for pair in zip(*results, strict=True):
        assert_close(*pair)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda data: tfzoo.create_model("gatt", data), "Did you mean 'gat'"),
        (lambda data: tfzoo.create_model("gat", data, head=2), "Did you mean 'heads'"),
        (lambda data: tfzoo.create_model("gat", data, units=9), "shared equally"),
        (lambda data: tfzoo.create_model("gcn", data).fit(data.graph), "data.train"),
        (lambda data: tfzoo.create_model("gcn", data).compile(keras.optimizers.Adam()), "Keras 3"),
        (lambda data: trained(data, callbacks=[keras.callbacks.History()]), "Keras 3"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(tfzoo.InputError, match=message):
        mistake(node_problem())
