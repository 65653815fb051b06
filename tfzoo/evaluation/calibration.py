"""Probabilities that mean what they say, and the threshold at which to flag a rare class."""

from typing import Any

import numpy as np
import scipy.optimize
import scipy.special

from tfzoo.evaluation.row_metrics import Rows

# A class is rare below this share of two.
_RARE = 1 / 3
# Fewer validation rows of it would choose a threshold by chance.
_LEAST_POSITIVES = 10


def fit_calibration(rows: Rows, positive: int | None) -> dict[str, Any]:
    """The `Target.calibration` of a model with classes.

    Logits get one scale, and each of two classes a shift (Platt 1999; Guo et al. 2017). A weak
    prior keeps them as they are where few rows, or no errors, say otherwise.

    Args:
      rows: Of the validation part, with `[rows, classes]` logits.
      positive: The rarer of two classes; None if there are more.
    """
    labels, logits, weights = rows.take(np.flatnonzero(rows.weights))
    weights = weights / weights.mean()
    is_positive = np.arange(logits.shape[1]) == positive

    def calibrated(found: np.ndarray) -> np.ndarray:
        return scipy.special.log_softmax(logits * np.exp(found[0]) + found[1] * is_positive, axis=1)

    def loss(found: np.ndarray) -> float:
        return 2 * found @ found - weights @ calibrated(found)[np.arange(len(labels)), labels]

    found = scipy.optimize.minimize(
        loss,
        np.zeros(2),
        method="Nelder-Mead",
        options={"initial_simplex": [[0, 0], [0.3, 0], [0, 0.3]]},
    ).x
    result = {"scale": float(np.exp(found[0])), "shift": (found[1] * is_positive).tolist()}
    if positive is None:
        return result
    hits = weights * (labels == positive)
    if hits.sum() < _RARE * weights.sum() and np.count_nonzero(hits) >= _LEAST_POSITIVES:
        result["threshold"] = _best_f1(np.exp(calibrated(found)[:, positive]), hits, weights)
    return result


def _best_f1(chances: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> float:
    """Midway between two distinct probabilities, so that rounding moves no row across it."""
    levels, level = np.unique(-chances, return_inverse=True)
    f1 = np.bincount(level, hits).cumsum() / (np.bincount(level, weights).cumsum() + hits.sum())
    edges = np.append(-levels, 0)
    return float(np.clip(edges[f1.argmax() : f1.argmax() + 2].mean(), 1e-6, 1 - 1e-6))
