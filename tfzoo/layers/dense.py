"""Layers that treat each row alone."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_at_least, check_choice
from tfzoo.layers.base import Layer
from tfzoo.layers.norm import make_norm

Activation = str | Callable[[tf.Tensor], tf.Tensor] | None

_ACTIVATIONS = "elu gelu leaky_relu linear mish relu selu sigmoid softmax softplus swish tanh"


def get_activation(activation: Activation) -> Callable[[tf.Tensor], tf.Tensor]:
    """`tf.keras.activations.get`, with a helpful error.

    Args:
      activation: A name such as "relu", a function, or None for none.
    """
    if isinstance(activation, str):
        check_choice("activation", activation, _ACTIVATIONS.split())
    return tf.keras.activations.get(activation)


class Linear(Layer):
    """`x W + b`, like Keras's Dense, and fast on sparse states too.

    It maps `[..., width]` to `[..., units]`.

    Args:
      units: The output width.
      use_bias: Whether there is a `b`.
      kernel_initializer: A Keras initializer or its name; Glorot's by default.

    Example:
      >>> tfzoo.layers.Linear(8)(tf.sparse.eye(3)).shape
      TensorShape([3, 8])
    """

    def __init__(
        self, units: int, *, use_bias: bool = True, kernel_initializer: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units)
        self.units = units
        self.use_bias = use_bias
        self.kernel_initializer = kernel_initializer

    def build(self, input_shape: tf.TensorShape) -> None:
        self.kernel = self.add_weight(
            "kernel", [input_shape[-1], self.units], initializer=self.kernel_initializer
        )
        if self.use_bias:
            self.bias = self.add_weight("bias", [self.units], initializer="zeros")

    def call(self, x: ops.States) -> tf.Tensor:
        result = ops.linear(x, self.kernel)
        return tf.nn.bias_add(result, self.bias) if self.use_bias else result


class MLP(Layer):
    """A multilayer perceptron, with normalisation and activation between its maps but not after.

    `layer(x, is_real)` maps `[rows, width]` to `[rows, units]`. The optional `[rows]` mask keeps
    padding out of a batch norm.

    Args:
      units: The output width.
      depth: How many linear maps.
      hidden_units: The width between them; `units` by default.
      activation: Between them.
      norm: "batch", "layer" or None, before each activation.

    Example:
      >>> tfzoo.layers.MLP(8, hidden_units=16, norm="layer")(tf.eye(3)).shape
      TensorShape([3, 8])
    """

    def __init__(
        self,
        units: int,
        *,
        depth: int = 2,
        hidden_units: int | None = None,
        activation: Activation = "relu",
        norm: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, depth=depth)
        policy = self.dtype_policy
        self.activation = get_activation(activation)
        self.hidden = [
            Linear(hidden_units or units, use_bias=norm != "batch", dtype=policy)
            for _ in range(depth - 1)
        ]
        self.norms = [make_norm(norm, policy) for _ in self.hidden] if norm else []
        self.last = Linear(units, dtype=policy)

    def call(
        self, x: ops.States, is_real: tf.Tensor | None = None, training: bool | None = None
    ) -> tf.Tensor:
        for depth, linear in enumerate(self.hidden):
            x = linear(x)
            if self.norms:
                x = self.norms[depth](x, is_real, training=training)
            x = self.activation(x)
        return self.last(x)
