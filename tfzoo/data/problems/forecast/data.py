"""Forecasting the readings of a graph of sensors."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfzoo import graphs
from tfzoo._discovery import resolve
from tfzoo.data.base import Data
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.forecast.options import ForecastOptions
from tfzoo.data.problems.forecast.scaling import fit_windowing
from tfzoo.data.problems.forecast.series import Series, Timeline, regular, time_split
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, check_options, parameter_names
from tfzoo.graphs.temporal import windows


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ForecastData(BatchedData):
    """`labels` are all readings, `[times, sensors]`, and a row is a window's first target time.

    `graph` holds the latest window, so `model.predict(data.graph)` forecasts what comes next.

    Attributes:
      timeline: The time of each step.
      ends: The times at which the three parts end. A window's targets past its part's end have
        no weight, so parts share no target. Its inputs may lie in the part before.
    """

    timeline: Timeline
    ends: tuple[int, ...]

    @property
    def windowing(self) -> windows.Windowing:
        """How readings become a model's inputs."""
        return windows.Windowing.of(self.spec)

    @functools.cached_property
    def _readings(self) -> tf.Tensor:
        return tf.constant(self.labels)

    def targets(self, rows: Any) -> tf.Tensor:
        """`[windows, horizon, sensors]`, NaN where missing or in another part.

        Args:
          rows: Each window's first target time.
        """
        rows = tf.cast(rows, tf.int32)
        times = rows[:, None] + tf.range(len(self.windowing.carry))
        ends = tf.gather(self.ends, tf.searchsorted(self.ends, rows, "right"))[:, None]
        targets = tf.gather(self._readings, tf.minimum(times, ends - 1))
        return tf.where((times < ends)[:, :, None], targets, np.nan)

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        readings = self._readings
        past = np.arange(-self.spec.details["steps"], 0, dtype=np.int32)

        def cut(rows: tf.Tensor, clock: tf.Tensor) -> tuple:
            inputs = {windows.READINGS: tf.gather(readings, rows[:, None] + past)}
            graph = windows.with_windows(self.graph, {**inputs, windows.TIME: clock})
            targets = self.targets(rows)
            is_known = ~tf.math.is_nan(targets)
            return graph, tf.where(is_known, targets, 0.0), tf.cast(is_known, tf.float32)

        rows = np.asarray(rows, np.int32)
        dataset = tf.data.Dataset.from_tensor_slices((rows, self.timeline.clock(rows - 1)))
        dataset = dataset.shuffle(len(rows)) if training else dataset
        cut = tf.autograph.experimental.do_not_convert(cut)
        return graphs.Pipeline(dataset.batch(self.batch_size).map(cut))

    def by_horizon(self, model: tf.keras.Model, part: str = "test") -> pd.DataFrame:
        """RMSE, MAE and MAPE at each step ahead, for a model and two baselines.

        Args:
          model: Trained on this data.
          part: "validation" or "test".
        """
        return resolve("tfzoo.evaluation.forecasts:by_horizon")(self, model, part)

    def for_model(self, spec: graphs.DataSpec) -> Data:
        data = super().for_model(spec)
        steps = spec.details["steps"]
        if steps != self.spec.details["steps"]:
            raise InputError(f"The model reads {steps} steps: load the data with steps={steps}.")
        if windows.Windowing.of(spec).interval != self.timeline.interval:
            raise InputError("These readings are not as far apart in time as the model's were.")
        if "zoned" in self.spec.details["timeline"]:
            check_zone(spec, self.timeline)
        return data

    def without_edges(self) -> Data:
        details: graphs.Details = {
            **self.spec.details,
            "edges": {name: [] for name in self.spec.details["edges"]},
        }
        spec = dataclasses.replace(self.spec, details=details)
        return dataclasses.replace(super().without_edges(), spec=spec)


def check_zone(spec: graphs.DataSpec, timeline: Timeline) -> None:
    """Raises unless these times have a zone exactly if those of the model of `spec` had.

    Args:
      spec: A model's.
      timeline: Of the readings that it is given.
    """
    is_zoned = timeline.zone is not None
    if spec.details["timeline"].get("zoned", is_zoned) == is_zoned:
        return
    if is_zoned:
        raise InputError(
            "The model was trained on times without a time zone, and these have one. Write them "
            "as in training, without the offset."
        )
    raise InputError(
        "The model was trained on times with a time zone, and these have none. Write each with "
        "its offset, as in 2024-03-01T12:00+01:00."
    )


