"""Forecast errors for each step ahead, and the two forecasts that learn nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfzoo.data.problems.forecast.data import ForecastData
from tfzoo.data.problems.forecast.scaling import last_values
from tfzoo.data.problems.forecast.series import YEAR, Timeline
from tfzoo.evaluation import plots
from tfzoo.evaluation.scoring import Scores
from tfzoo.tasks.heads.forecast import error_totals, pooled_errors

MODEL = "model"
# How many numbers the forecasts of one chunk of windows may hold while they are scored.
_CHUNK = 1 << 20


def _pooled(totals: np.ndarray, steps: slice) -> dict[str, float]:
    """The errors over these steps, less those that no reading counts towards."""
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
    """Those of the "model", if there is one, and of the baselines on the same windows."""
    known, rows = data.windowing, getattr(data.split, part)
    horizon, ahead = len(known.carry), np.arange(len(known.carry))
    last = last_values(data.labels, data.spec.details["steps"], known.mean)
    usual = historical_averages(
        data.labels[: data.ends[0]],
        len(last) + horizon,
        data.timeline,
        known.cycles,
        known.mean,
    )
    names = [MODEL] * (model is not None) + ["last value", "historical average"]
    result, size = {name: np.zeros((5, horizon)) for name in names}, data.batch_size or 1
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
            errors += error_totals(truth, tf.constant(forecast, tf.float32), is_known).numpy()
    return result


def by_horizon(data: ForecastData, model: tf.keras.Model, part: str = "test") -> pd.DataFrame:
    """RMSE, MAE and MAPE at each step ahead, for the model and the two baselines."""
    return pd.DataFrame(
        {"forecast": name, "step": step + 1, **_pooled(errors, slice(step, step + 1))}
        for name, errors in _errors(data, model, part).items()
        for step in range(len(data.windowing.carry))
    )


def scores(data: ForecastData, model: tf.keras.Model, parts: Sequence[str]) -> Scores:
    """See `_scores`."""
    return {part: _scores(data, model, part) for part in parts}


def _scores(data: ForecastData, model: tf.keras.Model, part: str) -> dict[str, float]:
    """Pooled over the scored steps, then at three single steps, then the baselines' RMSE."""
    errors, pooled = _errors(data, model, part), slice(data.spec.details["scored_steps"])
    own, horizon = errors.pop(MODEL), len(data.windowing.carry)
    scores = _pooled(own, pooled)
    for step in sorted({horizon // 4, horizon // 2, horizon} - {0}) if horizon > 1 else ():
        scores.update({f"{k}_at_{step}": v for k, v in _pooled(own, slice(step - 1, step)).items()})
    for name, baseline in errors.items():
        scores[f"{name.replace(' ', '_')}_rmse"] = _pooled(baseline, pooled)["rmse"]
    return scores


def baselines(data: ForecastData, part: str) -> Scores:
    """The last value, and the historical average."""
    pooled = slice(data.spec.details["scored_steps"])
    return {name: _pooled(errors, pooled) for name, errors in _errors(data, None, part).items()}


def outputs(data: ForecastData, model: tf.keras.Model) -> dict[str, Any]:
    """horizons.csv and forecast.png, for the test part if there is one."""
    part = "test" if len(data.split.test) else "validation"
    table, rows = by_horizon(data, model, part), getattr(data.split, part)[:400]
    ahead = min(data.spec.details["scored_steps"], rows[-1] - rows[0] + 1)
    rows = rows[rows + ahead - 1 <= rows[-1]]
    index, names = data.timeline.times(rows + ahead - 1), data.spec.target.names
    truth, forecast = (
        pd.DataFrame(values[:, ahead - 1], index, names)
        for values in (data.targets(rows).numpy(), model.predict(data.examples(rows)))
    )
    picture = plots.forecast_picture(truth, forecast, ahead, table)
    return {"horizons.csv": table, "forecast.png": picture}
