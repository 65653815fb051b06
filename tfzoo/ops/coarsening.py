"""What the pooling layers compute on nodes and edges."""

from fractions import Fraction

import tensorflow as tf

from tfzoo.ops import segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.tracing import in_xla, rows

# Equal nodes get scores that differ in their last bits, by where they stand in a batch.
_IGNORED_BITS = 7


def top_share(scores: tf.Tensor, sizes: tf.Tensor, share: Fraction) -> tf.Tensor:
    """Marks each graph's `ceil(share * size)` highest scores; of equal ones, the first.

    Args:
      scores: `[nodes]`. Those that agree to five digits count as equal.
      sizes: `[graphs]`.
      share: In (0, 1].
    """
    count = rows(scores)
    sizes = tf.cast(sizes, tf.int64)
    ids = segment.ids_from_sizes(sizes, count)
    scores = tf.cast(tf.stop_gradient(scores), tf.float32)
    # The bits of floats that are not negative rise with them.
    bits = tf.cast(tf.bitcast(tf.abs(scores), tf.int32), tf.int64)
    level = tf.bitwise.right_shift(bits + 2 ** (_IGNORED_BITS - 1), _IGNORED_BITS)
    keys = tf.where(scores < 0, -level, level) - tf.cast(ids, tf.int64) * 2**32
    order = tf.math.top_k(keys, count).indices
    kept = (sizes * share.numerator + share.denominator - 1) // share.denominator
    limits = tf.cast(tf.cumsum(sizes, exclusive=True) + kept, tf.int32)
    return tf.math.invert_permutation(order) < tf.gather(limits, ids)


def squared_row_norms(adjacency: Adjacency, weight: tf.Tensor | None) -> tf.Tensor:
    """`sum_j A_ij^2` for each receiver, where repeated edges add up to one entry.

    Args:
      adjacency: The edges.
      weight: `[edges]`, or None for ones.
    """
    edges = adjacency.sorted()
    weight = edges.ones(tf.float32) if weight is None else adjacency.sort(segment.widened(weight))
    source, target = (tf.cast(end, tf.int64) for end in (edges.source, edges.target))
    keys = target * tf.cast(edges.num_sources, tf.int64) + source
    count = rows(source)
    # XLA has no hash table, but it sorts.
    entry = tf.searchsorted(tf.sort(keys), keys) if in_xla() else tf.unique(keys).idx
    return edges.pool(weight * segment.gather(segment.reduce(weight, entry, count), entry))
