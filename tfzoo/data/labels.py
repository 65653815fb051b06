"""From a user's labels to a `Target` and the arrays that a model trains on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfzoo.errors import InputError
from tfzoo.graphs import Target


def kind_of(labels: np.ndarray) -> str:
    """A list of whole numbers or text is classes, a table of 0 and 1 is labels; the rest values."""
    known = labels[~pd.isna(labels)]
    if labels.ndim == 2:
        return "labels" if np.isin(known, (0, 1)).all() else "values"
    return "values" if labels.dtype.kind == "f" else "class"


def is_labelled(labels: np.ndarray) -> np.ndarray:
    """Which rows have at least one label that is not None or NaN."""
    return ~pd.isna(labels).reshape(len(labels), -1).all(axis=1)


def encode_labels(
    labels: Any, train: np.ndarray, kind: str | None = None, names: Sequence[str] | None = None
) -> tuple[Target, np.ndarray]:
    """The target, with statistics from the `train` rows only, and the labels as numbers.

    Args:
      labels: `[rows]` or `[rows, columns]`; None or NaN where unknown.
      train: Row numbers.
      kind: See `Target`; by default `kind_of(labels)`.
      names: Of the columns, or of the classes 0, 1, ...

    Returns:
      Classes as int32 with -1 for unknown, or else a float32 table with NaN for unknown.
    """
    labels = np.asarray(labels)
    kind = kind or kind_of(labels)
    if kind == "class":
        if names is None:
            labels, found = pd.factorize(labels, sort=True)
            names = [str(name) for name in found]
        elif labels.max() >= len(names):
            raise InputError(f"There is a class {labels.max()}, but only {len(names)} class names.")
        if len(names) < 2:
            raise InputError(f"The labels have a single class, {list(names)}: nothing to learn.")
        return Target(kind, tuple(names)), labels.astype(np.int32)
    table = labels.astype(np.float32).reshape(len(labels), -1)
    if np.isinf(table).any():
        raise InputError(f"The label of row {np.argwhere(np.isinf(table))[0, 0]} is infinite.")
    names = tuple(names or map(str, range(table.shape[1])))
    if kind == "labels":
        return Target(kind, names), table
    seen = np.ma.masked_invalid(table[train].astype(np.float64))
    mean, scale = seen.mean(axis=0).filled(0), seen.std(axis=0).filled(0)
    return Target(kind, names, mean.tolist(), np.where(scale > 0, scale, 1).tolist()), table


def with_weights(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encoded labels with zero in place of unknown ones, and weights that are zero there."""
    known = labels >= 0 if labels.dtype.kind == "i" else ~np.isnan(labels)
    weights = np.ones(len(known)) if known.all() else known
    return np.where(known, labels, 0).astype(labels.dtype), weights.astype(np.float32)
