"""Graph attention."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_rate
from tfzoo.layers.conv.attentive import AttendedEdges, AttentiveConv
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import OFF_UNLESS_ASKED
from tfzoo.layers.registry import CONVS, ConvEntry


class GATConv(AttentiveConv):
    """Veličković et al. 2018, "Graph attention networks" (GAT). For each head:

        x'_i = sum_j softmax_j(leaky_relu(a . [W x_i, W x_j] + c . e_ij)) W x_j + b

    It maps `[senders, width]` and `[receivers, width]` states and, if there are any,
    `[edges, edge width]` features `e` to `[receivers, units]`. Its memory follows edges x heads.
    Edge weights are not read. `layer(graph, return_attention=True)` returns `(result, Attention)`.

    `attention_kernel` holds each head's `a` as a column, the receiver's half first. Receivers
    get a `W` of their own only if their width differs.

    Args:
      units: The output width. Concatenated heads share it; averaged heads each have all of it.
      slope: Of the leaky ReLU in the scores.
      **kwargs: See `AttentiveConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> states, attention = tfzoo.layers.GATConv(8, heads=4)(graph, return_attention=True)
      >>> states.shape, attention.weights.shape  # Two edges and three self-loops.
      (TensorShape([3, 8]), TensorShape([5, 4]))
    """

    def __init__(self, units: int, *, slope: float = 0.2, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        check_rate(slope=slope)
        self.slope = slope

    def create_weights(self, widths: Widths) -> None:
        width = self.heads * self.head_units
        self.kernel = self.add_kernel("kernel", [widths.sender, width])
        self.attention_kernel = self.add_kernel("attention", [2 * self.head_units, self.heads])
        self.receiver_kernel = None
        if widths.receiver not in (0, widths.sender):
            self.receiver_kernel = self.add_kernel("receiver_kernel", [widths.receiver, width])
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, self.heads)

    def _messages_and_scores(self, inputs: Neighborhood) -> tuple[tf.Tensor, ...]:
        sent = self.project(inputs.sender, self.kernel)
        own = sent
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
        attended = self.sorted_edges(inputs)
        sent, sender_score, receiver_score = self._messages_and_scores(inputs)
        heads = ops.attend(
            sent,
            sender_score,
            receiver_score,
            attended.edges,
            edge_score=attended.terms,
            slope=self.slope,
            mask=attended.mask,
            dropout=self.attention_dropout if training else 0.0,
        )
        return self.join_heads(heads)

    def edge_weights(self, inputs: Neighborhood, attended: AttendedEdges) -> tf.Tensor:
        _, sent, received = self._messages_and_scores(inputs)
        return ops.attention_weights(
            sent,
            received,
            attended.edges,
            edge_score=attended.terms,
            slope=self.slope,
            mask=attended.mask,
        )


CONVS["gat"] = ConvEntry(GATConv, OFF_UNLESS_ASKED, prunes=True)
