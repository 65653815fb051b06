"""Jumping knowledge."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tfzoo.errors import check_choice
from tfzoo.layers.base import Layer
from tfzoo.layers.dense import MLP


class JumpingKnowledge(Layer):
    """Joins the states that each layer gave a node (Xu et al. 2018).

    `mode` is "concat", "sum", "mean", "max" or "attention". Attention scores each layer's state
    with a small MLP, where the paper runs a bidirectional LSTM over the layers.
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
