"""One graph under a whole batch of signals, such as the windows of a forecast."""

from collections.abc import Callable

import tensorflow as tf

from tfzoo.ops import csr, segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.normalization import Operator
from tfzoo.ops.product import is_faster_dense
from tfzoo.ops.tracing import custom_gradient, in_xla

Product = Callable[[tf.Tensor], tf.Tensor]


def for_batches(operator: Operator, *, learned: bool = False) -> Product:
    """Prepares `operator` to serve a whole batch with one product, as often as it is called.

    The result maps `[senders * batch, width]` to `[receivers * batch, width]`, with each node's
    rows together. It is a dense product where the graph's known size makes that faster.

    Args:
      operator: The matrix.
      learned: Whether its weights need a gradient.
    """
    folded = operator.folded()
    edges = folded.edges
    weight = folded.weight if learned else tf.stop_gradient(folded.weight)
    if prefers_dense(edges):
        multiply = _dense(edges, weight, learned)
    elif learned or in_xla():
        multiply = Operator(edges, weight)
    else:
        multiply = _sparse(edges, weight)

    def product(x: tf.Tensor) -> tf.Tensor:
        result = multiply(tf.reshape(segment.widened(x), [edges.num_sources, -1]))
        return tf.cast(tf.reshape(result, [-1, x.shape[-1]]), x.dtype)

    return product


def prefers_dense(edges: Adjacency) -> bool:
    """Whether a dense product is faster. False unless the sizes are known while tracing.

    Args:
      edges: The matrix's entries.
    """
    return is_faster_dense(edges.num_targets, edges.num_sources, edges.source.shape[0])


def _dense(edges: Adjacency, weight: tf.Tensor, learned: bool) -> Product:
    indices, shape = edges.matrix()
    matrix = tf.scatter_nd(indices, weight, shape)
    # Stopped at each use: a loop would otherwise add up the gradient of what it captures.
    return lambda x: (matrix if learned else tf.stop_gradient(matrix)) @ x


def _sparse(edges: Adjacency, weight: tf.Tensor) -> Product:
    """Both the matrix and its transpose are sorted once, outside any loop that calls the result."""
    parts = []
    for way in (edges, edges.reversed()):
        indices, shape = way.sorted().matrix()
        parts += [indices, way.sort(weight), shape]

    return lambda x: _multiply(x, *parts)


@custom_gradient
def _multiply(x: tf.Tensor, *parts: tf.Tensor) -> tuple[tf.Tensor, object]:
    """`parts` are the indices, values and shape of the matrix, and then of its transpose."""

    def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
        d_x = _multiply(tf.convert_to_tensor(upstream), *parts[3:], *parts[:3])
        return d_x, *[None] * len(parts)

    return csr.matmul(parts[0], parts[1], parts[2], x), backward


def undirected(
    adjacency: Adjacency, weight: tf.Tensor | None, dtype: tf.DType = tf.float32
) -> tuple[Adjacency, tf.Tensor]:
    """The edges and weights of `(A + A^T) / 2`, with each edge once if that saves time.

    Args:
      adjacency: Within one node set.
      weight: `[edges]`, or None for ones.
      dtype: Of the states to be multiplied.
    """
    edges = adjacency.sorted()
    nodes = adjacency.num_targets
    dtype = tf.float64 if dtype == tf.float64 else tf.float32
    weight = edges.ones(dtype) if weight is None else adjacency.sort(tf.cast(weight, dtype))
    source = tf.concat([edges.source, edges.target], axis=0)
    target = tf.concat([edges.target, edges.source], axis=0)
    both = Adjacency(source, target, nodes, nodes)
    weight = tf.tile(weight / 2, [2])
    if in_xla() or prefers_dense(both):
        return both, weight
    size = tf.cast(nodes, tf.int64)
    keys, place = tf.unique(tf.cast(target, tf.int64) * size + tf.cast(source, tf.int64))
    return Adjacency(keys % size, keys // size, nodes, nodes), segment.reduce(
        weight, place, tf.size(keys)
    )
