"""Sum, mean, max and min over each node's senders."""

import tensorflow as tf

from tfzoo.errors import check_choice
from tfzoo.ops import segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.product import product
from tfzoo.ops.tracing import custom_gradient, in_xla, per_trace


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
    """
    check_choice("aggregation", reduce, segment.REDUCTIONS)
    x = tf.convert_to_tensor(x)
    dtype = tf.float64 if x.dtype == tf.float64 else tf.float32
    edges = adjacency.sorted()
    if weight is not None:
        weight = adjacency.sort(tf.cast(weight, dtype))
    if reduce in ("max", "min") and weight is None and x.shape.rank == 2 and not in_xla():
        return _extreme(x, edges, reduce)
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


def _extreme(x: tf.Tensor, edges: Adjacency, reduce: str) -> tf.Tensor:
    """A max or min whose gradient goes to one winning sender, in half of autodiff's passes."""

    @custom_gradient
    def pooled(x: tf.Tensor, source: tf.Tensor, target: tf.Tensor, count: tf.Tensor) -> tuple:
        messages = tf.gather(x, source)
        result = segment.reduce(messages, target, count, reduce, is_sorted=True)

        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
            senders, width = tf.unstack(tf.shape(x, tf.int64))
            # Floats, as a GPU has no sorted integer maximum. Zero stands for no sender.
            number = tf.cast(
                source + 1, tf.float32 if (x.shape[0] or 2**24) < 2**24 else tf.float64
            )
            has_won = tf.cast(messages == tf.gather(result, target), number.dtype)
            winner = segment.reduce(has_won * number[:, None], target, count, "max", is_sorted=True)
            cells = (tf.cast(winner, tf.int64) - 1) * width + tf.range(width)
            flat = segment.reduce(tf.convert_to_tensor(upstream), cells, senders * width)
            return tf.reshape(flat, tf.shape(x)), None, None, None

        return result, backward

    result = pooled(x, edges.source, edges.target, edges.num_targets)
    result.set_shape(
        [edges.num_targets if isinstance(edges.num_targets, int) else None, x.shape[1]]
    )
    return result


def shares(edges: Adjacency, weight: tf.Tensor) -> tf.Tensor:
    """Each weight over the sum of its receiver's weights."""
    return weight * segment.gather(tf.math.reciprocal_no_nan(edges.pool(weight)), edges.target)


@per_trace
def _equal_shares(edges: Adjacency, dtype: tf.DType) -> tf.Tensor:
    return tf.gather(1 / tf.cast(edges.in_degree(), dtype), edges.target)
