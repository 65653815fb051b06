"""Row-wise operations on node states, which are dense, or sparse with sorted rows."""

from typing import TypeAlias

import tensorflow as tf

from tfzoo.errors import check_choice
from tfzoo.ops import segment
from tfzoo.ops.product import product
from tfzoo.ops.tracing import rows

States: TypeAlias = tf.Tensor | tf.SparseTensor


def linear(x: States, kernel: tf.Tensor) -> tf.Tensor:
    """`x @ kernel` over the last dimension."""
    kernel = tf.cast(kernel, x.dtype)
    if isinstance(x, tf.SparseTensor):
        result = product(x.indices, x.values, x.dense_shape, kernel)
        result.set_shape([x.shape[0], kernel.shape[-1]])
        return result
    return tf.matmul(x, kernel)


def to_dense(x: States) -> tf.Tensor:
    """For the few steps that cannot read sparse states."""
    if not isinstance(x, tf.SparseTensor):
        return x
    return tf.ensure_shape(tf.scatter_nd(x.indices, x.values, x.dense_shape), x.shape)


def leading(x: States, like: States) -> States:
    """As many of the first rows of `x` as `like` has."""
    is_same = x is like or (x.shape[0] is not None and x.shape[0] == like.shape[0])
    return x if is_same else first_rows(x, rows(like))


def first_rows(x: States, count: tf.Tensor) -> States:
    """`x[:count]`."""
    if not isinstance(x, tf.SparseTensor):
        return x[:count]
    count = tf.cast(count, tf.int64)
    entries = tf.searchsorted(x.indices[:, 0], count[None])[0]
    result = tf.SparseTensor(
        x.indices[:entries], x.values[:entries], tf.stack([count, x.dense_shape[1]])
    )
    result.set_shape([None, x.shape[1]])
    return result


def with_values(x: tf.SparseTensor, values: tf.Tensor) -> tf.SparseTensor:
    """The same pattern and static shape with other values."""
    result = x.with_values(values)
    result.set_shape(x.shape)
    return result


def cast(x: States, dtype: tf.DType) -> States:
    """`tf.cast` that keeps a sparse tensor's static shape."""
    if isinstance(x, tf.SparseTensor):
        return with_values(x, tf.cast(x.values, dtype))
    return tf.cast(x, dtype)


def normalize_rows(x: States, norm: str = "l2") -> States:
    """Scales each row to an "l1" or "l2" norm of one. Zero rows stay zero."""
    check_choice("norm", norm, ("l1", "l2"))
    is_sparse = isinstance(x, tf.SparseTensor)
    values = segment.widened(x.values if is_sparse else x)
    terms = tf.abs(values) if norm == "l1" else tf.square(values)
    if is_sparse:
        totals = segment.reduce(terms, x.indices[:, 0], x.dense_shape[0], is_sorted=True)
    else:
        totals = tf.reduce_sum(terms, axis=-1, keepdims=True)
    totals += tf.cast(totals == 0, totals.dtype)
    scale = 1 / totals if norm == "l1" else tf.math.rsqrt(totals)
    if is_sparse:
        return with_values(x, tf.cast(values * segment.gather(scale, x.indices[:, 0]), x.dtype))
    return tf.cast(values * scale, x.dtype)


def dropout_mask(like: tf.Tensor, rate: float) -> tf.Tensor:
    """Zeros with probability `rate`, and elsewhere the factor that keeps the mean at one.

    Random bits are what dropout spends its time on, so an element gets 8 of them where that
    hits the rate to within 2 %, and 16 otherwise.
    """
    coarse = abs(round(rate * 256) / 256 - rate) <= 0.02 * min(rate, 1 - rate)
    dtype = tf.uint8 if coarse else tf.uint16
    levels = dtype.max + 1
    dropped = min(round(rate * levels), dtype.max)
    size = tf.size(like, tf.int64)
    seed = tf.random.uniform([2], maxval=tf.int32.max, dtype=tf.int32)
    words = tf.random.stateless_uniform([size * dtype.size // 4 + 1], seed, None, None, tf.uint32)
    draws = tf.reshape(tf.reshape(tf.bitcast(words, dtype), [-1])[:size], tf.shape(like))
    if not coarse:
        draws = tf.cast(draws, tf.int32)
    return tf.cast(draws >= dropped, like.dtype) * (levels / (levels - dropped))


def dropout(x: States, rate: float) -> States:
    """Inverted dropout. Call it in training only."""
    if not rate:
        return x
    if isinstance(x, tf.SparseTensor):
        return with_values(x, dropout(x.values, rate))
    return x * dropout_mask(x, rate)
