"""GIN with edge features."""

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import edges_as_senders, on_edges
from tfzoo.layers.conv.gin import GINConv
from tfzoo.layers.registry import CONVS, ConvEntry


class GINEConv(GINConv):
    """Hu et al. 2020, "Strategies for pre-training graph neural networks" (GINE).

        x'_i = MLP((1 + epsilon) x_i + sum_j w_ij relu(x_j + e_ij E))

    It maps `[senders, width]` and `[receivers, width]` states and `[edges, edge width]` features
    `e`, which it cannot do without, to `[receivers, units]`. `E` is learned, and brings those to
    the senders' width. The ReLU makes this the one GIN that needs a row for each edge.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), [0, 1], [2, 2], edge_features=[[0.5], [2.0]])
      >>> tfzoo.layers.GINEConv(8)(graph).shape
      TensorShape([3, 8])
    """

    def create_weights(self, widths: Widths) -> None:
        self._check_edges(widths.edge > 0)
        super().create_weights(widths)
        self.edge_kernel = self.add_kernel("edge_kernel", [widths.edge, widths.sender])

    def received(self, sent: tf.Tensor, inputs: Neighborhood) -> tf.Tensor:
        self._check_edges(inputs.edge is not None)
        edges = edges_as_senders(inputs, tf.nn.relu(on_edges(sent, inputs, self.edge_kernel)))
        if edges.weight is None:
            return inputs.adjacency.sorted().pool(edges.sender, self.aggregator)
        return ops.aggregate(edges.sender, edges.adjacency, self.aggregator, edges.weight)

    @property
    def reads_edge_features(self) -> bool:
        return True

    def is_linear(self) -> bool:
        return False

    def _check_edges(self, have_states: bool) -> None:
        if not have_states:
            raise InputError(
                f"GINE needs the feature {self.edge_feature!r} on the edges, and this graph has "
                "none. GIN does without."
            )


CONVS["gine"] = ConvEntry(GINEConv, edge_features=True, prunes=True)
