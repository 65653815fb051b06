"""A mean over each relation's senders, through that relation's matrix, in a fixed number of ops."""

import dataclasses

import numpy as np
import tensorflow as tf

from tfzoo.ops import segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.aggregation import aggregate, shares
from tfzoo.ops.dense import States, linear
from tfzoo.ops.tracing import checked, in_xla, per_trace

# Up to here it is cheapest to send every node through every relation's matrix.
_FEW_RELATIONS = 4


def relational_mean(
    x: States,
    kernel: tf.Tensor,
    adjacency: Adjacency,
    relation: tf.Tensor,
    weight: tf.Tensor | None = None,
    *,
    relations: int,
    kept_rows: np.ndarray | None = None,
) -> tf.Tensor:
    """`out_i = sum_r mean(x_j for each edge j -> i of relation r) W_r`.

    Args:
      x: `[senders, width]`, dense or sparse.
      kernel: `[relations * width, units]`: each relation's matrix below the one before.
      adjacency: The edges.
      relation: `[edges]` numbers.
      weight: `[edges]`, for weighted means.
      relations: How many there are.
      kept_rows: Ascending. If given, `kernel` holds only these rows, and the others are zero.

    Returns:
      `[receivers, units]`.
    """
    width = x.shape[1]
    units = kernel.shape[1]
    is_direct = relations <= _FEW_RELATIONS or in_xla()
    if kept_rows is not None and (is_direct or not isinstance(x, tf.SparseTensor)):
        kernel = tf.scatter_nd(kept_rows[:, None], kernel, [relations * width, units])
    kernel = tf.cast(kernel, x.dtype)
    dtype = _wide(x.dtype)
    relation = valid_relations(relation, relations)
    weight = adjacency.ones(dtype) if weight is None else tf.cast(weight, dtype)
    if is_direct:
        return _through_every_matrix(x, kernel, adjacency, relation, weight)

    pairs = _pairs(adjacency, relation, relations)
    weight = shares(pairs.edges, segment.gather(weight, pairs.order))
    if isinstance(x, tf.SparseTensor):
        messages = _sparse_messages(x, kernel, pairs, weight, kept_rows)
        return segment.reduce(messages, pairs.receiver, adjacency.num_targets)
    tiles = _tiles(pairs, relations, min(width, units))
    means = tf.reshape(aggregate(x, tiles.edges, "sum", weight), [-1, tiles.height, width])
    matrices = segment.gather(tf.reshape(kernel, [relations, width, units]), tiles.relation)
    messages = tf.reshape(means @ matrices, [-1, units])
    return segment.reduce(messages, tiles.receiver, adjacency.num_targets)


@per_trace
def valid_relations(relation: tf.Tensor, relations: int) -> tf.Tensor:
    """The numbers as int32, checked to be in [0, relations).

    Args:
      relation: `[edges]`.
      relations: How many there are.
    """
    is_valid = tf.reduce_all((relation >= 0) & (relation < relations))
    message = f"A relation is out of range: there are {relations}, numbered from 0."
    return tf.cast(checked(relation, is_valid, message), tf.int32)


def _through_every_matrix(
    x: States, kernel: tf.Tensor, adjacency: Adjacency, relation: tf.Tensor, weight: tf.Tensor
) -> tf.Tensor:
    width = x.shape[1]
    units = kernel.shape[1]
    relations = kernel.shape[0] // width
    side_by_side = tf.transpose(tf.reshape(kernel, [relations, width, units]), [1, 0, 2])
    sent = tf.reshape(linear(x, tf.reshape(side_by_side, [width, -1])), [-1, units])
    from_copies, to_pairs = _by_copy(adjacency, relation, relations)
    return aggregate(sent, from_copies, "sum", shares(to_pairs, adjacency.sort(weight)))


@per_trace
def _by_copy(
    adjacency: Adjacency, relation: tf.Tensor, relations: int
) -> tuple[Adjacency, Adjacency]:
    """The sorted edges with a copy of each sender for each relation; then of each receiver."""
    edges = adjacency.sorted()
    relation = adjacency.sort(relation)
    source, target = (tf.cast(end, tf.int32) for end in (edges.source, edges.target))
    senders = edges.num_sources
    receivers = edges.num_targets
    return (
        Adjacency(source * relations + relation, target, senders * relations, receivers, True),
        Adjacency(source, target * relations + relation, senders, receivers * relations),
    )


