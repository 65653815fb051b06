"""Jumping knowledge."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tfzoo.errors import check_choice
from tfzoo.layers.base import Layer
from tfzoo.layers.dense import MLP


class JumpingKnowledge(Layer):
    """Xu et al. 2018, "Representation learning on graphs with jumping knowledge networks".

        x'_i = join(x_i after layer 1, ..., x_i after layer k)

    It maps a list of `[nodes, width]` states to `[nodes, width]`, or to `[nodes, all widths]` if it
    concatenates.

    Args:
      mode: "concat", "sum", "mean", "max" or "attention". Attention scores each layer's state with
        a small MLP, where the paper runs a bidirectional LSTM over the layers.

    Example:
      >>> tfzoo.layers.JumpingKnowledge("concat")([tf.ones([3, 4]), tf.ones([3, 4])]).shape
      TensorShape([3, 8])
    """

    def __init__(self, mode: str = "concat", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_choice("way to join layers", mode, ("concat", "sum", "mean", "max", "attention"))
        self.mode = mode
        if mode == "attention":
            self.score = MLP(1, hidden_units=32, activation="tanh", dtype=self.dtype_policy)

    def call(self, states: Sequence[tf.Tensor]) -> tf.Tensor:
        if self.mode == "concat":
            return tf.concat(states, axis=-1)
        if self.mode == "max":
            return tf.reduce_max(tf.stack(states), axis=0)
        if self.mode == "attention":
            stacked = tf.stack(states)
            return tf.reduce_sum(stacked * tf.nn.softmax(self.score(stacked), axis=0), axis=0)
        return tf.add_n(states) / len(states) if self.mode == "mean" else tf.add_n(states)
