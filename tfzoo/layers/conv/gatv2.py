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
        own = ops.linear(self.receiver_states(inputs), self.receiver_kernel)
        hidden = tf.nn.leaky_relu(sent + edges.at_targets(own), self.slope)
        vectors = self.head_blocks(tf.cast(self.attention_kernel, hidden.dtype))
        return ops.masked_softmax(tf.matmul(hidden, vectors), edges, mask)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        edges, mask = self.sorted_edges(inputs)
        sent = ops.gather(ops.linear(inputs.sender, self.kernel), edges.source)
        weights = self._weights(sent, inputs, edges, mask)
        weights = ops.dropout(weights, self.attention_dropout if training else 0.0)
        ones = self.head_blocks(tf.ones([self.head_units, self.heads], sent.dtype))
        pooled = edges.pool(sent * tf.matmul(weights, ones, transpose_b=True))
        return self.join_heads(tf.reshape(pooled, [-1, self.heads, self.head_units]))

    def edge_weights(
        self, inputs: Neighborhood, edges: ops.Adjacency, mask: tf.Tensor | None
    ) -> tf.Tensor:
        sent = ops.gather(ops.linear(inputs.sender, self.kernel), edges.source)
        return self._weights(sent, inputs, edges, mask)


CONVS["gatv2"] = ConvEntry(GATv2Conv, prunes=True)
