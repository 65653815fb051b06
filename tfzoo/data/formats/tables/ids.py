"""Ids that are whole numbers, as programs respell them: 7 as 7.0, and 100000 as 1e+05."""

from typing import TypeVar

import numpy as np
import pandas as pd

Text = TypeVar("Text", pd.Series, pd.Index)

# What a whole number with a decimal point is replaced by, in pandas and in TensorFlow alike.
WHOLE_NUMBER = (r"^(-?(?:0|[1-9]\d*))\.0+$", r"\1")
_SCIENTIFIC = r"-?\d(\.\d+)?[eE]\+\d\d?"
# Float64 tells all whole numbers apart up to here.
_EXACT = 2.0**53


def one_spelling(ids: Text) -> Text:
    """The ids with each whole number written plainly. `007` stays as it is.

    Args:
      ids: As text.
    """
    ids = ids.str.replace(*WHOLE_NUMBER, regex=True)
    is_scientific = np.asarray(ids.str.fullmatch(_SCIENTIFIC))
    if not is_scientific.any():
        return ids
    plain = np.array(ids, object)
    plain[is_scientific] = [f"{float(text):.17g}" for text in plain[is_scientific]]
    return ids.where(~is_scientific, plain)


def has_lost_digits(ids: pd.Index) -> np.ndarray:
    """Which ids were rounded by going through a float or a spreadsheet.

    Args:
      ids: As text.
    """
    is_lost = np.array(ids.str.fullmatch(rf"{_SCIENTIFIC}|-?\d{{16,}}\.0+"), bool)
    for at in np.flatnonzero(is_lost):
        mantissa, _, exponent = ids[at].lower().partition("e")
        is_cut = 4 <= len(mantissa.partition(".")[2]) < int(exponent or 0)
        is_lost[at] = is_cut or abs(float(ids[at])) >= _EXACT
    return is_lost
