"""The symmetrically normalised adjacency of GCN and the spectral layers."""

import dataclasses
from typing import NamedTuple

import tensorflow as tf

from tfzoo.ops import segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.aggregation import aggregate
from tfzoo.ops.hoisting import is_hoisted
from tfzoo.ops.tracing import checked, per_trace


@dataclasses.dataclass(frozen=True)
class Operator:
    """A sparse matrix plus a diagonal. Calling it multiplies node states by it.

    Attributes:
      edges: The matrix's entries.
      weight: `[edges]`: their values.
      diagonal: `[receivers]`, or None.
    """

    edges: Adjacency
    weight: tf.Tensor
    diagonal: tf.Tensor | None = None

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        if self.diagonal is None:
            return aggregate(x, self.edges, "sum", self.weight)
        if is_hoisted(self.edges.source, self.edges.target, self.weight, self.diagonal):
            return _folded_once(self)(x)
        own = x if self.edges.num_targets is self.edges.num_sources else x[: self.edges.num_targets]
        result = aggregate(x, self.edges, "sum", self.weight)
        return result + own * segment.broadcastable(tf.cast(self.diagonal, x.dtype), x)

    def folded(self) -> "Operator":
        """With the diagonal as edges, which costs a sort and saves two passes over the states."""
        if self.diagonal is None:
            return self
        edges, _ = self.edges.with_self_loops()
        diagonal = tf.broadcast_to(self.diagonal, [edges.num_targets])
        return Operator(edges.sorted(), edges.sort(tf.concat([self.weight, diagonal], axis=0)))


_folded_once = per_trace(Operator.folded)


class Degrees(NamedTuple):
    """A whole graph's weighted degrees, for a part of it that was sampled.

    Attributes:
      into: `[nodes]`; receivers are the leading ones.
      lacks_loop: Likewise, as zeros and ones.
      out_of: `[senders]`, if they are another node set.
    """

    into: tf.Tensor
    lacks_loop: tf.Tensor
    out_of: tf.Tensor | None


def normalized(
    adjacency: Adjacency,
    weight: tf.Tensor | None = None,
    *,
    self_loops: bool = False,
    bipartite: bool = False,
    dtype: tf.DType = tf.float32,
    degrees: Degrees | None = None,
) -> Operator:
    """`D^-1/2 A D^-1/2`, with weighted in-degrees on both sides, and zero where a degree is zero.

    Args:
      adjacency: The edges.
      weight: `[edges]`, or None for ones.
      self_loops: First give a loop of weight one to each node that has none.
      bipartite: Senders are not receivers, so their side takes out-degrees.
      dtype: Of the states to be multiplied.
      degrees: To use in place of those of `adjacency`.
    """
    dtype = tf.float64 if dtype == tf.float64 else tf.float32
    edges = adjacency.sorted()
    if weight is None and degrees is None:
        return _unweighted(edges, self_loops, bipartite, dtype)
    weight = edges.ones(dtype) if weight is None else adjacency.sort(tf.cast(weight, dtype))
    return _weighted(edges, weight, self_loops, bipartite, degrees)


@per_trace
def _unweighted(edges: Adjacency, self_loops: bool, bipartite: bool, dtype: tf.DType) -> Operator:
    return _weighted(edges, edges.ones(dtype), self_loops, bipartite)


def _weighted(
    edges: Adjacency,
    weight: tf.Tensor,
    self_loops: bool,
    bipartite: bool,
    given: Degrees | None = None,
) -> Operator:
    into = tf.cast(given.into, weight.dtype) if given else edges.pool(weight)
    if self_loops:
        loops = tf.cast(given.lacks_loop if given else edges.lacks_self_loop(), weight.dtype)
        into += loops
    receiving = _inverse_root(into, weight)
    sending = receiving
    if bipartite:
        out_of = tf.cast(given.out_of, weight.dtype) if given else edges.reversed().pool(weight)
        sending = _inverse_root(out_of, weight)
    scale = segment.gather(sending, edges.source) * segment.gather(receiving, edges.target)
    diagonal = loops * tf.square(receiving) if self_loops else None
    if given and diagonal is not None:
        diagonal = diagonal[: edges.num_targets]
    return Operator(edges, weight * scale, diagonal)


def _inverse_root(degree: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    message = "Edge weights give a node a negative degree, which has no root. The lowest weight:"
    degree = checked(degree, ~tf.reduce_any(degree < 0), message, tf.reduce_min(weight))
    is_zero = tf.cast(degree == 0, degree.dtype)
    return tf.math.rsqrt(degree + is_zero) * (1 - is_zero)
