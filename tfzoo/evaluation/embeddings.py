"""Judging node embeddings by how much a linear model can read from them."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy

from tfzoo import tasks
from tfzoo.data.formats.tables.writing import embedding_frame
from tfzoo.data.labels import with_weights
from tfzoo.data.problems.pairs import node_names
from tfzoo.data.problems.unsupervised import UnsupervisedData
from tfzoo.data.splits import Split
from tfzoo.evaluation.row_metrics import Rows, RowScorer
from tfzoo.evaluation.scoring import Scorecard, constant_guess, model_rows
from tfzoo.graphs import Target
from tfzoo.tasks import objectives

_PENALTIES = (1.0, 1e-1, 1e-2, 1e-3, 1e-4)
# A probe is fitted on at most this many rows.
_PROBE_ROWS = 50_000


def scores(
    data: UnsupervisedData, model: tasks.GraphModel, parts: Sequence[str]
) -> dict[str, Scorecard]:
    """With labels, the metrics of a linear probe on the embeddings; else those of the walks."""
    found = model_rows(data, model, parts)
    if data.probe is None:
        return found
    probe = linear_probe(model.predict(data.graph), data.probe, data.labels, data.split)

    def probed(rows: np.ndarray, walks: dict[str, float]) -> Scorecard:
        overall = {"walk_auc": walks.pop("auc"), **walks}
        return Scorecard(len(rows), lambda some: probe(rows[some]), overall)

    return {part: probed(getattr(data.split, part), found[part].scores()) for part in parts}


def baselines(data: UnsupervisedData, part: str) -> dict[str, Scorecard]:
    """For the probe's labels, if there are any."""
    if data.probe is None:
        return {"constant": Scorecard(0, lambda _: {"auc": 0.5})}
    spec = dataclasses.replace(data.spec, target=data.probe)
    return constant_guess(dataclasses.replace(data, spec=spec), part)


def outputs(data: UnsupervisedData, model: tasks.GraphModel) -> dict[str, Any]:
    """The embeddings, under the user's ids."""
    names = node_names(data.graph, data.spec.node_set, data.ids)
    return {"embeddings.parquet": embedding_frame(names, model.predict(data.graph))}


def linear_probe(
    embeddings: np.ndarray, target: Target, labels: np.ndarray, split: Split
) -> Callable[[np.ndarray], dict[str, float]]:
    """Fits a linear model to the training rows, with the L2 penalty that validation favours.

    It is a logistic regression, or a ridge regression for values.

    Args:
      embeddings: `[rows, width]`.
      target: As `encode_labels` gives it.
      labels: Likewise.
      split: Of the rows.

    Returns:
      A function from row numbers to the metrics on those rows.
    """
    train = np.random.default_rng(0).permutation(split.train)[:_PROBE_ROWS]
    x = embeddings.astype(np.float64) - embeddings[train].mean(axis=0)
    # One scale for all columns keeps the geometry that training gave them.
    x = np.c_[x / (x[train].std() or 1), np.ones(len(x))]
    objective = objectives.for_target(target)
    truth, known = _as_table(target, labels[train])

    scorer = RowScorer(objective)

    def measure(weights: np.ndarray, rows: np.ndarray) -> dict[str, float]:
        outputs = np.asarray(objective.outputs((x[rows] @ weights).astype(np.float32)))
        filled, counted = with_weights(labels[rows])
        return scorer(Rows(filled, outputs, counted))

    def goodness(weights: np.ndarray) -> float:
        score = measure(weights, split.validation)[objective.monitor]
        return -score if objectives.lower_is_better(objective.monitor) else score

    fits = (_fitted(x[train], truth, known, target.kind, penalty) for penalty in _PENALTIES)
    best = max(fits, key=goodness)
    return lambda rows: measure(best, rows)


def _as_table(target: Target, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[rows, outputs]` numbers to fit, and which of them are known."""
    if target.kind == "class":
        return labels[:, None] == np.arange(len(target.names)), labels[:, None] >= 0
    scaled = (labels - np.array(target.mean or 0)) / np.array(target.scale or 1)
    return np.nan_to_num(scaled), ~np.isnan(labels)


def _fitted(
    x: np.ndarray, truth: np.ndarray, known: np.ndarray, kind: str, penalty: float
) -> np.ndarray:
    shape = x.shape[1], truth.shape[1]
    penalties = np.r_[np.full(shape[0] - 1, penalty), 0][:, None]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shape)
        z = x @ weights
        if kind == "class":
            logs = scipy.special.log_softmax(z, axis=1)
            losses = -logs * truth
            predicted = np.exp(logs)
        elif kind == "labels":
            losses = np.logaddexp(0, z) - z * truth
            predicted = scipy.special.expit(z)
        else:
            losses = (z - truth) ** 2 / 2
            predicted = z
        loss = (losses * known).sum() / len(x) + (penalties * weights**2).sum() / 2
        return loss, (x.T @ ((predicted - truth) * known) / len(x) + penalties * weights).ravel()

    start = np.zeros(shape).ravel()
    options = {"maxiter": 200}
    found = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(shape)
