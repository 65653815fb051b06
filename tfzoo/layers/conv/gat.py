"""Graph attention."""

import tensorflow as tf

from tfzoo import ops
from tfzoo.layers.conv.attentive import AttentiveConv
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry


class GATConv(AttentiveConv):
    """Veličković et al. 2018, "Graph attention networks". For each head:

        x'_i = sum_j softmax_j(leaky_relu(a . [W x_i, W x_j])) W x_j

    `attention_kernel` holds each head's `a` as a column, the receiver's half first. Receivers
    get a `W` of their own only if their width differs. See `AttentiveConv` for the arguments.
    """

    def create_weights(self, widths: Widths) -> None:
        width = self.heads * self.head_units
        self.kernel = self.add_kernel("kernel", [widths.sender, width])
        self.attention_kernel = self.add_kernel("attention", [2 * self.head_units, self.heads])
        self.receiver_kernel = None
        if widths.receiver not in (0, widths.sender):
            self.receiver_kernel = self.add_kernel("receiver_kernel", [widths.receiver, width])

    def _messages_and_scores(self, inputs: Neighborhood) -> tuple[tf.Tensor, ...]:
        sent = own = self.project(inputs.sender, self.kernel)
        if inputs.bipartite:
            kernel = self.kernel if self.receiver_kernel is None else self.receiver_kernel
            own = self.project(self.receiver_states(inputs), kernel)
        for_receiver, for_sender = tf.split(tf.cast(self.attention_kernel, sent.dtype), 2)
        if own is sent:
            as_sender, as_receiver = tf.split(self._score(sent, [for_sender, for_receiver]), 2, 1)
            return sent, as_sender, ops.leading(as_receiver, self.receiver_states(inputs))
        return sent, self._score(sent, [for_sender]), self._score(own, [for_receiver])

    def _score(self, x: tf.Tensor, vectors: list[tf.Tensor]) -> tf.Tensor:
        blocks = tf.concat([self.head_blocks(vector) for vector in vectors], axis=1)
        return tf.matmul(tf.reshape(x, [-1, self.heads * self.head_units]), blocks)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        edges, mask = self.sorted_edges(inputs)
        sent, sender_score, receiver_score = self._messages_and_scores(inputs)
        rate = self.attention_dropout if training else 0.0
        heads = ops.attend(
            sent, sender_score, receiver_score, edges, slope=self.slope, mask=mask, dropout=rate
        )
        return self.join_heads(heads)

    def edge_weights(
        self, inputs: Neighborhood, edges: ops.Adjacency, mask: tf.Tensor | None
    ) -> tf.Tensor:
        _, sent, received = self._messages_and_scores(inputs)
        return ops.attention_weights(sent, received, edges, slope=self.slope, mask=mask)


CONVS["gat"] = ConvEntry(GATConv, prunes=True)
