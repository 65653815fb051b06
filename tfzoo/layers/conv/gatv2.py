"""Graph attention whose ranking of senders depends on the receiver."""

import tensorflow as tf

from tfzoo import ops
from tfzoo.layers.conv.attentive import AttentiveConv
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry


class GATv2Conv(AttentiveConv):
    """Brody, Alon and Yahav 2022, "How attentive are graph attention networks?". For each head:

        x'_i = sum_j softmax_j(a . leaky_relu(V x_i + W x_j)) W x_j

    The non-linearity sits between the two nodes, so unlike GAT it costs edges x width.
    See `AttentiveConv` for the arguments.
    """

    def create_weights(self, widths: Widths) -> None:
        width = self.heads * self.head_units
        self.kernel = self.add_kernel("kernel", [widths.sender, width])
        self.receiver_kernel = self.add_kernel("receiver_kernel", [widths.receiver, width])
        self.attention_kernel = self.add_kernel("attention", [self.head_units, self.heads])

    def _weights(
        self, sent: tf.Tensor, inputs: Neighborhood, edges: ops.Adjacency, mask: tf.Tensor | None
    ) -> tf.Tensor:
        own = self.project(self.receiver_states(inputs), self.receiver_kernel)
        hidden = tf.nn.leaky_relu(sent + ops.gather(own, edges.target), self.slope)
        vectors = tf.transpose(tf.cast(self.attention_kernel, hidden.dtype))
        return ops.masked_softmax(tf.reduce_sum(hidden * vectors, axis=-1), edges, mask)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        unsorted, mask = self.attended_edges(inputs)
        edges, mask = unsorted.sorted(), None if mask is None else unsorted.sort(mask)
        sent = ops.gather(self.project(inputs.sender, self.kernel), edges.source)
        weights = self._weights(sent, inputs, edges, mask)
        weights = ops.dropout(weights, self.attention_dropout if training else 0.0)
        return self.join_heads(edges.pool(sent * weights[:, :, None]))

    def edge_weights(
        self, inputs: Neighborhood, edges: ops.Adjacency, mask: tf.Tensor | None
    ) -> tf.Tensor:
        sent = ops.gather(self.project(inputs.sender, self.kernel), edges.source)
        return self._weights(sent, inputs, edges, mask)


CONVS["gatv2"] = ConvEntry(GATv2Conv)
