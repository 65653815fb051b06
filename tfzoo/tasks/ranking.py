"""Ranking every entity as the answer to a question.

Labels are `[rows, 1 + others]`: the answer, then the other true ones, which are left out of its
ranking, then -1. Outputs are `[rows, entities]` scores. Training may score only some entities: then
they are `[rows, 1, candidates]`, with the answer first.
"""

import tensorflow as tf

from tfzoo import ops
from tfzoo.tasks.metrics import WeightedMean
from tfzoo.tasks.objectives import Objective

HITS = (1, 3, 10)
# Below any real score, and far enough from float32's end to be subtracted from.
EXCLUDED = -1e30


def _by_column(labels: tf.Tensor, outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    if outputs.shape.rank == 2:
        return labels, outputs
    return tf.zeros_like(labels[:, :1]), tf.squeeze(outputs, axis=1)


@ops.per_trace
def filtered_ranks(labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    """Each answer's rank from 1. Among equal scores it gets the mean of their ranks."""
    labels, scores = _by_column(labels, outputs)
    is_true = tf.cast(labels >= 0, scores.dtype)
    true_scores = tf.gather(scores, tf.maximum(labels, 0), batch_dims=1)
    own = true_scores[:, :1]
    lead = tf.reduce_sum(tf.sign(scores - own), 1)
    lead -= tf.reduce_sum(is_true * tf.sign(true_scores - own), 1)
    rivals = tf.cast(tf.shape(scores)[1], scores.dtype) - tf.reduce_sum(is_true, 1)
    return 1 + (rivals + lead) / 2


class RankMetric(WeightedMean):
    """The mean reciprocal rank, or with `k` the share of ranks up to `k`."""

    def __init__(self, k: int | None = None) -> None:
        super().__init__(f"hits_at_{k}" if k else "mrr")
        self.k = k

    def value(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return self.of_ranks(filtered_ranks(labels, outputs))

    def of_ranks(self, ranks: tf.Tensor) -> tf.Tensor:
        """Each row's term of the mean."""
        return tf.cast(ranks <= self.k, ranks.dtype) if self.k else 1 / ranks

    def batch_totals(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        return super().batch_totals(labels, outputs, weights[:, 0])


class RankedAnswer(Objective):
    """Cross-entropy and ranking metrics, both without the other true answers."""

    monitor = "mrr"

    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        labels, scores = _by_column(labels, outputs)
        if labels.shape[1] != 1:
            others = labels[:, 1:]
            row = tf.broadcast_to(tf.range(tf.shape(others)[0])[:, None], tf.shape(others))
            at = tf.stack([row, tf.maximum(others, 0)], axis=-1)
            scores = tf.tensor_scatter_nd_add(scores, at, tf.where(others < 0, 0.0, EXCLUDED))
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels[:, 0], scores)

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return [RankMetric(k) for k in (None, *HITS)]

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"logits": outputs}
