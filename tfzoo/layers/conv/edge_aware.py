"""What the convolutions that can read edge features share."""

import dataclasses
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.layers.conv.base import Conv, Neighborhood

# For the entries of layers that once read no edge features. Stored models hold no such option, and
# must be rebuilt without those weights; `create_model` turns it on for a new one.
OFF_UNLESS_ASKED = {"use_edge_features": False}


class EdgeAwareConv(Conv):
    """A convolution that reads the edges' features if the graph has any, and else does without.

    The first graph decides. In `create_weights`, `widths.edge` is zero if there are none to read,
    and in `convolve`, `inputs.edge` is then None.

    Args:
      units: The output width.
      use_edge_features: Whether to read the edges' features, if the graph has any.
      **kwargs: See `Conv`.
    """

    def __init__(self, units: int, *, use_edge_features: bool = True, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.use_edge_features = use_edge_features

    @property
    def reads_edge_features(self) -> bool:
        return self.use_edge_features and (self._widths is None or self._widths.edge > 0)

    def prepare(self, inputs: Neighborhood) -> Neighborhood:
        if not self.use_edge_features:
            inputs = dataclasses.replace(inputs, edge=None)
        inputs = super().prepare(inputs)
        found = 0 if inputs.edge is None else inputs.edge.shape[1]
        if self._widths and found != self._widths.edge:
            raise InputError(
                f"{self.name} was built for {self._widths.edge} features an edge, and this graph "
                f"has {found}. A layer made with use_edge_features=False takes any."
            )
        return inputs

    def build_from_config(self, config: dict[str, int]) -> None:
        super().build_from_config(config if self.use_edge_features else {**config, "edge": 0})

    def add_edge_kernel(self, name: str, edge_width: int, width: int) -> tf.Variable | None:
        """A matrix from the edges' features to `width` columns; None if there are none.

        Args:
          name: Of the weight.
          edge_width: `widths.edge`.
          width: Of the result.
        """
        return self.add_kernel(name, [edge_width, width]) if edge_width else None


def edge_terms(
    inputs: Neighborhood, edge_kernel: tf.Tensor, mix: Callable[[tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """`mix(e) E` for the edges' features `e`, which may be sparse.

    Args:
      inputs: With edge features.
      edge_kernel: `E`.
      mix: A linear map of dense rows, such as a sort or a mean.
    """
    if isinstance(inputs.edge, tf.SparseTensor):
        return mix(ops.linear(inputs.edge, edge_kernel))
    # In this order, full-batch training mixes only once.
    return ops.linear(mix(inputs.edge), edge_kernel)


def on_edges(sent: tf.Tensor, inputs: Neighborhood, edge_kernel: tf.Tensor | None) -> tf.Tensor:
    """`sent[source] + e E` for each edge, in the order of `inputs.adjacency.sorted()`.

    Args:
      sent: `[senders, width]`.
      inputs: The edges and their features `e`.
      edge_kernel: `E`, or None to leave that term out.

    Returns:
      `[edges, width]`.
    """
    messages = ops.gather(sent, inputs.adjacency.sorted().source)
    if edge_kernel is None:
        return messages
    return messages + edge_terms(inputs, edge_kernel, inputs.adjacency.sort)


def edges_as_senders(inputs: Neighborhood, messages: tf.Tensor) -> Neighborhood:
    """A neighborhood in which each edge sends its own message, so that it aggregates like a node.

    Args:
      inputs: The edges, with their weights.
      messages: `[edges, width]`, in the order of `inputs.adjacency.sorted()`.
    """
    given = inputs.adjacency
    return dataclasses.replace(
        inputs,
        sender=messages,
        adjacency=_from_edges(given.sorted()),
        weight=None if inputs.weight is None else given.sort(inputs.weight),
        gate=None if inputs.gate is None else given.sort(inputs.gate),
        edge=None,
        bipartite=True,
    )


def aggregated_edge_terms(inputs: Neighborhood, edge_kernel: tf.Tensor, reduce: str) -> tf.Tensor:
    """`e E`, reduced over each receiver's edges by edge weight: `[receivers, width]`.

    Args:
      inputs: With edge features `e`.
      edge_kernel: `E`, `[edge width, width]`.
      reduce: "sum" or "mean".
    """

    def aggregate(per_edge: tf.Tensor) -> tf.Tensor:
        edges = edges_as_senders(inputs, inputs.adjacency.sort(per_edge))
        return ops.aggregate(edges.sender, edges.adjacency, reduce, edges.weight)

    return edge_terms(inputs, edge_kernel, aggregate)


@ops.per_trace
def _from_edges(edges: ops.Adjacency) -> ops.Adjacency:
    count = ops.rows(edges.source)
    return ops.Adjacency(tf.range(count), edges.target, count, edges.num_targets, is_sorted=True)
