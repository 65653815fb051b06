"""Times as plain numbers: seconds since 1970 for dates, and else the user's own numbers."""

import datetime
import re

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables import numerals, times
from tfzoo.data.formats.tables.reading import Table
from tfzoo.errors import InputError

DAY = 86_400.0
# Less than any step between two timestamps, and more than float64 loses of them.
INSTANT = 1e-6
# Numbers in this range are seconds since 1970, from 1973 on.
_UNIX = (1e8, 1e10)
_SAMPLE_ROWS = 2000


def read_moments(table: Table, column: str) -> tuple[np.ndarray, bool | None]:
    """`[rows]` times with NaN for an empty cell, and whether they are dates; None if all are empty.

    Args:
      table: Whose column it is.
      column: Of dates, Unix times or numbers.
    """
    cells = table.frame[column]
    is_typed = cells.dtype.kind in "Miuf"
    is_known = cells.notna() if is_typed else ~table.text(column).str.lower().isin(numerals.MISSING)
    moments = np.full(len(table), np.nan)
    if not is_known.any():
        return moments, None
    known = Table(table.name, cells[is_known].to_frame(), table.delimiter)
    found = times.read_times(known, column)
    if isinstance(found, pd.DatetimeIndex):
        moments[is_known] = found.as_unit("us").asi8 / 1e6
        return moments, True
    moments[is_known] = found
    return moments, bool(_UNIX[0] <= found.min() and found.max() < _UNIX[1])


def holds_dates(table: Table, column: str) -> bool:
    """Whether a column's cells are dates, or are Unix times under a name that says so.

    Args:
      table: Whose column it is.
      column: Its exact name.
    """
    cells = table.frame[column].dropna()
    if cells.dtype.kind == "M":
        return len(cells) > 0
    cells = cells[cells != ""] if table.delimiter else cells
    stride = len(cells) // _SAMPLE_ROWS + 1
    text = Table(table.name, cells[::stride].to_frame(), table.delimiter).text(column)
    text = text[~text.str.lower().isin(numerals.MISSING)]
    is_named = re.search(r"(?i)time|date|(^|_)(ts|at|day)$", column)
    pattern = times.DATE + (r"|1\d{9}(\d{3}|\.\d+)?|(19|20)\d{6}" if is_named else "")
    return bool(len(text) and text.str.fullmatch(pattern).mean() > 0.9)


def read_delay(delay: str | float | datetime.timedelta, are_dates: bool) -> float:
    """`known_after` in the unit of the times.

    Args:
      delay: Such as "0s" or "30d"; a plain number where times are.
      are_dates: Whether they are dates.
    """
    text = str(delay).strip()
    is_plain = bool(re.fullmatch(r"[-+]?[\d.]+", text))
    try:
        spelled = re.sub(r"(?<=\d)\s*([dw])$", lambda unit: unit[1].upper(), text)
        amount = float(text) if is_plain else pd.Timedelta(spelled).total_seconds()
    except ValueError:
        amount = np.nan
    if not amount >= 0 or (amount and is_plain == are_dates):
        example = "a duration such as 0s, 12h or 30d" if are_dates else "a number, as the times are"
        raise InputError(f"known_after must be {example}, and not negative; it is {text!r}.")
    return amount


def shown(moment: float, are_dates: bool) -> str:
    """A time as people write it.

    Args:
      moment: Finite.
      are_dates: Whether times are dates.
    """
    if not are_dates:
        return f"{moment:.15g}"
    return str(pd.Timestamp(round(moment), unit="s")).removesuffix(" 00:00:00")