def forecast_data(
    readings: Any,
    source: Any,
    target: Any,
    weight: Any = None,
    *,
    times: Any = None,
    ids: Sequence[str] | None = None,
    **options: Any,
) -> ForecastData:
    """A forecast task on your own arrays.

    Args:
      readings: `[times, sensors]`, NaN where missing.
      source: `[edges]` sensor numbers.
      target: `[edges]` sensor numbers.
      weight: `[edges]`; by default ones.
      times: Timestamps or numbers, in any order and with any gaps; by default 0, 1, ...
      ids: The sensors' names.
      **options: See `ForecastOptions`.

    Example:
      >>> data = tfzoo.data.forecast_data(np.ones([40, 2]), [0], [1], steps=4, horizon=2)
      >>> len(data.split.test)
      8
    """
    values = np.asarray(readings, np.float32)
    if values.ndim != 2:
        raise InputError(f"readings must be [times, sensors], not of shape {values.shape}.")
    ids = [str(name) for name in (range(values.shape[1]) if ids is None else ids)]
    times = pd.Index(range(len(values)) if times is None else times)
    if (len(times), len(set(ids))) != values.shape:
        raise InputError(
            f"There are {len(times)} times and {len(set(ids))} distinct ids "
            f"for readings of shape {values.shape}."
        )
    if not (isinstance(times, pd.DatetimeIndex) or pd.api.types.is_numeric_dtype(times)):
        raise InputError(f"times must be timestamps or numbers, not {times.dtype}.")
    weight = np.ones(len(source)) if weight is None else weight
    edges = {"source": source, "target": target, "weight": weight}
    return from_series(regular(times, values, ids), edges, options, time_zones=True)


def from_series(
    series: Series,
    edges: Mapping[str, Any],
    options: Mapping[str, Any],
    details: graphs.Details | None = None,
    credit: str = "",
    time_zones: bool = False,
) -> ForecastData:
    """Splits a series by time, and fits the scalers on its training part.

    Args:
      series: The readings.
      edges: The "source", "target" and "weight" of each.
      options: Those of `ForecastOptions`.
      details: Further ones for the spec.
      credit: Whom the data is from.
      time_zones: Whether the model notes if its times have a zone, and refuses the other kind.
    """
    check_options("forecast", options, parameter_names(ForecastOptions))
    chosen = ForecastOptions(**options)
    timeline = series.timeline
    readings = np.asarray(series.values, np.float32)
    if np.isinf(readings).any():
        at, sensor = np.argwhere(np.isinf(readings))[0]
        raise InputError(f"Sensor {series.ids[sensor]!r} is infinite at {timeline.times(at)}.")
    if chosen.missing is not None:
        readings = np.where(readings == chosen.missing, np.nan, readings)
    if (np.asarray(edges["weight"]) < 0).any():
        raise InputError(f"Edge weights must not be negative, as {np.min(edges['weight'])} is.")
    scored_steps = min(chosen.scored_steps or chosen.horizon, chosen.horizon)
    split, ends = _split(readings, chosen)
    known = fit_windowing(readings[: ends[0]], chosen, timeline)
    latest = int(timeline.clock(len(readings) - 1)) if known.cycles else None
    graph = windows.window_graph(readings[-chosen.steps :], edges, latest)
    zoned = {"zoned": timeline.zone is not None} if time_zones else {}
    spec = graphs.DataSpec(
        graphs.schema_of(graph),
        "forecast",
        graphs.Target("values", tuple(series.ids), tuple(known.mean), tuple(known.scale)),
        transforms=(known.as_step(),),
        details={
            "steps": chosen.steps,
            "scored_steps": scored_steps,
            "timeline": {"unit": timeline.unit, "step": timeline.step, **zoned},
            "edges": {name: np.asarray(values).tolist() for name, values in edges.items()},
            **(details or graphs.Details()),
        },
        credit=credit,
    )
    first, last = timeline.local_times([0, len(readings) - 1])
    return ForecastData(
        spec=spec,
        graph=graph,
        labels=readings,
        split=split,
        batch_size=chosen.batch_size,
        ids=np.array(series.ids),
        notes=(
            f"Readings: {len(readings):,} steps from {first} to {last}, "
            f"{np.isnan(readings).mean():.1%} missing.",
            *series.notes,
        ),
        timeline=timeline,
        ends=ends,
    )


def _split(readings: np.ndarray, options: ForecastOptions) -> tuple[Split, tuple[int, ...]]:
    """The windows that have a reading to forecast, and where the parts end."""
    parts = time_split(len(readings), options.fractions, options.steps + options.horizon)
    seen = np.concatenate([[0], np.cumsum(~np.isnan(readings).all(axis=1))])
    ends = tuple(np.cumsum([len(rows) for rows in parts]).tolist())
    kept = [
        rows[(rows >= options.steps) & (seen[np.minimum(rows + options.horizon, end)] > seen[rows])]
        for rows, end in zip(parts, ends, strict=True)
    ]
    return Split(*kept), ends
