"""Which rows train, which choose the model, and which judge it."""

import dataclasses

import numpy as np

from tfzoo.errors import InputError

PARTS = ("train", "validation", "test")


@dataclasses.dataclass(frozen=True)
class Split:
    """Row numbers. No row is in two parts; only the test part may be empty."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def __post_init__(self) -> None:
        for part in PARTS:
            rows = np.asarray(getattr(self, part))
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows
            object.__setattr__(self, part, rows.astype(np.int32))
            if not len(rows) and part != "test":
                raise InputError(f"The {part} part of the split is empty.")
        rows = np.sort(np.concatenate([self.train, self.validation, self.test]))
        repeated = rows[1:][rows[1:] == rows[:-1]]
        if len(repeated):
            raise InputError(f"Row {repeated[0]} is in the split twice.")

    @classmethod
    def from_numbers(cls, numbers: np.ndarray) -> "Split":
        """The inverse of `numbers`."""
        return cls(*(numbers == number for number in range(len(PARTS))))

    def numbers(self, count: int) -> np.ndarray:
        """For each of `count` rows, its part's place in `PARTS`; -1 for a row in none."""
        numbers = np.full(count, -1)
        for number, part in enumerate(PARTS):
            numbers[getattr(self, part)] = number
        return numbers

    def check_within(self, count: int, what: str) -> None:
        """Raises unless all rows are among `count`, each of which is a `what`."""
        for part, rows in vars(self).items():
            strays = rows[(rows < 0) | (rows >= count)]
            if len(strays):
                raise InputError(f"split.{part} names {what} {strays[0]}, and there are {count}.")


def random_split(
    rows: np.ndarray,
    fractions: tuple[float, float] = (0.2, 0.2),
    *,
    classes: np.ndarray | None = None,
    seed: int = 0,
) -> Split:
    """Splits `rows`, giving validation and test these fractions, of each class if given.

    Every class keeps a training row.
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
