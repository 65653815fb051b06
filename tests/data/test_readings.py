"""A user's tables of readings and of edges."""

import json

import numpy as np
import pandas as pd
import pytest

import tfzoo
from tests.support import assert_close, launch
from tfzoo.data.formats.readings.sensor_edges import sensor_edges
from tfzoo.data.formats.readings.sensor_readings import from_readings, predict_readings, read_series

IDS = ["007", "b", "c"]
TIMES = pd.date_range("2024-01-30", periods=60, freq="6h")
VALUES = np.random.default_rng(0).integers(1, 90, (60, 3)) / 2
EDGES = pd.DataFrame({"from": ["007", "b"], "to": ["b", "c"], "distance": [100, 110]})


def wide(times=TIMES):
    return pd.DataFrame(VALUES, columns=IDS).assign(time=times)[["time", *IDS]]


def long():
    return wide().melt("time", var_name="sensor", value_name="speed")


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, np.float32(expected))


@pytest.mark.parametrize(
    "save",
    [
        lambda path: wide().to_csv(path, index=False),
        lambda path: wide().sample(frac=1, random_state=0).to_csv(path),
        lambda path: wide().set_index("time").rename_axis(None).to_csv(path),
        lambda path: wide().to_csv(
            path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"
        ),
        lambda path: wide().to_csv(path, index=False, date_format="%m/%d/%y %I:%M %p"),
        lambda path: wide().to_csv(path, index=False, date_format="%Y%m%d%H"),
        lambda path: wide(TIMES.as_unit("s").asi8).to_csv(path, index=False),
        lambda path: wide(TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo")).to_csv(
            path, index=False
        ),
        lambda path: pd.concat([long(), long()[5:9]]).sample(frac=1, random_state=0).to_csv(path),
        lambda path: wide(TIMES.time).assign(date=TIMES.date, remarks="fine").to_csv(path),
        lambda path: long().assign(remarks="fine").to_csv(path),
        lambda path: long().to_csv(path, index=False, header=["When", "Where", "How fast"]),
    ],
)
def test_every_layout_gives_the_same_series(save, tmp_path):
    save(tmp_path / "readings.csv")
    series = read_series(tmp_path / "readings.csv")
    assert list(series.ids) == IDS
    assert_same(series.values, VALUES)
    assert (series.timeline.times(range(60)) == TIMES).all()


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-31", periods=61, freq="ME"),
        pd.date_range("2020-01-01", periods=61, freq="QS"),
        pd.date_range("2020-01-01", periods=61, freq="W"),
        1990 + np.arange(61),
        np.arange(61) / 4,
    ],
)
def test_a_gap_becomes_missing_readings_on_any_calendar(times):
    series = read_series(wide(np.delete(times, 7)))
    assert_same(series.values, np.insert(VALUES, 7, np.nan, axis=0))
    assert (series.timeline.times(range(61)) == times).all()


def test_rows_without_times_are_steps_and_an_interval_averages():
    assert_same(read_series(wide()[IDS]).values, VALUES)
    assert_same(read_series(wide().set_index("time").rename_axis(None)).values, VALUES)
    late = wide(TIMES + pd.to_timedelta(np.arange(60) % 7, "min"))
    assert_close(read_series(late, interval="12h").values, VALUES.reshape(30, 2, 3).mean(axis=1))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (wide(TIMES.delete(3).insert(3, TIMES[2])), "'007' has two readings at 2024-01-30T12"),
        (
            wide(TIMES.delete(3).insert(3, TIMES[3].replace(minute=40))),
            "18:40:00.* falls in between",
        ),
        (wide(TIMES.delete(3).insert(3, TIMES[3].replace(year=2204))), "gap is .* to 2204-01-30"),
        (wide([*map(str, TIMES[1:]), "soon"]), "'soon' is not a time"),
        (wide()[:3].assign(time=["01/02/2024", "02/02/2024", "03/02/2024"]), "give time_format"),
        (wide().assign(b="7 mph"), "column 'b', row 0: '7 mph' is not a number"),
        (long().assign(sensor=[*np.repeat(IDS, 60)[:-1], "C"]), "'C' is spelled differently"),
        (long().assign(flow=1), r"Which of \['speed', 'flow'\]"),
        (wide()[:0], "has no rows"),
    ],
)
def test_a_fault_in_the_readings_is_named(table, message):
    with pytest.raises(tfzoo.InputError, match=message):
        read_series(table)


def test_distances_go_through_the_gaussian_kernel():
    table = pd.DataFrame({"from": ["007", "b", "c", "b"], "to": ["b", "c", "b", "b"]})
    edges = sensor_edges(table.assign(cost=[1, 2, 9, 0]), IDS)
    assert (edges["source"].tolist(), edges["target"].tolist()) == ([0, 1, 1], [1, 1, 2])
    assert_close(edges["weight"], np.exp(-np.square([1, 0, 2] / np.std([1, 2, 9, 0]))))
    # Like distances have a small deviation, which must not cost all edges.
    assert len(sensor_edges(EDGES, IDS, directed=False)["weight"]) == 4


