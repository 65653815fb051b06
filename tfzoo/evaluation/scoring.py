"""A trained model's scores, and those of guesses that learn nothing."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from tfzoo import tasks
from tfzoo._discovery import resolve
from tfzoo.data.base import Data
from tfzoo.data.labels import with_weights
from tfzoo.data.problems.weights import LabelledData
from tfzoo.data.sampling.sampled import SampledNodeData
from tfzoo.evaluation.row_metrics import Rows, RowScorer
from tfzoo.tasks import objectives

# By part of the split, or by guess; then by metric.
Scores = dict[str, dict[str, float]]


@dataclasses.dataclass(frozen=True)
class Scorecard:
    """How one predictor did on one part of the split, in a form that can be resampled.

    Args:
      count: How many rows were predicted.
      score: From the positions of some of those rows to their metrics.
      overall: Further metrics, which are taken only on all rows.
      rows: The labels and outputs themselves, where they are few enough to keep.
      is_ordered: Whether neighbouring rows err alike, as the windows of a forecast do.
    """

    count: int
    score: Callable[[np.ndarray], dict[str, float]]
    overall: Mapping[str, float] = dataclasses.field(default_factory=dict)
    rows: Rows | None = None
    is_ordered: bool = False

    @classmethod
    def of(cls, objective: tasks.Objective, rows: Rows) -> "Scorecard":
        """For an objective's own metrics.

        Args:
          objective: Says what the outputs mean.
          rows: All of the part's.
        """
        scorer = RowScorer(objective)
        return cls(len(rows.labels), lambda some: scorer(rows.take(some)), rows=rows)

    def scores(self) -> dict[str, float]:
        """Every metric, on all rows."""
        found = {**self.overall, **self.score(np.arange(self.count))}
        return {name: float(value) for name, value in found.items()}


def scorecards(
    data: Data, model: tasks.GraphModel, parts: Sequence[str] | None = None
) -> dict[str, Scorecard]:
    """How a model does on each part of the split.

    Args:
      data: What `model` was made for.
      model: Trained.
      parts: By default "validation" and, if there is one, "test".
    """
    parts = parts or [part for part in ("validation", "test") if len(getattr(data.split, part))]
    return resolve(tasks.TASKS[data.spec.task].scores)(data, model, parts)


def scores(data: Data, model: tasks.GraphModel) -> Scores:
    """The final metrics of the validation part and, if there is one, of the test part.

    Args:
      data: What `model` was made for.
      model: Trained.
    """
    return {part: card.scores() for part, card in scorecards(data, model).items()}


def baseline_scorecards(data: Data, part: str = "test") -> dict[str, Scorecard]:
    """How guesses that learn nothing do, by the name of the guess.

    Args:
      data: Of any task.
      part: "validation" or "test".
    """
    return resolve(tasks.TASKS[data.spec.task].baselines)(data, part)


def baseline_scores(data: Data, part: str = "test") -> Scores:
    """The metrics of guesses that learn nothing, by the name of the guess.

    Args:
      data: Of any task.
      part: "validation" or "test".
    """
    return {name: card.scores() for name, card in baseline_scorecards(data, part).items()}


def predicted_rows(model: tasks.GraphModel, examples: tf.data.Dataset) -> Rows:
    """A model's outputs for a dataset of examples, beside their labels and weights."""
    batches = []
    for graph, labels, weights in examples:
        outputs = model.predict_on_batch(graph)
        # Padding comes last, and gets no outputs.
        batches.append((labels[: len(outputs)], outputs, weights[: len(outputs)]))
    return Rows(*map(np.concatenate, zip(*batches, strict=True)))


def model_rows(data: Data, model: tasks.GraphModel, parts: Sequence[str]) -> dict[str, Scorecard]:
    """`model.evaluate` and more; for a graph past one pass, on exact outputs and not on samples."""
    is_large = isinstance(data, SampledNodeData) and not data.is_small
    outputs = data.infer(model) if isinstance(data, SampledNodeData) and is_large else None
    cards = {}
    for part in parts:
        if outputs is None:
            rows = predicted_rows(model, getattr(data, part))
            overall = model.evaluate(getattr(data, part), verbose=0, return_dict=True)
        else:
            labels, weights = _labels_and_weights(data, getattr(data.split, part))
            rows = Rows(labels, outputs[getattr(data.split, part)], weights)
            overall = model.score_outputs(rows.outputs, labels, weights)
        cards[part] = dataclasses.replace(Scorecard.of(model.head.objective, rows), overall=overall)
    return cards


def constant_guess(data: Data, part: str) -> dict[str, Scorecard]:
    """The same answer for every row: what was usual in training."""
    target = data.spec.target
    seen, weights = _labels_and_weights(data, data.split.train)
    if target.kind == "class":
        counts = np.bincount(seen, weights, len(target.names))
        guesses = {"most common class": np.log(counts / counts.sum() + 1e-9)}
    else:
        weights = np.broadcast_to(weights.reshape(len(seen), -1), seen.shape) + 1e-12
        mean = np.average(seen, axis=0, weights=weights)
        guesses = (
            {"constant": np.log((mean + 1e-9) / (1 - mean + 1e-9))}
            if target.kind == "labels"
            else {}
        )
    if target.kind == "values":
        median = np.quantile(seen, 0.5, axis=0, weights=weights, method="inverted_cdf")
        guesses = {"training mean": mean, "training median": median}
    count = len(getattr(data.split, part))
    return {
        name: scorecard_of(data, np.tile(guess, (count, 1)), part)
        for name, guess in guesses.items()
    }


def scorecard_of(data: Data, outputs: np.ndarray, part: str) -> Scorecard:
    """For outputs that come from no model.

    Args:
      data: With a label for each row.
      outputs: Logits or values for the part's rows, in their order.
      part: "validation" or "test".
    """
    labels, weights = _labels_and_weights(data, getattr(data.split, part))
    rows = Rows(labels, outputs.astype(np.float32), weights)
    return Scorecard.of(objectives.for_target(data.spec.target), rows)


def _labels_and_weights(data: Data, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(data, LabelledData):
        return data.labels_and_weights(rows)
    return with_weights(data.labels[rows])
