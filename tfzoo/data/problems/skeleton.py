"""Labels on sequences of a skeleton's poses."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.labels import labelled_rows
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.weights import ClassWeight, LabelledData
from tfzoo.data.splits import SplitLike
from tfzoo.errors import InputError, check_rate
from tfzoo.graphs.temporal.skeletons import FRAMES, Skeleton, frames_graph, sequences_graph


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SkeletonData(BatchedData, LabelledData):
    """Mini-batches of whole sequences.

    Attributes:
      augment: How much training sequences are varied. Up to this share of the frames is cut from
        each end, and the coordinates go through a random linear map this far from the identity.
    """

    augment: float = 0.0

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        frames = self.graph.node_sets[FRAMES]
        positions = frames[tfgnn.HIDDEN_STATE]
        starts = tf.cumsum(frames.sizes, exclusive=True)
        augment = self.augment * training
        channels = positions.shape[-1]

        def batch(rows: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor) -> tuple:
            first = tf.gather(starts, rows)
            lengths = tf.gather(frames.sizes, rows)
            if augment:
                shares = tf.random.uniform([2, tf.size(rows)], maxval=min(augment, 0.45))
                head, tail = tf.unstack(tf.cast(shares * tf.cast(lengths, tf.float32), tf.int32))
                first = first + head
                lengths = lengths - head - tail
            chosen = tf.ragged.range(first, first + lengths)
            x = tf.gather(positions, chosen.values)
            if augment:
                noise = tf.random.normal([tf.size(rows), channels, channels], stddev=augment)
                x @= tf.gather(tf.eye(channels) + noise, chosen.value_rowids())
            return (
                graphs.preprocess(frames_graph(x, lengths), self.spec.transforms),
                labels,
                weights,
            )

        dataset = tf.data.Dataset.from_tensor_slices(
            (rows, *self.labels_and_weights(rows, training))
        )
        dataset = dataset.shuffle(len(rows)) if training else dataset
        batch = tf.autograph.experimental.do_not_convert(batch)
        return graphs.Pipeline(dataset.batch(self.batch_size).map(batch))


def skeleton_data(
    sequences: Sequence[Any] | tfgnn.GraphTensor,
    bones: Sequence[Sequence[int]],
    labels: Any,
    split: SplitLike | None = None,
    *,
    centre: int | None = None,
    batch_size: int = 16,
    augment: float = 0.1,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    drop_zero_frames: bool = True,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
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
      drop_zero_frames: Whether a frame of zeros alone means that the sensor saw nobody. The model
        and its export then leave such frames out.
      class_weight: "balanced", or a weight by class; see `LabelledData.weighted`.
      sample_weight: A weight for each sequence, in the loss and the scores.
      seed: For the default split.
      credit: For the model card.

    Example:
      >>> sequences = [np.ones([frames, 3, 2]) for frames in range(4, 10)]
      >>> tfzoo.data.skeleton_data(sequences, [(0, 1), (1, 2)], [0, 1] * 3).spec.task
      'skeleton'
    """
    check_rate(augment=augment)
    graph = sequences if isinstance(sequences, tfgnn.GraphTensor) else sequences_graph(sequences)
    steps = ({"name": "drop_zero_frames"},) if drop_zero_frames else ()
    graph = graphs.apply_steps(graph, steps)
    lengths = graph.node_sets[FRAMES].sizes.numpy()
    if not lengths.all():
        raise InputError(f"Sequence {lengths.argmin()} has no frame that is not all zero.")
    count = int(graph.num_components)
    target, encoded, split = labelled_rows(labels, count, "sequence", split, kind, names, seed)
    skeleton = Skeleton(graph.node_sets[FRAMES][tfgnn.HIDDEN_STATE].shape[1], bones, centre)
    details: graphs.Details = {"skeleton": dataclasses.asdict(skeleton)}
    spec = graphs.DataSpec(
        graphs.schema_of(graph), "skeleton", target, FRAMES, steps, details, credit
    )
    return SkeletonData(
        spec=spec, graph=graph, labels=encoded, split=split, batch_size=batch_size, augment=augment
    ).weighted(class_weight, sample_weight)
