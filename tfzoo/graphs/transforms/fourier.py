"""The normalised Laplacian, its eigenvectors, and the graph Fourier transform."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.errors import InputError, check_at_least
from tfzoo.graphs.features import edge_weight, with_features
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.structure import adjacency, only_sets
from tfzoo.graphs.transforms.eigenvectors import TOLERANCE, smoothest
from tfzoo.ops.eigen import symmetric_normalized

# A node feature `[nodes, size]` and a context feature `[graphs, size]`.
EIGENVECTORS = "fourier_basis"
EIGENVALUES = "fourier_eigenvalues"

# The whole basis takes cubic time. A part of it is limited by its nodes x size numbers.
MAX_EXACT_NODES = 5_000
MAX_ENTRIES = 50_000_000

# Up to here a dense solver is faster than Lanczos's method.
_DENSE_NODES = 3_000


class FourierBasis(NamedTuple):
    """Ascending `eigenvalues` `[k]`, and orthonormal `eigenvectors` as columns `[nodes, k]`."""

    eigenvalues: np.ndarray
    eigenvectors: np.ndarray


def normalized_laplacian(graph: tfgnn.GraphTensor) -> scipy.sparse.csr_array:
    """`I - D^-1/2 A D^-1/2`, with `(A + A^T) / 2` in place of a directed `A`.

    An isolated node has 1 on the diagonal.

    Args:
      graph: With one node set and one edge set.
    """
    _, name = only_sets(graph, "The Laplacian")
    smooth = symmetric_normalized(adjacency(graph, name), edge_weight(graph.edge_sets[name]))
    count = int(smooth.edges.num_targets)
    at = (smooth.edges.target, smooth.edges.source)
    matrix = scipy.sparse.csr_array((smooth.weight.numpy(), np.array(at)), shape=(count, count))
    return scipy.sparse.eye_array(count, format="csr") - matrix


def fourier_basis(graph: tfgnn.GraphTensor, size: int | None = None) -> FourierBasis:
    """The eigenvectors of `normalized_laplacian`: all, or at most the `size` smoothest.

    A repeated eigenvalue is kept whole or left out, because a part of its eigenspace would
    depend on how the nodes are numbered.

    Args:
      graph: With one node set and one edge set.
      size: None for all.
    """
    return _lowest(normalized_laplacian(graph), size)


def fourier_transform(basis: FourierBasis, x: Any) -> tf.Tensor:
    """`U^T x`: how much of each eigenvector the signals `[nodes, ...]` hold.

    Args:
      basis: From `fourier_basis`.
      x: `[nodes, ...]`; the result is `[eigenvectors, ...]`.
    """
    return _product(basis.eigenvectors.T, x)


def inverse_fourier_transform(basis: FourierBasis, spectrum: Any) -> tf.Tensor:
    """`U spectrum`: the signals on the nodes.

    Args:
      basis: From `fourier_basis`.
      spectrum: `[eigenvectors, ...]`; the result is `[nodes, ...]`.
    """
    return _product(basis.eigenvectors, spectrum)


def _product(matrix: np.ndarray, x: Any) -> tf.Tensor:
    x = tf.convert_to_tensor(x, dtype_hint=tf.float64)
    x = x if x.dtype.is_floating else tf.cast(x, tf.float64)
    if not x.shape[:1].is_compatible_with(matrix.shape[1:]):
        raise InputError(f"This basis takes {matrix.shape[1]} rows, not the shape {x.shape}.")
    return tf.tensordot(tf.cast(matrix, x.dtype), x, axes=1)


@transform("fourier_basis", host_only="it finds eigenvectors with SciPy")
def with_fourier_basis(graph: tfgnn.GraphTensor, size: int) -> tfgnn.GraphTensor:
    """Stores each graph's `fourier_basis` for `SpectralConv`; columns past its end are zero.

    Args:
      graph: With one node set and one edge set.
      size: The number of eigenvectors.
    """
    node_set, _ = only_sets(graph, "The Fourier basis")
    laplacian = normalized_laplacian(graph)
    sizes = graph.node_sets[node_set].sizes.numpy()
    _check_size(int(sizes.max(initial=0)), laplacian.shape[0], size)
    values = np.zeros((len(sizes), size), np.float32)
    vectors = np.zeros((laplacian.shape[0], size), np.float32)
    for number, (start, end) in enumerate(itertools.pairwise(np.r_[0, sizes.cumsum()])):
        found, basis = _lowest(laplacian[start:end, start:end], size)
        values[number, : len(found)] = found
        vectors[start:end, : len(found)] = basis
    stored = {node_set: {EIGENVECTORS: tf.constant(vectors)}}
    return with_features(graph, stored, context={EIGENVALUES: tf.constant(values)})


def _check_size(largest: int, nodes: int, size: int) -> None:
    check_at_least(1, **{"The size of a Fourier basis": size})
    if largest > MAX_EXACT_NODES and size > largest // 4:
        raise InputError(
            f"The whole Fourier basis, or over a quarter of it, is limited to {MAX_EXACT_NODES:,} "
            f"nodes, and this graph has {largest:,}. Ask for fewer eigenvectors, or use ChebConv."
        )
    if nodes * size > MAX_ENTRIES:
        raise InputError(
            f"{size:,} eigenvectors on {nodes:,} nodes pass the limit of {MAX_ENTRIES:,} numbers. "
            "Ask for fewer, or use ChebConv."
        )


def _lowest(laplacian: scipy.sparse.csr_array, size: int | None) -> FourierBasis:
    nodes = laplacian.shape[0]
    size = max(nodes, 1) if size is None else min(size, max(nodes, 1))
    _check_size(nodes, nodes, size)
    smooth = scipy.sparse.eye_array(nodes) - laplacian
    is_dense = size > nodes // 4 or nodes <= _DENSE_NODES
    values, vectors = smoothest(smooth.toarray() if is_dense else smooth, size + 1, every_copy=True)
    gaps = np.flatnonzero(np.diff(values[: size + 1], prepend=-np.inf) > TOLERANCE)
    kept = nodes if size >= nodes else gaps[-1]
    if nodes and not kept:
        raise InputError(
            f"The lowest eigenvalue repeats more than {size} times, once for each connected "
            "component, and is never kept in part. Ask for more eigenvectors."
        )
    return FourierBasis(values[:kept], vectors[:, :kept])
