"""Each user's links as a history: every item once, and how recent it is."""

import math

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.features import edge_weight
from tfzoo.graphs.preprocessing import transform
from tfzoo.ops.keys import edge_keys

# A raw edge feature, `[edges]` float64. Only the order of its values matters.
TIME = "time"
# Edge features, `[edges]`, that `link_history` adds.
STRENGTH = "tfzoo.link_strength"
LATER_LINKS = "tfzoo.later_links"


@transform("link_history", hops=1)
def link_history(graph: tfgnn.GraphTensor, edge_set: str) -> tfgnn.GraphTensor:
    """Gives each edge a `STRENGTH`, and `LATER_LINKS` in place of its `TIME` if it has one.

    The first edge of a pair has the strength 1, or `log2(1 + weight)` for the sum of the pair's
    weights. Its repeats have 0. A pair counts from its earliest time, and an unknown time is the
    latest. Of a source's other links, one of the same time counts as half a later one.

    Args:
      graph: The raw graph.
      edge_set: From users to items.
    """
    edges = graph.edge_sets[edge_set]
    source = tf.cast(edges.adjacency.source, tf.int32)
    first = ops.grouping.first_places(edge_keys(edges.adjacency.target, source))
    count = tf.size(first)
    is_first = first == tf.range(count)
    features = dict(edges.features)
    features[STRENGTH] = tf.cast(is_first, tf.float32)
    if (weight := edge_weight(edges)) is not None:
        total = tf.math.unsorted_segment_sum(tf.cast(weight, tf.float32), first, count)
        features[STRENGTH] = tf.math.log1p(total) / math.log(2)
    if TIME in features:
        time = tf.cast(features.pop(TIME), tf.float64)
        time = tf.where(tf.math.is_nan(time), time.dtype.max, time)
        time = tf.math.unsorted_segment_min(time, first, count)
        features[LATER_LINKS] = _later(tf.where(is_first, source, -1), time)
    for name in features.keys() & {STRENGTH, LATER_LINKS}:
        features[name] = tf.ensure_shape(features[name], source.shape)
    return graph.replace_features(edge_sets={edge_set: features})


def _later(owner: tf.Tensor, time: tf.Tensor) -> tf.Tensor:
    keys = edge_keys(tf.searchsorted(tf.sort(time), time), owner)
    ordered = tf.sort(keys)
    end = tf.searchsorted(ordered, edge_keys(tf.zeros_like(owner), owner + 1))
    left, right = (end - tf.searchsorted(ordered, keys, side) for side in ("left", "right"))
    return tf.cast(left + right - 1, tf.float32) / 2
