"""The eigenvectors of small graphs' Laplacians, in TensorFlow ops that an export can hold."""

import tensorflow as tf

from tfzoo.errors import InputError
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.normalization import Operator, normalized
from tfzoo.ops.tracing import checked, in_xla, per_trace

# The time is cubic and is spent in every step: about a second at this size.
MAX_NODES = 1024
_TOO_LARGE = (
    f"A spectral layer finds the eigenvectors itself for graphs of up to {MAX_NODES} nodes, and "
    "not under XLA. Compute them once instead, with the data option fourier_basis (True, or how "
    "many to keep)."
)


def symmetric_normalized(adjacency: Adjacency, weight: tf.Tensor | None) -> Operator:
    """`D^-1/2 A D^-1/2` in float64, with `(A + A^T) / 2` in place of a directed `A`.

    Args:
      adjacency: Within one node set.
      weight: `[edges]`, or None for ones.
    """
    ends = adjacency.source, adjacency.target
    both = Adjacency(
        tf.concat(ends, 0), tf.concat(ends[::-1], 0), adjacency.num_sources, adjacency.num_targets
    )
    return normalized(both, None if weight is None else tf.tile(weight, [2]), dtype=tf.float64)


@per_trace
def eigenbasis(
    adjacency: Adjacency, weight: tf.Tensor | None, sizes: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each graph's eigenvalues `[graphs, n]` and eigenvectors `[nodes, n]`, without gradients.

    `n` is the largest of `sizes`; a smaller graph's further columns are zero.

    Args:
      adjacency: Within one node set.
      weight: `[edges]`, or None for ones.
      sizes: `[graphs]`: how many nodes each has.
    """
    known = tf.get_static_value(sizes)
    if in_xla() or (known is not None and known.max(initial=0) > MAX_NODES):
        raise InputError(_TOO_LARGE)
    smooth = symmetric_normalized(adjacency, None if weight is None else tf.stop_gradient(weight))
    sizes = tf.cast(sizes, tf.int32)
    count = tf.size(sizes)
    widest = tf.reduce_max(sizes)
    widest = checked(widest, widest <= MAX_NODES, _TOO_LARGE)
    starts = tf.cumsum(tf.pad(sizes, [[1, 0]]))
    first_edges = tf.searchsorted(smooth.edges.target, starts)
    indices = tf.stack([smooth.edges.target, smooth.edges.source], axis=1)

    def one_graph(g: tf.Tensor, values: tf.TensorArray, vectors: tf.TensorArray) -> tuple:
        edges = slice(first_edges[g], first_edges[g + 1])
        size = sizes[g]
        matrix = tf.scatter_nd(indices[edges] - starts[g], smooth.weight[edges], [size, size])
        eigenvalues, basis = tf.linalg.eigh(tf.eye(size, dtype=tf.float64) - matrix)
        spare = [0, widest - size]
        values = values.write(g, tf.pad(eigenvalues, [spare])[None])
        return g + 1, values, vectors.write(g, tf.pad(basis, [[0, 0], spare]))

    arrays = (
        tf.TensorArray(tf.float64, count, element_shape=[None, None], infer_shape=False)
        for _ in range(2)
    )
    _, values, vectors = tf.while_loop(lambda g, *_: g < count, one_graph, (0, *arrays))
    return tf.stop_gradient(values.concat()), tf.stop_gradient(vectors.concat())
