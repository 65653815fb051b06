"""Dense products within each graph of a batch, without padding all to the largest."""

import tensorflow as tf

from tfzoo.ops import segment
from tfzoo.ops.tracing import in_xla, rows


class Blocks:
    """Cuts each graph's rows into tiles of the mean graph's height, for one batched product.

    There are at most twice as many tiles as graphs, so memory at most doubles.

    Args:
      sizes: `[graphs]`: how many consecutive rows each has.
      total: Their sum.
    """

    def __init__(self, sizes: tf.Tensor, total: int | tf.Tensor) -> None:
        sizes = tf.cast(sizes, tf.int32)
        self._graphs = rows(sizes)
        self._height = tf.maximum((total + self._graphs - 1) // tf.maximum(self._graphs, 1), 1)
        tiles = (sizes + self._height - 1) // self._height
        self._count = 2 * self._graphs if in_xla() else tf.reduce_sum(tiles)
        shift = tf.cumsum(tiles * self._height - sizes, exclusive=True)
        self._slot = tf.range(total) + tf.gather(shift, segment.ids_from_sizes(sizes, total))
        self._owner = segment.ids_from_sizes(tiles, self._count)

    def tiled(self, x: tf.Tensor) -> tf.Tensor:
        """`[rows, width]` as `[tiles, height, width]`, filled up with zeros.

        Args:
          x: `[rows, width]`.
        """
        width = tf.shape(x)[1] if x.shape[1] is None else x.shape[1]
        flat = tf.scatter_nd(self._slot[:, None], x, [self._count * self._height, width])
        return tf.reshape(flat, [self._count, self._height, width])

    def inner(self, a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        """`a^T b` of two tiled matrices for each graph: `[graphs, a's width, b's width]`.

        Args:
          a: From `tiled`.
          b: From `tiled`.
        """
        by_tile = tf.matmul(a, b, transpose_a=True)
        return segment.reduce(by_tile, self._owner, self._graphs, is_sorted=True)

    def times(self, a: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
        """Each row of the tiled `a` times its graph's matrix: `[rows, width]`.

        Args:
          a: From `tiled`.
          matrices: `[graphs, a's width, width]`.
        """
        by_tile = tf.matmul(a, segment.gather(matrices, self._owner))
        return segment.gather(tf.reshape(by_tile, [-1, matrices.shape[2]]), self._slot)
