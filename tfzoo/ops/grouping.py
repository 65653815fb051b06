"""Ordering edges and finding repeats, in linear time. XLA cannot run these.

`tf.unique` spends most of its time in a hash map, so plain tables do its work where they can.
"""

import tensorflow as tf

from tfzoo.ops import csr, segment
from tfzoo.ops.adjacency import Adjacency

# A table with a place for each id is the faster way while it stays in the processor's cache.
_TABLE_IDS = 1 << 22


def counts(keys: tf.Tensor, limit: int | tf.Tensor) -> tf.Tensor:
    """How often each number in [0, limit) is among `keys`.

    Args:
      keys: `[entries]` int32.
      limit: The length of the result.
    """
    return tf.raw_ops.Bincount(arr=keys, size=limit, weights=tf.zeros([0], tf.int32))


def grouped(keys: tf.Tensor, limit: int | tf.Tensor, values: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The int32 `values` in the stable order of their keys, and how many each key has.

    Keys must be in [0, limit], and those that equal `limit` are dropped. The values ride through a
    sparse transpose as the bits of floats, which saves gathering them afterwards.

    Args:
      keys: `[entries]`.
      limit: How many groups there are.
      values: `[entries]`.
    """
    parts = csr.listed_by_key(keys, limit + 1, tf.bitcast(values, tf.float32))
    ends = parts.row_ptrs[1:-1]
    sizes = tf.ensure_shape(ends - parts.row_ptrs[:-2], [limit if isinstance(limit, int) else None])
    return tf.bitcast(parts.values[: parts.row_ptrs[-2]], tf.int32), sizes


def by_target(edges: Adjacency) -> Adjacency:
    """The edges, whose indices must be in range, in the stable order of their targets.

    Args:
      edges: In any order.
    """
    source, degree = grouped(edges.target, edges.num_targets, edges.source)
    target = segment.ids_from_sizes(degree, tf.size(source))
    return Adjacency(source, target, edges.num_sources, edges.num_targets, is_sorted=True)


def by_both_ends(edges: Adjacency) -> Adjacency:
    """The edges, whose indices must be in range, by target and then by source.

    Args:
      edges: In any order.
    """
    return by_target(by_target(edges.reversed()).reversed())


def is_new(ordered: Adjacency) -> tf.Tensor:
    """Which edges differ from the one before.

    Args:
      ordered: From `by_both_ends`.
    """
    source = ordered.source
    target = ordered.target
    differs = (source[1:] != source[:-1]) | (target[1:] != target[:-1])
    return tf.concat([[True], differs], axis=0)[: tf.size(source)]


def only(edges: Adjacency, is_kept: tf.Tensor) -> Adjacency:
    """Some of the edges, in their order.

    Args:
      edges: In any order.
      is_kept: `[edges]`.
    """
    part = tf.cast(is_kept, tf.int32)
    source, target = (tf.dynamic_partition(end, part, 2)[1] for end in (edges.source, edges.target))
    return Adjacency(source, target, edges.num_sources, edges.num_targets, edges.is_sorted)


def _first_of(slots: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For each entry, the value of the first one in its slot. A stitch keeps the last write."""
    table = tf.dynamic_stitch([tf.reverse(slots, [0])], [tf.reverse(values, [0])])
    return tf.gather_nd(table, slots[:, None])


def first_places(keys: tf.Tensor) -> tf.Tensor:
    """For each of any int64 `keys`, the position where it first occurs.

    Args:
      keys: `[entries]`.
    """
    places = tf.range(tf.size(keys))
    first = _first_of(tf.cast(keys % (4 * tf.size(keys, tf.int64) + 1), tf.int32), places)
    clashed = tf.where(tf.gather_nd(keys, first[:, None]) != keys)
    groups = tf.unique(tf.gather_nd(keys, clashed)).idx
    among_clashed = _first_of(groups, tf.cast(clashed[:, 0], tf.int32))
    return tf.tensor_scatter_nd_update(first, clashed, among_clashed)


def unique(ids: tf.Tensor, limit: int) -> tuple[tf.Tensor, tf.Tensor]:
    """What `tf.unique` gives, for int32 ids in [0, limit).

    Args:
      ids: `[entries]`.
      limit: Above every id.
    """
    if limit > _TABLE_IDS:
        return tf.unique(ids)
    places = tf.range(tf.size(ids))
    distinct, _ = tf.dynamic_partition(ids, tf.cast(_first_of(ids, places) != places, tf.int32), 2)
    return distinct, tf.gather(tf.dynamic_stitch([distinct], [places[: tf.size(distinct)]]), ids)
