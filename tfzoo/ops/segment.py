"""Reductions over groups of rows: a receiver's edges, or a graph's nodes."""

import math

import tensorflow as tf

from tfzoo.errors import check_choice
from tfzoo.ops import csr
from tfzoo.ops.hoisting import is_hoisted
from tfzoo.ops.tracing import (
    custom_gradient,
    forward_only,
    in_xla,
    is_forward_only,
    per_trace,
    rows,
)

REDUCTIONS = ("sum", "mean", "max", "min")

_SORTED = {"sum": tf.math.segment_sum, "max": tf.math.segment_max, "min": tf.math.segment_min}
_UNSORTED = {
    "sum": tf.math.unsorted_segment_sum,
    "max": tf.math.unsorted_segment_max,
    "min": tf.math.unsorted_segment_min,
}


def widened(x: tf.Tensor) -> tf.Tensor:
    """Half precision as float32: a float16 sum of ones stalls at 2,048.

    Args:
      x: Of any dtype; others stay as they are.
    """
    return tf.cast(x, tf.float32) if x.dtype in (tf.float16, tf.bfloat16) else x


def broadcastable(per_row: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """`per_row` with trailing dimensions of size one, up to the rank of `like`.

    Args:
      per_row: `[rows]`, or with more leading dimensions of `like`.
      like: `[rows, ...]`.
    """
    for _ in range(like.shape.rank - per_row.shape.rank):
        per_row = tf.expand_dims(per_row, -1)
    return per_row


def ids_from_sizes(sizes: tf.Tensor, total: int | tf.Tensor) -> tf.Tensor:
    """Each row's group, for groups of consecutive rows: sizes [2, 0, 1] give [0, 0, 2].

    Args:
      sizes: `[groups]`.
      total: Their sum, which XLA must know in advance.
    """
    if in_xla():
        ends = tf.cumsum(tf.cast(sizes, tf.int32))
        return tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(ends), ends, total + 1)[:-1])
    # Counts in the high half of a number whose low half is the id; the CPU's cumsum is far slower.
    starts = tf.range(tf.size(sizes, tf.int64))
    step = tf.constant(2**32, tf.int64)
    limits = starts + tf.cast(sizes, tf.int64) * step
    ids = tf.cast(tf.raw_ops.RaggedRange(starts=starts, limits=limits, deltas=step)[1], tf.int32)
    ids.set_shape([total if isinstance(total, int) else None])
    return ids


def reduce(
    values: tf.Tensor,
    ids: tf.Tensor,
    count: int | tf.Tensor,
    how: str = "sum",
    is_sorted: bool = False,
) -> tf.Tensor:
    """The sum, mean, max or min of each of `count` groups, which `ids` number; zero if empty.

    Args:
      values: `[rows, ...]`.
      ids: `[rows]`.
      count: How many groups there are.
      how: "sum", "mean", "max" or "min".
      is_sorted: A promise that `ids` ascend.
    """
    check_choice("aggregation", how, REDUCTIONS)
    wide = widened(values)
    if how in ("max", "min") and values.dtype.is_floating and not is_forward_only():
        return tf.cast(_extreme(wide, ids, count, how, is_sorted), values.dtype)
    kernel = "sum" if how == "mean" else how
    if kernel == "sum" and _product_is_faster(wide, ids, is_sorted):
        result = _sum_by_product(wide, ids, count, is_sorted)
    elif is_sorted and not in_xla():
        # These kernels are several times faster, but stop at the last group that has rows.
        result = _SORTED[kernel](wide, ids)
        missing = tf.cast(count, tf.int32) - tf.shape(result)[0]
        result = tf.pad(result, [[0, missing], *[[0, 0]] * (values.shape.rank - 1)])
        result.set_shape([count if isinstance(count, int) else None, *values.shape[1:]])
    else:
        result = _UNSORTED[kernel](wide, ids, count)
    if how == "mean" or (how != "sum" and (in_xla() or not is_sorted)):
        ones = tf.ones_like(ids, tf.float64 if is_sorted else tf.int32)
        sizes = broadcastable(reduce(ones, ids, count, "sum", is_sorted), result)
        if how == "mean":
            result /= tf.cast(tf.maximum(sizes, 1), result.dtype)
        else:
            result = tf.where(sizes > 0, result, tf.zeros([], result.dtype))
    return tf.cast(result, values.dtype)


