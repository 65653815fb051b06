"""A config trains as it says: by the formulas of its options, and without the test part."""

import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from tests.problems.nodes import node_problem
from tests.support import assert_close
from tfzoo import training
from tfzoo.training import fitting


def config_of(**train):
    model = {"name": "gcn", "units": 4, "dropout": 0.0}
    return training.recipe(data={"name": "karate"}, model=model, train=train)


def weights_by_epoch(data, **train):
    """Each epoch is one step of plain gradient descent."""
    config = config_of(**{"optimizer": "sgd", "learning_rate": 0.5, "weight_decay": 0.0, **train})
    model = fitting.build_model(config, data)
    seen = [model.get_weights()]
    note = tf.keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: seen.append(model.get_weights())
    )
    fitting.fit(config, data, model, [note])
    return seen


@pytest.mark.parametrize("schedule", ["constant", "cosine"])
def test_a_clipped_step_is_as_long_as_the_scheduled_rate_says(schedule):
    seen = weights_by_epoch(node_problem(), epochs=6, clip_norm=0.01, schedule=schedule)
    flat = np.array([np.concatenate([weight.ravel() for weight in each]) for each in seen])
    decay = (1 + np.cos(np.pi * np.arange(6) / 6)) / 2 if schedule == "cosine" else np.ones(6)
    assert_close(np.linalg.norm(np.diff(flat, axis=0), axis=1) / (0.5 * 0.01), decay, 1e-3)


def test_weight_decay_takes_its_rate_times_each_matrix():
    start, plain = weights_by_epoch(node_problem(), epochs=1)
    _, decayed = weights_by_epoch(node_problem(), epochs=1, weight_decay=0.3)
    for first, without, result in zip(start, plain, decayed, strict=True):
        assert_close(without - result, 0.5 * 0.3 * first * (first.ndim > 1))


def test_the_test_labels_change_nothing_of_the_model():
    data = node_problem()
    labels = data.labels.copy()
    labels[data.split.test] = (labels[data.split.test] + 1) % 3
    config = config_of(epochs=40, patience=10)
    models = [
        training.fit_model(config, d) for d in (data, dataclasses.replace(data, labels=labels))
    ]
    for ours, theirs in zip(*(model.get_weights() for model in models), strict=True):
        assert_close(ours, theirs, 0)


def test_among_equal_scores_the_lowest_validation_loss_is_kept():
    data = node_problem()
    history = tf.keras.callbacks.History()
    model = training.fit_model(config_of(epochs=60, monitor="accuracy"), data, callbacks=[history])
    accuracy, loss = (np.array(history.history[f"val_{name}"]) for name in ("accuracy", "loss"))
    tied = loss[accuracy == accuracy.max()]
    assert np.ptp(tied) > 1e-3
    assert model.evaluate(data.validation, verbose=0)[0] == pytest.approx(tied.min(), abs=1e-5)
