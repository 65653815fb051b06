"""Convolutions along time, on `[nodes, batch, steps, width]`."""

from typing import Any

import tensorflow as tf

from tfzoo.errors import InputError, check_at_least
from tfzoo.layers.base import Layer


class GatedTemporalConv(Layer):
    """A gated linear unit along time, with a residual connection (Yu, Yin and Zhu 2018).

        y = (conv_p(x) + x) sigmoid(conv_q(x))

    `[nodes, batch, steps, width]` becomes `[nodes, batch, steps - kernel_size + 1, units]`. The
    residual is the latest step under the kernel, padded with zeros or cut to `units`.

    Args:
      units: The output width.
      kernel_size: How many steps each result reads.

    Example:
      >>> tfzoo.layers.GatedTemporalConv(8, kernel_size=3)(tf.ones([4, 2, 12, 1])).shape
      TensorShape([4, 2, 10, 8])
    """

    def __init__(self, units: int, kernel_size: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units, kernel_size=kernel_size)
        self.units = units
        self.kernel_size = kernel_size

    def build(self, input_shape: tf.TensorShape) -> None:
        if len(input_shape) != 4 or (input_shape[2] or self.kernel_size) < self.kernel_size:
            raise InputError(
                f"{self.name} needs [nodes, batch, steps, width] with at least "
                f"{self.kernel_size} steps, not {input_shape}."
            )
        shape = [1, self.kernel_size, input_shape[-1], self.units]
        self.kernel = self.add_weight("kernel", shape)
        self.gate_kernel = self.add_weight("gate_kernel", shape)
        self.bias = self.add_weight("bias", [self.units], initializer="zeros")
        self.gate_bias = self.add_weight("gate_bias", [self.units], initializer="zeros")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        # As a part of the kernel, the residual takes no pass over the states.
        residual = tf.eye(x.shape[-1], self.units, [1, 1], x.dtype)
        kernel = self.kernel + tf.pad(residual, [[0, 0], [self.kernel_size - 1, 0], [0, 0], [0, 0]])
        gate = tf.nn.bias_add(tf.nn.conv2d(x, self.gate_kernel, 1, "VALID"), self.gate_bias)
        return tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "VALID"), self.bias) * tf.sigmoid(gate)
