"""TensorFlow's sparse kernels, made safe. They have no gradient, and XLA cannot run them."""

import math
from typing import Any

import tensorflow as tf

from tfzoo.ops import onednn
from tfzoo.ops.hoisting import is_hoisted
from tfzoo.ops.tracing import in_xla, is_never_saved

# The CPU kernel works on 8 floats at a time, and crawls through a remainder.
_LANES = 8
# Up to this width the kernel for coordinate lists wins, as it needs no conversion or transpose.
NARROW = 24
# Up to so many multiplications it wins at any width, as it wakes no threads.
_FEW_TERMS = 30_000
# From so many on, a kernel that is compiled for each new shape repays that at once.
_MANY_TERMS = 2_000_000


def coordinates(row: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
    """The `[entries, 2]` form of indices that the kernels take.

    Args:
      row: `[entries]`.
      column: `[entries]`.
    """
    ends = [tf.cast(row, tf.int64), tf.cast(column, tf.int64)]
    if in_xla():
        return tf.stack(ends, axis=1)
    # Interleaves the bits as the halves of complex numbers, three times faster than tf.stack.
    return tf.bitcast(tf.complex(*(tf.bitcast(end, tf.float64) for end in ends)), tf.int64)


def dense_shape(rows: int | tf.Tensor, columns: int | tf.Tensor) -> tf.Tensor:
    """The `[2]` form of a shape that the kernels take.

    Args:
      rows: How many.
      columns: How many.
    """
    if isinstance(rows, int) and isinstance(columns, int):
        return tf.constant([rows, columns], tf.int64)
    return tf.stack([tf.cast(rows, tf.int64), tf.cast(columns, tf.int64)])


def _matrix(indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor, transpose: bool) -> tf.Tensor:
    # A matrix without rows kills the process with a division by zero.
    matrix = tf.raw_ops.SparseTensorToCSRSparseMatrix(
        indices=indices, values=values, dense_shape=tf.maximum(shape, 1)
    )
    if transpose:
        # Faster than `transpose_a`, which also needs one output buffer a thread.
        return tf.raw_ops.SparseMatrixTranspose(input=matrix, type=values.dtype)
    return matrix


def listed_by_key(keys: tf.Tensor, limit: int | tf.Tensor, values: tf.Tensor) -> Any:
    """The transpose of the matrix with float32 `values` at each (position, key), in CSR parts.

    Its `col_inds` list the positions by key, and stably. Keys must be in [0, limit).

    Args:
      keys: `[entries]`.
      limit: Above every key.
      values: `[entries]`.
    """
    count = tf.size(keys)
    indices = coordinates(tf.range(count), keys)
    by_key = _matrix(indices, values, dense_shape(count, limit), transpose=True)
    return tf.raw_ops.CSRSparseMatrixComponents(csr_sparse_matrix=by_key, index=0, type=tf.float32)


def counting_sort(keys: tf.Tensor, limit: int | tf.Tensor) -> tf.Tensor:
    """A stable argsort of keys in [0, limit), in linear time.

    Args:
      keys: `[entries]`.
      limit: Above every key.
    """
    order = listed_by_key(keys, limit, tf.zeros([tf.size(keys)])).col_inds
    return tf.ensure_shape(order, keys.shape)


def matmul(
    indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor, x: tf.Tensor, transpose: bool = False
) -> tf.Tensor:
    """`A x` or `A^T x`, over any trailing dimensions of `x`. The rows of `A` must be sorted.

    Args:
      indices: `A`'s `[entries, 2]` coordinates.
      values: `[entries]`.
      shape: `A`'s, from `dense_shape`.
      x: `[columns, ...]`, or for the transpose `[rows, ...]`.
      transpose: Whether to multiply by `A^T`.
    """
    trailing = x.shape[1:]
    width = math.prod(trailing) if trailing.is_fully_defined() else None
    flat = x
    if x.shape.rank != 2:
        flat = tf.reshape(x, [tf.shape(x)[0], width or tf.reduce_prod(tf.shape(x)[1:])])
    known_shape = tf.get_static_value(shape)
    known_rows = None if known_shape is None else int(known_shape[int(transpose)])
    rows = tf.cast(shape[int(transpose)], tf.int32) if known_rows is None else known_rows
    entries = math.inf if indices.shape[0] is None else indices.shape[0]
    if width and _list_is_faster(entries, width, is_hoisted(indices, values)):
        result = list_matmul(indices, values, shape, flat, transpose)
    else:
        is_large = known_rows and entries * (width or 1) >= _MANY_TERMS
        # oneDNN's kernel is twice as fast, but a loss on small batches, whose shapes keep changing.
        has_one_shape = is_never_saved() and bool(is_large or is_hoisted(indices))
        matrix = _matrix(indices, values, shape, transpose)
        result = _csr_matmul(matrix, flat, rows, width, has_one_shape)
    if x.shape.rank != 2:
        result = tf.reshape(result, tf.concat([[rows], tf.shape(x)[1:]], axis=0))
    result.set_shape([known_rows, *trailing])
    return result


def list_matmul(
    indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor, x: tf.Tensor, transpose: bool
) -> tf.Tensor:
    """`matmul` for a matrix `x`, with entries in any order, on one thread.

    Args:
      indices: `A`'s `[entries, 2]` coordinates.
      values: `[entries]`.
      shape: `A`'s, from `dense_shape`.
      x: `[columns, width]`, or for the transpose `[rows, width]`.
      transpose: Whether to multiply by `A^T`.
    """
    return tf.raw_ops.SparseTensorDenseMatMul(
        a_indices=indices, a_values=values, a_shape=shape, b=x, adjoint_a=transpose
    )


def _list_is_faster(entries: float, width: int, is_prepared_once: bool) -> bool:
    if width > NARROW:
        return entries * width <= _FEW_TERMS
    return entries <= _FEW_TERMS or not is_prepared_once


def _csr_matmul(
    matrix: tf.Tensor, x: tf.Tensor, rows: int | tf.Tensor, width: int | None, has_one_shape: bool
) -> tf.Tensor:
    spare_columns = -width % _LANES if width and width < 8 * _LANES else 0
    spare_rows = 0 if x.shape[0] else tf.cast(tf.shape(x)[0] == 0, tf.int32)
    if spare_columns or not x.shape[0]:
        x = tf.pad(x, [[0, spare_rows], [0, spare_columns]])
    if has_one_shape and onednn.can_multiply(x):
        result = onednn.sparse_matmul(matrix, x)
    else:
        result = tf.raw_ops.SparseMatrixMatMul(a=matrix, b=x)
    if spare_columns or not (isinstance(rows, int) and rows):
        result = tf.slice(result, [0, 0], [rows, width if spare_columns else -1])
    return result
