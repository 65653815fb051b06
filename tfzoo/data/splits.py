"""Which rows train, which choose the model, and which judge it."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tfzoo.errors import InputError, check_options, refuse_unused

PARTS = ("train", "validation", "test")


@dataclasses.dataclass(frozen=True)
class Split:
    """Row numbers. No row is in two parts; only the test part may be empty.

    Args:
      train: Row numbers, or a mask with one boolean, or one 0 or 1, for each row.
      validation: Likewise. These rows choose the epoch.
      test: Likewise.

    Example:
      >>> tfzoo.data.Split([0, 1], [2], np.array([0, 0, 0, 1], "uint8")).test.tolist()
      [3]
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def __post_init__(self) -> None:
        for part in PARTS:
            rows = _row_numbers(part, np.asarray(getattr(self, part)))
            object.__setattr__(self, part, rows)
            if not len(rows) and part != "test":
                raise InputError(f"The {part} part of the split is empty.")
        rows = np.sort(np.concatenate([self.train, self.validation, self.test]))
        repeated = rows[1:][rows[1:] == rows[:-1]]
        if len(repeated):
            raise InputError(f"Row {repeated[0]} is in the split twice.")

    @classmethod
    def of(cls, split: "SplitLike", count: int, what: str) -> "Split":
        """A checked split from any of the forms that users give.

        Args:
          split: A `Split`, its three parts in order, or a dict of them by name.
          count: How many rows there are.
          what: What a row is, for messages.
        """
        if isinstance(split, Mapping):
            check_options("split", split, PARTS)
            split = [split.get(part, ()) for part in PARTS]
        if not isinstance(split, Split):
            if len(split) != len(PARTS) or not all(map(np.ndim, split)):
                raise InputError(
                    "split must have three parts, (train, validation, test), each of row numbers "
                    "or a mask."
                )
            for part, rows in zip(PARTS, map(np.asarray, split), strict=True):
                if _is_mask(rows) and len(rows) != count:
                    raise InputError(f"The {part} mask has {len(rows)} rows for {count} {what}s.")
            split = cls(*split)
        split.check_within(count, what)
        return split

    @classmethod
    def from_numbers(cls, numbers: np.ndarray) -> "Split":
        """The inverse of `numbers`.

        Args:
          numbers: For each row 0, 1 or 2, or -1 for no part.
        """
        return cls(*(numbers == number for number in range(len(PARTS))))

    def numbers(self, count: int) -> np.ndarray:
        """For each of `count` rows, its part's place in `PARTS`; -1 for a row in none.

        Args:
          count: How many rows the data has.
        """
        numbers = np.full(count, -1)
        for number, part in enumerate(PARTS):
            numbers[getattr(self, part)] = number
        return numbers

    def check_within(self, count: int, what: str) -> None:
        """Raises unless all rows are among `count`, each of which is a `what`.

        Args:
          count: How many rows the data has.
          what: What a row is, for the message.
        """
        for part, rows in vars(self).items():
            strays = rows[(rows < 0) | (rows >= count)]
            if len(strays):
                raise InputError(f"split.{part} names {what} {strays[0]}, and there are {count}.")


SplitLike: TypeAlias = Split | Sequence[Any] | Mapping[str, Any]


def _is_mask(rows: np.ndarray) -> bool:
    # As row numbers, more than two zeros and ones would repeat a row.
    return rows.dtype == bool or (rows.size > 2 and bool(((rows == 0) | (rows == 1)).all()))


def _row_numbers(part: str, rows: np.ndarray) -> np.ndarray:
    if rows.ndim == 2 and 1 in rows.shape:
        rows = rows.ravel()
    if rows.ndim != 1 or rows.dtype.kind not in "biuf" or (rows % 1 != 0).any():
        raise InputError(
            f"The {part} part must be whole row numbers or one mask, not {rows.dtype}{rows.shape}."
        )
    return (np.flatnonzero(rows) if _is_mask(rows) else rows).astype(np.int32)


def check_no_seed(seed: int, reason: str) -> None:
    """Raises if a seed was chosen for a split that is not drawn, for this `reason`.

    Args:
      seed: The user's; 0 is the default.
      reason: Ends the message's first sentence.
    """
    if seed:
        refuse_unused(f"The data's seed draws a split, but {reason}. Leave the seed out.")


def random_split(
    rows: np.ndarray,
    fractions: tuple[float, float] = (0.2, 0.2),
    *,
    classes: np.ndarray | None = None,
    seed: int = 0,
) -> Split:
    """A random split, stratified by class if there are classes. Each keeps a training row.

    Args:
      rows: The row numbers to split.
      fractions: The shares of validation and test.
      classes: One for each of `rows`.
      seed: For the draw.

    Example:
      >>> len(tfzoo.data.random_split(np.arange(10)).train)
      6
    """
    rng = np.random.default_rng(seed)
    classes = np.zeros(len(rows), int) if classes is None else classes
    order = np.lexsort((rng.random(len(rows)), classes))
    _, starts, counts = np.unique(classes[order], return_index=True, return_counts=True)
    rank = np.arange(len(rows)) - np.repeat(starts, counts)
    # Each class is spread evenly over [0, 1), so any stretch of that holds its share.
    place = (rank + np.repeat(rng.random(len(counts)), counts)) / np.repeat(counts, counts)
    lined_up = np.asarray(rows)[order][np.argsort(np.where(rank == 0, -1, place), kind="stable")]
    validation, test = (max(round(f * len(rows)), int(f > 0)) for f in fractions)
    train = max(len(rows) - validation - test, min(len(counts), len(rows) - 1))
    return Split(*map(np.sort, np.split(lined_up, [train, train + validation])))
