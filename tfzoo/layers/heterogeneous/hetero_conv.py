"""Any convolution, on a heterogeneous graph."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, choose
from tfzoo.layers.conv.base import Conv
from tfzoo.layers.heterogeneous.base import NodeStates, Route, TypedConv, with_states
from tfzoo.layers.registry import CONVS


class HeteroConv(TypedConv):
    """Any convolution on a heterogeneous graph: a copy with its own weights for each edge set.

    One that is defined within a node set only runs on the union of an edge set's two ends, with
    the edges in both directions. Their states must then be equally wide.

        x'_i = x_i W_type + b_type + sum_r conv_r(x)_i

    `r` runs over the edge sets that lead to `i`'s node set. `layer(graph)` returns the graph with
    `[nodes, units]` states.

    Args:
      conv: A name in `CONVS`.
      units: The output width.
      **kwargs: See `TypedConv`.

    Example:
      >>> nodes = {"user": np.eye(2), "item": np.eye(3)}
      >>> edges = {"buys": ("user", [0, 1], "item", [0, 0])}
      >>> graph = tfzoo.graphs.heterogeneous_graph(nodes, edges)
      >>> tfzoo.layers.HeteroConv("sage", 8)(graph).node_sets["item"]["hidden_state"].shape
      TensorShape([3, 8])
    """

    def __init__(self, conv: str, units: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.entry = choose("convolution", conv, CONVS)

    def make_routes(self, graph: tfgnn.GraphTensor, edge_sets: Sequence[str]) -> list[Route]:
        return [Route(*graphs.ends(graph, name), (name,)) for name in edge_sets]

    def make_conv(self, graph: tfgnn.GraphTensor, route: Route) -> Conv:
        return self.entry.create(self.units, **self.conv_options)

    def send(
        self, conv: Conv, graph: tfgnn.GraphTensor, route: Route, x: NodeStates, training: bool
    ) -> tf.Tensor:
        (name,) = route.edge_sets
        ends = {end: ops.to_dense(x[end]) for end in (route.sender, route.receiver)}
        graph = with_states(graph, ends)
        if self.entry.bipartite or route.sender == route.receiver:
            return conv.run(conv.read(graph, name), training)
        union, receivers = _union(graph, name)
        return ops.gather(conv.run(conv.read(union, graphs.EDGES), training), receivers)


def _union(graph: tfgnn.GraphTensor, edge_set_name: str) -> tuple[tfgnn.GraphTensor, tf.Tensor]:
    """An edge set's two ends as one undirected graph, and where its receivers are in that."""
    edges = graph.edge_sets[edge_set_name]
    names = graphs.ends(graph, edge_set_name)
    senders, receivers = (graph.node_sets[name] for name in names)
    states = [nodes[tfgnn.HIDDEN_STATE] for nodes in (senders, receivers)]
    if states[0].shape[1] != states[1].shape[1]:
        raise InputError(f"This convolution needs equally wide states on {' and '.join(names)}.")

    def places(nodes: tfgnn.NodeSet, others_before: tf.Tensor) -> tf.Tensor:
        shift = tf.gather(tf.cast(others_before, tf.int32), graphs.graph_ids(nodes))
        return tf.range(graphs.size(nodes)) + shift

    # Each graph's nodes stay together.
    sent = places(senders, tf.cumsum(receivers.sizes, exclusive=True))
    received = places(receivers, tf.cumsum(senders.sizes))
    order = tf.math.invert_permutation(tf.concat([sent, received], axis=0))
    x = {tfgnn.HIDDEN_STATE: ops.gather(tf.concat(states, axis=0), order)}
    nodes = tfgnn.NodeSet.from_fields(sizes=senders.sizes + receivers.sizes, features=x)
    ends = tf.gather(sent, edges.adjacency.source), tf.gather(received, edges.adjacency.target)
    source, target = (tf.reshape(tf.stack(pair, axis=1), [-1]) for pair in (ends, ends[::-1]))
    twice = tf.range(ops.rows(source)) // 2
    features = {name: tf.gather(value, twice) for name, value in edges.features.items()}
    both_ways = graphs.edge_set(
        (graphs.NODES, source), (graphs.NODES, target), features, 2 * edges.sizes
    )
    union = tfgnn.GraphTensor.from_pieces(
        graph.context, {graphs.NODES: nodes}, {graphs.EDGES: both_ways}
    )
    return union, received
