import numpy as np
import pytest
import tensorflow as tf

import tfzoo
from tfzoo.graphs import Target
from tfzoo.tasks import objectives


def kept_epoch(stopping, **logs):
    """The epoch whose weights a plain Keras model is left with, after epochs with these logs."""
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, use_bias=False, input_shape=[1])])
    stopping.set_model(model)
    stopping.on_train_begin()
    for epoch, values in enumerate(zip(*logs.values(), strict=True)):
        model.set_weights([np.full((1, 1), epoch)])
        stopping.on_epoch_end(epoch, dict(zip(logs, values, strict=True)))
    stopping.on_train_end()
    assert model.get_weights()[0] == stopping.best_epoch
    return stopping.best_epoch


def test_a_tie_goes_to_the_lower_loss_and_then_to_the_earlier_epoch():
    logs = {"val_accuracy": [0.5, 0.9, 0.9, 0.9, 0.9], "val_loss": [0.1, 0.6, 0.4, 0.4, 0.7]}
    assert kept_epoch(tfzoo.EarlyStopping("val_accuracy"), **logs) == 2
    assert kept_epoch(tfzoo.EarlyStopping(), **logs) == 0


@pytest.mark.parametrize(
    ("name", "mode", "epoch"),
    [
        ("val_sparse_categorical_crossentropy", "auto", 1),
        ("val_hinge", "auto", 1),
        ("val_false_positives", "auto", 1),
        ("val_auc_1", "auto", 2),
        ("val_hits_at_10", "auto", 2),
        ("val_regret", "min", 1),
        ("val_regret", "max", 2),
        ("val_auc", "min", 1),
    ],
)
def test_the_direction(name, mode, epoch):
    logs = {name: [2, 1, 3, 2], "val_loss": [0] * 4}
    assert kept_epoch(tfzoo.EarlyStopping(name, mode=mode), **logs) == epoch


@pytest.mark.parametrize("name", ["regret", "accuracy_loss"])
def test_an_unknown_direction_is_an_error(name):
    with pytest.raises(tfzoo.InputError, match='mode="min"'):
        kept_epoch(tfzoo.EarlyStopping(name), **{name: [1]})


@pytest.mark.parametrize("classes", [2, 3])
def test_the_default_monitor_does_not_favour_flagging_nobody(classes):
    objective = objectives.for_target(Target("class", tuple("abc"[:classes])))
    labels = np.r_[np.zeros(94, int), 1 + np.arange(6) % (classes - 1)]
    # It finds all rare rows, at the price of ten false alarms.
    alert = np.r_[np.ones(10, int), labels[10:]]

    def scores(chosen):
        logits = tf.one_hot(chosen, classes)
        return {metric.name: metric(tf.constant(labels), logits) for metric in objective.metrics()}

    nobody = scores(0 * labels)
    assert nobody["accuracy"] > scores(alert)["accuracy"]
    assert nobody[objective.monitor] < scores(alert)[objective.monitor]
