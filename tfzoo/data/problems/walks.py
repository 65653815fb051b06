"""Random walks, and the noise that their pairs are told from."""

import numpy as np
import tensorflow as tf

from tfzoo import graphs


class Walker:
    """Uniform walks that follow edges either way. Loops, repeats and weights play no part.

    Args:
      pairs: `[edges, 2]`.
      nodes: How many there are.
    """

    def __init__(self, pairs: np.ndarray, nodes: int) -> None:
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        neighbours, owners = graphs.distinct_edges(*pairs.T, undirected=True)
        self.degree = np.bincount(owners, minlength=nodes)
        first = np.cumsum(self.degree) - self.degree
        self._neighbours = tf.constant(neighbours)
        self._spans = tf.constant(np.c_[first, self.degree], tf.int32)
        self._own_share, self._alias = map(tf.constant, _alias_table(self.degree**0.75))

    def walk(self, starts: tf.Tensor, length: int, seed: tf.Tensor) -> tf.Tensor:
        """The `[starts, length]` nodes after each start, which must have a neighbour.

        Args:
          starts: Node numbers.
          length: In steps.
          seed: Two integers.
        """
        shape = [length, starts.shape[0]]
        visited = [starts]
        for draw in tf.unstack(tf.random.stateless_uniform(shape, seed, 0, 2**31 - 1, tf.int32)):
            first, degree = tf.unstack(tf.gather(self._spans, visited[-1]), axis=1)
            visited.append(tf.gather(self._neighbours, first + draw % degree))
        return tf.stack(visited[1:], axis=1)

    def noise(self, shape: list[int], seed: tf.Tensor) -> tf.Tensor:
        """Nodes drawn in proportion to degree^0.75, in constant time each.

        Args:
          shape: Of the result.
          seed: Two integers.
        """
        draw = tf.random.stateless_uniform(shape, seed, 0, len(self.degree), tf.float64)
        column = tf.minimum(tf.cast(draw, tf.int32), len(self.degree) - 1)
        keeps = draw - tf.cast(column, tf.float64) < tf.gather(self._own_share, column)
        return tf.where(keeps, column, tf.gather(self._alias, column))


def _alias_table(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's alias method: column `i` gives `i` with the first chance, and else the second."""
    share = (weights * (len(weights) / weights.sum())).tolist()
    alias = [int(weights.argmax())] * len(share)
    small = [i for i, value in enumerate(share) if value < 1]
    large = [i for i, value in enumerate(share) if value >= 1]
    while small and large:
        poor = small.pop()
        rich = large[-1]
        alias[poor] = rich
        share[rich] -= 1 - share[poor]
        if share[rich] < 1:
            small.append(large.pop())
    return np.array(share), np.array(alias, np.int32)
