"""What GAT and GATv2 share: heads, self-loops, and handing out the attention."""

import abc
import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.layers.conv.base import Conv, Neighborhood, self_loops


class Attention(NamedTuple):
    """`[edges, heads]` weights before dropout: the graph's edges in order, then added loops."""

    source: tf.Tensor
    target: tf.Tensor
    weights: tf.Tensor


_RECORDED: contextvars.ContextVar[list[Attention] | None] = contextvars.ContextVar("", default=None)


@contextlib.contextmanager
def recorded_attention() -> Iterator[list[Attention]]:
    """A list that gets the attention of each layer that runs eagerly meanwhile."""
    found: list[Attention] = []
    token = _RECORDED.set(found)
    try:
        yield found
    finally:
        _RECORDED.reset(token)


class AttentiveConv(Conv):
    """A weighted mean of senders for each head, with learned weights. Edge weights are not read.

    Call it with `return_attention=True` for `(result, Attention)`.

    Args:
      units: The output width. Concatenated heads share it; averaged heads each have all of it.
      heads: How many.
      concat: Whether to concatenate the heads or to average them.
      attention_dropout: The share of attention weights dropped in training.
      slope: Of the leaky ReLU in the scores.
      add_self_loops: Whether nodes without a loop attend to themselves too. By default they do,
        except between two node sets.
      **kwargs: See `Conv`.
    """

    def __init__(
        self,
        units: int,
        *,
        heads: int = 1,
        concat: bool = True,
        attention_dropout: float = 0.0,
        slope: float = 0.2,
        add_self_loops: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        check_at_least(1, heads=heads)
        check_rate(attention_dropout=attention_dropout, slope=slope)
        if concat and units % heads:
            raise InputError(f"units={units} cannot be shared equally by heads={heads}.")
        self.heads, self.concat, self.slope = heads, concat, slope
        self.head_units = units // heads if concat else units
        self.attention_dropout, self.add_self_loops = attention_dropout, add_self_loops

    @abc.abstractmethod
    def edge_weights(
        self, inputs: Neighborhood, edges: ops.Adjacency, mask: tf.Tensor | None
    ) -> tf.Tensor:
        """The `[edges, heads]` attention."""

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
        result, recorded = super().apply(inputs, training), _RECORDED.get()
        if recorded is not None:
            recorded.append(self.attention(inputs))
        return result

    def attention(self, inputs: Neighborhood) -> Attention:
        """Who attends to whom; `source` is the sender, whatever the `receiver_tag`."""
        edges, mask = self.attended_edges(inputs)
        parts = edges.source, edges.target, self.edge_weights(self.prepare(inputs), edges, mask)
        return Attention(
            *(part if mask is None else part[tf.cast(mask, tf.bool)] for part in parts)
        )

    def attended_edges(self, inputs: Neighborhood) -> tuple[ops.Adjacency, tf.Tensor | None]:
        """The edges, and the mask of those that count."""
        if not self_loops(self.add_self_loops, inputs):
            return inputs.adjacency, inputs.gate
        edges, mask = inputs.adjacency.with_self_loops()
        if inputs.gate is not None:
            mask = tf.concat([inputs.gate, tf.cast(mask[tf.size(inputs.gate) :], tf.float32)], 0)
        return edges, mask

    def sorted_edges(self, inputs: Neighborhood) -> tuple[ops.Adjacency, tf.Tensor | None]:
        """`attended_edges` by receiver."""
        if inputs.gate is None and self_loops(self.add_self_loops, inputs):
            return inputs.adjacency.sorted_with_self_loops()
        edges, mask = self.attended_edges(inputs)
        return edges.sorted(), None if mask is None else edges.sort(mask)

    def project(self, x: ops.States, kernel: tf.Tensor) -> tf.Tensor:
        """`[nodes, heads, head_units]`."""
        return tf.reshape(ops.linear(x, kernel), [-1, self.heads, self.head_units])

    def head_blocks(self, vectors: tf.Tensor) -> tf.Tensor:
        """`[head_units, heads]` as a block-diagonal `[heads * head_units, heads]`.

        One product with that is faster than a dot product, or a broadcast, for each head.
        """
        same_head = tf.eye(self.heads, dtype=vectors.dtype)[:, None, :]
        return tf.reshape(same_head * vectors, [self.heads * self.head_units, self.heads])

    def join_heads(self, x: tf.Tensor) -> tf.Tensor:
        """The inverse shape of `project`."""
        if self.concat or self.heads == 1:
            return tf.reshape(x, [-1, self.units])
        return tf.reduce_mean(x, axis=1)
