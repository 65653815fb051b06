"""Numbers as spreadsheets write them."""

import numpy as np
import pandas as pd

# In lower case. The last is the NULL of SQL dumps.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "?", "\\n")

_PLAIN = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)"
_WITH_POINT = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_WITH_COMMA = r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(e[-+]?\d+)?"
_ONE_GROUP = r"[-+]?[1-9]\d{0,2}%s\d{3}"


class Ambiguous(ValueError):
    """Its arguments are the mask of the cells and what is wrong with them."""


def parse(cells: pd.Series, delimiter: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Float64 values with NaN where there is none, and which cells hold something else.

    Args:
      cells: Stripped text.
      delimiter: Of their file, which tells what a comma in a number is.
    """
    text = cells.str.lower()
    is_missing = text.isin(MISSING).to_numpy()
    is_number = text.str.fullmatch(_PLAIN).to_numpy(bool)
    is_percent = np.zeros(len(text), bool)
    if not (is_number | is_missing).all():
        is_percent = text.str.endswith("%").to_numpy(bool)
        text = text.str.replace("\u2212", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
        text = text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
        text = text.str.replace("[$€£¥%]|^'", "", regex=True).str.strip()
        text = text.str.replace("([0-9])[ '\u00a0\u202f\u2019]([0-9]{3})", r"\1\2", regex=True)
        text = text.str.replace("([0-9])[ '\u00a0\u202f\u2019]([0-9]{3})", r"\1\2", regex=True)
        text = _with_decimal_point(text, delimiter)
        is_number = text.str.fullmatch(_PLAIN).to_numpy(bool)
    elif delimiter == ";":
        has_point = text.str.contains(".", regex=False)
        is_mixed = has_point.any() and (is_number & ~has_point).any()
        if is_mixed and text[has_point].str.fullmatch(_ONE_GROUP % r"\.").all():
            raise Ambiguous(has_point, "may have a thousands separator: save it without one.")
    values = text.where(is_number, "nan").astype("double[pyarrow]").to_numpy(float, na_value=np.nan)
    return np.where(is_percent, values / 100, values), ~(is_number | is_missing)


def _with_decimal_point(text: pd.Series, delimiter: str) -> pd.Series:
    has_comma = text.str.contains(",", regex=False)
    marked = text[has_comma | text.str.contains(".", regex=False)]
    reads_with_point = marked.str.fullmatch(f"{_WITH_POINT}|{_PLAIN}").all()
    reads_with_comma = marked.str.fullmatch(_WITH_COMMA).all()
    if has_comma.any() and reads_with_point and reads_with_comma and delimiter not in (",", ";"):
        raise Ambiguous(has_comma, "has a decimal or a thousands comma: write it with a point.")
    if reads_with_comma and (not reads_with_point or (delimiter == ";" and has_comma.any())):
        return text.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)
    return text.mask(text.str.fullmatch(_WITH_POINT), text.str.replace(",", "", regex=False))
