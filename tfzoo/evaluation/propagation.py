"""Label propagation as a baseline, and Correct and Smooth as a step after any node model."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo import graphs, layers
from tfzoo.data.base import Data
from tfzoo.data.problems.node import NodeData
from tfzoo.data.sampling.sampled import SampledNodeData
from tfzoo.errors import InputError
from tfzoo.evaluation.scoring import Scorecard, Scores, constant_guess, scorecard_of
from tfzoo.tasks import objectives

_ALPHAS = (0.5, 0.9, 0.99)
# The first of each leaves the predictions as they are.
_CORRECTIONS: tuple[dict[str, Any], ...] = (
    {"correction_alpha": 0.0, "scale": 0.0},
    *({"correction_alpha": alpha, "scale": scale} for alpha in (0.5, 0.9) for scale in (None, 1.0)),
)
_SMOOTHING_ALPHAS = (0.0, 0.5, 0.8)
_TINY = 1e-12
# Edges x label columns up to which every run reports the baseline: a few seconds.
_MOST_BASELINE_WORK = 10_000_000

_Candidate = tuple[dict[str, Any], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Propagated:
    """What `label_propagation` and `correct_and_smooth` return.

    Attributes:
      predictions: `[nodes, columns]`: probabilities, or values in the labels' units.
      options: Of the layer, as chosen on the validation nodes.
      scores: By part of the split, and then by metric.
    """

    predictions: np.ndarray
    options: dict[str, Any]
    scores: Scores


def label_propagation(data: Data) -> Propagated:
    """Predicts each node from the training labels around it, with no features and no training.

    A prediction is the mean of the training labels, weighted by `layers.LabelPropagation`. A node
    that none reaches gets their plain mean. `alpha` is chosen on the validation nodes.

    Args:
      data: A node task with one node set and one edge set: classes, labels or values.

    Example:
      >>> result = tfzoo.evaluation.label_propagation(tfzoo.load_dataset("karate"))
      >>> result.predictions.shape, result.scores["test"]["accuracy"] > 0.8
      ((34, 2), True)
    """
    labels, is_known = _training_labels(data, "Label propagation")
    candidates = (({"alpha": alpha}, _smoothed(data, labels, is_known, alpha)) for alpha in _ALPHAS)
    return _best(data, candidates)


def correct_and_smooth(data: Data, model: Any) -> Propagated:
    """Improves a node model's predictions with the training labels of each node's surroundings.

    It runs `layers.CorrectAndSmooth`, with options that are chosen on the validation nodes. One
    choice is to change nothing, so the validation score never falls. It gains most where linked
    nodes have like labels and the model reads few edges. It needs the training graph and its
    labels, so it is no part of an export.

    Args:
      data: A node task with one node set and one edge set: classes, labels or values.
      model: Trained on `data`; or any model's `[nodes, columns]` probabilities or values.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> result = tfzoo.evaluation.correct_and_smooth(data, np.full((34, 2), 0.5))
      >>> result.scores["test"]["accuracy"] > 0.8
      True
    """
    labels, is_known = _training_labels(data, "Correct and Smooth")
    base = _predictions(data, model)
    if base.shape != labels.shape:
        raise InputError(
            f"Correct and Smooth needs a prediction for each node and column, {labels.shape}, "
            f"not {base.shape}."
        )
    if data.spec.target.kind != "values" and not ((base >= 0) & (base <= 1)).all():
        raise InputError("Correct and Smooth needs probabilities, between 0 and 1, not logits.")

    def candidates() -> Iterator[_Candidate]:
        for options in _CORRECTIONS:
            layer = layers.CorrectAndSmooth(**options, clip=False, dtype="float32")
            corrected = layer.correct(data.graph, base, labels, is_known).numpy()
            start = np.where(is_known, labels, corrected)
            for alpha in _SMOOTHING_ALPHAS:
                smoothed = _smoothed(data, start, np.ones_like(is_known), alpha)
                yield {**options, "smoothing_alpha": alpha}, smoothed

    return _best(data, candidates())


def node_baselines(data: Data, part: str) -> dict[str, Scorecard]:
    """The constant guess, and label propagation where it applies and is quick.

    Args:
      data: A node task.
      part: "validation" or "test".
    """
    guesses = constant_guess(data, part)
    if _is_one_graph(data) and len(data.split.validation):
        edges = data.graph.edge_sets[graphs.only_sets(data.graph, "Label propagation")[1]]
        if 0 < int(edges.total_size) * len(data.spec.target.names) <= _MOST_BASELINE_WORK:
            predictions = label_propagation(data).predictions
            guesses["label propagation"] = _scorecard(data, predictions, part)
    return guesses


def _is_one_graph(data: Data) -> bool:
    sets = [*data.graph.node_sets, *data.graph.edge_sets]
    return isinstance(data, NodeData) and sum(not name.startswith("_") for name in sets) == 2


def _training_labels(data: Data, method: str) -> tuple[np.ndarray, np.ndarray]:
    """`[nodes, columns]` labels, which are zero outside the training rows, and their mask."""
    if not _is_one_graph(data):
        raise InputError(f"{method} needs a node task with one node set and one edge set.")
    if not len(data.split.validation):
        raise InputError(f"{method} chooses its options on validation nodes, and there are none.")
    labels = np.full((len(data.labels), len(data.spec.target.names)), np.nan, np.float32)
    labels[data.split.train] = _label_table(data, data.split.train)
    return np.nan_to_num(labels), ~np.isnan(labels)


def _label_table(data: Data, rows: np.ndarray) -> np.ndarray:
    """`[rows, columns]`, with classes one-hot and NaN where unknown."""
    labels = data.labels[rows]
    if data.spec.target.kind != "class":
        return labels
    is_class = labels[:, None] == np.arange(len(data.spec.target.names))
    return np.where(labels[:, None] < 0, np.nan, is_class)


def _predictions(data: Data, model: Any) -> np.ndarray:
    if not isinstance(model, tf.keras.Model):
        return np.asarray(model, np.float32)
    is_large = isinstance(data, SampledNodeData) and not data.is_small
    outputs = data.infer(model) if is_large else model.predict(data.graph)  # type: ignore[attr-defined]
    decoded = model.head.objective.decode(tf.constant(outputs))
    return np.asarray(decoded.get("probabilities", outputs))


def _smoothed(data: Data, values: np.ndarray, is_known: np.ndarray, alpha: float) -> np.ndarray:
    """Propagated values over the propagated mask: a weighted mean, on the scale of the values."""
    layer = layers.LabelPropagation(alpha=alpha, clip=False, dtype="float32")
    mean = values.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    mask = is_known[:, :1] if (is_known == is_known[:, :1]).all() else is_known
    spread = layer(data.graph, np.c_[values, mask].astype(np.float32)).numpy()
    totals, weights = np.split(spread, [values.shape[1]], axis=1)
    return np.where(weights > 0, totals / np.where(weights > 0, weights, 1), mean)


def _best(data: Data, candidates: Iterable[_Candidate]) -> Propagated:
    monitor = objectives.for_target(data.spec.target).main_metric
    sign = 1 if objectives.lower_is_better(monitor) else -1
    truth = _label_table(data, data.split.validation)

    def badness(candidate: _Candidate) -> tuple[float, float]:
        """On few validation nodes the metric often ties, and then the squared error decides."""
        _, values = candidate
        score = _scorecard(data, values, "validation").scores()[monitor]
        return sign * score, np.nansum((values[data.split.validation] - truth) ** 2)

    in_range = ((options, _in_range(data.spec.target, values)) for options, values in candidates)
    options, predictions = min(in_range, key=badness)
    parts = [part for part in ("validation", "test") if len(getattr(data.split, part))]
    scores = {part: _scorecard(data, predictions, part).scores() for part in parts}
    return Propagated(predictions, options, scores)


def _in_range(target: graphs.Target, values: np.ndarray) -> np.ndarray:
    """A correction can overshoot what a probability may be."""
    if target.kind == "class":
        values = np.maximum(values, _TINY)
        return values / values.sum(axis=1, keepdims=True)
    return values.clip(0, 1) if target.kind == "labels" else values


def _scorecard(data: Data, predictions: np.ndarray, part: str) -> Scorecard:
    outputs = predictions[getattr(data.split, part)].astype(np.float64)
    if data.spec.target.kind == "class":
        outputs = np.log(outputs)
    elif data.spec.target.kind == "labels":
        outputs = np.log(outputs + _TINY) - np.log(1 - outputs + _TINY)
    return scorecard_of(data, outputs, part)
