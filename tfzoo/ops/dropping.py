"""Dropout that draws two random bits for an element, where TensorFlow's draws 32."""

import functools

import numpy as np
import tensorflow as tf

from tfzoo.ops.dense import States, with_values
from tfzoo.ops.tracing import custom_gradient

# One 16-bit draw picks one of `_PATTERNS` rows, which keeps or drops the next `_GROUP` elements.
_GROUP = 8
_PATTERNS = 4096


@functools.cache
def _patterns(rate: float) -> np.ndarray:
    """Each row of zeros and ones as often as its chance says, scaled to a mean of one."""
    kept = np.arange(2**_GROUP)[:, None] >> np.arange(_GROUP) & 1
    chances = np.where(kept, 1 - rate, rate).prod(axis=1)
    rows = kept[np.searchsorted(chances.cumsum(), (np.arange(_PATTERNS) + 0.5) / _PATTERNS)]
    return rows * (rows.size / max(rows.sum(), 1))


def dropout_mask(like: tf.Tensor, rate: float) -> tf.Tensor:
    """Zeros with probability `rate`, and elsewhere the factor that keeps the mean at one.

    Args:
      like: Has the result's shape and dtype.
      rate: In [0, 1).
    """
    size = tf.size(like, tf.int64)
    seed = tf.random.uniform([2], maxval=tf.int32.max, dtype=tf.int32)
    words = tf.random.stateless_uniform([size // (2 * _GROUP) + 1], seed, None, None, tf.uint32)
    draws = tf.cast(tf.bitcast(words & (_PATTERNS - 1) * 0x10001, tf.uint16), tf.int32)
    mask = tf.gather(tf.constant(_patterns(rate), like.dtype), draws)
    return tf.reshape(tf.reshape(mask, [-1])[:size], tf.shape(like))


def dropout(x: States, rate: float) -> States:
    """Inverted dropout. Call it in training only.

    Args:
      x: Dense or sparse.
      rate: The share to drop, in [0, 1).
    """
    if not rate:
        return x
    if isinstance(x, tf.SparseTensor):
        return with_values(x, dropout(x.values, rate))
    return x * dropout_mask(x, rate)


def fused_dropout(x: States, rate: float) -> States:
    """`dropout` for hidden states, which nothing is differentiated by.

    After a ReLU, the result's zeros say where no gradient passes, so neither `x` nor the mask
    has to be kept for the backward pass.

    Args:
      x: Dense or sparse.
      rate: The share to drop, in [0, 1).
    """
    if not (rate and tf.is_symbolic_tensor(x) and x.op.type == "Relu"):
        return dropout(x, rate)

    @custom_gradient
    def dropped(before: tf.Tensor, x: tf.Tensor, mask: tf.Tensor) -> tuple[tf.Tensor, object]:
        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, None, None]:
            passed = tf.raw_ops.ReluGrad(gradients=upstream, features=result)
            return passed * float(_patterns(rate).max()), None, None

        result = x * mask
        return result, backward

    return dropped(x.op.inputs[0], tf.stop_gradient(x), dropout_mask(x, rate))
