"""A forecast task from a user's table of readings, and forecasts for a newer one."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfzoo import graphs
from tfzoo.data.formats.readings.dcrnn_files import read_hdf
from tfzoo.data.formats.readings.sensor_edges import sensor_edges
from tfzoo.data.formats.readings.zones import in_utc, with_zone
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.tables.targets import listing
from tfzoo.data.formats.tables.times import read_times
from tfzoo.data.problems.forecast.data import ForecastData, check_zone, from_series
from tfzoo.data.problems.forecast.options import taking_forecast_options
from tfzoo.data.problems.forecast.series import Series, Timeline, regular
from tfzoo.errors import InputError, local_path
from tfzoo.graphs.temporal import windows

_TIMES = ("time", "timestamp", "datetime", "date", "ds", "step")
_SENSORS = ("sensor", "sensor_id", "node", "node_id", "station", "station_id", "unique_id", "id")


@taking_forecast_options
def from_readings(
    path: Source,
    edges: Source,
    *,
    time: str | None = None,
    sensor: str | None = None,
    value: str | None = None,
    time_format: str | None = None,
    interval: str | float | None = None,
    ignore: Sequence[str] = (),
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    distance: str | None = None,
    sigma: float | None = None,
    threshold: float = 0.1,
    directed: bool = True,
    drop_unknown: bool = False,
    matrix: str | None = None,
    time_zones: bool = True,
    **options: Any,
) -> ForecastData:
    """A forecast task from two files or DataFrames.

    Args:
      path: The readings: wide (a time column, and a column for each sensor), long (time, sensor,
        value), or METR-LA's HDF5 format. Rows may be in any order, and missing.
      edges: Source, target, and perhaps a weight or a distance; or METR-LA's pickle format.
        A sensor that it does not name has no neighbours.
      time: The column of times, if its name is unusual and it is not the first.
      sensor: A long table's column of sensors, likewise.
      value: A long table's column to forecast, if it has several.
      time_format: As for `strptime`, where the dates could be read in two ways.
      interval: Such as "15min": average the readings within each stretch of this length.
      ignore: Columns of the readings to leave out.
      source: The edges' column of sources, if its name is unusual and it is not the first.
      target: Their column of targets, likewise.
      weight: Their column of weights, if it is not called that.
      distance: Their column of distances, likewise. See `gaussian_kernel`.
      sigma: The kernel's width.
      threshold: Edges whose kernel is below it are dropped.
      directed: If false, each edge leads both ways.
      drop_unknown: Drop the edges of sensors that have no readings, which are otherwise an error.
      matrix: "weights" or "distances", if `edges` is a square matrix of those: entry `[i, j]` is
        for the edge from `i` to `j`. Without the sensors' names, it follows the readings' columns.
      time_zones: If false, times are taken in UTC and their zones are forgotten.
      **options: See `ForecastOptions`.

    Example:
      >>> speeds = pd.DataFrame({"time": range(40), "north": 50.0, "south": 60.0})
      >>> roads = pd.DataFrame({"from": ["north"], "to": ["south"]})
      >>> tfzoo.data.from_readings(speeds, roads, steps=4, horizon=2).spec.target.names
      ('north', 'south')
    """
    layout: dict[str, Any] = {"time": time, "sensor": sensor, "value": value}
    layout.update(time_format=time_format, interval=interval, ignore=ignore)
    series = read_series(path, missing=options.get("missing"), time_zones=time_zones, **layout)
    linking: dict[str, Any] = {"source": source, "target": target, "weight": weight}
    linking.update(distance=distance, sigma=sigma, threshold=threshold)
    linking.update(directed=directed, drop_unknown=drop_unknown)
    linking.update({"matrix": matrix} if matrix else {})
    links = sensor_edges(edges, series.ids, is_ordered=series.is_ordered, **linking)
    details: graphs.Details = {"readings_table": layout, "edges_table": linking}
    data = from_series(series, links, options, details, time_zones=time_zones)
    alone = np.delete(series.ids, np.r_[links["source"], links["target"]]).tolist()
    note = f"Sensors without edges ({len(alone):,}): {alone[:10]}."
    return dataclasses.replace(data, notes=(*data.notes, note)) if alone else data


def read_series(
    source: Source,
    *,
    time: str | None = None,
    sensor: str | None = None,
    value: str | None = None,
    time_format: str | None = None,
    interval: str | float | None = None,
    ignore: Sequence[str] = (),
    missing: float | None = None,
    like: Timeline | None = None,
    time_zones: bool = True,
) -> Series:
    """A wide or a long table on evenly spaced times.

    `from_readings` explains the options. `like` is the timeline of a trained model, whose options
    need not all apply to this table.
    """
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".h5", ".hdf5", ".hdf"):
        source = read_table(read_hdf(local_path(source)), str(source))
    if isinstance(source, pd.DataFrame) and isinstance(source.index, pd.DatetimeIndex):
        source = source.rename_axis(source.index.name or time or "time")
    table = read_table(source, "the readings")
    find = table.find if like else table.column
    unwanted = [find(name) for name in ([ignore] if isinstance(ignore, str) else ignore)]
    table = dataclasses.replace(table, frame=table.frame.drop(columns=unwanted, errors="ignore"))
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    table = table if time else _with_date_and_time_joined(table)
    time = table.column(time) if time else _time_column(table)
    times = read_times(table, time, time_format) if time else pd.RangeIndex(len(table))
    offsets = None
    if time and isinstance(times, pd.DatetimeIndex):
        times, offsets = with_zone(table, time, times) if time_zones else (in_utc(times), None)
    elif time_format and not like:
        raise InputError(f"{table.name} has no column of times for --time_format: give --time.")
    rest = [c for c in table.columns if c != time and not c.startswith("unnamed ")]
    sensor = table.column(sensor) if sensor else _sensor_column(table, rest, times, value)
    others = [column for column in rest if column != sensor]
    rest = [column for column in others if not _is_remarks(table, column)]

    def numbers(column: str) -> np.ndarray:
        values = table.numbers(column).astype(np.float32)
        return values if missing is None else np.where(values == missing, np.nan, values)

    def placed(used: Sequence[str], *readings: Any) -> Series:
        series = regular(times, *readings, interval=interval, like=like, offsets=offsets)
        left_out = sorted(set(others) - set(used))
        notes = (f"Columns left out: {listing(left_out)}.",) if left_out else ()
        return dataclasses.replace(series, notes=notes)

    if sensor is None:
        if not rest:
            raise InputError(f"{table.name} has no column of readings.")
        return placed(rest, np.stack([numbers(column) for column in rest], axis=1), rest)
    if time is None:
        raise InputError(f"{table.name} has no column of times: name it with --time.")
    value = table.column(value) if value else rest[0] if len(rest) == 1 else table.find("value")
    if value is None:
        raise InputError(f"Which of {rest} in {table.name} is to be forecast? Give --value.")
    return placed([value], numbers(value), *_sensors(table, sensor))


def _with_date_and_time_joined(table: Table) -> Table:
    date = table.find("date")
    time = table.find("time")
    if not (date and time and table.text(time).str.match(r"\d\d?:").all()):
        return table
    joined = table.frame.assign(**{time: table.text(date) + " " + table.text(time)})
    return dataclasses.replace(table, frame=joined.drop(columns=date))


def _is_remarks(table: Table, column: str) -> bool:
    """Whether a column holds text, and no digit that a reading could hide behind."""
    if pd.api.types.is_numeric_dtype(table.frame[column]):
        return False
    cells = table.text(column)
    return not cells.str.contains(r"\d").any() and bool(table.try_numbers(column)[1].any())


def _sensors(table: Table, column: str) -> tuple[list[str], np.ndarray]:
    """A long table's ids, and each row's position in them."""
    codes, ids = pd.factorize(table.text(column), sort=True)
    if ids[0] == "":
        table.fail(column, codes == 0, "")
    counts = pd.Series(np.bincount(codes))
    usual = counts.groupby(ids.str.normalize("NFKC").str.casefold()).transform("max")
    is_slip = (2 * counts < usual).to_numpy()
    if is_slip.any():
        table.fail(column, is_slip[codes], "is spelled differently in most of its rows.")
    return list(ids), codes


def _time_column(table: Table) -> str | None:
    """By name, or else the first column unless it looks like any other sensor's."""
    first = table.columns[0]
    if named := table.find(*_TIMES):
        return named
    if pd.api.types.is_datetime64_any_dtype(table.frame[first]):
        return first
    numbers, is_other = table.try_numbers(first)
    distinct = np.unique(numbers)
    is_counter = len(distinct) > 2 and np.ptp(np.diff(distinct)) == 0
    is_counter = is_counter and bool((np.diff(numbers) >= 0).all())
    return first if is_other.any() or is_counter or first.startswith("unnamed ") else None


