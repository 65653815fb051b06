import functools

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.cases import Case
from tests.layers.formulas.gcn import normalized
from tests.layers.test_temporal import gated, gru_step, randomized
from tests.problems.temporal import forecast_problem, ring_readings
from tests.serving.loading import Refused, serve
from tests.support import assert_close
from tfzoo import graphs
from tfzoo.data.problems.forecast.data import forecast_data
from tfzoo.graphs.temporal import windows

BOTH = pytest.mark.parametrize("name", ["dcrnn", "stgcn"])
data = functools.cache(forecast_problem)


def random_model(name, data, **options):
    return randomized(tfzoo.create_model(name, data, units=3, **options))


def as_published(name, **options):
    """A model without the additions to the papers, its standardised `[sensors, steps, 1]` input,
    its graph, and its standardised forecast."""
    plain = data(period=0, carry_last=False, length=119)
    model, target = random_model(name, plain, embedding_units=0, **options), plain.spec.target
    readings = ring_readings()[0][20:25]
    case = Case(np.zeros((5, 1)), *(np.array(v) for v in plain.spec.details["edges"].values()))
    (forecast,) = model(windows.sensor_graph(plain.spec, readings)).numpy()
    z = (readings - target.mean) / target.scale
    return model.backbone, z.T[:, :, None], case, (forecast - target.mean) / target.scale


def linear(layer, x):
    return x @ layer.kernel.numpy() + layer.bias.numpy()


def test_dcrnn_is_the_papers_encoder_and_decoder():
    network, z, case, forecast = as_published("dcrnn", depth=2)
    states, results = np.zeros((2, 5, 3)), [np.zeros((5, 1))]

    def advance(cells, x):
        for level, cell in enumerate(cells):
            x = states[level] = gru_step(cell, case, x, states[level])
        return x

    for now in z.transpose(1, 0, 2):
        advance(network.encoder, now)
    for _ in range(2):
        results.append(linear(network.output_linear, advance(network.decoder, results[-1])))
    assert_close(forecast, np.hstack(results[1:]).T, 1e-4)


def test_stgcn_is_the_papers_block():
    network, z, case, forecast = as_published("stgcn", depth=1, kernel_size=2, hops=3)
    (block,) = network.blocks
    ends = np.r_[case.source, case.target], np.r_[case.target, case.source]
    values, vectors = np.linalg.eigh(
        -normalized(Case(case.x, *ends, np.tile(case.weight, 2)), False)
    )
    x = gated(block.before, z)
    angles = np.arccos(values.clip(-1, 1))
    terms = [np.tensordot(vectors * np.cos(k * angles) @ vectors.T, x, 1) for k in range(4)]
    x = gated(block.after, np.maximum(x + linear(block, np.concatenate(terms, -1)), 0))
    x = (x - x.mean((0, 2), keepdims=True)) / np.sqrt(x.var((0, 2), keepdims=True) + 1e-5)
    gamma, beta = (w.numpy().reshape(5, 1, 3) for w in (block.norm.gamma, block.norm.beta))
    x, mlp = gated(network.last_conv, x * gamma + beta)[:, 0], network.output_mlp
    assert_close(forecast, linear(mlp.last, np.maximum(linear(mlp.hidden[0], x), 0)).T, 1e-4)


@BOTH
def test_a_window_has_one_forecast_alone_in_a_batch_merged_and_padded(name):
    spec, model, readings = data().spec, random_model(name, data()), data().labels
    rows, clock = [30, 30, 9], data().timeline.clock
    alone = [windows.sensor_graph(spec, readings[t - 5 : t], clock(t - 1)) for t in rows]
    batch, *_ = next(iter(data().examples(np.array(rows))))
    assert_close(model(batch), np.concatenate([model(graph) for graph in alone]), 1e-4)
    assert_close(model(batch)[0], model(batch)[1], 1e-6)

    edges = {"source": [0], "target": [3], "weight": [1.0]}
    alone.append(windows.sensor_graph(spec, readings[4:9], clock(8), edges))
    expected, merged = np.concatenate([model(graph) for graph in alone]), graphs.merge(alone)
    assert abs(expected[2] - expected[3]).max() > 1e-3
    padded = graphs.pad(merged, tfgnn.SizeConstraints(6, {"nodes": 23}, {"edges": 20}))
    assert_close(model(merged), expected, 1e-4)
    assert_close(model.predict(padded), expected, 1e-4)


