"""The known labels of a node's neighbours, as an input that cannot leak its own."""

from collections.abc import Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs import features
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.structure import ends, non_auxiliary
from tfzoo.graphs.transforms.paths import checked_edges
from tfzoo.ops.keys import edge_keys

# A raw node feature, `[nodes]`: a class's name or "", or a value or NaN.
KNOWN_LABEL = "known_label"
# What this step makes of it. It is no part of the states, which travel along edges and back.
NEIGHBOR_LABELS = "tfzoo.neighbor_labels"


@transform("neighbor_labels", hops=1)
def neighbor_labels(
    graph: tfgnn.GraphTensor,
    node_set: str,
    classes: Sequence[str] = (),
    quantiles: Sequence[float] = (),
) -> tfgnn.GraphTensor:
    """Replaces the feature "known_label" by a summary of the labels of each node's neighbours.

    The summary is each class's count among the `n` distinct neighbours with a label, over `n + 1`.
    Values count in the classes that `quantiles` part. Only a model's last layer reads it, so a
    node's own label never reaches its own prediction, in training or later.

    Args:
      graph: Raw. Edges count in both directions, and only within `node_set`.
      node_set: The one with the labels.
      classes: Their names, if labels are classes.
      quantiles: Ascending bounds, if they are values.

    Returns:
      The graph with the feature "tfzoo.neighbor_labels", `[nodes, classes]`.
    """
    own = dict(graph.node_sets[node_set].features)
    label = own.pop(KNOWN_LABEL)
    if classes:
        known = tf.cast(label[:, None] == tf.constant(classes), tf.float32)
    else:
        place = tf.searchsorted(tf.constant(quantiles, label.dtype), label)
        known = tf.one_hot(tf.where(tf.math.is_nan(label), -1, place), len(quantiles) + 1)
    within = [
        checked_edges(graph, name)
        for name in non_auxiliary(graph.edge_sets)
        if ends(graph, name) == (node_set,) * 2
    ]
    source = tf.concat([end for edges in within for end in (edges.source, edges.target)], axis=0)
    target = tf.concat([end for edges in within for end in (edges.target, edges.source)], axis=0)
    is_first = ops.grouping.first_places(edge_keys(source, target)) == tf.range(tf.size(source))
    count = features.size(graph.node_sets[node_set])
    weight = tf.cast(is_first & (source != target), tf.float32)
    counts = ops.aggregate(known, ops.Adjacency(source, target, count, count), "sum", weight)
    shares = counts / (tf.reduce_sum(counts, axis=1, keepdims=True) + 1)
    own[NEIGHBOR_LABELS] = tf.ensure_shape(shares, [None, known.shape[1]])
    return graph.replace_features(node_sets={node_set: own})
