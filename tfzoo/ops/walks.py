"""Random walks."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tfzoo.ops import csr
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.aggregation import shares
from tfzoo.ops.normalization import Operator
from tfzoo.ops.tracing import checked

# `return_chances` follows so many walks at once that they make about this many numbers.
_BLOCK = 1 << 20
_FEWEST_WALKS = 32


def random_walks(
    adjacency: Adjacency, weight: tf.Tensor | None = None, dtype: tf.DType = tf.float32
) -> list[Operator]:
    """The forward walk `D_out^-1 W` and the backward walk `D_in^-1 W^T`, for `W[source, target]`.

    So the forward walk gives a node the weighted mean of the nodes that its edges lead to.

    Args:
      adjacency: Within one node set.
      weight: `[edges]`, or None for ones.
      dtype: Of the states to be multiplied.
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
    """Side by side: `x`, then what 1 to `hops` steps of each walk make of it.

    Args:
      x: `[nodes, width]`.
      walks: Each takes one step.
      hops: The longest walk.
    """
    terms = [x]
    for walk in walks:
        for hop in range(hops):
            terms.append(walk(terms[-1] if hop else x))
    return tf.concat(terms, axis=-1)


def return_chances(edges: Adjacency, sizes: tf.Tensor, steps: int) -> tf.Tensor:
    """`[nodes, steps]`: the chance that a uniform walk is back after 1, 2, ... steps.

    That is the diagonal of each power of `S = D^-1/2 A D^-1/2`. As `S` is symmetric, the diagonal
    of `S^(a + b)` is the dot products of the rows of `S^a` and `S^b`, which halves the powers.

    Args:
      edges: Sorted, and each listed both ways.
      sizes: Of the graphs, largest first. Graphs never meet, so the walks from the k-th node of
        each share a column, and those with more than k nodes are a prefix.
      steps: The longest walk.
    """
    total = edges.num_targets
    indices = csr.coordinates(edges.target, edges.source)
    scale = tf.math.rsqrt(tf.cast(edges.in_degree(), tf.float32))
    weight = tf.gather(scale, edges.source) * tf.gather(scale, edges.target)
    place = tf.ragged.range(sizes).values
    largest = tf.reduce_max(sizes)

    def some_walks(first: tf.Tensor, found: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        nodes = tf.reduce_sum(tf.where(sizes > first, sizes, 0))
        count = tf.searchsorted(edges.target, nodes[None])[0]
        matrix = indices[:count], weight[:count], csr.dense_shape(nodes, nodes)
        width = tf.minimum(tf.maximum(_BLOCK // nodes, _FEWEST_WALKS), largest - first + 7) // 8 * 8
        power = tf.one_hot(place[:nodes] - first, width)
        back = []
        for step in range(steps):
            before = power
            power = power if step % 2 else csr.matmul(*matrix, power)
            back.append(tf.reduce_sum(before * power, axis=1))
        added = tf.pad(tf.stack(back), [[0, 0], [0, total - nodes]])
        return first + width, tf.ensure_shape(found + added, found.shape)

    start = tf.constant(0), tf.zeros([steps, total])
    _, found = tf.while_loop(
        lambda first, _: first < largest, some_walks, start, parallel_iterations=1
    )
    return tf.transpose(found)
