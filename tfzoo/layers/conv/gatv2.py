"""Graph attention whose ranking of senders depends on the receiver."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_rate
from tfzoo.layers.conv.attentive import AttendedEdges, AttentiveConv
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import OFF_UNLESS_ASKED
from tfzoo.layers.registry import CONVS, ConvEntry


class GATv2Conv(AttentiveConv):
    """Brody, Alon and Yahav 2022, "How attentive are graph attention networks?". For each head:

        x'_i = sum_j softmax_j(a . leaky_relu(V x_i + W x_j + E e_ij)) W x_j + b

    It maps `[senders, width]` and `[receivers, width]` states and, if there are any,
    `[edges, edge width]` features `e` to `[receivers, units]`. The non-linearity sits between the
    two nodes, so unlike GAT it costs edges x `units`. Edge weights are not read.
    `layer(graph, return_attention=True)` returns `(result, Attention)`.

    Args:
      units: The output width. Concatenated heads share it; averaged heads each have all of it.
      slope: Of the leaky ReLU in the scores.
      **kwargs: See `AttentiveConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), [0, 1], [2, 2], edge_features=[[0.5], [2.0]])
      >>> tfzoo.layers.GATv2Conv(8, heads=2)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(self, units: int, *, slope: float = 0.2, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        check_rate(slope=slope)
        self.slope = slope

    def create_weights(self, widths: Widths) -> None:
        width = self.heads * self.head_units
        self.kernel = self.add_kernel("kernel", [widths.sender, width])
        self.receiver_kernel = self.add_kernel("receiver_kernel", [widths.receiver, width])
        self.attention_kernel = self.add_kernel("attention", [self.head_units, self.heads])
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, width)

    def _sent(self, inputs: Neighborhood, attended: AttendedEdges) -> tf.Tensor:
        return ops.gather(ops.linear(inputs.sender, self.kernel), attended.edges.source)

    def _weights(self, sent: tf.Tensor, inputs: Neighborhood, attended: AttendedEdges) -> tf.Tensor:
        own = ops.linear(self.receiver_states(inputs), self.receiver_kernel)
        hidden = sent + attended.edges.at_targets(own)
        if attended.terms is not None:
            hidden += attended.terms
        vectors = self.head_blocks(tf.cast(self.attention_kernel, hidden.dtype))
        scores = tf.matmul(tf.nn.leaky_relu(hidden, self.slope), vectors)
        return ops.masked_softmax(scores, attended.edges, attended.mask)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        attended = self.sorted_edges(inputs)
        sent = self._sent(inputs, attended)
        weights = self._weights(sent, inputs, attended)
        weights = ops.dropout(weights, self.attention_dropout if training else 0.0)
        return self.join_heads(self.pool_heads(sent, weights, attended.edges))

    def edge_weights(self, inputs: Neighborhood, attended: AttendedEdges) -> tf.Tensor:
        return self._weights(self._sent(inputs, attended), inputs, attended)


CONVS["gatv2"] = ConvEntry(GATv2Conv, OFF_UNLESS_ASKED, prunes=True)
