"""The training pass of batch normalisation."""

import tensorflow as tf

from tfzoo.ops.tracing import in_xla


def batch_norm(
    x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, is_real: tf.Tensor | None, epsilon: float
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """`[rows, width]` states normalised over the real rows, with that mean and variance.

    Args:
      x: `[rows, width]`.
      gamma: The `[width]` scale.
      beta: The `[width]` shift.
      is_real: `[rows]`, false on padding; or None.
      epsilon: Added to the variance.
    """
    if is_real is None and x.dtype == tf.float32 and not in_xla():
        result, mean, variance = _fused(x, gamma, beta, epsilon)
    else:
        counted = tf.ones_like(x[:, :1]) if is_real is None else tf.cast(is_real, x.dtype)[:, None]
        share = 1 / tf.maximum(tf.reduce_sum(counted), 1)
        mean = tf.reduce_sum(x * counted, axis=0) * share
        centred = (x - mean) * counted
        variance = tf.reduce_sum(tf.square(centred), axis=0) * share
        result = centred * (gamma * tf.math.rsqrt(variance + epsilon)) + beta
    return result, tf.stop_gradient(mean), tf.stop_gradient(variance)


def _fused(
    x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, epsilon: float
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The kernel for images, which with oneDNN takes a third of the time of separate ops."""
    width = x.shape[1]
    none = tf.zeros([0])
    image, mean, variance, *_ = tf.raw_ops.FusedBatchNormV3(
        x=tf.reshape(x, [1, -1, 1, width]),
        scale=gamma,
        offset=beta,
        mean=none,
        variance=none,
        epsilon=epsilon,
    )
    # It returns the unbiased variance, and NaN for no rows.
    rows = tf.cast(tf.shape(x)[0], x.dtype)
    mean = tf.math.multiply_no_nan(mean, tf.sign(rows))
    variance = tf.math.multiply_no_nan(variance, tf.math.divide_no_nan(rows - 1, rows))
    result = tf.reshape(image, [-1, width])
    result.set_shape(x.shape)
    return result, mean, variance
