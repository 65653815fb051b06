"""Self-attention graph pooling."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError
from tfzoo.graphs.induced import induced_subgraph
from tfzoo.graphs.transforms.fourier import EIGENVECTORS
from tfzoo.layers.base import Layer
from tfzoo.layers.pool.network import Network
from tfzoo.ops.coarsening import top_share

_SCORE = "sagpool.score"


class SAGPool(Layer):
    """Lee, Lee and Kang 2019, "Self-attention graph pooling".

        z = GNN(A, X),   kept = top(z, ceil(ratio n))
        X' = (X tanh(z))[kept],   A' = A[kept, kept]

    `layer(graph)` returns the GraphTensor that each graph's kept nodes induce, in their old order
    and with their other features. Ties go to the lower node number. Nodes that `_readout` names
    are kept as well.

    Args:
      ratio: The share of each graph's nodes to keep, above 0 and at most 1.
      conv: The convolution that scores nodes, a name in `CONVS`.
      conv_options: For that convolution.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.SAGPool(0.5)(graph).node_sets["nodes"].sizes.numpy().tolist()
      [2]
    """

    def __init__(
        self,
        ratio: float = 0.5,
        *,
        conv: str = "gcn",
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(ratio, int | float) or not 0 < ratio <= 1:
            raise InputError(f"ratio must be above 0 and at most 1, not {ratio!r}.")
        # In floating point, 0.28 of 25 is a little over 7.
        self.ratio = max(Fraction(ratio).limit_denominator(10**6), Fraction(1, 10**6))
        self.score = Network(
            conv, [1], linear_end=True, conv_options=conv_options, dtype=self.dtype_policy
        )

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        if ops.in_xla():
            raise InputError("SAGPool's shapes depend on its scores, so XLA cannot run it.")
        node_set, edge_set = graphs.only_sets(graph, "SAGPool")
        nodes = graph.node_sets[node_set]
        (scores,) = self.score(graph, training=training)
        kept = top_share(tf.reshape(scores, [-1]), nodes.sizes, self.ratio)
        for name, edges in graph.edge_sets.items():
            for end, index in edges.adjacency.get_indices_dict().values():
                if name != edge_set and end == node_set:
                    kept |= ops.segment.reduce(tf.ones_like(index), index, ops.rows(kept)) > 0

        # A stored Fourier basis is not the subgraph's.
        others = {
            k: v for k, v in graphs.without_states(nodes.features).items() if k != EIGENVECTORS
        }
        x = ops.to_dense(ops.cast(graphs.states(nodes), scores.dtype))
        scored = {**others, tfgnn.HIDDEN_STATE: x, _SCORE: scores}
        graph = induced_subgraph(
            graph.replace_features(node_sets={node_set: scored}), node_set, kept
        )
        features = dict(graph.node_sets[node_set].features)
        features[tfgnn.HIDDEN_STATE] *= tf.tanh(features.pop(_SCORE))
        return graph.replace_features(node_sets={node_set: features})
