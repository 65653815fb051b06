"""Item vectors in closed form, whose products approximate the matrix of EASE."""

import numpy as np
import scipy.linalg
import scipy.sparse

_SPARE_VECTORS = 32
_POWER_STEPS = 6


def ease_factors(
    links: scipy.sparse.csr_array, rank: int, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """`[items, rank]` matrices `Q` and `V`, so that `links @ Q @ V.T` scores each user's new items.

    Steck 2019, "Embarrassingly shallow autoencoders for sparse data", regresses each item's column
    of `X` on all the others. Off the diagonal, the result is

        B_ij = H_ij / (1 - H_jj),    H = (X'X + ridge I)^-1 X'X

    Here `H` is cut down to its leading eigenvectors, found as by Halko, Martinsson and Tropp 2011,
    so time and memory are linear. At full rank the scores are those of EASE.

    Args:
      links: `X`, `[users, items]`.
      rank: At most this many columns; fewer if there are fewer users or items.
      ridge: The L2 penalty on `B`.
    """
    width = min(rank + _SPARE_VECTORS, *links.shape)
    by_item = np.random.default_rng(0).standard_normal((links.shape[1], width), np.float32)
    for _ in range(_POWER_STEPS):
        by_item = links.T @ scipy.linalg.qr(links @ by_item, mode="economic")[0]
    values, vectors = np.linalg.eigh((by_item.T @ by_item).astype(np.float64))
    leading = (vectors / np.sqrt(np.maximum(values, 0) + ridge))[:, ::-1][:, :rank]
    history = by_item @ leading.astype(np.float32)
    return history, history / np.maximum(1 - np.square(history).sum(axis=1, keepdims=True), 1e-6)
