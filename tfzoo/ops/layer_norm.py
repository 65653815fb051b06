"""Layer normalisation of long rows."""

import tensorflow as tf

from tfzoo.ops.tracing import custom_gradient


def layer_norm(x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, epsilon: float) -> tf.Tensor:
    """Each of the `[rows, width]` states normalised alone.

    The gradient is in closed form, and its sums are products, which saves passes over `x`.

    Args:
      x: `[rows, width]`.
      gamma: The `[width]` scale.
      beta: The `[width]` shift.
      epsilon: Added to the variance.
    """

    @custom_gradient
    def normalize(x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor) -> tuple[tf.Tensor, object]:
        centred = x - tf.reduce_mean(x, axis=1, keepdims=True)
        inverse = tf.math.rsqrt(tf.reduce_mean(tf.square(centred), axis=1, keepdims=True) + epsilon)
        z = centred * inverse

        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            weighted = upstream * z
            mean = gamma[:, None] / x.shape[1]
            d_x = (upstream * gamma - (z * (weighted @ mean) + upstream @ mean)) * inverse
            return d_x, tf.reduce_sum(weighted, axis=0), tf.reduce_sum(upstream, axis=0)

        return tf.nn.bias_add(z * gamma, beta), backward

    return normalize(x, tf.identity(gamma), tf.identity(beta))
