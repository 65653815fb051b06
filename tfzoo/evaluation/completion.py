"""The baseline of knowledge-graph completion."""

import numpy as np
import tensorflow as tf

from tfzoo import graphs
from tfzoo.data.problems.completion import TripleData
from tfzoo.evaluation.scoring import Scores
from tfzoo.tasks import ranking


def baselines(data: TripleData, part: str) -> Scores:
    """Answers ranked by how often they answer the relation in training."""
    _, question, answer = data.all_triples.questions(data.labels[data.split.train]).T
    counts = np.zeros((2 * len(data.all_triples.relations), len(data.spec.target.names)), "f")
    np.add.at(counts, (question, answer), 1)
    metrics = ranking.RankedAnswer(data.spec.target).metrics()
    for graph, labels, _ in getattr(data, part):
        scores = tf.gather(counts, graphs.readout_nodes(graph, "question"))
        for metric in metrics:
            metric.update_state(labels, scores)
    return {"the relation's most common answers": {m.name: float(m.result()) for m in metrics}}
