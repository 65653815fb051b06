"""Messages from edge to edge that never turn straight back."""

import tensorflow as tf

from tfzoo.ops import segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.keys import edge_keys
from tfzoo.ops.tracing import in_xla, per_trace, rows


def non_backtracking_sum(per_edge: tf.Tensor, edges: Adjacency) -> tf.Tensor:
    """For each edge `j -> i`, the sum over the edges `k -> j` with `k != i`.

    It is all that reaches `j` less what came from `i`, so its cost is linear in the edges however
    high the degrees are. An edge may have any number of reverse edges, or none.

    Args:
      per_edge: `[edges, width]`, in the order of `edges`.
      edges: Within one node set.

    Returns:
      `[edges, width]`.
    """
    pair, reverse_pair, pairs = _pair_numbers(edges)
    wide = segment.widened(per_edge)
    received = segment.gather(edges.pool(wide), edges.source)
    returning = segment.gather(segment.reduce(wide, pair, pairs), reverse_pair)
    return tf.cast(received - returning, per_edge.dtype)


@per_trace
def _pair_numbers(edges: Adjacency) -> tuple[tf.Tensor, tf.Tensor, int | tf.Tensor]:
    """A number for each edge's (source, target) and for its reverse, and a bound on them."""
    keys = tf.concat(
        [edge_keys(edges.source, edges.target), edge_keys(edges.target, edges.source)], axis=0
    )
    if in_xla():
        numbers = tf.searchsorted(tf.sort(keys), keys)
        bound = rows(keys)
    else:
        distinct, numbers = tf.unique(keys)
        bound = tf.size(distinct)
    count = rows(edges.source)
    return numbers[:count], numbers[count:], bound
