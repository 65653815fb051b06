"""Row-wise operations on node states, which are dense, or sparse with sorted rows."""

from typing import TypeAlias

import tensorflow as tf

from tfzoo.errors import check_choice
from tfzoo.ops import csr, segment
from tfzoo.ops.product import product
from tfzoo.ops.tracing import rows

States: TypeAlias = tf.Tensor | tf.SparseTensor


def linear(x: States, kernel: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
    """`x @ kernel + bias` over the last dimension.

    Args:
      x: `[..., width]`, or a sparse `[rows, width]`.
      kernel: `[width, units]`.
      bias: `[units]`, or None.
    """
    if bias is not None:
        return tf.nn.bias_add(linear(x, kernel), tf.cast(bias, x.dtype))
    kernel = tf.cast(kernel, x.dtype)
    if isinstance(x, tf.SparseTensor):
        result = product(x.indices, x.values, x.dense_shape, kernel)
        result.set_shape([x.shape[0], kernel.shape[-1]])
        return result
    return tf.matmul(x, kernel)


def to_dense(x: States) -> tf.Tensor:
    """`x` as a dense tensor, for the few steps that cannot read sparse states.

    Args:
      x: Dense or sparse.
    """
    if not isinstance(x, tf.SparseTensor):
        return x
    return tf.ensure_shape(tf.scatter_nd(x.indices, x.values, x.dense_shape), x.shape)


def leading(x: States, like: States) -> States:
    """As many of the first rows of `x` as `like` has.

    Args:
      x: `[rows, ...]`.
      like: With no more rows than that.
    """
    return x if x is like else first_rows(x, rows(like))


def first_rows(x: States, count: int | tf.Tensor) -> States:
    """`x[:count]`, for an `x` that has so many rows.

    Args:
      x: `[rows, ...]`, dense or sparse.
      count: At most `rows`.
    """
    if isinstance(count, int) and count == x.shape[0]:
        return x
    if not isinstance(x, tf.SparseTensor):
        # The gradient of this form is a pad, which is faster than that of x[:count].
        result = tf.slice(x, [0] * x.shape.rank, [count, *[-1] * (x.shape.rank - 1)])
        result.set_shape([None, *x.shape[1:]])
        return result
    entries = tf.searchsorted(x.indices[:, 0], tf.cast(count, tf.int64)[None])[0]
    result = tf.SparseTensor(
        x.indices[:entries], x.values[:entries], csr.dense_shape(count, x.shape[1])
    )
    result.set_shape([count if isinstance(count, int) else None, x.shape[1]])
    return result


def with_values(x: tf.SparseTensor, values: tf.Tensor) -> tf.SparseTensor:
    """The same pattern and static shape with other values.

    Args:
      x: Sparse.
      values: `[entries]`.
    """
    result = x.with_values(values)
    result.set_shape(x.shape)
    return result


def cast(x: States, dtype: tf.DType) -> States:
    """`tf.cast` that keeps a sparse tensor's static shape.

    Args:
      x: Dense or sparse.
      dtype: Of the result.
    """
    if isinstance(x, tf.SparseTensor):
        return with_values(x, tf.cast(x.values, dtype))
    return tf.cast(x, dtype)


def normalize_rows(x: States, norm: str = "l2") -> States:
    """Scales each row to an "l1" or "l2" norm of one. Zero rows stay zero.

    Args:
      x: `[rows, width]`, dense or sparse.
      norm: "l1" or "l2".
    """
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
