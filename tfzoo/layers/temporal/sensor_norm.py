"""The layer normalisation of STGCN."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.layers.base import Layer
from tfzoo.ops.layer_norm import layer_norm

_EPSILON = 1e-5


class SensorNorm(Layer):
    """Normalises each step of each window over all sensors and channels, each with its own gain.

    It maps `[graphs * sensors, batch, steps, width]`.

    Args:
      sensors: How many each graph has.
    """

    def __init__(self, sensors: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sensors = sensors

    def build(self, input_shape: tf.TensorShape) -> None:
        # Flat, so that weight decay does not take them for matrices.
        options = {"shape": [self.sensors * input_shape[-1]], "experimental_autocast": False}
        self.gamma = self.add_weight("gamma", initializer="ones", **options)
        self.beta = self.add_weight("beta", initializer="zeros", **options)

    @tf.autograph.experimental.do_not_convert
    def call(self, x: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        shape = tf.shape(x)
        width = x.shape[-1]
        by_graph = tf.reshape(
            ops.segment.widened(x), [-1, self.sensors, shape[1] * shape[2], width]
        )
        rows = tf.reshape(tf.transpose(by_graph, [0, 2, 1, 3]), [-1, self.sensors * width])
        rows = layer_norm(rows, self.gamma, self.beta, _EPSILON)
        rows = tf.reshape(rows, [-1, shape[1] * shape[2], self.sensors, width])
        result = tf.cast(tf.reshape(tf.transpose(rows, [0, 2, 1, 3]), shape), x.dtype)
        result.set_shape(x.shape)
        return result
