"""Random walks on a directed, weighted graph."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.aggregation import shares
from tfzoo.ops.normalization import Operator
from tfzoo.ops.tracing import checked


def random_walks(
    adjacency: Adjacency, weight: tf.Tensor | None = None, dtype: tf.DType = tf.float32
) -> list[Operator]:
    """The forward walk `D_out^-1 W` and the backward walk `D_in^-1 W^T`, for `W[source, target]`.

    So the forward walk gives a node the weighted mean of the nodes that its edges lead to.
    """
    dtype = tf.float64 if dtype == tf.float64 else tf.float32
    if weight is None:
        weight = adjacency.ones(dtype)
    else:
        message = "A random walk needs edge weights of at least zero. The lowest weight:"
        weight = checked(weight, ~tf.reduce_any(weight < 0), message, tf.reduce_min(weight))
    return [
        Operator(way.sorted(), shares(way.sorted(), way.sort(tf.cast(weight, dtype))))
        for way in (adjacency.reversed(), adjacency)
    ]


def diffuse(
    x: tf.Tensor, walks: Sequence[Callable[[tf.Tensor], tf.Tensor]], hops: int
) -> tf.Tensor:
    """Side by side: `x`, then what 1 to `hops` steps of each walk make of it."""
    terms = [x]
    for walk in walks:
        for hop in range(hops):
            terms.append(walk(terms[-1] if hop else x))
    return tf.concat(terms, axis=-1)
