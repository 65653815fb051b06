"""Judging knowledge-graph completion by the rank of each answer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo import graphs, tasks
from tfzoo.data.problems.completion import TripleData
from tfzoo.evaluation.scoring import Scorecard
from tfzoo.tasks import ranking


def scores(data: TripleData, model: tasks.GraphModel, parts: Sequence[str]) -> dict[str, Scorecard]:
    """Filtered ranks among all entities."""
    return {part: _ranked(data, part, model.predict_on_batch) for part in parts}


def baselines(data: TripleData, part: str) -> dict[str, Scorecard]:
    """Answers ranked by how often they answer the relation in training."""
    _, question, answer = data.all_triples.questions(data.labels[data.split.train]).T
    counts = np.zeros((2 * len(data.all_triples.relations), len(data.spec.target.names)), "f")
    np.add.at(counts, (question, answer), 1)
    card = _ranked(data, part, lambda graph: counts[graphs.readout_nodes(graph, "question")])
    return {"the relation's most common answers": Scorecard(card.count, card.score)}


def _ranked(data: TripleData, part: str, answer: Callable[[Any], np.ndarray]) -> Scorecard:
    objective = ranking.RankedAnswer(data.spec.target)
    batches = []
    for graph, labels, _ in getattr(data, part):
        outputs = tf.constant(answer(graph))
        batches.append([ranking.filtered_ranks(labels, outputs), objective.loss(labels, outputs)])
    ranks, losses = np.concatenate(batches, axis=1, dtype=float)
    values = {
        metric.name: np.asarray(metric.of_ranks(tf.constant(ranks)))
        for metric in objective.metrics()
    }
    return Scorecard(
        len(ranks),
        lambda some: {name: float(own[some].mean()) for name, own in values.items()},
        {"loss": losses.mean()},
    )