def _sensor_column(table: Table, rest: list[str], times: pd.Index, value: str | None) -> str | None:
    """None for a wide table, where a time has one row."""
    named = table.find(*_SENSORS)
    if named or not rest:
        return named
    if len(rest) == 2 and (value or times.nunique() <= 0.75 * len(times)):
        texts = [column for column in rest if table.try_numbers(column)[1].all()]
        others = [column for column in rest if not value or column != table.column(value)]
        return (texts or others)[0]
    if value:
        raise InputError(f"{table.name} has no column of sensors: name it with --sensor.")
    return None


def predict_readings(
    spec: graphs.DataSpec,
    answer: Callable[..., Mapping[str, np.ndarray]],
    path: Source,
    *,
    edges: "Source | None" = None,
    time: str | None = None,
    sensor: str | None = None,
    value: str | None = None,
    time_format: str | None = None,
) -> pd.DataFrame:
    """The steps after the table's last: a row for each time and sensor.

    The edges and the options are by default those of training. Other sensors are ignored, and
    times are given in the zone of the readings.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: The readings.
      edges: Other edges than those of training, in the same layout.
      time: See `from_readings`.
      sensor: Likewise.
      value: Likewise.
      time_format: Likewise.
    """
    if "timeline" not in spec.details:
        raise InputError(f"Readings are for a forecast model, and this has a {spec.task} task.")
    given = {"time": time, "sensor": sensor, "value": value, "time_format": time_format}
    layout = {**spec.details.get("readings_table", {}), **{k: v for k, v in given.items() if v}}
    trained = spec.details["timeline"]
    like = Timeline(trained["unit"], step=trained["step"])
    missing = windows.Windowing.of(spec).missing
    series = read_series(path, missing=missing, like=like, time_zones="zoned" in trained, **layout)
    check_zone(spec, series.timeline)
    names = spec.target.names
    steps = spec.details["steps"]
    length = len(series.values)
    columns = pd.Index(series.ids).get_indexer(names)
    if (columns < 0).any():
        absent = np.array(names)[columns < 0].tolist()
        raise InputError(
            f"The readings lack {len(absent)} of the model's sensors: {absent[:10]}. "
            "For one that is out of order, give empty readings."
        )
    if length < steps:
        raise InputError(f"The model reads the last {steps} steps, and there are only {length}.")
    linking = spec.details.get("edges_table", {})
    links = None if edges is None else sensor_edges(edges, names, **linking)
    latest = int(series.timeline.clock(length - 1))
    (values,) = answer(windows.sensor_graph(spec, series.values[-steps:, columns], latest, links))[
        "values"
    ]
    ahead = np.repeat(np.arange(len(values)), len(names))
    return pd.DataFrame(
        {
            "time": series.timeline.local_times(length + ahead),
            "sensor": np.tile(np.array(names, object), len(values)),
            "steps_ahead": ahead + 1,
            "forecast": values.ravel(),
        }
    )
