"""Sum, mean, max and min over each node's senders."""

import tensorflow as tf

from tfzoo.errors import check_choice
from tfzoo.ops import segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.product import product
from tfzoo.ops.tracing import per_trace


def aggregate(
    x: tf.Tensor, adjacency: Adjacency, reduce: str = "sum", weight: tf.Tensor | None = None
) -> tf.Tensor:
    """Reduces `weight * x[source]` to each target; zero for a node that receives nothing.

    Sum and mean are one sparse product and make no edges x width tensor. A weighted mean
    divides by the sum of the weights.

    Args:
      x: `[senders, ...]`.
      adjacency: The edges.
      reduce: "sum", "mean", "max" or "min".
      weight: `[edges]`, or None for ones.

    Returns:
      `[receivers, ...]`.

    Example:
      >>> edges = tfzoo.ops.Adjacency(tf.constant([0, 1]), tf.constant([2, 2]), 3, 3)
      >>> tfzoo.ops.aggregate([[1.0], [3.0], [9.0]], edges, "mean").numpy().tolist()
      [[0.0], [0.0], [2.0]]
    """
    check_choice("aggregation", reduce, segment.REDUCTIONS)
    x = tf.convert_to_tensor(x)
    dtype = tf.float64 if x.dtype == tf.float64 else tf.float32
    edges = adjacency.sorted()
    if weight is not None:
        weight = adjacency.sort(tf.cast(weight, dtype))
    if reduce in ("max", "min"):
        messages = segment.gather(x, edges.source)
        if weight is not None:
            messages *= segment.broadcastable(tf.cast(weight, x.dtype), messages)
        return edges.pool(messages, reduce)
    if weight is None:
        weight = edges.ones(dtype) if reduce == "sum" else _equal_shares(edges, dtype)
    elif reduce == "mean":
        weight = shares(edges, weight)
    indices, shape = edges.matrix()
    return product(indices, weight, shape, x)


def shares(edges: Adjacency, weight: tf.Tensor) -> tf.Tensor:
    """Each weight over the sum of its receiver's weights.

    Args:
      edges: In the order of `weight`.
      weight: `[edges]`.
    """
    return weight * segment.gather(tf.math.reciprocal_no_nan(edges.pool(weight)), edges.target)


@per_trace
def _equal_shares(edges: Adjacency, dtype: tf.DType) -> tf.Tensor:
    return tf.gather(1 / tf.cast(edges.in_degree(), dtype), edges.target)
