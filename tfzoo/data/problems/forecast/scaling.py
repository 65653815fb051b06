"""Fitting what turns readings into a model's inputs, on the training part alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tfzoo.data.problems.forecast.options import ForecastOptions
from tfzoo.data.problems.forecast.series import DAY, YEAR, Timeline
from tfzoo.graphs.temporal import windows


def fit_windowing(
    seen: np.ndarray, options: ForecastOptions, timeline: Timeline
) -> windows.Windowing:
    """From the `[times, sensors]` readings that training sees.

    Args:
      seen: NaN where missing.
      options: How to scale, and how far to forecast.
      timeline: Of the readings.
    """
    mean, scale = _standardisation(seen, by_sensor=options.scaling == "sensor")
    carry = [0.0] * options.horizon
    spread = [1.0] * options.horizon
    if options.carry_last:
        z = ((seen - mean) / scale).astype(np.float32)
        last = last_values(z, options.steps, [0.0] * len(mean))
        for step in range(options.horizon):
            later = z[step + 1 :]
            x, y = (t[~np.isnan(later)].astype(np.float64) for t in (last[: len(later)], later))
            carry[step] = float(x @ y / (x @ x or 1))
            spread[step] = max(float(np.std(y - carry[step] * x)), 0.05) if len(y) else 1.0
    return windows.Windowing(
        mean.tolist(),
        scale.tolist(),
        carry,
        spread,
        options.missing,
        timeline.interval,
        _cycles(timeline, len(seen), options.period),
    )


def _standardisation(seen: np.ndarray, by_sensor: bool) -> tuple[np.ndarray, np.ndarray]:
    overall_mean = np.nanmean(seen, dtype=np.float64)
    overall_scale = np.nanstd(seen, dtype=np.float64) or 1.0
    if not by_sensor:
        return np.full(seen.shape[1], overall_mean), np.full(seen.shape[1], overall_scale)
    table = pd.DataFrame(seen, dtype=np.float64)
    mean = table.mean().fillna(overall_mean).to_numpy()
    own = table.std(ddof=0).to_numpy()
    # A constant sensor has no scale of its own.
    varies = own > 1e-6 * abs(mean)
    return mean, np.where(varies, own, np.median(own[varies]) if varies.any() else overall_scale)


def _cycles(timeline: Timeline, length: int, period: int | None) -> list[int]:
    interval = timeline.interval
    if period is not None or timeline.unit == "number":
        return [period * interval] if period else []
    repeats = {DAY: 2, 7 * DAY: 3, YEAR: 2}
    return [c for c, count in repeats.items() if 2 * interval <= c <= length * interval / count]


def last_values(readings: np.ndarray, steps: int, mean: Sequence[float]) -> np.ndarray:
    """At each time, the latest of a sensor's last `steps` readings, or else its mean."""
    latest = pd.DataFrame(readings).ffill(limit=steps - 1).to_numpy() if steps > 1 else readings
    return np.where(np.isnan(latest), np.array(mean, np.float32), latest)
