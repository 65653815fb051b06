"""Scaled dot-product attention along the edges."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.layers.conv.attentive import AttendedEdges, AttentiveConv
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry


class TransformerConv(AttentiveConv):
    """Shi et al. 2021, "Masked label prediction" (UniMP's graph transformer). For each head:

        a_ij = softmax_j((x_i Q + q) . (x_j K + e_ij E) / sqrt(the head's width))
        m_i  = sum_j a_ij (x_j V + v + e_ij E)

    and with the heads joined, `x'_i = x_i U + m_i + b`. It maps `[senders, width]` and
    `[receivers, width]` states and, if there are any, `[edges, edge width]` features `e` to
    `[receivers, units]`. Its memory follows edges x heads, or with edge features edges x `units`.
    Edge weights are not read. `layer(graph, return_attention=True)` returns `(result, Attention)`.

    Args:
      units: The output width. Concatenated heads share it; averaged heads each have all of it.
      gated_residual: The paper's gate against oversmoothing, which is PyG's `beta`. With
        `r = x_i U` and `g = sigmoid([m, r, m - r] . w)`, the result is `g r + (1 - g) m + b`.
      add_self_loops: Whether nodes without a loop attend to themselves too. `U` already keeps a
        node's own state, so by default they do not.
      **kwargs: See `AttentiveConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), [0, 1], [2, 2], edge_features=[[0.5], [2.0]])
      >>> tfzoo.layers.TransformerConv(8, heads=2, gated_residual=True)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(
        self,
        units: int,
        *,
        gated_residual: bool = False,
        add_self_loops: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, add_self_loops=add_self_loops, **kwargs)
        self.gated_residual = gated_residual

    def create_weights(self, widths: Widths) -> None:
        width = self.heads * self.head_units
        self.query_kernel = self.add_kernel("query_kernel", [widths.receiver, width])
        self.query_bias = self.add_weight("query_bias", [width], initializer="zeros")
        # A bias of the keys would cancel in the softmax.
        self.key_kernel = self.add_kernel("key_kernel", [widths.sender, width])
        self.value_kernel = self.add_kernel("value_kernel", [widths.sender, width])
        self.value_bias = self.add_weight("value_bias", [width], initializer="zeros")
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, width)
        self.own_kernel = self.add_kernel("own_kernel", [widths.receiver, self.units])
        if self.gated_residual:
            self.gate_kernel = self.add_kernel("gate_kernel", [3 * self.units, 1])

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        attended = self.sorted_edges(inputs)
        weights = self.edge_weights(inputs, attended)
        weights = ops.dropout(weights, self.attention_dropout if training else 0.0)
        values = ops.linear(inputs.sender, self.value_kernel, self.value_bias)
        if attended.terms is None:
            heads = ops.weighted_heads(weights, self.split_heads(values), attended.edges)
        else:
            messages = ops.gather(values, attended.edges.source) + attended.terms
            heads = self.pool_heads(messages, weights, attended.edges)
        received = self.join_heads(heads)
        own = ops.linear(self.receiver_states(inputs), self.own_kernel)
        if not self.gated_residual:
            return received + own
        for_received, for_own, for_difference = tf.split(self.gate_kernel, 3)
        score = ops.linear(received, for_received + for_difference)
        score += ops.linear(own, for_own - for_difference)
        return received + tf.sigmoid(score) * (own - received)

    def edge_weights(self, inputs: Neighborhood, attended: AttendedEdges) -> tf.Tensor:
        edges = attended.edges
        queries = ops.linear(self.receiver_states(inputs), self.query_kernel, self.query_bias)
        keys = ops.linear(inputs.sender, self.key_kernel)
        if attended.terms is None:
            scores = ops.head_dots(self.split_heads(queries), self.split_heads(keys), edges)
        else:
            terms = edges.at_targets(queries) * (ops.gather(keys, edges.source) + attended.terms)
            scores = tf.matmul(terms, self.head_sums(terms.dtype))
        return ops.masked_softmax(scores * self.head_units**-0.5, edges, attended.mask)


CONVS["transformer"] = ConvEntry(TransformerConv, prunes=True)