def test_a_fault_in_the_edges_is_named():
    stray = pd.concat([EDGES, EDGES[:1].assign(to="d")])
    assert len(sensor_edges(stray, IDS, drop_unknown=True)["source"]) == 2
    for table, message in (
        (stray, "'d' is not an id of the readings; --drop_unknown"),
        (EDGES.assign(distance=[1, -1]), "'-1' is negative"),
        (EDGES.rename(columns={"distance": "km"}), "'km' .* weights or distances"),
        (EDGES.set_axis(["c", "b", "5"], axis=1), "needs a header row"),
    ):
        with pytest.raises(tfzoo.InputError, match=message):
            sensor_edges(table, IDS)


def test_a_forecast_follows_the_last_rows_of_any_layout():
    data = from_readings(wide(), EDGES, steps=4, horizon=2)
    model = tfzoo.create_model("stgcn", data, units=4, depth=1)

    def predict(table, **options):
        return predict_readings(
            data.spec, lambda graph: {"values": model(graph).numpy()}, table, **options
        )

    for table in (wide()[["c", "time", "b", "007"]][-4:].assign(other=1), long()):
        result = predict(table)
        assert_close(result["forecast"], model(data.graph).numpy().ravel())
        assert result["sensor"].tolist() == IDS * 2
        assert result["time"].iloc[-1] == TIMES[-1] + pd.Timedelta("12h")
    assert (predict(wide(), edges=EDGES)["forecast"] == result["forecast"]).all()
    assert (predict(wide(), edges=EDGES[:1])["forecast"] != result["forecast"]).any()
    assert from_readings(wide(), EDGES[:1]).notes[-1] == "Sensors without edges (1): ['c']."
    for table, message in (
        (wide().drop(columns="b"), r"lack 1 of the model's sensors: \['b'\]"),
        (wide()[-3:], "last 4 steps, and there are only 3"),
        (wide()[::2], "these are 43200 apart"),
        (wide(range(60)), "count in seconds"),
    ):
        with pytest.raises(tfzoo.InputError, match=message):
            predict(table)


def test_the_launcher_trains_on_the_tables(tmp_path):
    long().to_csv(tmp_path / "readings.csv", index=False)
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    config = {
        "data": {"name": "readings", "path": str(tmp_path / "readings.csv"), "horizon": 2},
        "model": {"name": "stgcn", "units": 4, "depth": 1},
        "train": {"epochs": 1},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    edges, workdir = f"--config.data.edges={tmp_path}/edges.csv", tmp_path / "run"
    launch("train", f"--config={tmp_path}/config.json", edges, f"--workdir={workdir}")
    scores = json.loads((workdir / "metrics.json").read_text())
    assert scores["test"].keys() >= {"rmse", "mae", "mape", "rmse_at_2", "last_value_rmse"}
    assert (workdir / "forecast.png").exists()
    assert_close(tfzoo.training.evaluate(workdir)["test"]["rmse"], scores["test"]["rmse"])


def forecast_times(data, table):
    values = np.zeros([1, 2, 3])
    return predict_readings(data.spec, lambda graph: {"values": values}, table)["time"][::3]


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("freq", ["h", "D", "W", "MS"])
def test_times_keep_their_zone_across_a_change_of_the_clocks(freq, as_text):
    times = pd.date_range("2023-03-11", periods=62, freq=freq, tz="America/Chicago")
    table = wide(times[:60].astype(str) if as_text else times[:60])
    data = from_readings(table, EDGES, steps=4, horizon=2)
    assert_same(data.labels, VALUES)
    found = [time.strftime("%F %R") for time in forecast_times(data, table)]
    assert found == list(times[60:].strftime("%F %R"))
    assert forecast_times(data, table).iloc[0].utcoffset() is not None


def test_times_with_and_without_a_zone_do_not_mix():
    plain = wide(TIMES.astype(str))
    zoned = wide(TIMES.tz_localize("Asia/Tokyo").astype(str))
    for trained, asked in ((plain, zoned), (zoned, plain)):
        with pytest.raises(tfzoo.InputError, match="trained on times with"):
            forecast_times(from_readings(trained, EDGES, steps=4, horizon=2), asked)
    with pytest.raises(tfzoo.InputError, match="has no time zone"):
        read_series(pd.concat([zoned[:30], plain[30:]]))
    earlier = from_readings(zoned, EDGES, steps=4, horizon=2, time_zones=False)
    assert forecast_times(earlier, plain).iloc[0] == TIMES[-1] + pd.Timedelta("6h")


@pytest.mark.parametrize("names", ["none", "header", "both", "frame"])
def test_a_matrix_of_weights_is_asked_about_and_then_read(names, tmp_path):
    matrix = pd.DataFrame([[0, 0.5, 0], [0, 0, 2], [0, 0, 0]], IDS, IDS)
    matrix = matrix if names == "none" else matrix.iloc[[2, 0, 1], [2, 0, 1]]
    matrix.to_csv(tmp_path / "m.csv", header=names != "none", index=names == "both")
    source = matrix if names == "frame" else tmp_path / "m.csv"
    with pytest.raises(tfzoo.InputError, match="--matrix=weights"):
        sensor_edges(source, IDS)
    assert_close(
        list(sensor_edges(source, IDS, matrix="weights").values()), [[0, 1], [1, 2], [0.5, 2]]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "d"}, "Unknown column 'd'"),
        ({"weight": "distance", "sigma": 3}, "turn distances into weights"),
        ({"matrix": "weights", "source": "from"}, "A matrix has no"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(options, message):
    with pytest.raises(tfzoo.InputError, match=message):
        from_readings(wide(), EDGES, **options)
