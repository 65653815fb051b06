"""The sparse x dense product that sums, means and sparse inputs all come down to."""

import tensorflow as tf

from tfzoo.ops import csr, segment
from tfzoo.ops.hoisting import is_hoisted
from tfzoo.ops.tracing import custom_gradient, in_xla, is_forward_only

# How many numbers one chunk of per-edge rows may hold.
CHUNK = 1 << 21
# A dense product works through about this many entries in the time a sparse one takes for one.
_DENSE_SPEEDUP = 6
# Up to this many entries, moving the states takes longer than either product.
_SMALL_MATRIX = 2048


def is_faster_dense(rows: object, columns: object, entries: int | None) -> bool:
    """Whether a matrix at hand is faster dense. False unless its sizes are known while tracing.

    Args:
      rows: A number, or a tensor if it is unknown.
      columns: Likewise.
      entries: How many are not zero, or None.
    """
    if not (isinstance(rows, int) and isinstance(columns, int)) or entries is None:
        return False
    return rows * columns <= _SMALL_MATRIX + _DENSE_SPEEDUP * entries


def product(indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    """`A x`, differentiable in `x` and in the values of `A`, whose rows must be sorted.

    Args:
      indices: `A`'s `[entries, 2]` coordinates.
      values: `[entries]`.
      shape: `A`'s, from `csr.dense_shape`.
      x: `[columns, ...]`.
    """
    wide = segment.widened(x)
    values = tf.cast(values, wide.dtype)
    if in_xla():
        messages = tf.gather(wide, indices[:, 1]) * segment.broadcastable(values, x)
        result = tf.math.unsorted_segment_sum(messages, indices[:, 0], shape[0])
    elif x.shape.rank == 2 and _is_hoisted_and_full(indices, values, shape):
        result = tf.scatter_nd(indices, values, shape) @ wide
    else:
        result = matmul(indices, values, shape, wide)
    return tf.cast(result, x.dtype)


def _is_hoisted_and_full(indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor) -> bool:
    known = tf.get_static_value(shape) if is_hoisted(indices, values) else None
    return known is not None and is_faster_dense(int(known[0]), int(known[1]), indices.shape[0])


def matmul(
    indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor, x: tf.Tensor, transpose: bool = False
) -> tf.Tensor:
    """`csr.matmul`, differentiable any number of times in `x` and in the values.

    Args:
      indices: `A`'s `[entries, 2]` coordinates, with sorted rows.
      values: `[entries]`.
      shape: `A`'s, from `csr.dense_shape`.
      x: `[columns, ...]`, or for the transpose `[rows, ...]`.
      transpose: Whether to multiply by `A^T`.
    """
    if is_forward_only():
        return csr.matmul(indices, values, shape, x, transpose)

    @custom_gradient
    def multiply(*tensors: tf.Tensor) -> tuple[tf.Tensor, object]:
        indices, values, shape, x, _ = tensors

        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
            upstream = tf.ensure_shape(upstream, result.shape)
            d_x = matmul(indices, values, shape, upstream, not transpose)
            return None, None, None, d_x, upstream

        result = csr.matmul(indices, values, shape, x, transpose)
        return result, backward

    return multiply(indices, values, shape, x, _values_hook(indices, values, x, transpose))


def _values_hook(indices: tf.Tensor, values: tf.Tensor, x: tf.Tensor, transpose: bool) -> tf.Tensor:
    """A dummy that receives the product's upstream gradient, and turns it into that of `values`.

    That is a dot product an edge, which costs more than the product itself. As a step of its
    own, autodiff takes it only when something that `values` came from is being differentiated.
    """

    @custom_gradient
    def hook(indices: tf.Tensor, values: tf.Tensor) -> tuple[tf.Tensor, object]:
        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
            upstream = tf.ensure_shape(upstream, [None, *x.shape[1:]])
            receivers = indices[:, int(transpose)]
            return None, edge_dots(upstream, receivers, x, indices[:, 1 - transpose])

        return tf.compat.v1.placeholder_with_default(tf.zeros([], x.dtype), None), backward

    # `x` is no argument, or else its gradient would take this step too.
    return hook(indices, values)


def edge_dots(
    a: tf.Tensor, a_rows: tf.Tensor, b: tf.Tensor, b_rows: tf.Tensor, by_head: bool = False
) -> tf.Tensor:
    """`a[a_rows] . b[b_rows]`, a chunk at a time; `by_head` keeps the second dimension.

    Args:
      a: `[rows, ...]`.
      a_rows: `[edges]`.
      b: `[other rows, ...]`.
      b_rows: `[edges]`.
      by_head: Whether `a` and `b` are `[rows, heads, width]`, and the result `[edges, heads]`.
    """
    heads = [a.shape[1]] if by_head else []
    size = tf.maximum(CHUNK // tf.maximum(tf.reduce_prod(tf.shape(a)[1:]), 1), 1)
    chunks = tf.size(a_rows) // size + 1

    def one_chunk(chunk: tf.Tensor, dots: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        edges = slice(chunk * size, (chunk + 1) * size)
        terms = tf.gather(a, a_rows[edges]) * tf.gather(b, b_rows[edges])
        if not by_head:
            return chunk + 1, dots.write(chunk, tf.reduce_sum(terms, list(range(1, a.shape.rank))))
        # A product sums short rows several times faster than a reduction.
        adder = tf.repeat(tf.eye(a.shape[1], dtype=a.dtype), a.shape[2], axis=0)
        return chunk + 1, dots.write(chunk, tf.reshape(terms, [-1, adder.shape[0]]) @ adder)

    empty = tf.TensorArray(a.dtype, chunks, element_shape=[None, *heads], infer_shape=False)
    _, dots = tf.while_loop(
        lambda chunk, _: chunk < chunks, one_chunk, (0, empty), parallel_iterations=2
    )
    return tf.ensure_shape(dots.concat(), [*a_rows.shape, *heads])
