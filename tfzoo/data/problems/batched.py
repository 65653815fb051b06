"""Problems whose training steps are drawn at random."""

import dataclasses

import tensorflow as tf

from tfzoo.data.base import Data
from tfzoo.errors import check_at_least


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ShuffledData(Data):
    """Each epoch draws its own order, or its own samples."""

    @property
    def train(self) -> tf.data.Dataset:
        """Made anew, so that its draws follow from the latest `set_random_seed`."""
        return self.examples(self.split.train, training=True)


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BatchedData(ShuffledData):
    """Training is on shuffled mini-batches of `batch_size`."""

    def __post_init__(self) -> None:
        check_at_least(1, batch_size=self.batch_size)

    def batches_of(self, count: int, training: bool) -> tf.data.Dataset:
        """The numbers below `count` in mini-batches; for training shuffled, and evened out.

        Args:
          count: Examples in an epoch.
          training: Whether to shuffle.
        """
        assert self.batch_size
        numbers = tf.data.Dataset.range(count, output_type=tf.int32)
        if not (training and count):
            return numbers.batch(self.batch_size)
        return numbers.shuffle(count).batch(-(-count // -(-count // self.batch_size)))
