"""Transforms that add nodes or edges. What they add is marked, and never gets a prediction."""

from collections.abc import Callable

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs import structure
from tfzoo.graphs.features import Piece, size
from tfzoo.graphs.names import WEIGHT
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.readout import IS_VIRTUAL
from tfzoo.graphs.transforms.paths import SimpleGraph, checked_edges, sets_within


@transform("virtual_node")
def virtual_node(graph: tfgnn.GraphTensor, edge_set: str | None = None) -> tfgnn.GraphTensor:
    """Gives each graph one more node, with zeros for features and an edge to and from each node."""
    node_set, edge_set = sets_within(graph, edge_set, "virtual_node")
    nodes = graph.node_sets[node_set]
    owner = structure.graph_ids(nodes)
    _, fields = _extended(nodes, tf.range(structure.graph_count(graph)))
    moved = tf.range(size(nodes)) + owner

    def renumbered(name: str, index: tf.Tensor) -> tuple[str, tf.Tensor]:
        return name, tf.gather(moved, index) if name == node_set else index

    edge_sets = {
        name: structure.edge_set(
            renumbered(edges.adjacency.source_name, edges.adjacency.source),
            renumbered(edges.adjacency.target_name, edges.adjacency.target),
            edges.features,
            edges.sizes,
        )
        for name, edges in graph.edge_sets.items()
    }
    graph = structure.with_sets(graph, {node_set: tfgnn.NodeSet.from_fields(**fields)}, edge_sets)
    hub = tf.gather(tf.cumsum(fields["sizes"]) - 1, owner)
    return _with_edges(graph, edge_set, tf.concat([moved, hub], 0), tf.concat([hub, moved], 0))


@transform("two_hop")
def two_hop(graph: tfgnn.GraphTensor, edge_set: str | None = None) -> tfgnn.GraphTensor:
    """Adds an edge wherever two edges lead from one node to another, and no single edge does."""
    _, edge_set = sets_within(graph, edge_set, "two_hop")
    leaving = SimpleGraph.of(checked_edges(graph, edge_set).reversed(), undirected=False)
    added = leaving.two_hops_on()
    return _with_edges(graph, edge_set, added.source, added.target)


def _with_edges(
    graph: tfgnn.GraphTensor, name: str, source: tf.Tensor, target: tf.Tensor
) -> tfgnn.GraphTensor:
    edges = graph.edge_sets[name]
    node_set = structure.ends(graph, name)[0]
    placed, fields = _extended(
        edges, tf.gather(structure.graph_ids(graph.node_sets[node_set]), target)
    )
    ends = (
        (node_set, placed(tf.cast(given, tf.int32), added))
        for given, added in ((edges.adjacency.source, source), (edges.adjacency.target, target))
    )
    return structure.with_sets(graph, edge_sets={name: structure.edge_set(*ends, **fields)})


def _extended(piece: Piece, owners: tf.Tensor) -> tuple[Callable[..., tf.Tensor], dict]:
    """A blank row for each of these graphs, after the rows that the graph has.

    Returns:
      What puts the values of the old rows and of the new ones into place, and the set's fields.
    """
    added = ops.rows(owners)
    graphs = ops.rows(piece.sizes)
    features = {}
    if piece.sizes.shape == [1]:
        order = None
        sizes = tf.stack([size(piece) + added])
    else:
        owner = tf.concat([structure.graph_ids(piece), owners], axis=0)
        order, sizes = ops.grouping.grouped(owner, graphs, tf.range(ops.rows(owner)))
        order = tf.ensure_shape(order, owner.shape)

    def placed(old: tfgnn.Field, new: tfgnn.Field) -> tfgnn.Field:
        both = tf.concat([old, new], axis=0)
        return both if order is None else tf.gather(both, order)

    for name, value in {IS_VIRTUAL: tf.zeros([size(piece)], tf.int32), **piece.features}.items():
        if isinstance(value, tf.RaggedTensor):
            blank = tf.RaggedTensor.from_row_splits(
                value.values[:0], tf.zeros([added + 1], value.row_splits.dtype), validate=False
            )
        else:
            fill = tf.ones if name in (IS_VIRTUAL, WEIGHT) else tf.zeros
            blank = fill([added, *value.shape[1:]], value.dtype)
        features[name] = placed(value, blank)
    return placed, {"sizes": sizes, "features": features}
