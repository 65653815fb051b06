"""Padding to fixed sizes, and the mask that tells real rows from it."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.graphs.features import Piece, size, with_features
from tfzoo.graphs.names import IS_REAL, WEIGHT
from tfzoo.graphs.structure import graph_ids, non_auxiliary


def pad(graph: tfgnn.GraphTensor, sizes: tfgnn.SizeConstraints) -> tfgnn.GraphTensor:
    """`tfgnn.pad_to_total_sizes`, with the mask kept inside the graph.

    Args:
      graph: One graph, or several merged.
      sizes: The totals of graphs, nodes and edges to reach.
    """
    padded, is_real = tfgnn.pad_to_total_sizes(graph, sizes)
    if IS_REAL in graph.context.features:
        return padded
    return with_features(padded, context={IS_REAL: is_real})


def pad_batch(graph: tfgnn.GraphTensor, sizes: tfgnn.SizeConstraints) -> tfgnn.GraphTensor:
    """`pad`, with weights that are zero on the padding's edges, even in an unweighted graph.

    Those edges all loop on one node, whose state a deep sum would otherwise grow to infinity.

    Args:
      graph: One graph, or several merged.
      sizes: The totals of graphs, nodes and edges to reach.
    """
    weighted = {
        name: {WEIGHT: tf.ones([size(graph.edge_sets[name])]), **graph.edge_sets[name].features}
        for name in non_auxiliary(graph.edge_sets)
    }
    return pad(graph.replace_features(edge_sets=weighted), sizes)


def real_mask(graph: tfgnn.GraphTensor, piece: Piece | None = None) -> tf.Tensor | None:
    """Which graphs, or which of a set's rows, are real. None means all of them.

    Args:
      graph: Padded or not.
      piece: One of its sets; None asks about its graphs.
    """
    is_real = graph.context.features.get(IS_REAL)
    if is_real is None or piece is None:
        return is_real
    return tf.gather(is_real, graph_ids(piece))
