"""Columns of dates and times, as people and spreadsheets write them."""

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables.reading import Table

_DAY_OR_MONTH_FIRST = r"\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED = rf"\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
_CLOCK = r"[ T]\d\d?:\d\d.*"
DATE = rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_DAY_OR_MONTH_FIRST}|{_NAMED})({_CLOCK})?"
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
            times = _parsed(texts, time_format)[codes]
        elif texts.str.fullmatch(r"[-+]?\d*[.,]?\d*").all():
            if (times := _numbered(texts)) is None:
                return pd.Index(table.numbers(column, required=True))
            times = times[codes]
        else:
            advice = "it can be read in two ways, so give time_format, such as '%d/%m/%Y %H:%M'"
            times = parse_dates(table, column, advice)
    if times.hasnans:
        table.fail(
            column, times.isna(), "is not a time like the others. Mend it, or give time_format."
        )
    return times


def time_numbers(table: Table, column: str) -> np.ndarray:
    """`read_times` as float64: the seconds since 1970, or the column's own plain numbers.

    Args:
      table: Whose column it is.
      column: With a time in every row.
    """
    times = read_times(table, column)
    if isinstance(times, pd.DatetimeIndex):
        return times.as_unit("us").asi8 / 1e6
    return times.to_numpy(np.float64)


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


def parse_dates(table: Table, column: str, advice: str) -> pd.DatetimeIndex:
    """A column's dates in UTC, with NaT where a cell is none.

    Args:
      table: Whose column it is.
      column: If it has dates like 01/02/2024, some must show whether the day or the month is first.
      advice: What the error says to do if none does.
    """
    codes, texts = pd.factorize(table.text(column))
    dates = _parsed(texts, "ISO8601")
    if not dates.hasnans:
        return dates[codes]
    # Days and clock times repeat, so the slow parser reads each only once.
    days = texts.str.replace(_CLOCK, "", regex=True)
    clocks = "2000-01-01" + texts.str.extract(f"({_CLOCK}|$)", expand=False)
    is_open = days.str.match(rf"{_DAY_OR_MONTH_FIRST}\b")
    first, second = days[is_open].str.extract(r"(\d+)\D(\d+)").astype(int).to_numpy().T
    day_first = bool((first > 12).any() or days[is_open].str.match(r"\d+\.").all())
    if day_first == (second > 12).any() and (first != second).any():
        table.fail(column, is_open[codes], f"may start with the day or the month: {advice}.")
    others = days.where(~is_open & days.str.contains(rf"\d{{4}}|{_NAMED}"))
    found = _mixed(days.where(is_open), day_first).where(is_open, _mixed(others))
    return dates.where(dates.notna(), found + (_mixed(clocks) - _mixed(clocks.str[:10])))[codes]


def _mixed(texts: pd.Index, day_first: bool = False) -> pd.DatetimeIndex:
    codes, distinct = pd.factorize(texts, use_na_sentinel=False)
    dates = pd.to_datetime(distinct, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return dates.as_unit("us")[codes]
