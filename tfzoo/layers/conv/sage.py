"""GraphSAGE."""

import functools
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_choice
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import (
    OFF_UNLESS_ASKED,
    EdgeAwareConv,
    aggregated_edge_terms,
    edges_as_senders,
    on_edges,
)
from tfzoo.layers.registry import CONVS, ConvEntry


class SAGEConv(EdgeAwareConv):
    """Hamilton, Ying and Leskovec 2017, "Inductive representation learning on large graphs".

        x'_i = [x_i, aggregate_j x_j] W + mean_j(e_ij) E + b

    GraphSAGE maps `[senders, width]` and `[receivers, width]` states and, if there are any,
    `[edges, edge width]` features `e` to `[receivers, units]`. A node without senders aggregates
    to zero. Only means read edge weights.

    Args:
      units: The output width.
      aggregator: "mean"; "pool", the maximum of `relu(x_j P + e_ij E + p)`, which takes the place
        of the mean of `e`; or "lstm", an LSTM's last output. That reads senders in random order in
        training and by ascending number otherwise, and XLA cannot run it.
      aggregator_units: The width of the pool or the LSTM; `units` by default.
      normalize: Whether to scale each row to length one, after the activation.
      **kwargs: See `EdgeAwareConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.SAGEConv(8, aggregator="pool")(graph).shape
      TensorShape([3, 8])
    """

    def __init__(
        self,
        units: int,
        *,
        aggregator: str = "mean",
        aggregator_units: int | None = None,
        normalize: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        check_choice("aggregator", aggregator, ("mean", "pool", "lstm"))
        self.aggregator = aggregator
        self.normalize = normalize
        self.aggregator_units = aggregator_units or units

    def create_weights(self, widths: Widths) -> None:
        hidden = widths.sender if self.aggregator == "mean" else self.aggregator_units
        self.kernel = self.add_kernel("kernel", [widths.receiver + hidden, self.units])
        self._halves = (widths.receiver, hidden)
        if self.aggregator != "mean":
            width = hidden if self.aggregator == "pool" else 4 * hidden
            self.sender_kernel = self.add_kernel("sender_kernel", [widths.sender, width])
            self.sender_bias = self.add_weight("sender_bias", [width], initializer="zeros")
        if self.aggregator == "lstm":
            self.recurrent_kernel = self.add_kernel("recurrent_kernel", [hidden, 4 * hidden])
        width = hidden if self.aggregator == "pool" else self.units
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, width)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        for_self, for_senders = tf.split(self.kernel, list(self._halves))
        if self.aggregator == "mean":
            mean = functools.partial(
                ops.aggregate, adjacency=inputs.adjacency, reduce="mean", weight=inputs.weight
            )
            result = inputs.mix_and_project(mean, inputs.sender, for_senders)
        else:
            result = ops.linear(self._learned_aggregate(inputs, training), for_senders)
        if self.edge_kernel is not None and self.aggregator != "pool":
            result += aggregated_edge_terms(inputs, self.edge_kernel, "mean")
        return result if inputs.receiver is None else result + ops.linear(inputs.receiver, for_self)

    def _learned_aggregate(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        sent = ops.linear(inputs.sender, self.sender_kernel, self.sender_bias)
        if self.aggregator == "pool":
            if self.edge_kernel is not None:
                sent = on_edges(sent, inputs, self.edge_kernel)
                inputs = edges_as_senders(inputs, sent)
            return ops.aggregate(tf.nn.relu(sent), inputs.adjacency, "max", inputs.gate)
        return ops.lstm_aggregate(sent, self.recurrent_kernel, inputs.adjacency, shuffle=training)

    def finish(self, x: tf.Tensor) -> tf.Tensor:
        x = super().finish(x)
        return ops.normalize_rows(x) if self.normalize else x


CONVS["sage"] = ConvEntry(SAGEConv, OFF_UNLESS_ASKED, prunes=True)
CONVS["sage_pool"] = ConvEntry(SAGEConv, {"aggregator": "pool", **OFF_UNLESS_ASKED}, prunes=True)
CONVS["sage_lstm"] = ConvEntry(
    SAGEConv,
    {"aggregator": "lstm", **OFF_UNLESS_ASKED},
    equivariant=False,
    static_shape=False,
    prunes=True,
)
