"""Normalisation of node states that ignores padding."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import choose
from tfzoo.layers.base import Layer

_EPSILON = 1e-5


class BatchNorm(Layer):
    """Batch normalisation over the rows that `is_real` marks (Ioffe and Szegedy 2015).

    The statistics for inference are a plain average until there are enough batches for the
    moving one. Keras's start from (0, 1) instead, which spoils the first few hundred epochs of
    full-batch training.

        y = gamma (x - mean) / sqrt(variance + 1e-5) + beta

    `layer(x, is_real)` maps `[rows, width]` to the same shape. The `[rows]` mask is optional.

    Args:
      momentum: Of the moving mean and variance.

    Example:
      >>> x = tf.constant([[1.0], [3.0], [100.0]])
      >>> y = tfzoo.layers.BatchNorm()(x, tf.constant([True, True, False]), training=True)
      >>> y[:2].numpy().round(2).tolist()
      [[-1.0], [1.0]]
    """

    def __init__(self, *, momentum: float = 0.9, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def build(self, input_shape: tf.TensorShape) -> None:
        shape = [input_shape[-1]]
        self.gamma = self.add_weight(
            "gamma", shape, initializer="ones", experimental_autocast=False
        )
        self.beta = self.add_weight("beta", shape, initializer="zeros", experimental_autocast=False)
        state = {
            "trainable": False,
            "experimental_autocast": False,
            "synchronization": tf.VariableSynchronization.ON_READ,
            "aggregation": tf.VariableAggregation.MEAN,
        }
        self.mean = self.add_weight("mean", shape, initializer="zeros", **state)
        self.variance = self.add_weight("variance", shape, initializer="ones", **state)
        self.batches = self.add_weight("batches", [], initializer="zeros", **state)

    def call(
        self, x: tf.Tensor, is_real: tf.Tensor | None = None, training: bool | None = None
    ) -> tf.Tensor:
        wide = ops.segment.widened(x)
        if not (training and self.trainable):
            scale, shift = self.affine()
            return tf.cast(tf.nn.bias_add(wide * scale, shift), x.dtype)
        result, mean, variance = ops.batch_norm(wide, self.gamma, self.beta, is_real, _EPSILON)
        replicas = tf.distribute.get_replica_context()
        if replicas and replicas.num_replicas_in_sync > 1:
            # Or else each replica would evaluate a model of its own, and only one is exported.
            mean, variance = tf.unstack(replicas.all_reduce("MEAN", tf.stack([mean, variance])))
        rate = tf.maximum(1 - self.momentum, 1 / self.batches.assign_add(1))
        self.mean.assign_add(rate * (mean - self.mean))
        self.variance.assign_add(rate * (variance - self.variance))
        return tf.cast(result, x.dtype)

    def affine(self) -> tuple[tf.Tensor, tf.Tensor]:
        """The scale and shift that it is at inference, which a matrix before it can take over."""
        scale = self.gamma * tf.math.rsqrt(self.variance + _EPSILON)
        return scale, self.beta - self.mean * scale


class LayerNorm(Layer):
    """Normalises each row alone (Ba, Kiros and Hinton 2016).

        y = gamma (x - the row's mean) / sqrt(the row's variance + 1e-5) + beta

    It maps `[rows, width]` to the same shape.

    Example:
      >>> tfzoo.layers.LayerNorm()(tf.constant([[1.0, 3.0]])).numpy().round(2).tolist()
      [[-1.0, 1.0]]
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = tf.keras.layers.LayerNormalization(epsilon=_EPSILON, dtype=self.dtype_policy)

    def call(
        self, x: tf.Tensor, is_real: tf.Tensor | None = None, training: bool | None = None
    ) -> tf.Tensor:
        return self.norm(x)


def make_norm(name: str, policy: tf.keras.mixed_precision.Policy) -> Layer:
    """A new norm. Both kinds are called as `norm(x, is_real, training=...)`.

    Args:
      name: "batch" or "layer".
      policy: The Keras dtype policy of its owner.
    """
    return choose("norm", name, {"batch": BatchNorm, "layer": LayerNorm})(dtype=policy)
