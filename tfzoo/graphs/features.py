"""Reading and replacing node states, dense or sparse.

A GraphTensor takes no SparseTensor, so a sparse feature `f` of width 1433 is two ragged ones:
`f.ids_of_1433` and `f.values`. The name carries the width so that it survives every round trip.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import check_choice
from tfzoo.graphs.names import WEIGHT

Piece: TypeAlias = tfgnn.NodeSet | tfgnn.EdgeSet


def sparse_names(width: int, feature: str = tfgnn.HIDDEN_STATE) -> tuple[str, str]:
    """The names of a sparse feature's ids and values.

    Args:
      width: The number of columns.
      feature: The name of the states.
    """
    return f"{feature}.ids_of_{width}", f"{feature}.values"


def sparse_width(names: Iterable[str], feature: str = tfgnn.HIDDEN_STATE) -> int | None:
    """The width of `feature` if `names` hold it in sparse form."""
    prefix = f"{feature}.ids_of_"
    return next((int(n.removeprefix(prefix)) for n in names if n.startswith(prefix)), None)


def sparse_features(
    ids: tf.RaggedTensor, values: tf.Tensor, width: int, feature: str = tfgnn.HIDDEN_STATE
) -> dict[str, tf.RaggedTensor]:
    """The two features for ragged column `ids` and their flat `values`. Repeats add up.

    Args:
      ids: `[nodes, (entries)]`.
      values: `[entries]`.
      width: The number of columns.
      feature: The name of the states.
    """
    ids = tf.cast(ids, tf.int32).with_row_splits_dtype(tf.int32)
    return dict(zip(sparse_names(width, feature), (ids, ids.with_values(values)), strict=True))


def from_sparse_matrix(matrix: scipy.sparse.sparray) -> dict[str, tf.RaggedTensor]:
    """The two features for a SciPy matrix of node states.

    Args:
      matrix: `[nodes, width]`.
    """
    csr = scipy.sparse.csr_array(matrix, dtype=np.float32)
    ids = tf.RaggedTensor.from_row_splits(csr.indices, csr.indptr, validate=False)
    return sparse_features(ids, tf.constant(csr.data), csr.shape[1])


def from_dense_matrix(x: tf.Tensor) -> dict[str, tf.RaggedTensor]:
    """The two features for node states that are mostly zero.

    Args:
      x: `[nodes, width]`.
    """
    at = tf.where(x)
    counts = ops.segment.reduce(tf.ones_like(at[:, 0]), at[:, 0], ops.rows(x), is_sorted=True)
    ids = tf.RaggedTensor.from_row_lengths(at[:, 1], counts, validate=False)
    return sparse_features(ids, tf.gather_nd(x, at), x.shape[1])


def has_states(piece: Piece | tfgnn.Context, feature: str = tfgnn.HIDDEN_STATE) -> bool:
    """Whether the feature is there, in either form.

    Args:
      piece: A node set, an edge set or the context.
      feature: The name of the states.
    """
    return feature in piece.features or sparse_width(piece.features, feature) is not None


def states(piece: Piece, feature: str = tfgnn.HIDDEN_STATE) -> ops.States:
    """The feature as a tensor, or as a SparseTensor that `ops.linear` reads.

    Args:
      piece: A node set or an edge set.
      feature: The name of the states.
    """
    width = sparse_width(piece.features, feature)
    if feature in piece.features or width is None:
        check_choice("feature", feature, piece.features)
        return piece[feature]
    ids, values = (piece[name] for name in sparse_names(width, feature))
    row = ops.segment.ids_from_sizes(ids.row_lengths(), ops.rows(ids.values))
    column = ops.in_range(ids.values, width, "A feature id")
    indices, shape = ops.Adjacency(column, row, width, size(piece)).matrix()
    result = tf.SparseTensor(indices, values.values, shape)
    result.set_shape([ids.shape[0], width])
    return result


def without_states(features: tfgnn.Fields, feature: str = tfgnn.HIDDEN_STATE) -> tfgnn.Fields:
    """`features` less both forms of `feature`."""
    return {k: v for k, v in features.items() if k != feature and not k.startswith(f"{feature}.")}


def with_features(
    graph: tfgnn.GraphTensor,
    node_sets: Mapping[str, tfgnn.Fields] | None = None,
    *,
    context: tfgnn.Fields | None = None,
) -> tfgnn.GraphTensor:
    """Adds or replaces features and keeps the rest, unlike `replace_features`.

    Args:
      graph: One graph, or several merged.
      node_sets: New features, each `[nodes, ...]`, by node set.
      context: New features, each `[graphs, ...]`.
    """
    merged = {}
    for name, added in (node_sets or {}).items():
        kept = graph.node_sets[name].features
        if tfgnn.HIDDEN_STATE in added or sparse_width(added):
            kept = without_states(kept)
        merged[name] = {**kept, **added}
    return graph.replace_features(
        node_sets=merged, context=context and {**graph.context.features, **context}
    )


def edge_weight(edge_set: tfgnn.EdgeSet, feature: str | None = WEIGHT) -> tf.Tensor | None:
    """The `[edges]` weights. Only the default feature may be absent.

    Args:
      edge_set: Of a graph.
      feature: The weights' name. None gives None.
    """
    if feature is None or (feature == WEIGHT and feature not in edge_set.features):
        return None
    check_choice("edge feature", feature, edge_set.features)
    weight = edge_set[feature]
    return weight if weight.shape.rank == 1 else tf.squeeze(weight, axis=1)


def size(piece: Piece) -> int | tf.Tensor:
    """How many nodes or edges a set has: a Python number where that is known while tracing.

    Args:
      piece: A node set or an edge set.
    """
    if piece.spec.total_size is not None:
        return piece.spec.total_size
    if isinstance(piece, tfgnn.EdgeSet):
        return ops.rows(piece.adjacency.source)
    # XLA can size a tensor from another's shape, but not from computed values.
    for feature in piece.features.values():
        if isinstance(feature, tf.RaggedTensor):
            return ops.rows(feature.row_splits) - 1
        return ops.rows(feature)
    return tf.cast(tf.reduce_sum(piece.sizes), tf.int32)
