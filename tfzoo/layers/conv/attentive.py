"""What the layers that attend along edges share: heads, self-loops, and showing the attention."""

import abc
import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.layers.conv.base import Neighborhood, self_loops
from tfzoo.layers.conv.edge_aware import EdgeAwareConv, edge_terms


class Attention(NamedTuple):
    """A layer's attention before dropout, on the graph's edges in order and then on added loops.

    Attributes:
      source: `[edges]`: who is attended to.
      target: `[edges]`: who attends.
      weights: `[edges, heads]`. Each target's sum to one for every head.
    """

    source: tf.Tensor
    target: tf.Tensor
    weights: tf.Tensor


class AttendedEdges(NamedTuple):
    """The edges that a layer attends along, with any self-loops that it adds.

    Attributes:
      edges: From senders to receivers.
      mask: `[edges]`, false or zero for those that do not count; None if all do.
      terms: The edges' features times the layer's `edge_kernel`, or None. An added loop has the
        mean of its node's other edges.
    """

    edges: ops.Adjacency
    mask: tf.Tensor | None
    terms: tf.Tensor | None


_RECORDED: contextvars.ContextVar[list[Attention] | None] = contextvars.ContextVar("", default=None)


@contextlib.contextmanager
def recorded_attention() -> Iterator[list[Attention]]:
    """A list that gets the attention of each layer that runs eagerly meanwhile.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> with tfzoo.layers.recorded_attention() as found:
      ...     states = tfzoo.layers.GATConv(8)(graph)
      >>> found[0].source.numpy().tolist()
      [0, 1, 0, 1, 2]
    """
    found: list[Attention] = []
    token = _RECORDED.set(found)
    try:
        yield found
    finally:
        _RECORDED.reset(token)


