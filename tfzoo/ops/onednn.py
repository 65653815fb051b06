"""oneDNN's sparse product, named in a trace.

Eager calls use it anyway. TensorFlow puts it into traces only under `TF_ENABLE_ONEDNN_SPMM=1`, and
then into all of them, for the whole process.
"""

import functools

import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import AttrValue

from tfzoo import _compat

_OP = "_MklNativeSparseMatrixMatMul"


@functools.cache
def _is_available() -> bool:
    return _compat.has_onednn_kernel(_OP) and not tf.config.get_visible_devices("GPU")


def can_multiply(x: tf.Tensor) -> bool:
    """Whether `sparse_matmul` serves this tensor in this process.

    Args:
      x: The dense side of the product.
    """
    return tf.is_symbolic_tensor(x) and x.dtype == tf.float32 and _is_available()


def sparse_matmul(matrix: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    """`matrix @ x`, without a gradient.

    Args:
      matrix: A CSR matrix of `[rows, columns]`.
      x: `[columns, width]`.
    """
    attributes = {"T": AttrValue(type=x.dtype.as_datatype_enum)}
    attributes["_kernel"] = AttrValue(s=b"MklNameChangeOp")
    graph = tf.compat.v1.get_default_graph()
    (result,) = graph.create_op(_OP, [matrix, x], attrs=attributes, name="SparseProduct").outputs
    result.set_shape([None, x.shape[1]])
    return result
