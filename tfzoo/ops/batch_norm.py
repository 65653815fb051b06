"""The training pass of batch normalisation."""

import tensorflow as tf

from tfzoo.ops.tracing import custom_gradient


def batch_norm(
    x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, is_real: tf.Tensor | None, epsilon: float
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """`[rows, width]` states normalised over the real rows, with that mean and variance.

    The gradient is in closed form, which takes half the passes over `x` that autodiff does.
    """
    mask = () if is_real is None else (tf.cast(is_real, x.dtype)[:, None],)

    @custom_gradient
    def normalize(*tensors: tf.Tensor) -> tuple[tuple[tf.Tensor, ...], object]:
        x, gamma, beta, *mask = tensors
        count = tf.reduce_sum(mask[0]) if mask else tf.cast(tf.shape(x)[0], x.dtype)
        share = 1 / tf.maximum(count, 1)

        def real(rows: tf.Tensor) -> tf.Tensor:
            return rows * mask[0] if mask else rows

        mean = tf.reduce_sum(real(x), axis=0) * share
        centred = tf.nn.bias_add(x, -mean)
        variance = tf.reduce_sum(real(tf.square(centred)), axis=0) * share
        inverse = tf.math.rsqrt(variance + epsilon)
        scale = gamma * inverse

        def backward(upstream: tf.Tensor, *_: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
            g = tf.convert_to_tensor(upstream)
            d_beta = tf.reduce_sum(g, axis=0)
            d_gamma = tf.reduce_sum(g * centred, axis=0) * inverse
            shift = tf.nn.bias_add(centred * (d_gamma * inverse * share), d_beta * share)
            return (g - real(shift)) * scale, d_gamma, d_beta, *[None] * len(mask)

        return (tf.nn.bias_add(centred * scale, beta), mean, variance), backward

    result, mean, variance = normalize(x, tf.identity(gamma), tf.identity(beta), *mask)
    return result, tf.stop_gradient(mean), tf.stop_gradient(variance)
