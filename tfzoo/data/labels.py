"""From a user's labels to a `Target` and the arrays that a model trains on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfzoo.data.splits import Split, random_split
from tfzoo.errors import InputError
from tfzoo.graphs import Target


def as_labels(labels: Any) -> np.ndarray:
    """An array in which an unknown label stays None or NaN."""
    array = np.asarray(labels)
    if array.dtype.kind == "U":
        # NumPy spells a NaN among texts as "nan".
        is_unknown = pd.isna(np.asarray(labels, object))
        return np.where(is_unknown, None, array) if is_unknown.any() else array  # type: ignore[call-overload]
    return array


def kind_of(labels: np.ndarray, names: Sequence[str] | None = None) -> str:
    """Integers or texts are classes, and so is any one column that has several `names`.

    A table of 0 and 1 is labels. Floats and all other tables are values.
    """
    known = labels[~pd.isna(labels)]
    if labels.ndim == 2:
        return "labels" if np.isin(known, (0, 1)).all() else "values"
    if names is not None and len(names) > 1:
        return "class"
    # A None makes an array of objects, whatever the others are.
    has_fractions = labels.dtype == object and any(
        isinstance(label, float | np.floating) and label % 1 for label in known
    )
    return "values" if labels.dtype.kind == "f" or has_fractions else "class"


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
    labels = as_labels(labels)
    kind = kind or kind_of(labels, names)
    if kind == "class":
        return _classes(labels, names)
    table = _numbers(labels, np.float32).reshape(len(labels), -1)
    if np.isinf(table).any():
        raise InputError(f"The label of row {np.argwhere(np.isinf(table))[0, 0]} is infinite.")
    names = tuple(map(str, range(table.shape[1]) if names is None or not len(names) else names))
    if len(names) != table.shape[1]:
        raise InputError(f"There are {len(names)} names for {table.shape[1]} label columns.")
    if kind == "labels":
        if (strays := table[(table < 0) | (table > 1)]).size:
            raise InputError(f"Yes-or-no labels are 0 or 1, or NaN if unknown, not {strays[0]:g}.")
        return Target(kind, names), table
    seen = np.ma.masked_invalid(table[train].astype(np.float64))
    mean, scale = seen.mean(axis=0).filled(0), seen.std(axis=0).filled(0)
    return Target(kind, names, mean.tolist(), np.where(scale > 0, scale, 1).tolist()), table


def _classes(labels: np.ndarray, names: Sequence[str] | None) -> tuple[Target, np.ndarray]:
    if names is None:
        numbers, found = pd.factorize(labels, sort=True)
        names = [str(name) for name in found]
    else:
        numbers = np.nan_to_num(_numbers(labels, np.float64), nan=-1)
        if (strays := numbers[(numbers >= len(names)) | (numbers % 1 != 0)]).size:
            raise InputError(f"There is a class {strays[0]:g}, but only {len(names)} class names.")
    if len(names) < 2:
        raise InputError(f"The labels have a single class, {list(names)}: nothing to learn.")
    return Target("class", tuple(names)), numbers.astype(np.int32)


def _numbers(labels: np.ndarray, dtype: type) -> np.ndarray:
    try:
        known = np.where(pd.isna(labels), np.nan, labels) if labels.dtype == object else labels
        return known.astype(dtype)
    except ValueError as error:
        raise InputError(
            f"Labels must be numbers, unless they are classes without `names`: {error}."
        ) from error


def default_split(labels: np.ndarray, kind: str | None, seed: int) -> Split:
    """60 / 20 / 20 % of the labelled rows, and of each class."""
    rows = np.flatnonzero(is_labelled(labels))
    by_class = (kind or kind_of(labels)) == "class"
    classes = np.unique(labels[rows], return_inverse=True)[1] if by_class else None
    return random_split(rows, classes=classes, seed=seed)


def labelled_rows(
    labels: Any,
    count: int,
    what: str,
    split: Split | None,
    kind: str | None,
    names: Sequence[str] | None,
    seed: int,
) -> tuple[Target, np.ndarray, Split]:
    """`encode_labels` and the checked or default split, for `count` rows that are each a `what`."""
    labels = as_labels(labels)
    if len(labels) != count:
        raise InputError(f"There are {len(labels)} labels for {count} {what}s.")
    kind = kind or kind_of(labels, names)
    split = split or default_split(labels, kind, seed)
    split.check_within(count, what)
    return *encode_labels(labels, split.train, kind, names), split


def with_weights(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encoded labels with zero in place of unknown ones, and weights that are zero there."""
    known = labels >= 0 if labels.dtype.kind == "i" else ~np.isnan(labels)
    weights = np.ones(len(known)) if known.all() else known
    return np.where(known, labels, 0).astype(labels.dtype), weights.astype(np.float32)
