"""Forecast errors for each step ahead, and the two forecasts that learn nothing."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfzoo.data.problems.forecast.data import ForecastData
from tfzoo.data.problems.forecast.scaling import last_values
from tfzoo.data.problems.forecast.series import YEAR, Timeline
from tfzoo.evaluation import plots
from tfzoo.evaluation.scoring import Scorecard
from tfzoo.tasks.heads.forecast import error_totals, pooled_errors

MODEL = "model"
# How many numbers the forecasts of one chunk of windows may hold while they are scored.
_CHUNK = 1 << 20


def _pooled(totals: np.ndarray, steps: slice) -> dict[str, float]:
    """The errors over these steps, less those that no reading counts towards."""
    totals = totals.sum(axis=0)
    count, *_, ratios, _ = totals[:, steps].sum(axis=1)
    found = pooled_errors(totals[:, steps]) if count else {}
    return {name: float(value) for name, value in found.items() if ratios or name != "mape"}


def historical_averages(
    seen: np.ndarray, length: int, timeline: Timeline, cycles: Sequence[int], mean: Sequence[float]
) -> np.ndarray:
    """For `length` times from the start, the mean of the `seen` readings at that point of a cycle.

    The cycle is the longest below a year, which has too few repeats to be the first choice.
    """
    cycle = max([c for c in cycles if c < YEAR] or cycles or [timeline.interval])
    phase = timeline.clock(np.arange(length)) - timeline.clock(0)
    slots = np.rint(phase % cycle / timeline.interval) % round(cycle / timeline.interval)
    averages = pd.DataFrame(seen).groupby(slots[: len(seen)]).mean().reindex(slots).to_numpy()
    return np.where(np.isnan(averages), np.array(mean, np.float32), averages)


def _errors(data: ForecastData, model: tf.keras.Model | None, part: str) -> dict[str, np.ndarray]:
    """The `error_totals` of the "model", if there is one, and of the baselines."""
    known = data.windowing
    rows = getattr(data.split, part)
    horizon = len(known.carry)
    ahead = np.arange(len(known.carry))
    last = last_values(data.labels, data.spec.details["steps"], known.mean)
    usual = historical_averages(
        data.labels[: data.ends[0]],
        len(last) + horizon,
        data.timeline,
        known.cycles,
        known.mean,
    )
    names = [MODEL] * (model is not None) + ["last value", "historical average"]
    result = {name: np.zeros((len(rows), 5, horizon)) for name in names}
    size = data.batch_size or 1
    batches = iter(data.examples(rows) if part == "train" else getattr(data, part))
    count = max(_CHUNK // (size * horizon * len(known.mean)), 1)
    for start in range(0, len(rows), count * size):
        chunk = rows[start : start + count * size]
        forecasts = [last[chunk - 1, None], usual[chunk[:, None] + ahead]]
        if model is not None:
            forecasts.insert(0, model.predict([next(batches) for _ in chunk[::size]]))
        truth = data.targets(chunk)
        is_known = tf.cast(~tf.math.is_nan(truth), tf.float32)
        for errors, forecast in zip(result.values(), forecasts, strict=True):
            # As the steps of one long window, each window's steps keep their own sums.
            both = truth, tf.broadcast_to(tf.cast(forecast, tf.float32), truth.shape), is_known
            totals = error_totals(*(tf.reshape(x, [1, -1, len(known.mean)]) for x in both))
            errors[start : start + len(chunk)] = (
                totals.numpy().reshape(5, -1, horizon).swapaxes(0, 1)
            )
    return result


def by_horizon(data: ForecastData, model: tf.keras.Model, part: str = "test") -> pd.DataFrame:
    """RMSE, MAE and MAPE at each step ahead, for the model and the two baselines."""
    return pd.DataFrame(
        {"forecast": name, "step": step + 1, **_pooled(errors, slice(step, step + 1))}
        for name, errors in _errors(data, model, part).items()
        for step in range(len(data.windowing.carry))
    )


def scores(data: ForecastData, model: tf.keras.Model, parts: Sequence[str]) -> dict[str, Scorecard]:
    """Pooled over the scored steps, then at three single steps, then the baselines' RMSE."""
    cards = {}
    horizon = len(data.windowing.carry)
    for part in parts:
        errors = _errors(data, model, part)
        own = errors.pop(MODEL)
        overall = _scorecard(data, own).scores()
        for step in sorted({horizon // 4, horizon // 2, horizon} - {0}) if horizon > 1 else ():
            at_step = _pooled(own, slice(step - 1, step))
            overall.update({f"{name}_at_{step}": value for name, value in at_step.items()})
        for name, baseline in errors.items():
            overall[f"{name.replace(' ', '_')}_rmse"] = _scorecard(data, baseline).scores()["rmse"]
        cards[part] = dataclasses.replace(_scorecard(data, own), overall=overall)
    return cards


def baselines(data: ForecastData, part: str) -> dict[str, Scorecard]:
    """The last value, and the historical average."""
    return {name: _scorecard(data, errors) for name, errors in _errors(data, None, part).items()}


def _scorecard(data: ForecastData, errors: np.ndarray) -> Scorecard:
    scored = slice(data.spec.details["scored_steps"])
    return Scorecard(len(errors), lambda some: _pooled(errors[some], scored), is_ordered=True)


def outputs(data: ForecastData, model: tf.keras.Model) -> dict[str, Any]:
    """horizons.csv and forecast.png, for the test part if there is one."""
    part = "test" if len(data.split.test) else "validation"
    table = by_horizon(data, model, part)
    rows = getattr(data.split, part)[:400]
    ahead = min(data.spec.details["scored_steps"], rows[-1] - rows[0] + 1)
    rows = rows[rows + ahead - 1 <= rows[-1]]
    index = data.timeline.times(rows + ahead - 1)
    names = data.spec.target.names
    truth, forecast = (
        pd.DataFrame(values[:, ahead - 1], index, names)
        for values in (data.targets(rows).numpy(), model.predict(data.examples(rows)))
    )
    picture = plots.forecast_picture(truth, forecast, ahead, table)
    return {"horizons.csv": table, "forecast.png": picture}
