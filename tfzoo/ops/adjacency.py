"""Who sends to whom, and the structure that follows from it."""

import dataclasses

import tensorflow as tf

from tfzoo.ops import csr, segment
from tfzoo.ops.tracing import checked, in_xla, per_trace


@dataclasses.dataclass(frozen=True, eq=False)
class Adjacency:
    """Edges from `num_sources` senders to `num_targets` receivers, in any order, repeats allowed.

    Make one for each forward pass and share it between layers: what is derived from it is then
    computed once. Edges that come sorted by target cost least.

    Attributes:
      source: `[edges]`: each one's sender.
      target: `[edges]`: each one's receiver.
      num_sources: How many senders there are.
      num_targets: How many receivers there are.
      is_sorted: A promise that targets ascend and that all indices are in range.

    Example:
      >>> edges = tfzoo.ops.Adjacency(tf.constant([0, 1]), tf.constant([2, 2]), 3, 3)
      >>> edges.in_degree().numpy().tolist()
      [0, 0, 2]
    """

    source: tf.Tensor
    target: tf.Tensor
    num_sources: int | tf.Tensor
    num_targets: int | tf.Tensor
    is_sorted: bool = False

    @per_trace
    def sorted(self) -> "Adjacency":
        """The same edges by ascending target, after a range check. XLA needs no order."""
        if self.is_sorted or in_xla():
            return self
        source, target = map(self.sort, self._in_range())
        return Adjacency(source, target, self.num_sources, self.num_targets, is_sorted=True)

    def sort(self, per_edge: tf.Tensor) -> tf.Tensor:
        """Puts values for these edges into the order of `sorted()`.

        Args:
          per_edge: `[edges, ...]`.
        """
        if self.is_sorted or in_xla():
            return per_edge
        order = self._order_if_needed()
        result = tf.concat([tf.gather(per_edge, order), per_edge[tf.size(order) :]], axis=0)
        result.set_shape(per_edge.shape)
        return result

    @per_trace
    def _order_if_needed(self) -> tf.Tensor:
        # Sorts all edges or none of them, which takes no cond.
        _, target = self._in_range()
        unsorted = tf.cast(tf.reduce_any(target[1:] < target[:-1]), tf.int32)
        limit = unsorted * tf.cast(self.num_targets, tf.int32)
        return csr.counting_sort(target[: unsorted * tf.size(target)], limit)

    @per_trace
    def _in_range(self) -> tuple[tf.Tensor, tf.Tensor]:
        return (
            in_range(self.source, self.num_sources, "An edge's source"),
            in_range(self.target, self.num_targets, "An edge's target"),
        )

    @per_trace
    def reversed(self) -> "Adjacency":
        """Each edge turned round."""
        return Adjacency(self.target, self.source, self.num_targets, self.num_sources)

    @per_trace
    def transposed(self) -> tuple["Adjacency", tf.Tensor]:
        """`reversed().sorted()` for sorted edges, and where each of its edges is among these."""
        order = csr.counting_sort(self.source, self.num_sources)
        source = tf.gather(self.target, order)
        target = tf.gather(self.source, order)
        return Adjacency(source, target, self.num_targets, self.num_sources, is_sorted=True), order

    @per_trace
    def matrix(self) -> tuple[tf.Tensor, tf.Tensor]:
        """The indices and shape of the receivers x senders matrix."""
        return (
            csr.coordinates(self.target, self.source),
            csr.dense_shape(self.num_targets, self.num_sources),
        )

    def pool(self, per_edge: tf.Tensor, reduce: str = "sum") -> tf.Tensor:
        """Reduces values on edges to their receivers; zero where there is no edge.

        Args:
          per_edge: `[edges, ...]`.
          reduce: "sum", "mean", "max" or "min".
        """
        return segment.reduce(per_edge, self.target, self.num_targets, reduce, self.is_sorted)

    def at_targets(self, per_receiver: tf.Tensor) -> tf.Tensor:
        """Each edge's receiver's row.

        Args:
          per_receiver: `[receivers, ...]`.
        """
        return segment.gather(per_receiver, self.target, self.is_sorted)

    def softmax(self, per_edge: tf.Tensor) -> tf.Tensor:
        """Normalises scores over each receiver's edges.

        Args:
          per_edge: `[edges, ...]` scores.
        """
        return segment.softmax(per_edge, self.target, self.num_targets, self.is_sorted)

    @per_trace
    def ones(self, dtype: tf.DType) -> tf.Tensor:
        """The weights of an unweighted graph.

        Args:
          dtype: Of the `[edges]` result.
        """
        return tf.ones(tf.shape(self.target), dtype)

    @per_trace
    def in_degree(self) -> tf.Tensor:
        """How many edges each receiver has."""
        edges = self.sorted()
        # A GPU has no sorted integer sum.
        return tf.cast(edges.pool(edges.ones(tf.float64)), tf.int32)

    @per_trace
    def lacks_self_loop(self) -> tf.Tensor:
        """Which receivers do not send to themselves."""
        edges = self.sorted()
        is_loop = edges.source == edges.target
        if in_xla():
            return edges.pool(tf.cast(is_loop, tf.float32)) == 0
        looped = tf.gather(edges.target, tf.where(is_loop))
        return tf.scatter_nd(looped, tf.ones(tf.shape(looped)[:1]), [self.num_targets]) == 0

    @per_trace
    def with_self_loops(self) -> tuple["Adjacency", tf.Tensor]:
        """These edges and then a loop for each receiver, with a mask that hides second loops."""
        loops = tf.range(tf.cast(self.num_targets, self.target.dtype))
        source, target = (tf.concat([end, loops], axis=0) for end in (self.source, self.target))
        mask = tf.concat([self.ones(tf.bool), self.lacks_self_loop()], axis=0)
        return Adjacency(source, target, self.num_sources, self.num_targets), mask

    @per_trace
    def sorted_with_self_loops(self) -> tuple["Adjacency", tf.Tensor | None]:
        """`with_self_loops`, sorted. Only XLA needs the second loops, and so the mask."""
        if in_xla():
            return self.with_self_loops()
        edges = self.sorted()
        lacks = self.lacks_self_loop()
        added = tf.cast(lacks, tf.int32)
        loops = tf.cast(tf.where(lacks)[:, 0], tf.int32)
        sizes = self.in_degree() + added
        count = tf.size(edges.target)
        # Each loop goes behind its node's edges, and moves all later ones up.
        moved = tf.range(count) + tf.gather(tf.cumsum(added, exclusive=True), edges.target)
        places = [moved, tf.gather(tf.cumsum(sizes) - 1, loops)]
        source = tf.dynamic_stitch(places, [tf.cast(edges.source, tf.int32), loops])
        target = segment.ids_from_sizes(sizes, tf.size(source))
        return Adjacency(source, target, self.num_sources, self.num_targets, is_sorted=True), None


def in_range(index: tf.Tensor, limit: int | tf.Tensor, what: str) -> tf.Tensor:
    """`index` as int32, checked to be in [0, limit).

    Args:
      index: Integers of any shape.
      limit: Such as the number of nodes.
      what: Begins the error's message.
    """
    lowest = tf.reduce_min(index)
    highest = tf.reduce_max(index)
    valid = (lowest >= 0) & (highest < tf.cast(limit, index.dtype))
    message = (f"{what} is out of range. Lowest, highest, number of nodes:", lowest, highest, limit)
    return tf.cast(checked(index, valid, *message), tf.int32)