def test_the_truth_is_shown_only_in_training_and_ever_less():
    model = random_model("dcrnn", data(), sampling_decay=10**6)
    graph, labels, weights = next(iter(data().test))
    taught, own = model.head.training_input(graph, labels, weights), model(graph)
    assert_close(model(taught), own)
    shown = model(taught, training=True)
    assert_close(shown[:, 0], own[:, 0])
    assert abs(shown[:, 1] - own[:, 1]).numpy().max() > 0.01
    for truth, known in ((own, weights), (labels, 0 * weights)):
        taught = model.head.training_input(graph, truth, known)
        assert_close(model(taught, training=True), own, 1e-4)
    assert model.backbone.steps_trained.numpy() == 3
    model.backbone.steps_trained.assign(2e7)
    assert_close(model.backbone.teacher_probability() / (1e6 / (1e6 + np.exp(20))), 1, 1e-3)


@BOTH
def test_edges_make_the_forecast(name):
    readings, source, target = ring_readings(400)
    ring = forecast_data(readings, source, target, steps=3, horizon=1, batch_size=32)
    model = tfzoo.create_model(name, ring, units=8, depth=1, hops=1, learning_rate=0.02)
    model.fit(ring.train, epochs=20, verbose=0)
    scores = ring.score(model, "test")
    assert scores["rmse"] < 0.6 * min(scores["last_value_rmse"], scores["historical_average_rmse"])


@pytest.mark.parametrize(
    ("name", "policy", "xla"),
    [
        ("dcrnn", "mixed_float16", False),
        ("dcrnn", "float32", True),
        ("stgcn", "mixed_bfloat16", False),
    ],
)
def test_mixed_precision_and_xla(name, policy, xla):
    with tfzoo.tasks.precision(policy):
        model = tfzoo.create_model(name, data(), units=4, hops=1, depth=1)
    model.compile(jit_compile=xla)
    one_batch = tf.data.Dataset.from_tensors(next(iter(data().train)))
    first, *_, last = model.fit(one_batch, epochs=8, verbose=0).history["loss"]
    assert last < first


def test_the_export_takes_raw_readings_and_returns_raw_units(tmp_path):
    ours = data(missing=-1)
    model = random_model("stgcn", ours, depth=1)
    folder, rows = tfzoo.export(model, tmp_path), np.array([9, 40, 120])
    readings = np.stack([ours.labels[t - 5 : t] for t in rows])
    request = {"readings": readings, "time": ours.timeline.clock(rows - 1)}
    values = serve(folder, "forecast", request)["values"]
    assert_close(values[:2], model.predict(ours.examples(rows[:2])), 1e-4)
    assert_close(values[2:], model(ours.graph), 1e-4)
    marked = {**request, "readings": np.nan_to_num(readings, nan=-1)}
    assert_close(serve(folder, "forecast", marked)["values"], values)
    with pytest.raises(Refused, match="one time for each"):
        serve(folder, "forecast", {**request, "time": request["time"][:2]})


def test_mistakes_are_named():
    with pytest.raises(tfzoo.InputError, match="'dcrnn' or 'stgcn'"):
        tfzoo.create_model("gcn", data())
    with pytest.raises(tfzoo.InputError, match="window of 9 steps"):
        tfzoo.create_model("stgcn", data(), kernel_size=3)
    model = random_model("dcrnn", data())
    for shape, message in {(5, 6): "forecasts 5 sensors", (4, 5): "reads 5 steps"}.items():
        with pytest.raises(tfzoo.InputError, match=message):
            model(windows.sensor_graph(data().spec, np.zeros(shape)))
    with pytest.raises(tfzoo.InputError, match="needs 'time'"):
        model(data().graph.replace_features(context={}))
