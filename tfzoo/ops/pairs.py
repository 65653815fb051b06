"""Dot products for chosen pairs of rows."""

import tensorflow as tf

from tfzoo.ops import segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.product import edge_dots, matmul
from tfzoo.ops.tracing import custom_gradient, in_xla, rows


def pair_dots(a: tf.Tensor, a_rows: tf.Tensor, b: tf.Tensor, b_rows: tf.Tensor) -> tf.Tensor:
    """`a[a_rows] . b[b_rows]`, in at least float32. Neither pass keeps a pairs x width tensor.

    Args:
      a: `[rows, width]`.
      a_rows: `[pairs]`.
      b: `[other rows, width]`.
      b_rows: `[pairs]`.
    """
    a = segment.widened(a)
    b = segment.widened(b)
    if in_xla():
        return tf.reduce_sum(tf.gather(a, a_rows) * tf.gather(b, b_rows), axis=1)
    return _pair_dots(a, a_rows, b, b_rows)


@custom_gradient
def _pair_dots(
    a: tf.Tensor, a_rows: tf.Tensor, b: tf.Tensor, b_rows: tf.Tensor
) -> tuple[tf.Tensor, object]:
    def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
        pairs = Adjacency(b_rows, a_rows, rows(b), rows(a))
        indices, shape = pairs.sorted().matrix()
        values = pairs.sort(tf.identity(upstream))
        d_a = matmul(indices, values, shape, b)
        d_b = matmul(indices, values, shape, a, True)
        return d_a, None, d_b, None

    return edge_dots(a, a_rows, b, b_rows), backward
