"""How high true links rank: among the negatives they are judged with, or among all items."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.tasks.metrics import Ranking, WeightedMean

HITS = (10, 50, 100)
# How many recommendations are judged.
TOP = 10
NDCG = f"ndcg_at_{TOP}"


class LinkRanks(Ranking):
    """OGB's "mrr" and "hits_at_k". A link's rank is one more than the negatives above it.

    A negative with an equal score counts as half, so a constant model does not come first.
    """

    def __init__(self) -> None:
        super().__init__("ranks")

    def result(self) -> dict[str, tf.Tensor]:
        negatives, positives = tf.unstack(self.totals[0])
        rank = 1 + tf.cumsum(negatives) - negatives / 2
        shares = tf.math.divide_no_nan(positives, tf.reduce_sum(positives))
        values = {"mrr": 1 / rank, **{f"hits_at_{k}": tf.cast(rank <= k, rank.dtype) for k in HITS}}
        return {name: tf.reduce_sum(shares * value) for name, value in values.items()}


def ndcg_by_user(owners: Any, places: Any, users: Any) -> tf.Tensor:
    """`[users]` normalised discounted cumulative gains; 0 for a user without links.

    Args:
      owners: `[links]`: each held-out link's user.
      places: `[links]`: its place among the user's recommendations, from 0; `TOP` for none.
      users: How many there are.
    """
    gains = np.append(1 / np.log2(np.arange(TOP) + 2), 0)
    found = tf.math.unsorted_segment_sum(tf.gather(gains, places), owners, users)
    counts = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, users)
    best = tf.gather(np.append(0, gains.cumsum()), tf.minimum(counts, TOP))
    return tf.math.divide_no_nan(found, best)


class Ndcg(WeightedMean):
    """The mean over users of `ndcg_by_user`. It reads the backbone's result in place of outputs.

    Args:
      ranks: From that graph to the `owners` and `places` of its rows.
    """

    def __init__(self, ranks: Callable[[tfgnn.GraphTensor], tuple[tf.Tensor, tf.Tensor]]) -> None:
        super().__init__(NDCG)
        self._ranks = ranks

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        owners, places = self._ranks(y_pred)
        counted = tf.reshape(tf.cast(y_true, tf.float32), [-1])
        counted *= 1 if sample_weight is None else tf.cast(sample_weight, tf.float32)
        owners = tf.where(counted > 0, owners, -1)
        users = tf.size(owners)
        has_links = tf.math.unsorted_segment_max(owners, owners, users) >= 0
        total = tf.reduce_sum(ndcg_by_user(owners, places, users))
        self.totals.assign_add(tf.stack([total, tf.reduce_sum(tf.cast(has_links, total.dtype))]))
