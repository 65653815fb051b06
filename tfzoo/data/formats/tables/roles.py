"""What kind of thing a column holds, and its raw values as a graph carries them."""

import re
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfzoo.data.formats.tables import dates, numerals
from tfzoo.data.formats.tables.reading import Table
from tfzoo.graphs.transforms.columns import words

ROLES = ("number", "category", "text", "date", "vector", "list")

_AN_ID = "looks like an id"
_SAMPLE = 2000
_ID_NAME = r"(?i:(^|[\W_])(id|ids|uuid|guid|key|idx|index|code)$|^id[\W_]|^unnamed)|[a-z]I[dD]$"


def infer(table: Table, column: str) -> str:
    """One of `ROLES`, or why the column is left out."""
    cells = table.frame[column].dropna()
    if (
        cells.dtype == object
        and len(cells)
        and isinstance(cells.iloc[0], list | tuple | np.ndarray)
    ):
        lengths, first = set(cells.map(len)), np.asarray(cells.iloc[0])
        return "vector" if len(lengths) == 1 and first.dtype.kind in "fb" else "list"
    distinct, is_named_id = cells.nunique(), re.search(_ID_NAME, column)
    if distinct + (0 < len(cells) < len(table)) < 2:
        return "the same in every row"
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    rows = np.random.default_rng(0).permutation(len(table))[: 10 * _SAMPLE]
    text = Table(table.name, table.frame[[column]].iloc[rows], table.delimiter).text(column)
    text = text[~text.str.lower().isin(numerals.MISSING)][:_SAMPLE]
    if not len(text):
        return "category"
    as_code = _AN_ID if distinct > 0.9 * len(cells) else "category"
    if is_named_id and not text.str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*").any():
        return as_code
    values, is_other = Table(table.name, text.to_frame(), table.delimiter).try_numbers(column)
    # A few stray cells among numbers are mistakes, which `raw_values` names.
    if is_other.mean() <= 0.1 or (is_other.sum() == 1 and text.nunique() > 3):
        if text.str.fullmatch(r"0\d+").any():
            return as_code
        counts_rows = distinct == len(table) and np.all(np.diff(values - rows[: len(values)]) == 0)
        return _AN_ID if counts_rows and len(table) > 4 else "number"
    if text.str.fullmatch(dates.PATTERN).mean() > 0.9:
        return "date"
    is_few = distinct <= max(min(len(cells) // 5, 1000), 2)
    return "category" if is_few else _by_words(text) or as_code


def _by_words(text: pd.Series) -> str | None:
    """The role of cells that hold several words each; None for single ones."""
    row, keys = (part.numpy() for part in words(tf.constant(text.tolist())))
    if len(row) < 1.2 * len(text) or not text.str.contains(r"[\s,;|]|[^\x00-\x7f]").any():
        return None
    return "text" if len(np.unique(keys)) < len(keys) else _AN_ID


def raw_values(table: Table, column: str, role: str) -> tf.Tensor:
    """Float64 with NaN for an empty cell, a date as days since 1970; all else as text."""
    if role == "number":
        return tf.constant(table.numbers(column))
    cells: Any = table.frame[column]
    if role == "vector":
        is_wrong = cells.map(lambda cell: np.shape(cell) != np.shape(cells.dropna().iloc[0]))
        if is_wrong.any() or not np.isfinite(matrix := np.stack(cells).astype(np.float32)).all():
            is_wrong |= cells.map(lambda cell: not np.isfinite(np.asarray(cell, float)).all())
            table.fail(column, is_wrong, "is not a finite vector as long as the others.")
        return tf.constant(matrix)
    if role == "list" and cells.dtype == object:
        return tf.constant(
            [" ".join(map(str, cell)) if np.ndim(cell) else "" for cell in cells], tf.string
        )
    if role == "date":
        return tf.constant(dates.days_since_1970(table, column))
    text = table.text(column)
    if role != "id" and (is_foreign := ~text.str.isascii()).any():
        text = text.mask(is_foreign, text[is_foreign].str.normalize("NFKC"))
    return tf.constant(text.to_numpy(object), tf.string)
