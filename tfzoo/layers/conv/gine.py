"""GIN with edge features."""

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.gin import GINConv
from tfzoo.layers.registry import CONVS, ConvEntry


class GINEConv(GINConv):
    """Hu et al. 2020, "Strategies for pre-training graph neural networks".

        x'_i = MLP((1 + epsilon) x_i + sum_j w_ij relu(x_j + e_ij E))

    `E` is learned and brings the edges' states to the senders' width. The ReLU makes this the
    one GIN that needs a row for each edge. The options are `GINConv`'s.
    """

    def create_weights(self, widths: Widths) -> None:
        self._check_edges(widths.edge > 0)
        super().create_weights(widths)
        self.edge_kernel = self.add_kernel("edge_kernel", [widths.edge, widths.sender])

    def received(self, sent: tf.Tensor, inputs: Neighborhood) -> tf.Tensor:
        self._check_edges(inputs.edge is not None)
        given, edges = inputs.adjacency, inputs.adjacency.sorted()
        if isinstance(inputs.edge, tf.SparseTensor):
            on_edges = given.sort(ops.linear(inputs.edge, self.edge_kernel))
        else:
            on_edges = ops.linear(given.sort(inputs.edge), self.edge_kernel)
        messages = tf.nn.relu(ops.gather(sent, edges.source) + on_edges)
        if inputs.weight is None:
            return edges.pool(messages, self.aggregator)
        # Each edge is the sender of its own message.
        count = ops.rows(edges.source)
        from_edges = ops.Adjacency(tf.range(count), edges.target, count, edges.num_targets, True)
        return ops.aggregate(messages, from_edges, self.aggregator, given.sort(inputs.weight))

    def is_linear(self) -> bool:
        return False

    def _check_edges(self, have_states: bool) -> None:
        if not have_states:
            raise InputError(
                f"GINE needs the feature {self.edge_feature!r} on the edges, and this graph has "
                "none. GIN does without."
            )


CONVS["gine"] = ConvEntry(GINEConv, edge_features=True, prunes=True)
