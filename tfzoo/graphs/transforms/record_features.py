"""Transforms for graphs as other tools store them."""

from collections.abc import Mapping, Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import choose
from tfzoo.graphs.features import Piece
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.structure import edge_set, non_auxiliary, with_sets


@transform("flip_edges", hops=0)
def flip_edges(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """Turns each edge round. TF-GNN's sampler points them away from the seed."""
    flipped = {}
    for name in non_auxiliary(graph.edge_sets):
        edges = graph.edge_sets[name]
        ends = edges.adjacency.get_indices_dict()
        flipped[name] = edge_set(
            ends[tfgnn.TARGET], ends[tfgnn.SOURCE], edges.features, edges.sizes
        )
    return with_sets(graph, edge_sets=flipped)


@transform("as_columns", hops=0)
def as_columns(
    graph: tfgnn.GraphTensor, kinds: Mapping[str, Mapping[str, str]]
) -> tfgnn.GraphTensor:
    """Gives features the shapes that `encode_columns` reads.

    Args:
      graph: Its other features stay.
      kinds: By set and feature: "category" for one text a row, or "numbers" for a row of floats.
    """

    def changed(name: str, piece: Piece) -> tfgnn.Fields:
        features = dict(piece.features)
        for key, kind in kinds[name].items():
            x = choose(f"feature of {name}", key, features)
            if kind == "category":
                features[key] = tf.reshape(x if x.dtype == tf.string else tf.as_string(x), [-1])
            else:
                features[key] = tf.reshape(tf.cast(x, tf.float32), [-1, x.shape[1:].num_elements()])
        return features

    return graph.replace_features(
        node_sets={k: changed(k, piece) for k, piece in graph.node_sets.items() if k in kinds},
        edge_sets={k: changed(k, piece) for k, piece in graph.edge_sets.items() if k in kinds},
    )


@transform("one_hot_codes", hops=0)
def one_hot_codes(
    graph: tfgnn.GraphTensor, sizes: Mapping[str, Sequence[int]]
) -> tfgnn.GraphTensor:
    """Replaces states whose columns hold codes below `sizes[set]` with those codes one-hot."""

    def encoded(name: str, piece: Piece) -> tfgnn.Fields:
        codes = tf.cast(piece[tfgnn.HIDDEN_STATE], tf.int32)
        is_known = tf.reduce_all((codes >= 0) & (codes < tf.constant(sizes[name])))
        codes = ops.checked(codes, is_known, f"The codes of {name} must be below {sizes[name]}.")
        columns = map(tf.one_hot, tf.unstack(codes, len(sizes[name]), axis=1), sizes[name])
        return {**piece.features, tfgnn.HIDDEN_STATE: tf.concat(list(columns), axis=1)}

    return graph.replace_features(
        node_sets={k: encoded(k, piece) for k, piece in graph.node_sets.items() if k in sizes},
        edge_sets={k: encoded(k, piece) for k, piece in graph.edge_sets.items() if k in sizes},
    )
