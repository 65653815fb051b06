"""A trained model's scores, and those of guesses that learn nothing."""

from collections.abc import Sequence

import numpy as np

from tfzoo import tasks
from tfzoo._discovery import resolve
from tfzoo.data.base import Data
from tfzoo.data.problems.weights import LabelledData
from tfzoo.data.sampling.sampled import SampledNodeData

# By part of the split, or by guess; then by metric.
Scores = dict[str, dict[str, float]]


def scores(data: Data, model: tasks.GraphModel) -> Scores:
    """The final metrics of the validation part and, if there is one, of the test part.

    Args:
      data: What `model` was made for.
      model: Trained.
    """
    parts = [part for part in ("validation", "test") if len(getattr(data.split, part))]
    found = resolve(tasks.TASKS[data.spec.task].scores)(data, model, parts)
    return {part: {k: float(v) for k, v in own.items()} for part, own in found.items()}


def baseline_scores(data: Data, part: str = "test") -> Scores:
    """The metrics of guesses that learn nothing, by the name of the guess.

    Args:
      data: Of any task.
      part: "validation" or "test".
    """
    return resolve(tasks.TASKS[data.spec.task].baselines)(data, part)


def compiled_metrics(data: Data, model: tasks.GraphModel, parts: Sequence[str]) -> Scores:
    """What `model.evaluate` gives; for a graph past one pass, on exact outputs and not samples."""
    if isinstance(data, SampledNodeData) and not data.is_small:
        outputs = data.infer(model)
        rows = {part: getattr(data.split, part) for part in parts}
        return {
            k: model.score_outputs(outputs[r], *data.labels_and_weights(r)) for k, r in rows.items()
        }
    return {k: model.evaluate(getattr(data, k), verbose=0, return_dict=True) for k in parts}


def constant_guess(data: Data, part: str) -> Scores:
    """The same answer for every row."""
    own = data.sample_weight if isinstance(data, LabelledData) else None
    weights = np.ones(len(data.labels)) if own is None else own
    seen = data.labels[data.split.train]
    seen_weights = weights[data.split.train]
    rows = getattr(data.split, part)
    truth = data.labels[rows]
    if data.spec.target.kind == "values":
        mean = np.ma.average(np.ma.masked_invalid(seen), axis=0, weights=seen_weights)
        errors = np.ma.masked_invalid(truth) - mean
        each = np.broadcast_to(weights[rows, None], errors.shape)
        rmse = np.sqrt(np.ma.average(errors**2, weights=each))
        mae = np.ma.average(abs(errors), weights=each)
        return {"training mean": {"rmse": float(rmse), "mae": float(mae)}}
    if data.spec.target.kind == "labels":
        return {"constant": {"auc": 0.5}}
    guess = np.bincount(seen[seen >= 0], seen_weights[seen >= 0]).argmax()
    share = float(np.average(truth == guess, weights=weights[rows]))
    macro_f1 = 2 * share / (1 + share) / len(np.unique(truth))
    return {"most common class": {"accuracy": share, "macro_f1": macro_f1, "auc": 0.5}}
