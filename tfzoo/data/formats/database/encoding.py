"""A table's columns as dense states, narrow enough to be averaged over many rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow as tf

from tfzoo.data.formats.tables.encoders import fit_step
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS
from tfzoo.data.formats.tables.reading import Table, with_truth_as_numbers
from tfzoo.errors import choose
from tfzoo.graphs.transforms.columns import ENCODERS, Fitted, quantile_bins, respelled

_BINS = 4
_ROWS_A_BIN = 100
# A value or a word gets a column of its own if this share of the rows has it, and so many.
_COMMON_SHARE = 0.01
_COMMON_ROWS = 4
_MOST_VALUES = 128
# A column that is at most this wide is also summarised far from an example.
_BRIEF_WIDTH = 4
_CHUNK_ROWS = 1 << 19


def fit_encoders(
    table: Table, kinds: Mapping[str, str], keeps_rare: bool = False
) -> list[dict[str, Any]]:
    """An encoder for each column that tells anything.

    Args:
      table: The rows to fit on.
      kinds: The name of each column's kind.
      keeps_rare: Whether even a rare value gets a column, as a rare class of the label must.
    """
    encoders = []
    for column, name in kinds.items() if len(table) else ():
        kind = COLUMN_KINDS[name]
        values = _raw_values(table, column, name)
        step = fit_step({column: values}, {column: kind.encoding}, {column: kind.spellings})
        for fitted in step["encoders"]:
            fitted["column_kind"] = name
            count = min(len(table) // _ROWS_A_BIN, _BINS)
            if fitted["kind"] == "numbers" and values.shape.rank == 1 and count > 1:
                fitted["bins"] = quantile_bins(values.numpy()[:, None], count)
                fitted["width"] += len(fitted["bins"])
            if "vocabulary" in fitted:
                least = 0 if keeps_rare else max(_COMMON_SHARE * len(table), _COMMON_ROWS)
                _keep_common(fitted, values, least)
            encoders += [fitted] * bool(fitted["width"])
    return encoders


def stray_cells(table: Table, column: str) -> np.ndarray:
    """Which cells of a column of numbers hold a word, such as "retired". They count as empty.

    Args:
      table: Whose column it is.
      column: Its exact name.
    """
    values, is_other = with_truth_as_numbers(table, [column]).try_numbers(column)
    # With so many it is the column that has changed, which reading it will say.
    return is_other & (is_other.sum() <= max(np.isfinite(values).sum(), 1))


def _raw_values(table: Table, column: str, kind: str) -> tf.Tensor:
    if kind == "number" and (is_stray := stray_cells(table, column)).any():
        table = Table(table.name, table.text(column).mask(is_stray, "").to_frame(), table.delimiter)
    return choose("kind of column", kind, COLUMN_KINDS).raw_values(table, column)


def _keep_common(fitted: dict[str, Any], values: tf.Tensor, least: float) -> None:
    values = respelled(values, fitted.get("spellings", ()))
    counts = np.bincount(ENCODERS[fitted["kind"]].encode(values, fitted)[1], None, fitted["width"])
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_VALUES])
    kept = kept[counts[kept] >= least]
    for key in fitted.keys() & {"vocabulary", "weights"}:
        fitted[key] = [fitted[key][at] for at in kept]
    fitted["width"] = len(kept)


def encode(table: Table, encoders: Sequence[Fitted]) -> tuple[np.ndarray, list[str], list[int]]:
    """The `[rows, width]` states, the column behind each, and those for a brief summary.

    Args:
      table: With the encoders' columns.
      encoders: From `fit_encoders`.
    """
    states = np.zeros((len(table), sum(fitted["width"] for fitted in encoders)), np.float32)
    names: list[str] = []
    brief: list[int] = []
    for fitted in encoders:
        column = table.column(fitted["features"][0])
        if len(table):
            _fill(states[:, len(names) : len(names) + fitted["width"]], table, column, fitted)
        plain = fitted["width"] - len(fitted.get("bins", ()))
        brief += range(len(names), len(names) + plain) if plain <= _BRIEF_WIDTH else ()
        names += fitted["features"] * fitted["width"]
    return states, names, brief


def _fill(goal: np.ndarray, table: Table, column: str, fitted: Fitted) -> None:
    chunks = [slice(start, start + _CHUNK_ROWS) for start in range(0, len(table), _CHUNK_ROWS)]
    if fitted["kind"] == "category" and table.frame[column].dtype != object:
        codes, distinct = pd.factorize(table.frame[column], use_na_sentinel=False)
        table = Table(table.name, pd.DataFrame({column: distinct}), table.delimiter)
        found = _dense(_raw_values(table, column, fitted["column_kind"]), fitted)
        for some in chunks:
            goal[some] = found[codes[some]]
        return
    values = _raw_values(table, column, fitted["column_kind"])
    for some in chunks:
        goal[some] = _dense(values[some], fitted)


def _dense(values: tf.Tensor, fitted: Fitted) -> np.ndarray:
    part: Any = ENCODERS[fitted["kind"]].encode(
        respelled(values, fitted.get("spellings", ())), fitted
    )
    if tf.is_tensor(part):
        return part.numpy()
    row, column, entries = (own.numpy() for own in part)
    return scipy.sparse.coo_array(
        (entries, (row, column)), (len(values), fitted["width"])
    ).toarray()
