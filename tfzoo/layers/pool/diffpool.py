"""Differentiable pooling."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least
from tfzoo.layers.base import Layer
from tfzoo.layers.pool.network import Network
from tfzoo.ops.blocks import Blocks
from tfzoo.ops.coarsening import squared_row_norms

# An all but empty cluster gets weights so small that dividing by its degree would overflow.
_SMALLEST_WEIGHT = 1e-9


class DiffPool(Layer):
    """Ying et al. 2018, "Hierarchical graph representation learning with differentiable pooling".

        S = softmax(GNN_assign(A, X)),   Z = GNN_embed(A, X),   X' = S^T Z,   A' = S^T A S

    `layer(graph)` returns a GraphTensor in which each graph has `clusters` nodes and a weighted
    edge for each ordered pair of them. A node that `_readout` names becomes its likeliest cluster.

    It adds two losses, each a mean over the real graphs: the Frobenius norm of `A - S S^T`,
    computed without any nodes x nodes matrix, and the mean entropy of the rows of `S`.

    Args:
      clusters: How many nodes each graph is left with.
      units: The width of both networks; None pools the states as they are.
      conv: The networks' convolution, a name in `CONVS`.
      depth: How many convolutions each has.
      norm: "batch", "layer" or None, before each ReLU.
      link_weight: The weight of the link prediction loss, the first of the two.
      entropy_weight: The weight of the entropy loss.
      conv_options: For every convolution.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.DiffPool(2, units=8)(graph).node_sets["nodes"]["hidden_state"].shape
      TensorShape([2, 8])
    """

    def __init__(
        self,
        clusters: int,
        units: int | None = None,
        *,
        conv: str = "sage",
        depth: int = 1,
        norm: str | None = None,
        link_weight: float = 1.0,
        entropy_weight: float = 1.0,
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, clusters=clusters, depth=depth)
        if not min(link_weight, entropy_weight) >= 0:
            raise InputError("link_weight and entropy_weight must be at least 0.")
        self.clusters = clusters
        self.link_weight = link_weight
        self.entropy_weight = entropy_weight
        shared: dict[str, Any] = {"norm": norm, "conv_options": conv_options}
        shared["dtype"] = self.dtype_policy
        widths = [units or clusters] * (depth - 1) + [clusters]
        self.assign = Network(conv, widths, linear_end=True, **shared)
        self.embed = None if units is None else Network(conv, [units] * depth, **shared)

    @tf.autograph.experimental.do_not_convert
    def assignments(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        """`S`: each node's share in each cluster of its graph, `[nodes, clusters]`.

        Args:
          graph: As the layer takes it.
        """
        return tf.nn.softmax(self.assign(graph, training=False)[-1])

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        node_set, edge_set = graphs.only_sets(graph, "DiffPool")
        nodes = graph.node_sets[node_set]
        adjacency = graphs.adjacency(graph, edge_set)
        weight = graphs.edge_weight(graph.edge_sets[edge_set])
        scores = ops.segment.widened(self.assign(graph, training=training)[-1])
        z = self.embed(graph, training=training)[-1] if self.embed else graphs.states(nodes)
        s = tf.nn.softmax(scores)

        blocks = Blocks(nodes.sizes, adjacency.num_targets)
        tiled = blocks.tiled(s)
        states = blocks.inner(tiled, blocks.tiled(tf.cast(ops.to_dense(z), s.dtype)))
        links = blocks.inner(tiled, blocks.tiled(ops.aggregate(s, adjacency, "sum", weight)))

        ids = graphs.graph_ids(nodes)
        count = graphs.graph_count(graph)
        if self.link_weight:
            by_node = tf.cast(squared_row_norms(adjacency, weight), s.dtype)
            squared = ops.segment.reduce(by_node, ids, count, is_sorted=True)
            squared -= 2 * tf.linalg.trace(links)
            squared += tf.reduce_sum(tf.square(blocks.inner(tiled, tiled)), axis=[1, 2])
            # The root's slope is infinite at zero, and rounding can go below it.
            self.add_loss(self.link_weight * _mean(graph, tf.sqrt(tf.maximum(squared, 1e-12))))
        if self.entropy_weight:
            by_node = -tf.reduce_sum(s * tf.nn.log_softmax(scores), axis=1)
            entropy = ops.segment.reduce(by_node, ids, count, is_sorted=True)
            entropy /= tf.cast(tf.maximum(nodes.sizes, 1), s.dtype)
            self.add_loss(self.entropy_weight * _mean(graph, entropy))
        cluster = ids * self.clusters + tf.argmax(scores, 1, tf.int32)
        return self._coarse(graph, tf.cast(states, self.compute_dtype), links, cluster)

    def _coarse(
        self, graph: tfgnn.GraphTensor, states: tf.Tensor, links: tf.Tensor, cluster: tf.Tensor
    ) -> tfgnn.GraphTensor:
        node_set, edge_set = graphs.only_sets(graph, "DiffPool")
        k = self.clusters
        ones = tf.ones_like(graph.node_sets[node_set].sizes)
        numbers = tf.reshape(tf.range(graphs.graph_count(graph) * k), [-1, 1, k])
        source = tf.reshape(tf.tile(numbers, [1, k, 1]), [-1])
        target = tf.reshape(tf.tile(tf.reshape(numbers, [-1, 1]), [1, k]), [-1])
        weight = tf.reshape(links * tf.cast(abs(links) > _SMALLEST_WEIGHT, links.dtype), [-1])
        edge_sets = {}
        for name, edges in graph.edge_sets.items():
            ends = [end for _, end in sorted(edges.adjacency.get_indices_dict().items())]
            first, second = ((n, tf.gather(cluster, i) if n == node_set else i) for n, i in ends)
            edge_sets[name] = graphs.edge_set(first, second, edges.features, edges.sizes)
        edge_sets[edge_set] = graphs.edge_set(
            (node_set, source), (node_set, target), {graphs.WEIGHT: weight}, ones * k * k
        )
        features = {tfgnn.HIDDEN_STATE: tf.reshape(states, [-1, states.shape[2]])}
        nodes = tfgnn.NodeSet.from_fields(sizes=ones * k, features=features)
        return graphs.with_sets(graph, {node_set: nodes}, edge_sets)


def _mean(graph: tfgnn.GraphTensor, per_graph: tf.Tensor) -> tf.Tensor:
    is_real = graphs.real_mask(graph)
    counted = tf.ones_like(per_graph) if is_real is None else tf.cast(is_real, per_graph.dtype)
    return tf.math.divide_no_nan(tf.reduce_sum(per_graph * counted), tf.reduce_sum(counted))
