"""Making edges go both ways, in TensorFlow ops so that an export takes a list as users keep it."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.names import WEIGHT
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.relations import with_reverse_edges
from tfzoo.graphs.structure import edge_set, ends, graph_count, graph_ids, non_auxiliary, with_sets
from tfzoo.graphs.transforms.paths import checked_edges
from tfzoo.ops.keys import edge_keys


@transform("undirected", hops=0)
def undirected(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """Each linked pair once in each direction, however often and whichever way it is listed.

    The weights of repeats add up, and the heavier direction counts. Other features are those of
    a pair's first edge. An edge set between two node sets gains a reverse.

    Args:
      graph: One graph, or several merged.
    """
    within = [name for name in non_auxiliary(graph.edge_sets) if len({*ends(graph, name)}) == 1]
    between = [name for name in non_auxiliary(graph.edge_sets) if name not in within]
    graph = with_sets(graph, edge_sets={k: _both_ways(graph, k) for k in within})
    return with_reverse_edges(graph, between) if between else graph


def _both_ways(graph: tfgnn.GraphTensor, name: str) -> tfgnn.EdgeSet:
    given = checked_edges(graph, name)
    (node_set, _) = ends(graph, name)
    nodes = given.num_targets
    rows = tf.range(tf.size(given.source))
    features = {}
    low = tf.minimum(given.source, given.target)
    high = tf.maximum(given.source, given.target)
    first = ops.grouping.first_places(edge_keys(high, low))
    is_first = first == rows
    # Grouping drops what is sent to `nodes`: repeats, and a loop's second direction.
    sent_to = [tf.where(is_first, high, nodes), tf.where(is_first & (low != high), low, nodes)]
    target = tf.concat(sent_to, axis=0)
    source = tf.concat([low, high], axis=0)
    if own := dict(graph.edge_sets[name].features):
        if WEIGHT in own:
            own[WEIGHT] = _heavier(
                own[WEIGHT], 2 * first + tf.cast(given.source < given.target, tf.int32)
            )
        kept, _ = ops.grouping.grouped(target, nodes, tf.tile(rows, [2]))
        features = {key: tf.gather(value, kept) for key, value in own.items()}
    source, degree = ops.grouping.grouped(target, nodes, source)
    target = ops.segment.ids_from_sizes(degree, tf.size(source))
    sizes = ops.segment.reduce(degree, graph_ids(graph.node_sets[node_set]), graph_count(graph))
    return edge_set((node_set, source), (node_set, target), features, sizes)


def _heavier(weight: tf.Tensor, side: tf.Tensor) -> tf.Tensor:
    """For each row `r`, the greater of the total weights on the sides `2 r` and `2 r + 1`."""
    totals = tf.math.unsorted_segment_sum(weight, side, 2 * tf.size(side))
    is_listed = ops.grouping.counts(side, 2 * tf.size(side)) > 0
    totals = tf.where(ops.segment.broadcastable(is_listed, totals), totals, totals.dtype.min)
    return tf.maximum(totals[::2], totals[1::2])
