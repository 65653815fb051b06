"""What to predict: TF-GNN's `_readout` node set, one node a row."""

from collections.abc import Mapping

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.features import Piece, size
from tfzoo.graphs.names import READOUT, SEED
from tfzoo.graphs.structure import adjacency, edge_set, graph_count, graph_ids, with_sets

# A node or edge feature: 1 where a transform added the row, and 0 on the user's own.
IS_VIRTUAL = "tfzoo.is_virtual"


def own_rows(piece: Piece) -> tf.Tensor | None:
    """Where the user's own nodes or edges are among virtual ones; None if there are no others."""
    if IS_VIRTUAL not in piece.features:
        return None
    return tf.cast(tf.where(piece[IS_VIRTUAL] == 0)[:, 0], tf.int32)


def without_virtual(piece: Piece, values: tf.Tensor) -> tf.Tensor:
    """The rows of `values` that belong to the user's own nodes or edges."""
    own = own_rows(piece)
    return values if own is None else ops.gather(values, own)


def _among_virtual(nodes: tfgnn.NodeSet, index: tf.Tensor) -> tf.Tensor:
    index = tf.cast(index, tf.int32)
    if IS_VIRTUAL not in nodes.features:
        return index
    place = tf.searchsorted(tf.cumsum(1 - nodes[IS_VIRTUAL]), index + 1)
    return tf.where(index < 0, index, place)


def with_readout(
    graph: tfgnn.GraphTensor, nodes: Mapping[str, tuple[str, tf.Tensor]]
) -> tfgnn.GraphTensor:
    """Asks for one row for each position in the index lists.

    Args:
      graph: Any earlier readout under the same keys is replaced.
      nodes: Key -> (node set name, `[rows]` indices). Node tasks have the key "seed"; tasks on
        pairs have "source" and "target". Virtual nodes do not count in the numbering.
    """
    nodes = {
        key: (name, _among_virtual(graph.node_sets[name], index))
        for key, (name, index) in nodes.items()
    }
    name, index = next(iter(nodes.values()))
    count = ops.rows(index)
    if graph.context.sizes.shape == [1]:
        sizes = tf.stack([count])
    else:
        ids = tf.gather(graph_ids(graph.node_sets[name]), index)
        sizes = ops.segment.reduce(tf.ones_like(ids), ids, graph_count(graph))
    rows = (READOUT, tf.range(count))
    return with_sets(
        graph,
        {READOUT: tfgnn.NodeSet.from_fields(sizes=sizes)},
        {f"{READOUT}/{key}": edge_set(ends, rows, sizes=sizes) for key, ends in nodes.items()},
    )


def readout_nodes(graph: tfgnn.GraphTensor, key: str) -> tf.Tensor | None:
    """For each row to predict, its node under `key`; None if the graph asks for no such rows.

    A graph with virtual nodes and no readout has all its other nodes as seeds.

    Args:
      graph: One graph, or several merged.
      key: "seed" for a node, or "source" or "target" for an end of a pair.
    """
    name = f"{READOUT}/{key}"
    if name not in graph.edge_sets:
        (nodes, *others) = graph.node_sets.values()
        return own_rows(nodes) if key == SEED and not others else None
    # As in TF-GNN, a row has one edge. Padding may give one none or several.
    edges = adjacency(graph, name)
    source = ops.in_range(edges.source, edges.num_sources, f"A {key} node")
    rows = size(graph.node_sets[READOUT])
    return tf.maximum(tf.math.unsorted_segment_max(source, edges.target, rows), 0)
