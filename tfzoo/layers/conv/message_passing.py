"""The base for a layer of your own."""

import functools
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths


class Edges:
    """States for each edge. Each is gathered only if `message` reads it.

    Args:
      inputs: What the layer reads.
    """

    def __init__(self, inputs: Neighborhood) -> None:
        self._inputs = inputs
        self.adjacency = inputs.adjacency.sorted()

    @functools.cached_property
    def sender(self) -> tf.Tensor:
        """`[edges, width]`."""
        return ops.gather(ops.to_dense(self._inputs.sender), self.adjacency.source)

    @functools.cached_property
    def receiver(self) -> tf.Tensor:
        """`[edges, width]`."""
        receiver = _required(self._inputs.receiver, "states on the receivers")
        return self.adjacency.at_targets(ops.to_dense(receiver))

    @functools.cached_property
    def features(self) -> tf.Tensor:
        """`[edges, width]`: the edges' own states."""
        states = _required(self._inputs.edge, "states on the edges")
        return self._inputs.adjacency.sort(ops.to_dense(states))

    @functools.cached_property
    def weight(self) -> tf.Tensor:
        """`[edges, 1]`; ones in an unweighted graph."""
        weight = self._inputs.weight
        dtype = self._inputs.sender.dtype
        if weight is None:
            return self.adjacency.ones(dtype)[:, None]
        return tf.cast(self._inputs.adjacency.sort(weight), dtype)[:, None]


def _required(value: ops.States | None, what: str) -> ops.States:
    if value is None:
        raise InputError(f"This layer reads {what}, and the graph has none.")
    return value


class MessagePassing(Conv):
    """Gilmer et al. 2017, "Neural message passing for quantum chemistry".

        x'_i = update(x_i, aggregate_j message(edge j -> i))

    Override any of the three. Without a `message` of your own, senders' states are aggregated
    directly, with edge weights, and a sum or mean makes no edges x width tensor. The methods
    are traced without AutoGraph: branch on tensors with `tf.cond` or `tf.where`.

    Args:
      units: The output width, for the subclass to honour.
      aggregation: "sum", "mean", "max" or "min".
      use_bias: Off by default, as the subclass's own layers have theirs.
      **kwargs: See `Conv`.

    Example:
      >>> class EdgeConv(tfzoo.layers.MessagePassing):
      ...     def __init__(self, units):
      ...         super().__init__(units, aggregation="max")
      ...         self.dense = tf.keras.layers.Dense(units)
      ...     def message(self, edges):
      ...         return self.dense(edges.sender - edges.receiver)
      >>> EdgeConv(8)(tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])).shape
      TensorShape([3, 8])
    """

    def __init__(
        self, units: int, *, aggregation: str = "sum", use_bias: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(units, use_bias=use_bias, **kwargs)
        self.aggregation = aggregation

    def message(self, edges: Edges) -> tf.Tensor:
        """What each edge sends, `[edges, ...]`.

        Args:
          edges: Each edge's `sender`, `receiver`, `features` and `weight`.
        """
        return edges.sender

    def aggregate(self, messages: tf.Tensor, edges: Edges) -> tf.Tensor:
        """What each receiver gets, `[receivers, ...]`.

        Args:
          messages: `[edges, ...]`.
          edges: Whose `adjacency` has `pool` and `softmax`.
        """
        return edges.adjacency.pool(messages, self.aggregation)

    def update(self, state: tf.Tensor | None, pooled: tf.Tensor) -> tf.Tensor:
        """The new states, `[receivers, units]`.

        Args:
          state: `[receivers, width]`; None if they have no states.
          pooled: What `aggregate` gave.
        """
        return pooled

    def create_weights(self, widths: Widths) -> None:
        """Keras layers made in `__init__` need nothing here.

        Args:
          widths: Of the first graph's states.
        """

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        own = type(self)
        base = MessagePassing
        if own.message is base.message and own.aggregate is base.aggregate:
            sender = ops.to_dense(inputs.sender)
            pooled = ops.aggregate(sender, inputs.adjacency, self.aggregation, inputs.weight)
        else:
            edges = Edges(inputs)
            pooled = self.aggregate(self.message(edges), edges)
        state = None if inputs.receiver is None else ops.to_dense(inputs.receiver)
        return self.update(state, pooled)
