"""Attention between all pairs of nodes within each graph of a batch."""

from typing import NamedTuple

import tensorflow as tf

from tfzoo.errors import InputError
from tfzoo.ops import segment
from tfzoo.ops.dropping import dropout as dropped
from tfzoo.ops.tracing import checked, in_xla, per_trace, rows

# Each takes four bytes, in several tensors of every layer.
MAX_SCORES = 2**29
_BUCKETS = 4
_TOO_LARGE = (
    "Attention between all nodes of a graph needs heads x the squares of the graphs' sizes in a "
    f"batch to stay below about {MAX_SCORES:,}. Lower batch_size or heads, or use a model that "
    "attends along edges only, such as transformer."
)


class _Bucket(NamedTuple):
    """Graphs that are padded to one length.

    Attributes:
      nodes: `[graphs, length]` node numbers. Padding repeats a graph's last.
      is_node: Likewise; false on padding.
    """

    nodes: tf.Tensor
    is_node: tf.Tensor


def attention_within_graphs(
    query: tf.Tensor, key: tf.Tensor, value: tf.Tensor, sizes: tf.Tensor, dropout: float = 0.0
) -> tf.Tensor:
    """`out_i = sum_j softmax_j(query_i . key_j) value_j` over the nodes `j` of `i`'s own graph.

    Graphs go into a few buckets by size, so one large graph does not pad all others to its size.

    Args:
      query: `[nodes, heads, width]`, scaled already.
      key: `[nodes, heads, width]`.
      value: `[nodes, heads, width]`.
      sizes: `[graphs]`: how many consecutive nodes each has.
      dropout: The share of attention weights to drop.

    Returns:
      `[nodes, heads, width]`.

    Raises:
      InputError: If it would take more than `MAX_SCORES` scores.
    """
    heads, width = query.shape[1:]
    stacked = segment.widened(tf.stack([query, key, value], axis=1))
    if in_xla():
        # XLA cannot size a tensor by computed values, so there all nodes form one masked block.
        owner = segment.ids_from_sizes(sizes, rows(query))
        result = _attended(stacked[None], owner[:, None] == owner, dropout)
        return tf.cast(result, value.dtype)
    buckets, places = _bucketed(sizes, heads)
    results = []
    for bucket in buckets:
        chosen = segment.gather(stacked, tf.reshape(bucket.nodes, [-1]))
        count, length = tf.unstack(tf.shape(bucket.nodes))
        chosen = tf.reshape(chosen, [count, length, 3, heads, width])
        results.append(_attended(chosen, bucket.is_node[:, None, None], dropout))
    return tf.cast(segment.gather(tf.concat(results, axis=0), places), value.dtype)


def _attended(stacked: tf.Tensor, mask: tf.Tensor, dropout: float) -> tf.Tensor:
    """From `[graphs, length, 3, heads, width]` to `[graphs * length, heads, width]`."""
    query, key, value = tf.unstack(tf.transpose(stacked, [2, 0, 3, 1, 4]), 3)
    scores = tf.matmul(query, key, transpose_b=True)
    scores += tf.cast(~mask, scores.dtype) * (scores.dtype.min / 2)
    result = tf.matmul(dropped(tf.nn.softmax(scores), dropout), value)
    return tf.reshape(tf.transpose(result, [0, 2, 1, 3]), [-1, *stacked.shape[3:]])


@per_trace
def _bucketed(sizes: tf.Tensor, heads: int) -> tuple[list[_Bucket], tf.Tensor]:
    """Graphs by how often they fit into the largest, and each node's place in all the buckets."""
    sizes = tf.cast(sizes, tf.int32)
    starts = tf.cumsum(sizes, exclusive=True)
    number = tf.minimum(tf.reduce_max(sizes) // tf.maximum(sizes, 1), _BUCKETS)
    members = [tf.where((number == n + 1) & (sizes > 0))[:, 0] for n in range(_BUCKETS)]
    own_sizes = [tf.gather(sizes, graphs) for graphs in members]
    lengths = tf.maximum(tf.stack([tf.reduce_max(own) for own in own_sizes]), 1)
    counts = tf.stack([tf.size(graphs) for graphs in members])
    pairs = tf.reduce_sum(tf.cast(counts, tf.float32) * tf.square(tf.cast(lengths, tf.float32)))
    fits = pairs * heads <= MAX_SCORES
    known = tf.get_static_value(sizes)
    is_known_too_large = known is not None and (known**2.0).sum() * heads > MAX_SCORES
    if is_known_too_large or (tf.executing_eagerly() and not fits):
        raise InputError(_TOO_LARGE)
    lengths = tf.unstack(checked(lengths, fits, _TOO_LARGE))

    buckets = []
    for graphs, own, length in zip(members, own_sizes, lengths, strict=True):
        place = tf.range(length)
        nodes = tf.gather(starts, graphs)[:, None] + tf.minimum(place, own[:, None] - 1)
        buckets.append(_Bucket(nodes, place < own[:, None]))
    nodes, is_node = (
        tf.concat([tf.reshape(part, [-1]) for part in parts], axis=0)
        for parts in zip(*buckets, strict=True)
    )
    places = tf.where(is_node)[:, 0]
    return buckets, tf.gather(places, tf.math.invert_permutation(tf.gather(nodes, places)))