@dataclasses.dataclass(frozen=True)
class _Pairs:
    """The (relation, receiver) pairs that have edges, by relation.

    Attributes:
      order: The given edges' numbers, in the order of `edges`.
      edges: From senders to pairs.
      relation: `[pairs]`.
      receiver: `[pairs]`.
    """

    order: tf.Tensor
    edges: Adjacency
    relation: tf.Tensor
    receiver: tf.Tensor


@per_trace
def _pairs(adjacency: Adjacency, relation: tf.Tensor, relations: int) -> _Pairs:
    edges = adjacency.sorted()
    count = tf.size(relation)
    numbers = adjacency.sort(tf.range(count))
    by_relation = Adjacency(numbers, adjacency.sort(relation), count, relations)
    source = by_relation.sort(edges.source)
    target = by_relation.sort(edges.target)
    order = by_relation.sorted().source
    relation = by_relation.sorted().target
    is_last = (relation[1:] != relation[:-1]) | (target[1:] != target[:-1])
    is_last = tf.concat([is_last, [True]], axis=0)[:count]
    pair = tf.cumsum(tf.cast(is_last, tf.int32), exclusive=True)
    last = tf.where(is_last)[:, 0]
    to_pairs = Adjacency(source, pair, edges.num_sources, tf.size(last), is_sorted=True)
    return _Pairs(order, to_pairs, tf.gather(relation, last), tf.gather(target, last))


@dataclasses.dataclass(frozen=True)
class _Tiles:
    """Pairs in blocks of `height` rows and of one relation each, so one batched product maps all.

    Attributes:
      edges: From senders to rows. The spare rows of a relation's last tile have none.
      relation: `[tiles]`.
      receiver: `[tiles * height]`.
    """

    height: tf.Tensor
    edges: Adjacency
    relation: tf.Tensor
    receiver: tf.Tensor


@per_trace
def _tiles(pairs: _Pairs, relations: int, width: int) -> _Tiles:
    count = tf.size(pairs.relation)
    # Low tiles need more copies of the matrices, and high ones more spare rows.
    height = 8 * (
        1 + tf.cast(tf.sqrt(tf.cast(count, tf.float32) * width / relations) / 8, tf.int32)
    )
    sizes = tf.math.bincount(pairs.relation, minlength=relations)
    tiles = (sizes + height - 1) // height
    spare_before = tf.cumsum(tiles * height - sizes, exclusive=True)
    row = tf.range(count) + tf.gather(spare_before, pairs.relation)
    total = tf.reduce_sum(tiles)
    source = pairs.edges.source
    target = tf.gather(row, pairs.edges.target)
    return _Tiles(
        height,
        Adjacency(source, target, pairs.edges.num_sources, total * height, is_sorted=True),
        segment.ids_from_sizes(tiles, total),
        tf.scatter_nd(row[:, None], pairs.receiver, [total * height]),
    )


def _sparse_messages(
    x: tf.SparseTensor,
    kernel: tf.Tensor,
    pairs: _Pairs,
    weight: tf.Tensor,
    kept_rows: np.ndarray | None,
) -> tf.Tensor:
    """Each pair's mean message, as a sum of rows of `kernel`: one for each edge and feature."""
    node, feature = tf.unstack(tf.cast(x.indices, tf.int32), axis=1)
    lengths = tf.math.bincount(node, minlength=tf.cast(x.dense_shape[0], tf.int32))
    starts = tf.gather(tf.cumsum(lengths, exclusive=True), pairs.edges.source)
    edge, entry = ranges(starts, tf.gather(lengths, pairs.edges.source))
    pair = tf.gather(pairs.edges.target, edge)
    row = tf.gather(pairs.relation * x.shape[1], pair) + tf.gather(feature, entry)
    values = segment.gather(weight, edge) * segment.gather(tf.cast(x.values, weight.dtype), entry)
    if kept_rows is not None:
        place = tf.minimum(tf.searchsorted(kept_rows, row), len(kept_rows) - 1)
        values *= tf.cast(tf.gather(kept_rows, place) == row, values.dtype)
        row = place
    terms = Adjacency(row, pair, kernel.shape[0], pairs.edges.num_targets, is_sorted=True)
    return aggregate(kernel, terms, "sum", values)


def ranges(starts: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For ranges laid end to end: which of them each number is in, and the numbers.

    Args:
      starts: `[ranges]`.
      lengths: `[ranges]`.
    """
    total = tf.reduce_sum(lengths)
    owner = segment.ids_from_sizes(lengths, total)
    return owner, tf.range(total) + tf.gather(starts - tf.cumsum(lengths, exclusive=True), owner)


def _wide(dtype: tf.DType) -> tf.DType:
    return tf.float64 if dtype == tf.float64 else tf.float32
