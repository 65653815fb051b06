import pickle

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfzoo
from tests.problems.temporal import forecast_problem
from tests.support import assert_close
from tfzoo.data.problems.forecast.data import forecast_data
from tfzoo.evaluation import baseline_scores
from tfzoo.graphs.temporal import windows
from tfzoo.training.results import write_outputs


def counting(length=40, **options):
    """Each reading is its time."""
    readings = np.tile(np.arange(length, dtype=float)[:, None], 2)
    return forecast_data(readings, [0], [1], **{"steps": 3, "horizon": 4, **options})


def test_scalers_see_only_the_training_part():
    data = forecast_data(
        [[0], [2], [50], [100]], [], [], steps=1, horizon=1, fractions=(0.25, 0.25)
    )
    assert (data.spec.target.mean, data.spec.target.scale) == ((1,), (1,))
    readings = np.random.default_rng(0).normal(size=(100, 2))
    before = forecast_data(readings, [0], [1]).spec
    readings[70:] *= 100
    assert forecast_data(readings, [0], [1]).spec == before


def test_parts_follow_in_time_and_share_no_target():
    data, targets = counting(), []
    for part in (data.train, data.validation, data.test):
        targets.append(set())
        for graph, labels, weights in part:
            inputs = graph.node_sets[windows.WINDOWS][windows.READINGS]
            assert_close(inputs, labels[:, :1] + np.array([[-3], [-2], [-1]]))
            targets[-1] |= set(labels[weights > 0].numpy())
    assert targets == [set(range(3, 28)), set(range(28, 32)), set(range(32, 40))]


def test_a_gap_takes_the_reading_before_it_and_the_clock_runs_on():
    known = windows.Windowing([10], [2], [1, 0.5], [1, 1], missing=0, interval=6, cycles=[24])
    readings = np.array([np.nan, 12, 0, np.nan, np.nan, np.nan, 14, 0])[:, None]
    graph = windows.window_graph(readings, {"source": [], "target": [], "weight": []}, time=48)
    result = tfzoo.graphs.preprocess(graph, [known.as_step()]).node_sets[windows.WINDOWS]
    assert_close(result[windows.READINGS][0, :, 0], [0, 1, 1, 1, 1, 1, 2, 2])
    assert_close(result[windows.CARRIED][0, :, 0], [2, 1])
    assert_close(result[windows.CLOCK][0, -4:], [[-1, 0], [0, 1], [1, 0], [0, -1]])


def test_baselines_have_their_known_errors():
    table = baseline_scores(counting())["last value"]
    assert_close(table["mae"], (8 * 1 + 7 * 2 + 6 * 3 + 5 * 4) / 26)
    times = pd.date_range("2024-01-01 05:00", periods=240, freq="h")
    daily = baseline_scores(forecast_data(np.c_[times.hour], [], [], times=times, scored_steps=1))
    assert daily["historical average"]["rmse"] == 0 < daily["last value"]["rmse"]


def test_errors_leave_out_missing_readings_and_agree_with_keras(tmp_path):
    data = forecast_problem(scored_steps=1, horizon=4, batch_size=5)
    data.labels[100:103, 1], data.labels[110, 3] = np.nan, 0
    model = tfzoo.create_model("stgcn", data, units=4, depth=1, loss="mae")
    forecast, rows = model.predict(data.test), data.split.test
    scores, logs = data.score(model, "test"), model.evaluate(data.test, verbose=0, return_dict=True)
    errors, truth = abs(forecast[:, 0] - data.labels[rows]), data.labels[rows]
    expected = {
        "mae": np.nanmean(errors),
        "rmse": np.sqrt(np.nanmean(errors**2)),
        "mape": 100 * np.nanmean(errors[truth != 0] / abs(truth[truth != 0])),
    }
    for name, value in expected.items():
        assert_close([scores[name], logs[name]], [value, value], 1e-4)
    fourth = np.nanmean(abs(forecast[:-3, 3] - data.labels[rows[3:]]))
    assert_close(scores["mae_at_4"], fourth, 1e-4)

    spoiled = data.test.map(lambda graph, y, w: (graph, tf.where(w > 0, y, 1e6), w))
    assert_close(model.evaluate(spoiled, verbose=0), list(logs.values()))
    write_outputs(data, model, tmp_path)
    assert_close(pd.read_csv(tmp_path / "horizons.csv")["mae"][3], fourth, 1e-4)
    assert (tmp_path / "forecast.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 9}, "6 are left for training, and one window takes 7"),
        ({"fractions": (0.5, 0.5)}, "shares of validation and test"),
        ({"horizn": 2}, "Did you mean 'horizon'"),
        ({"steps": 0}, "at least 1"),
        ({"ids": ["a", "a"]}, "1 distinct ids"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(tfzoo.InputError, match=message):
        counting(**options)


def test_the_published_sets(data_dir):
    for adjacency, edges in {"none": 0, "symmetric": 2833, "directed": 1722}.items():
        data = tfzoo.load_dataset("los_loop", data_dir, adjacency=adjacency)
        assert (data.labels.shape, data.graph.edge_sets["edges"].total_size) == ((2016, 207), edges)
    assert abs(baseline_scores(data)["last value"]["rmse"] - 5.54) < 0.05
    data = tfzoo.load_dataset("chickenpox", data_dir)
    assert (data.labels.shape, data.graph.edge_sets["edges"].total_size) == ((521, 20), 102)


def test_the_metr_la_format_is_read_without_running_its_pickles(tmp_path):
    tables = pytest.importorskip("tables")
    with pytest.raises(tfzoo.InputError, match=r"metr_la/metr-la\.h5 is not in the data folder"):
        tfzoo.load_dataset("metr_la", tmp_path)
    for folder in ("metr_la", "metr_la_graph"):
        (tmp_path / folder).mkdir()
    times = pd.date_range("2012-03-01", periods=60, freq="5min", unit="ns").delete(10)
    speeds = pd.DataFrame({773869: np.arange(59.0), 717447: 60}, times)
    speeds.to_hdf(tmp_path / "metr_la/metr-la.h5", key="speed")
    with tables.open_file(tmp_path / "metr_la/metr-la.h5", "a") as file:
        trap = f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR."
        file.root.speed.axis1._v_attrs.freq = np.bytes_(trap)
    graph = [["717447", "773869"], {}, np.array([[1, 0.5], [0, 1]], np.float32)]
    (tmp_path / "metr_la_graph/adj_mx.pkl").write_bytes(pickle.dumps(graph, protocol=2))
    data = tfzoo.load_dataset("metr_la", tmp_path)
    assert np.argwhere(np.isnan(data.labels)).tolist() == [[0, 0], [10, 0], [10, 1]]
    edges = {"source": [0, 1, 1], "target": [0, 0, 1], "weight": [1, 0.5, 1]}
    assert data.spec.details["edges"] == edges
    assert data.timeline.times(59) == np.datetime64("2012-03-01T04:55")
    assert not (tmp_path / "ran").exists()
