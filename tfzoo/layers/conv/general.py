"""The convolution whose message, aggregation and update are all options."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError, check_at_least, check_choice
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import (
    OFF_UNLESS_ASKED,
    EdgeAwareConv,
    aggregated_edge_terms,
    edges_as_senders,
    on_edges,
)
from tfzoo.layers.dense import Activation, get_activation
from tfzoo.layers.registry import CONVS, ConvEntry


class GeneralConv(EdgeAwareConv):
    """You, Ying and Leskovec 2020, "Design space for graph neural networks".

        x'_i = update(join(aggregate_j message([x_j, e_ij]), x_i B)) + b

    With the defaults this is the basic layer, `mean_j(x_j W + e_ij E) + x_i B + b`. It maps
    `[senders, width]` and `[receivers, width]` states and, if there are any, `[edges, edge width]`
    features `e` to `[receivers, units]`. Without those a message depends on its sender alone, and
    is computed once a node. Edge weights scale messages.

    Args:
      units: The output width, and that of every hidden layer.
      aggregation: "sum", "mean", "max" or "min".
      message_layers: The depth of the message's MLP.
      update_layers: Dense layers after the join, each after an activation.
      join: "sum"; "concat", which gives each side half of `units`; or None to leave the node's
        own state out.
      hidden_activation: Inside the two MLPs.
      **kwargs: See `EdgeAwareConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.GeneralConv(8, aggregation="max", message_layers=2)(graph).shape
      TensorShape([3, 8])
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
        self.aggregation = aggregation
        self.join = join
        self.message_layers = message_layers
        self.update_layers = update_layers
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
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, [*hidden, sent][0])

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

    def _received(self, inputs: Neighborhood) -> tf.Tensor:
        """The aggregated messages."""
        first, *others = self.message_kernels
        is_linear = self.aggregation in ("sum", "mean")
        if is_linear and not others:
            received = inputs.mix_and_project(self._pool(inputs), inputs.sender, first)
            if self.edge_kernel is None:
                return received
            return received + aggregated_edge_terms(inputs, self.edge_kernel, self.aggregation)
        x = ops.linear(inputs.sender, first)
        if self.edge_kernel is not None:
            x = on_edges(x, inputs, self.edge_kernel)
            inputs = edges_as_senders(inputs, x)
        for bias, kernel in zip(self.message_biases, others, strict=True):
            x = self._activated(x, bias)
            if is_linear and kernel is others[-1]:
                return inputs.mix_and_project(self._pool(inputs), x, kernel)
            x = ops.linear(x, kernel)
        return self._pool(inputs)(x)

    def _pool(self, inputs: Neighborhood) -> Callable[[tf.Tensor], tf.Tensor]:
        return functools.partial(
            ops.aggregate, adjacency=inputs.adjacency, reduce=self.aggregation, weight=inputs.weight
        )

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x = self._received(inputs)
        if self.join:
            own = ops.linear(self.receiver_states(inputs), self.own_kernel)
            x = x + own if self.join == "sum" else tf.concat([x, own], axis=1)
        for bias, kernel in zip(self.update_biases, self.update_kernels, strict=True):
            x = ops.linear(self._activated(x, bias), kernel)
        return x


CONVS["general"] = ConvEntry(GeneralConv, OFF_UNLESS_ASKED, prunes=True)
