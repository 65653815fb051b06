"""Labels on sequences of a skeleton's poses."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.labels import labelled_rows, with_weights
from tfzoo.data.splits import Split
from tfzoo.errors import check_at_least, check_rate
from tfzoo.graphs.temporal.skeletons import FRAMES, Skeleton, frames_graph, sequences_graph


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SkeletonData(Data):
    """Batches of whole sequences.

    Attributes:
      augment: How much training sequences are varied. Up to this share of the frames is cut from
        each end, and the coordinates go through a random linear map this far from the identity.
    """

    augment: float = 0.0

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        frames = self.graph.node_sets[FRAMES]
        positions, starts = frames[tfgnn.HIDDEN_STATE], tf.cumsum(frames.sizes, exclusive=True)
        augment, channels = self.augment * training, positions.shape[-1]

        def batch(rows: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor) -> tuple:
            first, lengths = tf.gather(starts, rows), tf.gather(frames.sizes, rows)
            if augment:
                shares = tf.random.uniform([2, tf.size(rows)], maxval=min(augment, 0.45))
                head, tail = tf.unstack(tf.cast(shares * tf.cast(lengths, tf.float32), tf.int32))
                first, lengths = first + head, lengths - head - tail
            chosen = tf.ragged.range(first, first + lengths)
            x = tf.gather(positions, chosen.values)
            if augment:
                noise = tf.random.normal([tf.size(rows), channels, channels], stddev=augment)
                x @= tf.gather(tf.eye(channels) + noise, chosen.value_rowids())
            return frames_graph(x, lengths), labels, weights

        dataset = tf.data.Dataset.from_tensor_slices((rows, *with_weights(self.labels[rows])))
        dataset = dataset.shuffle(len(rows)) if training else dataset
        batch = tf.autograph.experimental.do_not_convert(batch)
        return graphs.lean(dataset.batch(self.batch_size).map(batch))


def skeleton_data(
    sequences: Sequence[Any] | tfgnn.GraphTensor,
    bones: Sequence[Sequence[int]],
    labels: Any,
    split: Split | None = None,
    *,
    centre: int | None = None,
    batch_size: int = 16,
    augment: float = 0.1,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    seed: int = 0,
    credit: str = "",
) -> SkeletonData:
    """A task on your own recordings, such as recognising an action.

    Args:
      sequences: Each `[frames, joints, channels]`, as `sequences_graph` takes them; or its result.
      bones: Pairs of joint numbers, from 0.
      labels: One row a sequence.
      split: By default a random 60 / 20 / 20 %. To score on unseen people, split by person.
      centre: See `Skeleton`.
      batch_size: Sequences in one step.
      augment: See `SkeletonData`. It takes the channels for coordinates in one unit.
      kind: "class", "labels" or "values", as in `node_data`.
      names: Of the label columns, or of the classes 0, 1, ...
      seed: For the default split.
      credit: For the model card.
    """
    check_at_least(1, batch_size=batch_size)
    check_rate(augment=augment)
    graph = sequences if isinstance(sequences, tfgnn.GraphTensor) else sequences_graph(sequences)
    count = int(graph.num_components)
    target, encoded, split = labelled_rows(labels, count, "sequence", split, kind, names, seed)
    skeleton = Skeleton(graph.node_sets[FRAMES][tfgnn.HIDDEN_STATE].shape[1], bones, centre)
    details: graphs.Details = {"skeleton": dataclasses.asdict(skeleton)}
    spec = graphs.DataSpec(graphs.schema_of(graph), "skeleton", target, FRAMES, (), details, credit)
    return SkeletonData(
        spec=spec, graph=graph, labels=encoded, split=split, batch_size=batch_size, augment=augment
    )
