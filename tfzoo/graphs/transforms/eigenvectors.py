"""The low end of a normalised Laplacian's spectrum, for Fourier bases and positional encodings."""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from tfzoo.errors import InputError

# Eigenvalues that are closer count as one.
TOLERANCE = 1e-7


def smoothest(smooth: Any, count: int, every_copy: bool) -> tuple[np.ndarray, np.ndarray]:
    """The `count` lowest eigenvalues of `I - smooth`, ascending, and their eigenvectors.

    Args:
      smooth: `D^-1/2 A D^-1/2`. A dense one is solved directly, a sparse one by Lanczos's method.
      count: At most the number of nodes.
      every_copy: Lanczos's method can miss copies of a repeated eigenvalue; whether to look again.
    """
    nodes = smooth.shape[0]
    if isinstance(smooth, np.ndarray):
        some = {"subset_by_index": [nodes - count, nodes - 1]}
        is_most = every_copy and count > nodes // 4
        values, vectors = scipy.linalg.eigh(
            smooth, check_finite=False, **({"driver": "evd"} if is_most else some)
        )
        order = np.argsort(-values)[:count]
        return 1 - values[order], vectors[:, order]
    rng = np.random.default_rng(0)
    values = np.zeros(0)
    vectors = np.zeros((nodes, 0))
    wanted = count
    # Those found already go below all others.
    rest = scipy.sparse.linalg.LinearOperator(
        smooth.shape, lambda x: smooth @ x - 3 * (vectors @ (vectors.T @ x)), dtype=float
    )
    while every_copy or not len(values):
        try:
            found, more = scipy.sparse.linalg.eigsh(
                rest,
                wanted,
                which="LA",
                v0=rng.random(nodes),
                tol=1e-8,
                maxiter=None if every_copy else 2000,
            )
        except scipy.sparse.linalg.ArpackNoConvergence:
            raise InputError(
                f"The Laplacian's eigenvalues on {nodes:,} nodes are too close to tell apart. "
                "Use the random_walk encoding, or ChebConv."
            ) from None
        if len(values) and found.max() < values[-1] + TOLERANCE:
            break
        wanted = min(2 * wanted, count) if len(values) else 1
        order = np.argsort(-np.r_[values, found])[:count]
        values = np.r_[values, found][order]
        vectors = np.c_[vectors, more][:, order]
    return 1 - values, vectors
