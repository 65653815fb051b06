"""Padding to fixed sizes, and the mask that tells real rows from it."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.graphs.features import Piece, with_features
from tfzoo.graphs.names import IS_REAL
from tfzoo.graphs.structure import graph_ids


def pad(graph: tfgnn.GraphTensor, sizes: tfgnn.SizeConstraints) -> tfgnn.GraphTensor:
    """`tfgnn.pad_to_total_sizes`, with the mask kept inside the graph."""
    padded, is_real = tfgnn.pad_to_total_sizes(graph, sizes)
    if IS_REAL in graph.context.features:
        return padded
    return with_features(padded, context={IS_REAL: is_real})


def real_mask(graph: tfgnn.GraphTensor, piece: Piece | None = None) -> tf.Tensor | None:
    """Which graphs, or which of a set's rows, are real. None means all of them."""
    is_real = graph.context.features.get(IS_REAL)
    if is_real is None or piece is None:
        return is_real
    return tf.gather(is_real, graph_ids(piece))
