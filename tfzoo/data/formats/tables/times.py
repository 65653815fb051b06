"""A column of times."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tfzoo.data.formats.tables.reading import Table

# Dates written as one number, by its length.
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNIX = {10: "s", 13: "ms"}


def read_times(table: Table, column: str, time_format: str | None = None) -> pd.Index:
    """Timestamps, in UTC if they name a zone, or else plain numbers.

    Args:
      table: Whose column it is.
      column: Dates in one format throughout, Unix times, or numbers.
      time_format: As for `strptime`. It is needed where day and month could be swapped.
    """
    cells = table.frame[column]
    if pd.api.types.is_datetime64_any_dtype(cells):
        times = pd.DatetimeIndex(cells)
    else:
        codes, texts = pd.factorize(table.text(column))
        if time_format:
            times = _parsed(texts, time_format)
        elif texts.str.fullmatch(r"[-+]?\d*[.,]?\d*").all():
            times = _numbered(texts)
            if times is None:
                return pd.Index(table.numbers(column, required=True))
        else:
            times = _guessed(table, column, texts, codes)
        times = times[codes]
    if times.hasnans:
        table.fail(
            column, times.isna(), "is not a time like the others. Mend it, or give time_format."
        )
    return times


def _parsed(texts: pd.Index, time_format: str) -> pd.DatetimeIndex:
    return pd.to_datetime(texts, format=time_format, errors="coerce", utc=True)


def _numbered(texts: pd.Index) -> pd.DatetimeIndex | None:
    """Dates that are written as one number, such as 20240131 or 1706659200."""
    length = len(texts[0])
    if not texts.str.fullmatch(rf"[12]\d{{{max(length - 1, 0)}}}").all():
        return None
    if length in _COMPACT and texts.str.match("19|20").all():
        times = _parsed(texts, _COMPACT[length])
        if not times.hasnans:
            return times
    return pd.to_datetime(texts.astype(np.int64), unit=_UNIX[length]) if length in _UNIX else None


def _guessed(table: Table, column: str, texts: pd.Index, codes: np.ndarray) -> pd.DatetimeIndex:
    """By the format of a few cells that fits the most, which must fit better than any other."""
    times = _parsed(texts, "ISO8601")
    if times.notna().mean() > 0.5:
        return times
    with warnings.catch_warnings(action="ignore"):
        samples = texts[:: max(len(texts) // 7, 1)]
        formats = {guess_datetime_format(t, dayfirst=d) for t in samples for d in (False, True)}
    # pandas guesses no two-digit years.
    clock = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
    formats |= {d + t for d in ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y") for t in clock}
    usable = sorted(f for f in formats if f and not f.startswith(("%Y/%d", "%Y-%d", "%m.%d")))
    fitting = [f for f in usable if _parsed(samples, f).notna().any()]
    found = sorted(((_parsed(texts, f), f) for f in fitting), key=lambda p: p[0].isna().sum())
    if len(found) > 1 and not found[1][0].hasnans and not found[0][0].equals(found[1][0]):
        (first, one), (second, other) = found[:2]
        problem = f"can be read in two ways: give time_format, {one!r} or {other!r}."
        table.fail(column, (first != second)[codes], problem)
    return found[0][0] if found else times
