"""Readings of several sensors at evenly spaced times."""

import dataclasses
import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfzoo.errors import InputError

DAY = 86_400
YEAR = 31_556_952

# Times x sensors, gaps included.
MAX_READINGS = 500_000_000
# Gaps may make a series this many times as long as its readings. More is a mistyped time.
_MAX_STRETCH = 20


@dataclasses.dataclass(frozen=True)
class Timeline:
    """Step `i` is at `start + i * step`.

    Attributes:
      unit: "second" or "month", both counted from 1970, or a plain "number".
      day: Of the month, for monthly readings; 31 is always the last.
      zone: The time zone that the user's times had, if any.
      wall_offset: If steps keep their local time of day when the clocks change: the seconds that
        local time is ahead of the `clock`.
    """

    unit: str = "number"
    start: float = 0
    step: float = 1
    day: int = 1
    zone: datetime.tzinfo | None = None
    wall_offset: float | None = None

    @property
    def interval(self) -> int:
        """One step on the `clock`."""
        return round(self.step * {"second": 1, "month": YEAR / 12}.get(self.unit, 1 / self.step))

    def clock(self, steps: Any) -> np.ndarray:
        """What a model is told: seconds since 1970, or for plain numbers a count of steps."""
        values = self.start + np.asarray(steps) * self.step
        if self.unit != "month":
            return np.rint(values / (self.step if self.unit == "number" else 1)).astype(np.int64)
        first, after = (
            (np.rint(values).astype(np.int64) + k).astype("M8[M]").astype("M8[s]").astype(np.int64)
            for k in (0, 1)
        )
        return np.minimum(first + (self.day - 1) * DAY, after - DAY)

    def times(self, steps: Any) -> np.ndarray:
        """The times of these steps, without a zone."""
        if self.unit != "number":
            return self.clock(steps).astype("M8[s]")
        values = self.start + np.asarray(steps) * self.step
        return values.astype(np.int64) if self.start % 1 == self.step % 1 == 0 else values

    def local_times(self, steps: Any) -> pd.Index:
        """What a user is told: the times of `[steps]`, in the zone of the readings."""
        times = pd.Index(self.times(steps))
        if self.zone is None or self.unit == "number":
            return times
        if self.wall_offset is None:
            return times.tz_localize("UTC").tz_convert(self.zone)
        times += pd.Timedelta(seconds=self.wall_offset)
        is_summer = np.ones(len(times), bool)
        return times.tz_localize(self.zone, ambiguous=is_summer, nonexistent="shift_forward")


@dataclasses.dataclass(frozen=True)
class Series:
    """Readings on a timeline.

    Attributes:
      values: `[times, sensors]`, NaN where there is no reading.
      ids: The sensors' names.
      timeline: Of the rows.
      notes: What was understood of the source.
      is_ordered: Whether the source itself gave the sensors this order.
    """

    values: np.ndarray
    ids: Sequence[str]
    timeline: Timeline = Timeline()
    notes: tuple[str, ...] = ()
    is_ordered: bool = True


def time_split(length: int, fractions: Sequence[float], needed: int) -> list[np.ndarray]:
    """The times for training, validation and test, in order. Training gets `needed` or more.

    Args:
      length: How many times there are.
      fractions: The shares of validation and test.
      needed: The length of one window.
    """
    shares = np.asarray(fractions, float)
    if shares.shape != (2,) or not (shares[0] > 0 and shares[1] >= 0 and shares.sum() < 1):
        raise InputError(
            f"fractions must be the shares of validation and test, such as (0.1, 0.2), "
            f"not {fractions!r}."
        )
    validation, test = np.ceil((shares * length).round(6)).astype(int)
    train = length - validation - test
    if train < needed:
        raise InputError(
            f"Of {length} steps in time, {max(train, 0)} are left for training, and one window "
            f"takes {needed}. Give more data, or a shorter window."
        )
    return np.split(np.arange(length), [train, train + validation])


def regular(
    times: pd.Index,
    values: np.ndarray,
    ids: Sequence[str],
    sensors: np.ndarray | None = None,
    *,
    interval: str | float | None = None,
    like: Timeline | None = None,
    offsets: np.ndarray | None = None,
) -> Series:
    """Sorts readings onto evenly spaced times. A gap becomes missing readings.

    Args:
      times: Timestamps or numbers, one for each row of `values`.
      values: `[rows, sensors]`, or `[rows]` beside `sensors`.
      ids: The sensors' names.
      sensors: For each row, its sensor's position in `ids`.
      interval: Such as "5min": average the readings within each stretch of this length.
        Without it, readings must fall on the most common spacing and repeats must agree.
      like: A timeline whose spacing these readings must have.
      offsets: For times with a zone, each one's seconds ahead of UTC, where it was written with
        another offset than that zone's.
    """
    if isinstance(times, pd.DatetimeIndex) and times.tz and len(times) and not times.hasnans:
        timeline, steps = _placed_in_zone(times, offsets, interval, like)
    else:
        timeline, steps = _placed(times, interval, like)
    length = int(steps.max()) + 1
    distinct = np.unique(steps)
    if length * len(ids) > MAX_READINGS or length > max(_MAX_STRETCH * len(distinct), 1000):
        at = np.diff(distinct, append=length).argmax()
        before, after = timeline.times([distinct[at], np.append(distinct, length)[at + 1]])
        raise InputError(
            f"The readings span {length:,} steps of {len(ids):,} sensors, and {len(distinct):,} "
            f"steps have any. The limits are {MAX_READINGS:,} readings, and {_MAX_STRETCH} steps "
            f"for each that has any. The longest gap is from {before} to {after}."
        )
    grid = np.full((length, len(ids)), np.nan, np.float32)
    if sensors is None and len(distinct) == len(steps):
        grid[steps] = values
        return Series(grid, ids, timeline)
    cells = steps * len(ids) + sensors if sensors is not None else None
    if cells is None:
        cells = (steps[:, None] * len(ids) + np.arange(len(ids))).ravel()
    values = values.ravel().astype(np.float32)
    cells = cells[~np.isnan(values)]
    values = values[~np.isnan(values)]
    if interval is not None:
        means = pd.Series(values).groupby(cells).mean()
        cells = means.index.to_numpy()
        values = means.to_numpy()
    grid.flat[cells] = values
    differs = grid.flat[cells] != values
    if differs.any():
        at = differs.argmax()
        step, sensor = divmod(cells[at], len(ids))
        raise InputError(
            f"Sensor {ids[sensor]!r} has two readings at {timeline.times(step)}: {values[at]:g} "
            f"and {grid[step, sensor]:g}. Remove one, or average them: give --interval."
        )
    return Series(grid, ids, timeline, is_ordered=sensors is None)


