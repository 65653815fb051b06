"""Every argument of Keras's calls, against Keras's own loops around the same network."""

import functools
import inspect

import numpy as np
import pytest
import tensorflow as tf
from sklearn import metrics as reference

import tfzoo
from tests.layers.cases import sigmoid, softmax
from tests.problems import problems
from tests.problems.nodes import communities, node_problem
from tests.problems.whole_graphs import graph_problem
from tests.support import assert_close
from tfzoo import graphs
from tfzoo.graphs.datasets import FullBatch, MiniBatches

K = tf.keras
_STILL = {"units": 4, "depth": 1, "dropout": 0.0, "weight_decay": 0.0}
# For each task: its problem, a model, further options, and class weights if it has classes.
TASKS = {
    "node": ("node_class", "gcn", {}, {0: 5.0, 1: 1.0, 2: 0.5}),
    "graph": ("graph_class", "gcn", {"norm": None, "use_edge_features": False}, {0: 5.0, 1: 1.0}),
    "link": ("link", "sage", {}, {0: 0.2, 1: 3.0}),
    "edge": ("edge", "sage", {}, {0: 5.0, 1: 1.0}),
    "forecast": ("forecast", "stgcn", {"graph_units": 4}, None),
}


class Stock(K.Model):
    """The network under Keras's own steps and loops, with a weighted mean as its loss."""

    def __init__(self, network):
        super().__init__()
        self.head = network.head
        self.backbone = network.backbone
        self.mean = K.metrics.Mean("loss")
        vars(self)["forward"] = network.call

    @tf.autograph.experimental.do_not_convert
    def call(self, graph, training=None):
        return self.forward(graph, training)

    def compute_loss(self, x, y, y_pred, sample_weight):
        losses = self.head.objective.loss(y, y_pred)
        weights = sample_weight
        while weights.shape.rank < losses.shape.rank:
            weights = weights[..., None]
        weights += tf.zeros_like(losses)
        self.mean.update_state(losses, weights)
        return tf.reduce_sum(losses * weights) / tf.reduce_sum(weights)


