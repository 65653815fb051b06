"""Dated rows, arranged so that the latest before any time are found by one search."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Link(NamedTuple):
    """A key column, followed.

    Args:
      table: The one that it points to.
      rows: `[rows]` positions there; negative where there is none.
    """

    table: str
    rows: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class DatedTable:
    """A table as the dated sampler reads it.

    Args:
      times: `[rows]`: a row is visible after its time. It is infinite for always and for never.
      states: `[rows, width]` encoded columns.
      names: The column behind each of `states`.
      brief: The few of `states` that are summarised far from an example.
      dates: Further columns of times, `[rows]` with NaN. Only their ages are inputs.
      keys: By column.
    """

    times: np.ndarray
    states: np.ndarray
    names: Sequence[str]
    brief: Sequence[int]
    dates: Mapping[str, np.ndarray]
    keys: Mapping[str, Link]

    @functools.cached_property
    def brief_states(self) -> np.ndarray:
        """`states[:, brief]`, contiguous, or a sparse product would copy them each time."""
        return np.ascontiguousarray(self.states[:, list(self.brief)])


class Timeline:
    """The rows that point to each parent, or pair of parents, sorted by time.

    Args:
      parents: One or two arrays of `[rows]` positions, negative for none.
      times: `[rows]`. Equal times keep the table's order.

    Attributes:
      rows: Positions in the table, by parent and then by time.
      times: Theirs.

    Example:
      >>> from tfzoo.data.sampling.timelines import Timeline
      >>> line = Timeline([np.array([0, 1, 0, 0])], np.array([5.0, 1.0, 2.0, 7.0]))
      >>> start, end = line.before(line.groups([np.array([0])]), np.array([7.0]))
      >>> line.rows[start[0] : end[0]].tolist()
      [2, 0]
    """

    def __init__(self, parents: Sequence[np.ndarray], times: np.ndarray) -> None:
        codes = _codes(parents)
        rows = np.flatnonzero((codes >= 0) & (times < np.inf))
        groups = codes[rows]
        self._pairs = None
        if len(parents) > 1:
            self._pairs, groups = np.unique(groups, return_inverse=True)
        self._moments, ranks = np.unique(times[rows], return_inverse=True)
        keys = groups * (len(self._moments) + 1) + ranks
        order = np.argsort(keys, kind="stable")
        self._keys = keys[order]
        self.rows = rows[order].astype(np.int32)
        self.times = times[self.rows]

    def groups(self, parents: Sequence[np.ndarray]) -> np.ndarray:
        """What `before` calls these parents; negative for those that it cannot have.

        Args:
          parents: As for the constructor.
        """
        codes = _codes(parents)
        if self._pairs is None:
            return codes
        places = np.searchsorted(self._pairs, codes)
        return np.where(np.searchsorted(self._pairs, codes, "right") > places, places, -1)

    def before(self, groups: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each group's rows that lie strictly before its time start and end in `rows`.

        Args:
          groups: `[queries]`, from `groups`.
          times: `[queries]`; or `[times, queries]`, which gives as many ends.
        """
        first = groups * (len(self._moments) + 1)
        ranks = np.searchsorted(self._moments, times)
        return np.searchsorted(self._keys, first), np.searchsorted(self._keys, first + ranks)


def _codes(parents: Sequence[np.ndarray]) -> np.ndarray:
    codes = parents[0].astype(np.int64)
    for rows in parents[1:]:
        codes = np.where(rows < 0, -1, (codes << 32) | rows)
    return np.maximum(codes, -1)


def latest(start: np.ndarray, end: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """The last places of each span, the latest first.

    Args:
      start: `[spans]`.
      end: `[spans]`.
      most: From each.

    Returns:
      `[spans]` counts, and for each place its span, its rank there from 0, and the place itself.
    """
    counts = np.minimum(end - start, most)
    owners = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    return counts, owners, ranks, end[owners] - 1 - ranks
