"""Predictions for sequences of a skeleton's poses."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.graphs.temporal.skeletons import FRAMES
from tfzoo.tasks.heads.base import Head
from tfzoo.tasks.registry import TASKS, Task

# The most frames in one pass of an export, and what a short sequence counts as.
_FRAMES_A_PASS = 4096
_SHORTEST = 32


class SkeletonHead(Head):
    """A row for each sequence.

    Args:
      spec: From `skeleton_data`.
      **kwargs: For the Keras layer.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 0.003, "weight_decay": 1e-4}

    def __init__(self, spec: graphs.DataSpec, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        self.backbone_units = self.objective.width

    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        return graph.context[tfgnn.HIDDEN_STATE]

    def infer(self, model: tf.keras.Model, graph: tfgnn.GraphTensor) -> tf.Tensor:
        # A model pads all sequences to the longest, so each pass takes a few of similar length.
        sizes = tf.cast(graph.node_sets[FRAMES].sizes, tf.int32)
        lengths, order = tf.math.top_k(sizes, tf.size(sizes))
        sequences = graphs.GraphCollection(graph)

        def one_pass(start: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            most = tf.maximum(_FRAMES_A_PASS // tf.maximum(lengths[start], _SHORTEST), 1)
            is_similar = 2 * lengths[start : start + most] >= lengths[start]
            stop = start + tf.reduce_sum(tf.cast(is_similar, tf.int32))
            outputs = model(sequences.take(order[start:stop]), training=False)
            return stop, done.write(done.size(), outputs)

        shape = [None, self.objective.width]
        done = tf.TensorArray(tf.float32, 0, True, infer_shape=False, element_shape=shape)
        _, done = tf.while_loop(
            lambda start, _: start < tf.size(sizes), one_pass, (0, done), parallel_iterations=1
        )
        outputs = tf.gather(done.concat(), tf.math.invert_permutation(order))
        return tf.ensure_shape(outputs, shape)


TASKS["skeleton"] = Task(SkeletonHead, without_edges=None)
