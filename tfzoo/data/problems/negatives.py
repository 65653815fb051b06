"""Drawing pairs of nodes that are not linked."""

import numpy as np
import tensorflow as tf

from tfzoo.data.problems.pairs import pair_keys
from tfzoo.errors import InputError


class NonEdges:
    """All pairs of a source and a target but the blocked ones, numbered without being listed.

    A draw picks a number and finds its pair by binary search. Nothing is rejected and drawn
    again, so a dense graph takes no longer than a sparse one.

    Args:
      blocked: `[pairs, 2]`.
      sources: How many nodes a pair can start from.
      targets: How many it can end on. None means the same nodes: a pair is then blocked in both
        directions, and so is each node with itself.
    """

    def __init__(self, blocked: np.ndarray, sources: int, targets: int | None = None) -> None:
        self._is_within = targets is None
        self._targets = sources if targets is None else targets
        if self._is_within:
            loops = np.arange(sources).repeat(2).reshape(-1, 2)
            blocked = np.concatenate([blocked, blocked[:, ::-1], loops])
        cells = np.sort(blocked[:, 0].astype(np.int64) * self._targets + blocked[:, 1])
        cells = cells[np.diff(cells, prepend=-1) != 0]
        self.count = sources * self._targets - len(cells)
        if not self.count:
            raise InputError("Every two nodes are linked, so there are no negatives to draw.")
        self._free_before = tf.constant(cells - np.arange(len(cells)))

    def _pairs(self, numbers: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        cells = numbers + tf.searchsorted(self._free_before, numbers, "right", tf.int64)
        source = cells // self._targets
        return tf.cast(source, tf.int32), tf.cast(cells - source * self._targets, tf.int32)

    def sample(self, count: int | tf.Tensor, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The sources and targets of independent uniform draws.

        Args:
          count: Of pairs.
          seed: Two integers.
        """
        return self._pairs(tf.random.stateless_uniform([count], seed, 0, self.count, tf.int64))

    @property
    def distinct_count(self) -> int:
        """How many pairs there are, if the two directions of one count once."""
        return self.count // 2 if self._is_within else self.count

    def distinct(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`[count, 2]` pairs of which no two join the same nodes.

        Args:
          count: At most `distinct_count`.
          rng: Draws them.
        """
        numbers = rng.choice(self.count, min(2 * count, self.count), replace=False)
        pairs = np.stack(self._pairs(tf.constant(numbers, tf.int64)), axis=1)
        _, first = np.unique(pair_keys(pairs, self._is_within), return_index=True)
        return pairs[np.sort(first)[:count]]
