"""The metrics of outputs that are at hand: a task's own, and those that need all rows at once."""

from typing import NamedTuple

import numpy as np
import scipy.stats
import tensorflow as tf

from tfzoo import tasks
from tfzoo.tasks import metrics, objectives


class Rows(NamedTuple):
    """`[rows, ...]` labels, a model's outputs for them, and weights that are 0 where unknown."""

    labels: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray

    def take(self, positions: np.ndarray) -> "Rows":
        """Only these rows."""
        return Rows(*(part[positions] for part in self))

    def label_weights(self) -> np.ndarray:
        """A weight for each label."""
        trailing = (1,) * (self.labels.ndim - self.weights.ndim)
        return np.broadcast_to(
            self.weights.reshape(self.weights.shape + trailing), self.labels.shape
        )


class RowScorer:
    """Gives the metrics of any `Rows`. Classes count as the export decides them.

    Args:
      objective: Says what the outputs mean.
    """

    def __init__(self, objective: tasks.Objective) -> None:
        self._objective = objective
        self._metrics = objective.metrics()
        self._precision = metrics.Ranking("average_precision")

    def __call__(self, rows: Rows) -> dict[str, float]:
        objective = self._objective
        weights = rows.label_weights()
        outputs = rows.outputs
        if isinstance(objective, objectives.OneClass):
            outputs = objective.decision_scores(outputs)
        found: dict[str, float] = {}
        for metric in self._metrics:
            found |= _result(metric, rows.labels, outputs, weights)
        if isinstance(objective, objectives.OneClass) and objective.width == 2:
            found |= self._of_positives(objective.positive, rows, np.argmax(outputs, axis=1))
        if objective.target.kind == "values":
            found |= _correlations(rows.labels, rows.outputs, weights)
        return found

    def _of_positives(self, positive: int, rows: Rows, decided: np.ndarray) -> dict[str, float]:
        is_positive = rows.labels == positive
        outputs = rows.outputs[:, [1 - positive, positive]]
        hits = rows.weights @ (is_positive & (decided == positive))
        return {
            **_result(self._precision, is_positive.astype(np.int32), outputs, rows.weights),
            "precision": hits / (rows.weights @ (decided == positive) or 1),
            "recall": hits / (rows.weights @ is_positive or 1),
        }


def _result(metric: tf.keras.metrics.Metric, *arrays: np.ndarray) -> dict[str, float]:
    metric.reset_state()
    metric.update_state(*map(tf.convert_to_tensor, arrays))
    result = metric.result()
    named = result if isinstance(result, dict) else {metric.name: result}
    return {name: float(value) for name, value in named.items()}


def _correlations(labels: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """Spearman's and R2, averaged over the columns; 0 where labels or outputs do not vary."""
    found = np.zeros((labels.shape[1], 2))
    for column, counted in enumerate(weights.T):
        truth, guess, weight = (
            x[counted > 0, column].astype(float) for x in (labels, outputs, weights)
        )
        if not len(truth) or not np.ptp(truth):
            continue
        ranks = np.cov(scipy.stats.rankdata([truth, guess], axis=1), aweights=weight, ddof=0)
        spread = weight @ (truth - np.average(truth, weights=weight)) ** 2
        spearman = ranks[0, 1] / np.sqrt(ranks[0, 0] * ranks[1, 1]) if np.ptp(guess) else 0
        found[column] = spearman, 1 - weight @ (truth - guess) ** 2 / spread
    return dict(zip(("spearman", "r2"), found.mean(axis=0).tolist(), strict=True))
