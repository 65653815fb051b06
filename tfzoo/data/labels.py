"""From a user's labels to a `Target` and the arrays that a model trains on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from tfzoo.data.splits import Split, SplitLike, check_no_seed, random_split
from tfzoo.errors import InputError
from tfzoo.graphs import Target


def as_labels(labels: Any) -> np.ndarray:
    """An array in which an unknown label stays None or NaN.

    Args:
      labels: An array, a list or a sparse matrix.
    """
    array = np.asarray(labels.toarray() if scipy.sparse.issparse(labels) else labels)
    if array.dtype.kind == "U":
        # NumPy spells a NaN among texts as "nan".
        is_unknown = pd.isna(np.asarray(labels, object))
        return np.where(is_unknown, None, array) if is_unknown.any() else array  # type: ignore[call-overload]
    return array


def labels_and_kind(
    labels: Any, kind: str | None = None, names: Sequence[str] | None = None
) -> tuple[np.ndarray, str]:
    """A user's labels in the one form that `encode_labels` reads, and their kind.

    Classes may come as a column, or one-hot if `kind` says so. A negative class beside classes
    that count from 0 marks the rows without a label.

    Args:
      labels: `[rows]` or `[rows, columns]`, dense or sparse.
      kind: See `Target`; by default `kind_of(labels)`.
      names: Of the columns, or of the classes 0, 1, ...
    """
    labels = as_labels(labels)
    if labels.ndim not in (1, 2):
        raise InputError(f"labels must be [rows] or [rows, columns], not of shape {labels.shape}.")
    if labels.shape[1:] == (1,) and _holds_classes(labels[:, 0], kind, names):
        labels = labels[:, 0]
    if labels.ndim == 2 and kind == "class":
        labels = _from_one_hot(labels)
    if labels.ndim == 2 and kind is None and set(pd.unique(labels.ravel())) == {-1, 0, 1}:
        raise InputError(
            "The labels are a table of -1, 0 and 1. If -1 means unknown, put NaN in its place; "
            'for numbers to regress, give kind="values".'
        )
    kind = kind or kind_of(labels, names)
    if kind == "class" and labels.dtype.kind in "if" and (labels < 0).any():
        labels = _without_negative_class(labels, names)
    return labels, kind


def _holds_classes(column: np.ndarray, kind: str | None, names: Sequence[str] | None) -> bool:
    if kind or (names is not None and len(names)):
        return kind == "class" or (kind is None and names is not None and len(names) > 1)
    return kind_of(column) == "class" and kind_of(column[:, None]) != "labels"


def _from_one_hot(table: np.ndarray) -> np.ndarray:
    ones = (table == 1).sum(axis=1)
    if kind_of(table) != "labels" or (ones > 1).any():
        raise InputError(
            f"Classes are one column, or one-hot rows; these {table.shape[1]} columns are neither."
        )
    classes = (table == 1).argmax(axis=1).astype(object)
    classes[ones == 0] = None
    return classes


def _without_negative_class(labels: np.ndarray, names: Sequence[str] | None) -> np.ndarray:
    if names is not None:
        return np.where(labels < 0, np.nan, labels)
    negative = np.unique(labels[labels < 0])
    others = np.unique(labels[labels >= 0])
    if len(negative) > 1 or len(others) < 2:
        return labels
    if len(others) == 2 or others[0] != 0:
        raise InputError(
            f"Is {negative[0]:g} a class beside {others[:5].tolist()}, or does it mark rows "
            "without a label? For a class, give the labels as text; else put None in its place."
        )
    return np.where(labels < 0, None, labels)  # type: ignore[call-overload]


def kind_of(labels: np.ndarray, names: Sequence[str] | None = None) -> str:
    """Integers or texts are classes, and so is any one column that has several `names`.

    A table of 0 and 1 is labels. Floats and all other tables are values.

    Args:
      labels: `[rows]` or `[rows, columns]`.
      names: Of the columns, or of the classes 0, 1, ...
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
    """Which rows have at least one label that is not None or NaN.

    Args:
      labels: `[rows]` or `[rows, columns]`.
    """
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
    mean = seen.mean(axis=0).filled(0)
    scale = seen.std(axis=0).filled(0)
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
    """60 / 20 / 20 % of the labelled rows, and of each class.

    Args:
      labels: `[rows]` or `[rows, columns]`.
      kind: By default `kind_of(labels)`.
      seed: For the draw.
    """
    rows = np.flatnonzero(is_labelled(labels))
    by_class = (kind or kind_of(labels)) == "class"
    classes = np.unique(labels[rows], return_inverse=True)[1] if by_class else None
    return random_split(rows, classes=classes, seed=seed)


def labelled_rows(
    labels: Any,
    count: int,
    what: str,
    split: SplitLike | None,
    kind: str | None,
    names: Sequence[str] | None,
    seed: int,
) -> tuple[Target, np.ndarray, Split]:
    """`encode_labels` and the checked or default split, for `count` rows that are each a `what`.

    Args:
      labels: As `labels_and_kind` takes them.
      count: How many rows there must be.
      what: What a row is, for messages.
      split: As `Split.of` takes it; None draws one.
      kind: See `labels_and_kind`.
      names: Likewise.
      seed: For a split that is drawn.
    """
    labels, kind = labels_and_kind(labels, kind, names)
    if len(labels) != count:
        raise InputError(f"There are {len(labels)} labels for {count} {what}s.")
    if split is not None:
        check_no_seed(seed, "the split is given")
    split = default_split(labels, kind, seed) if split is None else Split.of(split, count, what)
    return *encode_labels(labels, split.train, kind, names), split


def with_weights(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encoded labels with zero in place of unknown ones, and weights that are zero there.

    Args:
      labels: As `encode_labels` gives them.
    """
    known = labels >= 0 if labels.dtype.kind == "i" else ~np.isnan(labels)
    weights = np.ones(len(known)) if known.all() else known
    return np.where(known, labels, 0).astype(labels.dtype), weights.astype(np.float32)
