"""The product of adjacencies as sets of neighbours, with a cap on how many a node keeps."""

from collections.abc import Sequence

import tensorflow as tf

from tfzoo.errors import InputError
from tfzoo.ops import grouping
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.relational import ranges
from tfzoo.ops.tracing import checked, in_xla

MAX_WALKS = 100_000_000
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def compose(
    steps: Sequence[Adjacency], fan_out: int | None, number: tf.Tensor, self_loops: bool = False
) -> Adjacency:
    """An edge from `j` to `i`, once, wherever a walk along `steps` leads from `j` to `i`.

    Walks are followed back from their last node, and that keeps at most `fan_out` of the nodes it
    has reached after each step: evenly spaced ones, by ascending number. So a hub costs no more
    than a node with `fan_out` edges.

    Args:
      steps: Each one's receivers are the next one's senders.
      fan_out: The cap, or None.
      number: `[receivers]`. Where the even spacing starts follows from it alone.
      self_loops: Whether each receiver is then made its own sender too.
    """
    if in_xla():
        raise InputError("A metapath's shapes depend on the edges, so XLA cannot run it.")
    phase = tf.cast(number, tf.float64) * _GOLDEN_RATIO % 1
    receivers = steps[-1].num_targets
    everyone = tf.range(tf.cast(receivers, tf.int32))
    start = Adjacency(everyone, everyone, receivers, receivers, is_sorted=True)
    reached = _extended(start, _distinct(steps[-1].sorted()), fan_out, phase)
    for step in steps[-2::-1]:
        reached = _distinct(_extended(reached, _distinct(step.sorted()), fan_out, phase))
        reached = _extended(start, reached, fan_out, phase)
    if not self_loops:
        return reached
    source, target = (tf.concat([end, everyone], 0) for end in (reached.source, reached.target))
    return _distinct(Adjacency(source, target, receivers, receivers))


def _distinct(adjacency: Adjacency) -> Adjacency:
    """Each edge once, by target and then by source."""
    edges = grouping.by_both_ends(adjacency)
    return grouping.only(edges, grouping.is_new(edges))


def _extended(
    walks: Adjacency, step: Adjacency, fan_out: int | None, phase: tf.Tensor
) -> Adjacency:
    """Sorted `walks`, each begun one `step` earlier in at most `fan_out` ways."""
    first = tf.gather(tf.cumsum(step.in_degree(), exclusive=True), walks.source)
    ways = tf.gather(step.in_degree(), walks.source)
    taken = ways if fan_out is None else tf.minimum(ways, fan_out)
    total = tf.reduce_sum(tf.cast(taken, tf.int64))
    message = f"Lower fan_out: a metapath may have {MAX_WALKS:,} walks, and this one has"
    walk, turn = ranges(tf.zeros_like(taken), checked(taken, total <= MAX_WALKS, message, total))
    first, ways, taken, target = (tf.gather(t, walk) for t in (first, ways, taken, walks.target))
    offset = tf.cast(tf.gather(phase, target) * tf.cast(ways, tf.float64), tf.int64)
    place = (tf.cast(turn, tf.int64) * tf.cast(ways, tf.int64) + offset) // tf.cast(taken, tf.int64)
    source = tf.gather(step.source, first + tf.cast(place, tf.int32))
    return Adjacency(source, target, step.num_sources, walks.num_targets, is_sorted=True)
