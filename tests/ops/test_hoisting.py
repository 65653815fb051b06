import os

import numpy as np
import pytest
import tensorflow as tf

import tfzoo
from tests.problems.nodes import node_problem
from tests.support import assert_close
from tfzoo import ops
from tfzoo.ops import onednn


def test_only_what_follows_from_the_input_alone_is_taken_out():
    scale = tf.Variable(1.0)

    def step(x):
        return tf.exp(x) * scale, tf.exp(x * tf.random.uniform([]))

    traced = tf.function(lambda: ops.with_constant_input(step, x), autograph=False)
    x = tf.ones([200])
    (first, noise), _, (second, other_noise) = traced(), scale.assign(2.0), traced()
    assert_close([first[0], second[0]], [2.718282, 5.436564])
    assert noise[0] != other_noise[0]
    products = [
        op for op in traced.get_concrete_function().graph.get_operations() if op.type == "Mul"
    ]
    assert products[0].inputs[0].op.type == "Placeholder"


@pytest.mark.parametrize("name", ["gcn", "gat", "sage_pool"])
def test_full_batch_training_equals_training_on_any_other_dataset(name):
    data, results = node_problem(sparse=name == "gat", weighted=True), []
    for wrap in (lambda dataset: dataset, lambda dataset: dataset.take(1)):
        tf.keras.utils.set_random_seed(0)
        model = tfzoo.create_model(name, data, units=8, dropout=0.0, norm="batch")
        model.compile("sgd")
        logs = model.fit(wrap(data.train), validation_data=wrap(data.test), epochs=3, verbose=0)
        results.append([logs.history["loss"], logs.history["val_loss"], model.predict(data.graph)])
    for pair in zip(*results, strict=True):
        assert_close(*pair, 1e-4)


def test_data_of_the_same_shape_is_not_answered_from_the_last():
    data = node_problem()
    model = tfzoo.create_model("gcn", data)
    losses = [model.evaluate(part, verbose=0)[0] for part in (data.validation, data.test)]
    assert_close(losses[1], model.evaluate(data.test.take(1), verbose=0)[0])
    assert losses[0] != losses[1]


def test_results_and_conditions_that_follow_from_the_input_alone():
    scale = tf.Variable(2.0)

    def step(x):
        assert ops.is_hoisted(x + 1)
        assert not ops.is_hoisted(x, x * scale)
        with tf.control_dependencies([x * 3]):
            return {"total": tf.reduce_sum(x), "scale": scale + 0}

    x = tf.ones([200])
    result = tf.function(lambda: ops.with_constant_input(step, x), autograph=False)()
    assert (result["total"], result["scale"]) == (200, 2)


def test_epochs_of_one_step_and_of_several_share_a_trace_and_start_their_metrics_anew():
    data = node_problem()
    model = tfzoo.create_model("gcn", data, dropout=0.0, learning_rate=0.0)
    loss = model.evaluate(data.train, verbose=0)[0]
    for steps in (1, 3, 1):
        model.metrics[0].totals.assign([1e3, 1.0])
        logs = model.fit(data.train, steps_per_epoch=steps, epochs=2, verbose=0).history
        assert_close(logs["loss"], [loss, loss])
        assert model.metrics[0].totals[1] == steps * len(data.split.train)


def test_a_large_product_picks_its_kernel_without_an_environment_variable(monkeypatch):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_SPMM", raising=False)
    rng = np.random.default_rng(0)
    source, target = rng.integers(3000, size=(2, 80_000), dtype=np.int32)
    x = rng.normal(size=(3000, 32)).astype(np.float32)
    expected = np.zeros_like(x)
    np.add.at(expected, target, x[source])

    def total(x):
        return ops.aggregate(x, ops.Adjacency(tf.constant(source), tf.constant(target), 3000, 3000))

    def private_ops(traced):
        return {op.type for op in traced.graph.get_operations() if op.type.startswith("_")}

    with ops.never_saved():
        local = tf.function(lambda x: total(x), autograph=False).get_concrete_function(x)
    portable = tf.function(total, autograph=False).get_concrete_function(x)
    assert_close(local(x), expected, 1e-4)
    assert bool(private_ops(local)) == onednn._is_available()
    assert not private_ops(portable)
    assert "TF_ENABLE_ONEDNN_SPMM" not in os.environ
