"""Forecast errors for each step ahead, and the two forecasts that learn nothing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tfzoo.data.series import YEAR, Timeline


class Errors:
    """Adds up the errors of `[windows, horizon, sensors]` forecasts, where the truth is known."""

    def __init__(self, horizon: int) -> None:
        self._totals = np.zeros((5, horizon))

    def add(self, forecast: np.ndarray, truth: np.ndarray) -> None:
        """`truth` is NaN where unknown."""
        is_known = ~np.isnan(truth)
        error = np.where(is_known, abs(forecast - truth), 0).astype(np.float64)
        is_ratio = is_known & (truth != 0)
        percent = 100 * error / np.where(is_ratio, abs(truth), np.inf)
        self._totals += [t.sum((0, 2)) for t in (is_known, error, error**2, is_ratio, percent)]

    def over(self, steps: slice) -> dict[str, float]:
        """RMSE, MAE and MAPE (in percent, without true zeros), pooled over these steps."""
        count, absolute, squared, ratios, percent = self._totals[:, steps].sum(axis=1).tolist()
        if not count:
            return {}
        scores = {"rmse": (squared / count) ** 0.5, "mae": absolute / count}
        return {**scores, "mape": percent / ratios} if ratios else scores


def last_values(readings: np.ndarray, steps: int, mean: Sequence[float]) -> np.ndarray:
    """At each time, the latest of a sensor's last `steps` readings, or else its mean."""
    latest = pd.DataFrame(readings).ffill(limit=steps - 1).to_numpy() if steps > 1 else readings
    return np.where(np.isnan(latest), np.array(mean, np.float32), latest)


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
