"""The convolution whose message, aggregation and update are all options."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError, check_at_least, check_choice
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.dense import Activation, get_activation
from tfzoo.layers.registry import CONVS, ConvEntry


class GeneralConv(Conv):
    """You, Ying and Leskovec 2020, "Design space for graph neural networks".

        x'_i = update(join(aggregate_j message(x_j), x_i B)) + b

    With the defaults this is the basic layer, `mean_j(x_j) W + x_i B + b`. A message depends on
    its sender alone, so it is computed once a node. Edge weights scale messages.

    Args:
      units: The output width, and that of every hidden layer.
      aggregation: "sum", "mean", "max" or "min".
      message_layers: The depth of the message's MLP.
      update_layers: Dense layers after the join, each after an activation.
      join: "sum"; "concat", which gives each side half of `units`; or None to leave the node's
        own state out.
      hidden_activation: Inside the two MLPs.
      **kwargs: See `Conv`.
    """

    def __init__(
        self,
        units: int,
        *,
        aggregation: str = "mean",
        message_layers: int = 1,
        update_layers: int = 0,
        join: str | None = "sum",
        hidden_activation: Activation = "relu",
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        check_choice("aggregation", aggregation, ops.segment.REDUCTIONS)
        check_choice("join", join, ("sum", "concat", None))
        check_at_least(1, message_layers=message_layers)
        check_at_least(0, update_layers=update_layers)
        if join == "concat" and units < 2:
            raise InputError("join='concat' needs at least 2 units, one for each side.")
        self.aggregation, self.join = aggregation, join
        self.message_layers, self.update_layers = message_layers, update_layers
        self.hidden_activation = get_activation(hidden_activation)

    def create_weights(self, widths: Widths) -> None:
        own = self.units // 2 if self.join == "concat" else self.units
        sent = self.units - own if self.join == "concat" else self.units
        hidden = [self.units] * (self.message_layers - 1)
        self.message_kernels = self._kernels("message", [widths.sender, *hidden, sent])
        self.message_biases = self._biases("message", self.message_layers - 1)
        if self.join:
            self.own_kernel = self.add_kernel("own_kernel", [widths.receiver, own])
        self.update_kernels = self._kernels("update", [self.units] * (self.update_layers + 1))
        self.update_biases = self._biases("update", self.update_layers)

    def _kernels(self, name: str, widths: Sequence[int]) -> list[tf.Variable]:
        shapes = enumerate(itertools.pairwise(widths))
        return [self.add_kernel(f"{name}_kernel_{depth}", shape) for depth, shape in shapes]

    def _biases(self, name: str, count: int) -> list[tf.Variable]:
        return [
            self.add_weight(f"{name}_bias_{depth}", [self.units], initializer="zeros")
            for depth in range(count)
        ]

    def _activated(self, x: tf.Tensor, bias: tf.Variable) -> tf.Tensor:
        return self.hidden_activation(tf.nn.bias_add(x, tf.cast(bias, x.dtype)))

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x, (*hidden, last) = inputs.sender, self.message_kernels
        for kernel, bias in zip(hidden, self.message_biases, strict=True):
            x = self._activated(ops.linear(x, kernel), bias)
        pool = functools.partial(
            ops.aggregate, adjacency=inputs.adjacency, reduce=self.aggregation, weight=inputs.weight
        )
        is_linear = self.aggregation in ("sum", "mean")
        x = inputs.mix_and_project(pool, x, last) if is_linear else pool(ops.linear(x, last))
        if self.join:
            own = ops.linear(self.receiver_states(inputs), self.own_kernel)
            x = x + own if self.join == "sum" else tf.concat([x, own], axis=1)
        for bias, kernel in zip(self.update_biases, self.update_kernels, strict=True):
            x = ops.linear(self._activated(x, bias), kernel)
        return x


CONVS["general"] = ConvEntry(GeneralConv, prunes=True)
