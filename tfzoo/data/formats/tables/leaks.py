"""Columns that give the label away."""

from typing import Literal

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables import numerals
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.formats.tables.targets import Labels

_SAMPLE_ROWS = 50_000
# With fewer labelled rows, a column may fit them by chance.
_ENOUGH_ROWS = 20


def find_leak(
    table: Table, column: str, is_number: bool, labels: Labels
) -> Literal["copy", "decides"] | None:
    """What a column tells of the label.

    Args:
      table: Whose rows have the labels.
      column: A feature.
      is_number: Whether it is taken for numbers.
      labels: One for each row.

    Returns:
      "decides" if it alone gives nearly every label. "copy" if it is also named after the label,
      or is unknown wherever the label is, so that it cannot help with the rows to predict.
    """
    stride = len(table) // _SAMPLE_ROWS + 1
    sample = Table(table.name, table.frame[column][::stride].to_frame(), table.delimiter)
    values = labels.values[::stride].reshape(len(sample), -1)
    is_unknown = values < 0 if labels.kind == "class" else np.isnan(values)
    text = None if is_number else sample.text(column).str.lower()
    if text is None:
        cells = sample.try_numbers(column)[0]
    else:
        codes = pd.factorize(text.mask(text.isin(numerals.MISSING)))[0]
        cells = np.where(codes < 0, np.nan, codes)
    is_namesake = _is_namesake(column, labels)
    found: Literal["decides"] | None = None
    for own, known in zip(values.T, ~is_unknown.T, strict=True):
        if labels.kind == "values":
            decides = is_double = _ranks_alike(cells[known], own[known], is_number)
        else:
            decides, is_double = _gives_classes(cells[known], own[known], is_number)
        if not (decides or is_double):
            continue
        fillers = np.unique(cells[~known])
        is_blank = len(fillers) == 1 and np.isnan(fillers[0])
        # Such as -1, "unknown", or a zero that was filled in.
        is_apart = len(fillers) == 1 and fillers[0] not in cells[known]
        many = (~known).sum() >= 10
        is_filled = (is_apart and (is_double or many)) or (is_double and many and len(fillers) == 1)
        if (is_double and is_namesake) or is_blank or is_filled:
            return "copy"
        found = "decides" if known.sum() >= _ENOUGH_ROWS else found
    return found


def _is_namesake(column: str, labels: Labels) -> bool:
    return any(len(name) > 2 and name.lower() in column.lower() for name in labels.columns)


def _gives_classes(cells: np.ndarray, classes: np.ndarray, is_number: bool) -> tuple[bool, bool]:
    """Whether the cells decide the classes, and whether they are the classes by other names."""
    distinct, codes = np.unique(cells, return_inverse=True)
    _, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return False, False
    pairs, counts = np.unique(codes * len(sizes) + classes, return_counts=True)
    most = np.zeros(len(distinct), int)
    np.maximum.at(most, pairs // len(sizes), counts)
    fits = len(cells) - most.sum() <= 0.02 * (len(cells) - sizes.max())
    by_thresholds = is_number and np.count_nonzero(np.diff(pairs % len(sizes))) == len(sizes) - 1
    repeats = len(distinct) <= min(len(cells) / 5, len(cells) - sizes.max())
    decides = fits and (repeats or by_thresholds) and len(cells) >= _ENOUGH_ROWS
    return bool(decides), bool(fits and len(distinct) == len(sizes))


def _ranks_alike(cells: np.ndarray, values: np.ndarray, is_number: bool) -> bool:
    """Whether the cells are the values in another unit or on another scale."""
    if not is_number or len(cells) < 5 or np.isnan(cells).any():
        return False
    order = np.argsort(values)
    steps = np.sign(np.diff(cells[order]))
    expected = np.sign(np.diff(values[order]))
    return bool(expected.any() and max((steps == s * expected).mean() for s in (1, -1)) >= 0.98)


def is_copy_in_format_1(table: Table, column: str, labels: Labels) -> bool:
    """Whether runs of stored format 1 left a column out as a copy of the label.

    Args:
      table: Whose rows have the labels.
      column: A feature.
      labels: One for each row.
    """
    text = table.text(column)
    known = labels.known
    if (text[~known] != "").any() or (text[known] == "").any():
        return False
    if labels.kind == "class":
        cells = pd.factorize(text[known])[0]
        pairs = len(np.unique(cells * len(labels.names) + labels.values[known]))
        is_double = pairs == cells.max() + 1 == len(labels.names)
    else:
        values, _ = table.try_numbers(column)
        is_double = any(np.array_equal(values, own, equal_nan=True) for own in labels.values.T)
    return is_double and (_is_namesake(column, labels) or not known.all())
