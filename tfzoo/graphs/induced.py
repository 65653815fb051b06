"""The subgraph that some nodes induce."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.features import Piece
from tfzoo.graphs.structure import edge_set, with_sets


def induced_subgraph(graph: tfgnn.GraphTensor, node_set: str, kept: tf.Tensor) -> tfgnn.GraphTensor:
    """The nodes that the mask `kept` marks and the edges among them, all in their old order.

    Args:
      graph: One graph, or several merged.
      node_set: The one to thin out.
      kept: `[nodes]` booleans.
    """
    new_number = tf.cumsum(tf.cast(kept, tf.int32), exclusive=True)
    edge_sets = {}
    for name, edges in graph.edge_sets.items():
        ends = [end for _, end in sorted(edges.adjacency.get_indices_dict().items())]
        masks = [tf.gather(kept, index) for nodes, index in ends if nodes == node_set]
        if masks:
            rows = _marked(masks[0] & masks[-1])
            left = ((nodes, tf.gather(index, rows)) for nodes, index in ends)
            source, target = (
                (nodes, tf.gather(new_number, index) if nodes == node_set else index)
                for nodes, index in left
            )
            edge_sets[name] = edge_set(source, target, **_part(edges, rows))
    nodes = tfgnn.NodeSet.from_fields(**_part(graph.node_sets[node_set], _marked(kept)))
    return with_sets(graph, {node_set: nodes}, edge_sets)


def _marked(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


def _part(piece: Piece, rows: tf.Tensor) -> dict[str, tf.Tensor | tfgnn.Fields]:
    """The sizes and features of a set's ascending `rows`."""
    bounds = tf.searchsorted(rows, tf.cumsum(tf.pad(tf.cast(piece.sizes, tf.int32), [[1, 0]])))
    features = {
        name: (ops.gather if isinstance(x, tf.Tensor) and x.dtype.is_floating else tf.gather)(
            x, rows
        )
        for name, x in piece.features.items()
    }
    sizes = tf.ensure_shape(bounds[1:] - bounds[:-1], piece.sizes.shape)
    return {"sizes": sizes, "features": features}
