"""Residual gated graph convolution."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import EdgeAwareConv, on_edges
from tfzoo.layers.registry import CONVS, ConvEntry

_EPSILON = 1e-6


class GatedGCNConv(EdgeAwareConv):
    """Bresson and Laurent 2017, "Residual gated graph ConvNets" (GatedGCN).

    Each edge has a gate for every channel, which both ends and its own features open:

        g_ij = sigmoid(x_i A + x_j B + e_ij C + c)
        x'_i = x_i U + sum_j g_ij * (x_j V + e_ij E + v) + b

    Edge weights scale the gates. It maps `[senders, width]` and `[receivers, width]` states and,
    if there are any, `[edges, edge width]` features to `[receivers, units]`. Its memory follows
    edges x `units`. PyG calls it `ResGatedGraphConv`.

    Args:
      units: The output width.
      normalize_gates: Whether to divide the sum by that of the gates, as Dwivedi et al. 2020 do,
        so that its size does not grow with the degree.
      **kwargs: See `EdgeAwareConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), [0, 1], [2, 2], edge_features=[[0.5], [2.0]])
      >>> tfzoo.layers.GatedGCNConv(8)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(self, units: int, *, normalize_gates: bool = False, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.normalize_gates = normalize_gates

    def create_weights(self, widths: Widths) -> None:
        units = self.units
        self.own_kernel = self.add_kernel("own_kernel", [widths.receiver, units])
        self.kernel = self.add_kernel("kernel", [widths.sender, units])
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, units)
        self.message_bias = self.add_weight("message_bias", [units], initializer="zeros")
        self.receiver_gate = self.add_kernel("receiver_gate", [widths.receiver, units])
        self.sender_gate = self.add_kernel("sender_gate", [widths.sender, units])
        self.edge_gate = self.add_edge_kernel("edge_gate", widths.edge, units)
        self.gate_bias = self.add_weight("gate_bias", [units], initializer="zeros")

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        edges = inputs.adjacency.sorted()
        receiver = self.receiver_states(inputs)
        scores = on_edges(ops.linear(inputs.sender, self.sender_gate), inputs, self.edge_gate)
        scores += edges.at_targets(ops.linear(receiver, self.receiver_gate, self.gate_bias))
        gates = tf.sigmoid(scores)
        if inputs.weight is not None:
            gates *= tf.cast(inputs.adjacency.sort(inputs.weight), gates.dtype)[:, None]
        sent = ops.linear(inputs.sender, self.kernel, self.message_bias)
        received = edges.pool(ops.segment.widened(gates * on_edges(sent, inputs, self.edge_kernel)))
        if self.normalize_gates:
            received *= tf.math.reciprocal(edges.pool(ops.segment.widened(gates)) + _EPSILON)
        return tf.cast(received, gates.dtype) + ops.linear(receiver, self.own_kernel)


CONVS["gated_gcn"] = ConvEntry(GatedGCNConv, prunes=True)