class AttentiveConv(EdgeAwareConv):
    """The base of layers that take a mean of senders for each head, with learned weights.

    Edge weights are not read. `layer(graph, return_attention=True)` returns `(result, Attention)`.
    A subclass writes `edge_weights` too, and sets `edge_kernel` in `create_weights`.

    Args:
      units: The output width. Concatenated heads share it; averaged heads each have all of it.
      heads: How many attention heads.
      concat: Whether to concatenate the heads or to average them.
      attention_dropout: The share of attention weights dropped in training.
      add_self_loops: Whether nodes without a loop attend to themselves too. By default they do,
        except between two node sets. Such a loop has the mean features of the node's edges.
      **kwargs: See `EdgeAwareConv`.
    """

    edge_kernel: tf.Variable | None

    def __init__(
        self,
        units: int,
        *,
        heads: int = 1,
        concat: bool = True,
        attention_dropout: float = 0.0,
        add_self_loops: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        check_at_least(1, heads=heads)
        check_rate(attention_dropout=attention_dropout)
        if concat and units % heads:
            raise InputError(f"units={units} cannot be shared equally by heads={heads}.")
        self.heads = heads
        self.concat = concat
        self.head_units = units // heads if concat else units
        self.attention_dropout = attention_dropout
        self.add_self_loops = add_self_loops

    @abc.abstractmethod
    def edge_weights(self, inputs: Neighborhood, attended: AttendedEdges) -> tf.Tensor:
        """The `[edges, heads]` attention.

        Args:
          inputs: After `prepare`.
          attended: The edges, in any order.
        """

    @tf.autograph.experimental.do_not_convert
    def call(
        self,
        graph: tfgnn.GraphTensor,
        states: ops.States | None = None,
        *,
        edge_set_name: str = graphs.EDGES,
        receiver_tag: int | None = None,
        return_attention: bool = False,
        training: bool | None = None,
    ) -> tf.Tensor | tuple[tf.Tensor, Attention]:
        graph = self.with_sender_states(graph, states, edge_set_name, receiver_tag)
        inputs = self.read(graph, edge_set_name, receiver_tag)
        result = self.apply(inputs, training)
        return (result, self.attention(inputs)) if return_attention else result

    def apply(self, inputs: Neighborhood, training: bool | None = None) -> tf.Tensor:
        result = super().apply(inputs, training)
        recorded = _RECORDED.get()
        if recorded is not None:
            recorded.append(self.attention(inputs))
        return result

    def attention(self, inputs: Neighborhood) -> Attention:
        """Who attends to whom; `source` is the sender, whatever the `receiver_tag`.

        Args:
          inputs: From `read`.
        """
        inputs = self.prepare(inputs)
        attended = self._attended_edges(inputs, by_receiver=False)
        parts = [attended.edges.source, attended.edges.target, self.edge_weights(inputs, attended)]
        if attended.mask is not None:
            parts = [part[tf.cast(attended.mask, tf.bool)] for part in parts]
        return Attention(*parts)

    def _attended_edges(self, inputs: Neighborhood, by_receiver: bool) -> AttendedEdges:
        edges = inputs.adjacency
        mask = inputs.gate
        has_loops = self_loops(self.add_self_loops, inputs)
        if has_loops:
            edges, counts = edges.with_self_loops()
            if mask is not None:
                counts = tf.concat([mask, tf.cast(counts[tf.size(mask) :], tf.float32)], axis=0)
            mask = counts

        def ordered(per_edge: tf.Tensor) -> tf.Tensor:
            return edges.sort(per_edge) if by_receiver else per_edge

        def with_loops(features: tf.Tensor) -> tf.Tensor:
            return ordered(tf.concat([features, inputs.adjacency.pool(features, "mean")], axis=0))

        terms = None
        if self.edge_kernel is not None:
            terms = edge_terms(inputs, self.edge_kernel, with_loops if has_loops else ordered)
        mask = None if mask is None else ordered(mask)
        return AttendedEdges(edges.sorted() if by_receiver else edges, mask, terms)

    def sorted_edges(self, inputs: Neighborhood) -> AttendedEdges:
        """The edges to attend along, by receiver.

        Args:
          inputs: After `prepare`.
        """
        if inputs.gate is None and inputs.edge is None and self_loops(self.add_self_loops, inputs):
            return AttendedEdges(*inputs.adjacency.sorted_with_self_loops(), None)
        return self._attended_edges(inputs, by_receiver=True)

    def project(self, x: ops.States, kernel: tf.Tensor) -> tf.Tensor:
        """`x @ kernel` as `[nodes, heads, head_units]`.

        Args:
          x: `[nodes, width]`.
          kernel: `[width, heads * head_units]`.
        """
        return self.split_heads(ops.linear(x, kernel))

    def split_heads(self, x: tf.Tensor) -> tf.Tensor:
        """`[rows, heads, head_units]`.

        Args:
          x: `[rows, heads * head_units]`.
        """
        return tf.reshape(x, [-1, self.heads, self.head_units])

    def head_sums(self, dtype: tf.DType) -> tf.Tensor:
        """The `[heads * head_units, heads]` matrix that adds up each head's columns.

        Args:
          dtype: Of the result.
        """
        return self.head_blocks(tf.ones([self.head_units, self.heads], dtype))

    def pool_heads(
        self, messages: tf.Tensor, weights: tf.Tensor, edges: ops.Adjacency
    ) -> tf.Tensor:
        """Each head's weighted sum of messages, as `[receivers, heads, head_units]`.

        Args:
          messages: `[edges, heads * head_units]`.
          weights: `[edges, heads]`.
          edges: In the same order.
        """
        by_column = tf.matmul(weights, self.head_sums(messages.dtype), transpose_b=True)
        return self.split_heads(edges.pool(messages * by_column))

    def head_blocks(self, vectors: tf.Tensor) -> tf.Tensor:
        """`[head_units, heads]` as a block-diagonal `[heads * head_units, heads]`.

        One product with that is faster than a dot product, or a broadcast, for each head.

        Args:
          vectors: `[head_units, heads]`: a column for each head.
        """
        same_head = tf.eye(self.heads, dtype=vectors.dtype)[:, None, :]
        return tf.reshape(same_head * vectors, [self.heads * self.head_units, self.heads])

    def join_heads(self, x: tf.Tensor) -> tf.Tensor:
        """The heads concatenated or averaged: `[receivers, units]`.

        Args:
          x: `[receivers, heads, head_units]`.
        """
        if self.concat or self.heads == 1:
            return tf.reshape(x, [-1, self.units])
        return tf.reduce_mean(x, axis=1)