class Calls(K.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.seen = []

    def on_train_batch_end(self, batch, logs=None):
        self.seen.append(("train", batch))

    def on_test_batch_end(self, batch, logs=None):
        self.seen.append(("test", batch))

    def on_predict_batch_end(self, batch, logs=None):
        self.seen.append(("predict", batch, len(logs["outputs"])))

    def on_predict_end(self, logs=None):
        self.seen.append("predicted")

    def on_epoch_end(self, epoch, logs=None):
        self.seen.append(("epoch", epoch, "val_loss" in logs))


class Pair:
    """Our model and its stock twin, with datasets that are the same each time they are read."""

    def __init__(self, task):
        problem, name, options, self.class_weight = TASKS[task]
        self.data = data = problems()[problem].data
        self.ours, twin = (tfzoo.create_model(name, data, **_STILL, **options) for _ in range(2))
        self.stock = Stock(twin)
        self.start = [weight.numpy() for weight in self.ours.trainable_weights]
        self.train = data.examples(data.split.train)
        self.validation = data.validation
        for model in (self.ours, self.stock):
            model.compile(K.optimizers.legacy.SGD(0.01), weighted_metrics=[])

    def reset(self, model):
        model.optimizer.learning_rate = 0.01
        for weight, value in zip(model.trainable_weights, self.start, strict=True):
            weight.assign(value)
        return model

    def fitted(self, model, x, **options):
        if model is self.stock and options.get("class_weight"):
            # These weights are ones. Keras cannot multiply any whose number it does not know.
            x = x.map(lambda graph, labels, _: (graph, labels))
        history = self.reset(model).fit(x, verbose=0, **options)
        losses = [history.history.get(key, []) for key in ("loss", "val_loss")]
        return [history.epoch, *losses, *(w.numpy() for w in model.trainable_weights)]

    def assert_same_fit(self, ours, stock):
        expected = self.fitted(self.stock, **stock)
        for both in zip(self.fitted(self.ours, **ours), expected, strict=True):
            assert_close(*both, 1e-4)


pair_for = functools.cache(Pair)


@pytest.fixture(params=TASKS)
def pair(request):
    return pair_for(request.param)


@pytest.mark.parametrize(
    "call",
    "compile fit evaluate predict train_on_batch test_on_batch predict_on_batch".split(),  # noqa: SIM905
)
def test_arguments_are_in_kerass_order_and_explained(call):
    ours, stock = (getattr(kind, call) for kind in (tfzoo.tasks.GraphModel, K.Model))
    names = [name for name in inspect.signature(ours).parameters if name != "kwargs"]
    expected = [
        name
        for name in inspect.signature(stock).parameters
        if name not in ("kwargs", "pss_evaluation_shards")
    ]
    assert names[: len(expected)] == expected
    assert all(f"{name}:" in ours.__doc__ for name in names[1:])


def test_fit_equals_keras(pair):
    slower = K.callbacks.LearningRateScheduler(lambda epoch: 0.02 / (1 + epoch))
    for options in (
        {"epochs": 2},
        {"epochs": 4, "initial_epoch": 1, "validation_freq": 2, "callbacks": [slower]},
        {"epochs": 3, "validation_freq": [1, 3], "validation_steps": 1, "shuffle": False},
        {"epochs": 2, "class_weight": pair.class_weight},
    ):
        options = {"x": pair.train, "validation_data": pair.validation, **options}
        pair.assert_same_fit(options, options)
    steps = {"epochs": 2, "steps_per_epoch": 2}
    pair.assert_same_fit({"x": pair.train, **steps}, {"x": pair.train.repeat(), **steps})


def test_evaluate_predict_and_single_batches_equal_keras(pair):
    ours, stock = map(pair.reset, (pair.ours, pair.stock))
    for steps in (None, 1):
        found = []
        for model in (ours, stock):
            calls = Calls()
            options = {"steps": steps, "callbacks": [calls], "verbose": 0}
            loss = model.evaluate(pair.validation, return_dict=True, **options)["loss"]
            found.append((calls.seen, loss, model.predict(pair.validation, **options)))
        assert found[0][0] == found[1][0]
        assert_close(found[0][1], found[1][1], 1e-4)
        assert_close(found[0][2], found[1][2], 1e-4)

    example = next(iter(pair.validation))
    assert_close(ours.predict_on_batch(example[0]), found[1][2], 1e-4)
    assert_close(ours.test_on_batch(*example)[0], found[1][1], 1e-4)
    expected = pair.fitted(stock, pair.train, steps_per_epoch=1, class_weight=pair.class_weight)
    logs = ours.train_on_batch(*next(iter(pair.train)), pair.class_weight, return_dict=True)
    for both in zip([[logs["loss"]], [], *ours.trainable_weights], expected[1:], strict=True):
        assert_close(*both, 1e-4)


def test_metrics_of_single_batches_add_up_if_asked():
    pair = pair_for("graph")
    pair.ours.reset_metrics()
    for example in pair.train:
        logs = pair.ours.test_on_batch(*example, reset_metrics=False)
    assert_close(logs, pair.ours.evaluate(pair.train, verbose=0))


def test_callbacks_see_what_keras_shows_them():
    pair = pair_for("graph")
    ours, stock = Calls(), Calls()
    options = {"x": pair.train, "validation_data": pair.validation, "epochs": 2}
    pair.assert_same_fit({**options, "callbacks": [ours]}, {**options, "callbacks": [stock]})
    assert ours.seen == stock.seen


def test_any_source_of_examples_trains_alike():
    pair = pair_for("graph")
    batches = list(pair.train)

    class Batches(K.utils.Sequence):
        epochs = 0

        def __len__(self):
            return len(batches)

        def __getitem__(self, number):
            return batches[number]

        def on_epoch_end(self):
            self.epochs += 1

    def endless():
        while True:
            yield from batches

    sequence = Batches()
    unknown = pair.train.filter(lambda *_: True)
    steps = {"steps_per_epoch": len(batches)}
    for options in (
        {"x": batches, "shuffle": False},
        {"x": sequence, "shuffle": False},
        {"x": endless(), **steps},
        {"x": unknown.repeat(), **steps},
        {"x": unknown, "validation_data": pair.validation.filter(lambda *_: True)},
    ):
        shared = {"validation_data": pair.validation, "epochs": 2}
        pair.assert_same_fit({**shared, **options}, {**shared, "x": pair.train})
    assert sequence.epochs == 2


def test_one_graph_with_labels_and_sample_weights():
    pair = pair_for("node")
    ((graph, labels, _),) = pair.train
    weights = np.linspace(0, 2, len(labels), dtype=np.float32)
    ours = {"x": graph, "y": labels, "sample_weight": weights}
    stock = {"x": pair.train.map(lambda graph, labels, _: (graph, labels, weights))}
    pair.assert_same_fit(
        {**ours, "validation_data": next(iter(pair.validation))},
        {**stock, "validation_data": pair.validation},
    )


def test_only_the_types_that_fit_knows_take_its_shortcuts():
    node, graph = pair_for("node").train, pair_for("graph").train
    assert isinstance(node, FullBatch)
    assert isinstance(graph, MiniBatches)
    assert not isinstance(node.take(1), FullBatch)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 4}, "batch_size"),
        ({"validation_batch_size": 4}, "batch_size"),
        ({"validation_split": 0.2}, "validation_data"),
        ({"y": [0]}, "own labels"),
        ({"sample_weight": [1.0]}, "own labels"),
        ({"workers": 2}, "prefetch"),
        ({"max_queue_size": 2}, "prefetch"),
        ({"use_multiprocessing": True}, "prefetch"),
        ({"class_weight": {1: 2.0}}, "each class number"),
        ({"class_weight": {"bees": 2.0}}, "Did you mean 'bee'"),
        ({"class_weight": {"bee": -1}}, "at least 0"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(options, message):
    pair = pair_for("node")
    with pytest.raises(tfzoo.InputError, match=message):
        pair.ours.fit(pair.train, **options)
    with pytest.raises(TypeError, match="trainng"):
        pair.ours.predict(pair.train, trainng=True)


def test_class_weights_by_name_by_label_and_not_for_values():
    def weights(kind, class_weight):
        data = node_problem(kind)
        _, labels, result = tfzoo.create_model("mlp", data).class_weighting(class_weight)(
            *data.train.example
        )
        return labels.numpy(), result

    labels, result = weights("class", {"bee": 3})
    assert_close(result, np.where(labels == 1, 3, 1))
    labels, result = weights("labels", {0: 2, 1: 5})
    assert_close(result, np.where(labels, [2, 5], 1))
    with pytest.raises(tfzoo.InputError, match="with classes"):
        weights("values", {0: 1})


def test_compile_keeps_what_is_not_passed():
    data = node_problem()
    model = tfzoo.create_model("mlp", data)
    optimizer = K.optimizers.SGD(0.5)
    model.compile(optimizer)
    model.compile(loss=lambda labels, logits: 0 * logits[:, 0] + 7)
    model.compile(metrics=["acc"], run_eagerly=True)
    model.compile(loss_weights=[2], steps_per_execution=3)
    model.compile()
    logs = model.evaluate(data.test, verbose=0, return_dict=True)
    assert model.optimizer is optimizer
    assert model.run_eagerly
    assert int(model.steps_per_execution) == 3
    assert (logs["loss"], logs["acc"]) == (14, logs["accuracy"])
    model.compile(metrics=[])
    assert "acc" not in model.metrics_names


def scored(data, **options):
    """(logs, labels, outputs) on the training rows, for a model compiled with these options."""
    model = tfzoo.create_model("mlp", data)
    model.compile(run_eagerly=True, **options)
    rows = data.split.train
    logs = model.evaluate(data.train, verbose=0, return_dict=True)
    return logs, data.labels[rows], model.predict(data.train).astype(float)


def two_classes():
    x, source, target, group = communities()
    return tfzoo.data.node_data(tfzoo.graph(x, source, target), (group == 0).astype(int))


@pytest.mark.parametrize(
    "loss",
    [
        "sparse_categorical_crossentropy",
        "categorical_crossentropy",
        "binary_crossentropy",
        K.losses.SparseCategoricalCrossentropy(),
        K.losses.SparseCategoricalCrossentropy(from_logits=True),
        K.losses.BinaryCrossentropy(),
        K.losses.BinaryCrossentropy(from_logits=True),
        K.losses.BinaryFocalCrossentropy(gamma=0),
    ],
)
def test_every_spelling_of_cross_entropy(loss):
    logs, labels, logits = scored(two_classes(), loss=loss)
    assert_close(logs["loss"], reference.log_loss(labels, softmax(logits.T).T), 1e-4)


def test_kerass_metrics_on_two_classes():
    metrics = [
        *("acc", "ce", "Recall", "binary_accuracy"),
        K.metrics.AUC(5000, name="roc"),
        K.metrics.AUC(5000, from_logits=True, name="roc_of_logits"),
        K.metrics.Precision(name="precision"),
        K.metrics.Precision(class_id=0, name="precision_of_0"),
        K.metrics.F1Score("macro", name="f1"),
        K.metrics.Accuracy(name="equal"),
        K.metrics.BinaryAccuracy("at_zero", threshold=0.0),
    ]
    logs, labels, logits = scored(two_classes(), metrics=metrics)
    chosen = logits.argmax(1)
    assert 0 < chosen.mean() < 1
    expected = {
        **dict.fromkeys(["acc", "binary_accuracy", "equal", "at_zero"], np.mean(chosen == labels)),
        **dict.fromkeys(
            ["roc", "roc_of_logits"], reference.roc_auc_score(labels, logits[:, 1] - logits[:, 0])
        ),
        "ce": logs["loss"],
        "recall": reference.recall_score(labels, chosen),
        "precision": reference.precision_score(labels, chosen),
        "precision_of_0": reference.precision_score(labels, chosen, pos_label=0),
        "f1": reference.f1_score(labels, chosen, average="macro"),
    }
    assert_close([logs[name] for name in expected], list(expected.values()), 5e-3)


def test_kerass_losses_and_metrics_skip_unknown_labels():
    x, source, target, group = communities()
    graph = tfzoo.graph(x, source, target)
    labels = np.c_[group == 0, group < 2].astype(float)
    labels[::4, 1] = np.nan
    metrics = ["acc", K.metrics.Recall(name="recall"), K.metrics.BinaryAccuracy("binary")]
    data = tfzoo.data.node_data(graph, labels)
    logs, truth, logits = scored(data, loss="binary_crossentropy", metrics=metrics)
    known = ~np.isnan(truth)
    truth, logits = truth[known], logits[known]
    assert_close(logs["loss"], reference.log_loss(truth, sigmoid(logits)), 1e-4)
    assert_close([logs["acc"], logs["binary"]], [np.mean((logits > 0) == truth)] * 2)
    assert_close(logs["recall"], reference.recall_score(truth, logits > 0))

    data = tfzoo.data.node_data(graph, 3.5 * labels, kind="values")
    logs, truth, values = scored(data, loss="mae", metrics=["mse", "RootMeanSquaredError"])
    assert_close(logs["loss"], np.nanmean(abs(values - truth)))
    assert_close(logs["mse"], np.nanmean((values - truth) ** 2))
    assert_close(logs["root_mean_squared_error"], logs["rmse"])
    with pytest.raises(tfzoo.InputError, match="for classes"):
        scored(data, metrics=["acc"])


@pytest.mark.parametrize("task", TASKS)
def test_every_way_of_saving_keeps_the_outputs(task, tmp_path):
    pair = pair_for(task)
    _, name, options, _ = TASKS[task]
    graph = next(iter(pair.validation))[0]
    expected = pair.ours(graph)
    for file in ("folder", "model.keras"):
        pair.ours.save(tmp_path / file)
        assert_close(K.models.load_model(tmp_path / file)(graph), expected)
    for file in ("weights.h5", "model.weights.h5", "checkpoint"):
        pair.ours.save_weights(tmp_path / file)
        fresh = tfzoo.create_model(name, pair.data, **_STILL, **options)
        fresh.load_weights(tmp_path / file)
        assert_close(fresh(graph), expected)


@pytest.mark.parametrize(
    ("file", "optimizer"),
    [("model.keras", None), ("model.keras", "adamw"), ("folder", None)],
)
def test_training_goes_on_from_a_model_checkpoint(file, optimizer, tmp_path):
    data = graph_problem(batch_size=32)
    examples = graphs.FullBatch(next(iter(data.train)))
    model = tfzoo.create_model("gin", data, units=4, depth=1, learning_rate=0.05)
    loss = K.losses.CategoricalCrossentropy(label_smoothing=0.3)
    model.compile(optimizer, loss, ["acc", "macro_f1", K.metrics.Recall(name="recall")])
    saving = K.callbacks.ModelCheckpoint(str(tmp_path / file))
    model.fit(examples, callbacks=[saving], steps_per_epoch=3, verbose=0)
    loaded = K.models.load_model(tmp_path / file)
    assert int(loaded.optimizer.iterations) == 3
    expected, found = (m.fit(examples, epochs=3, verbose=0).history for m in (model, loaded))
    assert found.keys() == expected.keys()
    assert_close([found[name] for name in expected], list(expected.values()), 1e-4)
