"""Making edges go both ways, in TensorFlow ops so that an export takes a list as users keep it."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.features import size
from tfzoo.graphs.names import WEIGHT
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.relations import with_reverse_edges
from tfzoo.graphs.structure import edge_set, ends, graph_count, graph_ids, ordinary, with_sets


@transform("undirected")
def undirected(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """Each linked pair once in each direction, however often and whichever way it is listed.

    The weights of repeats add up, and the heavier direction counts. Other features are those of
    a pair's first edge. An edge set between two node sets gains a reverse.
    """
    within = [name for name in ordinary(graph.edge_sets) if len({*ends(graph, name)}) == 1]
    between = [name for name in ordinary(graph.edge_sets) if name not in within]
    graph = with_sets(graph, edge_sets={k: _both_ways(graph, graph.edge_sets[k]) for k in within})
    return with_reverse_edges(graph, between) if between else graph


def _both_ways(graph: tfgnn.GraphTensor, edges: tfgnn.EdgeSet) -> tfgnn.EdgeSet:
    name = edges.adjacency.source_name
    nodes = size(graph.node_sets[name])
    source, target = edges.adjacency.source, edges.adjacency.target
    low, high = tf.minimum(source, target), tf.maximum(source, target)
    keys, pair = tf.unique(tf.cast(low, tf.int64) * 2**32 + tf.cast(high, tf.int64))
    first = tf.math.unsorted_segment_min(tf.range(tf.size(pair)), pair, tf.size(keys))
    features = {key: tf.gather(value, first) for key, value in edges.features.items()}
    if WEIGHT in features:
        side = 2 * pair + tf.cast(source < target, tf.int32)
        totals = tf.math.unsorted_segment_sum(edges[WEIGHT], side, 2 * tf.size(keys))
        is_listed = tf.math.unsorted_segment_max(tf.ones_like(side), side, 2 * tf.size(keys)) > 0
        totals = tf.where(is_listed, totals, totals.dtype.min)
        features[WEIGHT] = tf.maximum(totals[::2], totals[1::2])

    low, high = tf.gather(low, first), tf.gather(high, first)
    mirrored = tf.cast(tf.where(low != high)[:, 0], tf.int32)
    both = ops.Adjacency(
        tf.concat([low, tf.gather(high, mirrored)], axis=0),
        tf.concat([high, tf.gather(low, mirrored)], axis=0),
        nodes,
        nodes,
    )
    ordered = both.sorted()
    if features:
        rows = both.sort(tf.concat([tf.range(tf.size(keys)), mirrored], axis=0))
        features = {key: tf.gather(value, rows) for key, value in features.items()}
    owner = graph_ids(graph.node_sets[name])
    sizes = ops.segment.reduce(ordered.in_degree(), owner, graph_count(graph))
    return edge_set((name, ordered.source), (name, ordered.target), features, sizes)