def _extreme(
    values: tf.Tensor, ids: tf.Tensor, count: int | tf.Tensor, how: str, is_sorted: bool
) -> tf.Tensor:
    """TensorFlow's gradient divides by zero for an empty group, so its own gradient is NaN."""

    @custom_gradient
    def extreme(values: tf.Tensor, ids: tf.Tensor) -> tuple[tf.Tensor, object]:
        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, None]:
            is_chosen = tf.cast(values == tf.gather(result, ids), values.dtype)
            ties = tf.maximum(reduce(is_chosen, ids, rows(result), "sum", is_sorted), 1)
            return is_chosen * tf.gather(tf.convert_to_tensor(upstream) / ties, ids), None

        with forward_only():
            result = reduce(values, ids, count, how, is_sorted)
        return result, backward

    return extreme(values, ids)


def _product_is_faster(values: tf.Tensor, ids: tf.Tensor, is_sorted: bool) -> bool:
    """A sparse product is several times faster than the unsorted kernel, and on wide rows."""
    trailing = values.shape[1:]
    if in_xla() or not (values.dtype.is_floating and ids.shape.rank == 1):
        return False
    width = math.prod(trailing) if trailing.is_fully_defined() else 0
    if is_sorted:
        return width >= 32 and is_hoisted(ids)
    return width > 1 or is_hoisted(ids)


def _sum_by_product(
    values: tf.Tensor, ids: tf.Tensor, count: int | tf.Tensor, is_sorted: bool
) -> tf.Tensor:
    @custom_gradient
    def summed(values: tf.Tensor, ids: tf.Tensor, *matrix: tf.Tensor) -> tuple[tf.Tensor, object]:
        result = csr.matmul(matrix[0], matrix[1], matrix[2], values, transpose=not is_sorted)
        return result, lambda upstream: (tf.gather(upstream, ids), None, None, None, None)

    result = summed(values, ids, *_membership(ids, count, is_sorted, values.dtype))
    result.set_shape([count if isinstance(count, int) else None, *values.shape[1:]])
    return result


@per_trace
def _membership(
    ids: tf.Tensor, count: int | tf.Tensor, by_group: bool, dtype: tf.DType
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The groups x rows matrix of ones, or its transpose, whose rows are sorted for any ids."""
    size = rows(ids)
    flip = 1 if by_group else -1
    indices = csr.coordinates(*(ids, tf.range(size, dtype=tf.int64))[::flip])
    return indices, tf.ones([size], dtype), csr.dense_shape(*(count, size)[::flip])


def softmax(
    scores: tf.Tensor, ids: tf.Tensor, count: int | tf.Tensor, is_sorted: bool = False
) -> tf.Tensor:
    """Normalises `scores` within each group, without overflow.

    Args:
      scores: `[rows, ...]`.
      ids: `[rows]`: each one's group.
      count: How many groups there are.
      is_sorted: A promise that `ids` ascend.
    """
    wide = widened(scores)
    with forward_only():
        highest = reduce(tf.stop_gradient(wide), ids, count, "max", is_sorted)
    powers = tf.exp(wide - tf.gather(highest, ids))
    totals = reduce(powers, ids, count, "sum", is_sorted)
    return tf.cast(powers / gather(totals, ids, is_sorted), scores.dtype)


def gather(x: tf.Tensor, index: tf.Tensor, is_sorted: bool = False) -> tf.Tensor:
    """`tf.gather` whose gradient is a plain tensor, which other ops take without a warning.

    Args:
      x: `[rows, ...]`.
      index: Row numbers.
      is_sorted: A promise that they ascend.
    """

    @custom_gradient
    def gathered(x: tf.Tensor, index: tf.Tensor) -> tuple[tf.Tensor, object]:
        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, None]:
            upstream = tf.ensure_shape(upstream, result.shape)
            return reduce(upstream, index, rows(x), "sum", is_sorted), None

        result = tf.gather(x, index)
        return result, backward

    return gathered(x, index)
