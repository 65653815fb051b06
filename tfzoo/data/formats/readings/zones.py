"""The time zone that a column of times was written in."""

import datetime

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables.reading import Table

# After a time of day, so that the end of a date is not taken for one.
_OFFSET = r"(?i)[:T]\d\d[\d.,]*\s*(?:[AP]M\s*)?(Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?)$"


def in_utc(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The same instants, without a zone."""
    return times.tz_convert(None) if times.tz else times


def with_zone(
    table: Table, column: str, times: pd.DatetimeIndex
) -> tuple[pd.DatetimeIndex, np.ndarray | None]:
    """The times in the zone of the latest, or in none; and for text, each one's offset in seconds.

    Args:
      table: Whose column it is.
      column: Of times, which all have an offset or none has.
      times: That column, as `read_times` gives it.
    """
    if pd.api.types.is_datetime64_any_dtype(table.frame[column]):
        return times, None
    codes, texts = pd.factorize(table.text(column))
    zone, sign, hours, minutes = (part for _, part in texts.str.extract(_OFFSET).items())
    has_offset = zone.notna().to_numpy()[codes]
    if not has_offset.any():
        return in_utc(times), None
    if not has_offset.all():
        table.fail(column, ~has_offset, "has no time zone, and other times have one. Add it.")
    seconds = 3600 * hours.astype(float).fillna(0) + 60 * minutes.astype(float).fillna(0)
    offsets = np.where(sign == "-", -seconds, seconds)[codes]
    latest = datetime.timezone(datetime.timedelta(seconds=offsets[times.argmax()]))
    return in_utc(times).tz_localize("UTC").tz_convert(latest), offsets
