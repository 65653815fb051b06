"""How high true links rank among all the negatives they are judged with, as in OGB."""

import tensorflow as tf

from tfzoo.tasks.metrics import Ranking

HITS = (10, 50, 100)


class LinkRanks(Ranking):
    """ "mrr" and "hits_at_k". A link's rank is one more than the negatives above it.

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
