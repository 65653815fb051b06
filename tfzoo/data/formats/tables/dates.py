"""Dates as spreadsheets write them."""

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables import numerals
from tfzoo.data.formats.tables.reading import Table

_DAY_OR_MONTH_FIRST = r"\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED = rf"\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
PATTERN = rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_DAY_OR_MONTH_FIRST}|{_NAMED})([ T]\d\d?:\d\d.*)?"


def days_since_1970(table: Table, column: str) -> np.ndarray:
    """NaN for an empty cell. Whether the day or the month comes first must show in the column."""
    text = table.text(column)
    is_missing = text.str.lower().isin(numerals.MISSING)
    is_open = text.str.match(rf"{_DAY_OR_MONTH_FIRST}\b")
    first, second = text[is_open].str.extract(r"(\d+)\D(\d+)").astype(int).to_numpy().T
    day_first = (first > 12).any() or text[is_open].str.match(r"\d+\.").all()
    if day_first == (second > 12).any() and (first != second).any():
        table.fail(column, is_open, "may start with the day or the month: write it as 2020-12-31.")
    dates = pd.to_datetime(text.mask(is_open), format="mixed", utc=True, errors="coerce")
    if is_open.any():
        dates[is_open] = pd.to_datetime(
            text[is_open], format="mixed", dayfirst=bool(day_first), utc=True, errors="coerce"
        )
    if (is_other := ~is_missing & (dates.isna() | ~text.str.fullmatch(PATTERN))).any():
        table.fail(column, is_other, "is not a date like 2020-12-31.")
    return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(np.float64)