def _placed_in_zone(
    times: pd.DatetimeIndex,
    offsets: np.ndarray | None,
    interval: str | float | None,
    like: Timeline | None,
) -> tuple[Timeline, np.ndarray]:
    """Days and months go by the local calendar, on which a day may have 23 or 25 hours."""
    utc = times.tz_convert(None)
    wall = times.tz_localize(None) if offsets is None else utc + pd.to_timedelta(offsets, "s")
    if interval is None:
        is_daily = (wall - wall.normalize()).nunique() == 1
    else:
        is_daily = _length(interval, "second") % DAY == 0
    timeline, steps = _placed(wall if is_daily else utc, interval, like)
    timeline = dataclasses.replace(timeline, zone=times.tz)
    if not is_daily:
        return timeline, steps
    # The clock is UTC at the latest reading, whatever zone the readings are written in.
    ahead = (wall - utc)[utc.argmax()].total_seconds() * (timeline.unit == "second")
    return dataclasses.replace(timeline, start=timeline.start - ahead, wall_offset=ahead), steps


def _placed(
    times: pd.Index, interval: str | float | None, like: Timeline | None
) -> tuple[Timeline, np.ndarray]:
    """The timeline that starts with the first of these times, and each one's step on it."""
    if not len(times) or times.hasnans:
        raise InputError("A reading has no time." if len(times) else "There are no readings.")
    unit, values, day = _counted(times, monthly=interval is None)
    if like and like.unit != unit:
        raise InputError(f"The model's times count in {like.unit}s, and these in {unit}s.")
    if interval is not None:
        step = _length(interval, unit)
        values = np.floor(values / step + 1e-9) * step
    else:
        gaps, counts = np.unique(np.diff(np.unique(values)).round(6), return_counts=True)
        step = float(gaps[counts.argmax()]) if len(gaps) else 1.0
        if like and len(gaps) and not np.isclose(gaps, like.step).any():
            raise InputError(
                f"The model reads steps of {like.step:g} {unit}s, and these are {step:g} apart."
            )
        step = like.step if like else step
    exact = (values - values.min()) / step
    timeline = Timeline(unit, float(values.min()), step, day)
    steps = np.rint(exact)
    is_off = abs(exact - steps) > 0.01
    if is_off.any():
        # If most disagree with the earliest time, that is the odd one.
        odd = times[is_off.argmax()] if is_off.mean() < 0.5 else times.min()
        raise InputError(
            f"The readings are {step:g} {unit}s apart, but the one at {odd} falls in between. "
            "To average them onto even steps, give an interval, such as --interval=5min."
        )
    return timeline, steps.astype(np.int64)


def _counted(times: pd.Index, monthly: bool) -> tuple[str, np.ndarray, int]:
    """The unit that the times are evenly spaced in, their values, and the day of the month."""
    if not isinstance(times, pd.DatetimeIndex):
        return "number", times.to_numpy(np.float64), 1
    day = 31 if times.is_month_end.all() else int(times.day.max())
    months = (times.year - 1970) * 12 + times.month - 1
    on_one_day = (times.day == np.minimum(day, times.days_in_month)).all()
    if monthly and on_one_day and months.nunique() == times.nunique() > 1:
        return "month", months.to_numpy(np.float64), day
    seconds = times.as_unit("us").asi8 / 1e6
    is_quick = monthly and np.median(np.diff(np.unique(seconds), append=np.inf)) < 1
    return "number" if is_quick else "second", seconds, 1


def _length(interval: str | float, unit: str) -> float:
    try:
        is_text = isinstance(interval, str) and unit == "second"
        length = pd.Timedelta(interval).total_seconds() if is_text else float(interval)
    except ValueError:
        length = 0
    if not length > 0 or (unit == "second" and length % 1):
        wanted = "whole seconds, such as '5min' or '1D'" if unit == "second" else "above zero"
        raise InputError(f"For these times interval must be {wanted}, not {interval!r}.")
    return length
