"""Spreading known labels along the edges, without any weights to learn."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import check_at_least, check_rate
from tfzoo.layers.base import Layer
from tfzoo.ops.batches import for_batches, undirected

# A node that needs a larger factor has heard next to no error, and is not rescaled.
_LARGEST_SCALE = 1000


class LabelPropagation(Layer):
    """Zhou et al. 2004, "Learning with local and global consistency".

        Y_0 = the known labels, and zero elsewhere
        Y_k = alpha S Y_(k-1) + (1 - alpha) Y_0,   S = D^-1/2 A D^-1/2

    `A` holds the edge weights, with the edges' direction ignored and no self-loops added.
    `layer(graph, labels, is_known)` takes `[nodes, classes]` one-hot labels and a `[nodes]` or
    `[nodes, classes]` mask, and returns `[nodes, classes]` scores, whose rows need not sum to one.
    `tfzoo.evaluation.label_propagation` runs it on a data set, and chooses `alpha`.

    Args:
      steps: How far the labels travel.
      alpha: The neighbours' share in each step.
      clip: Whether each step is cut to [0, 1], as in PyG.
      **kwargs: For Keras, such as `name` and `dtype`.

    Example:
      >>> path = tfzoo.graph(np.ones(4), [0, 1, 2], [1, 2, 3])
      >>> labels = np.eye(2)[[0, 0, 0, 1]]
      >>> scores = tfzoo.layers.LabelPropagation()(path, labels, [True, False, False, True])
      >>> scores.numpy().argmax(axis=1).tolist()
      [0, 0, 1, 1]
    """

    def __init__(
        self, *, steps: int = 50, alpha: float = 0.9, clip: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(0, steps=steps)
        check_rate(alpha=alpha)
        self.steps = steps
        self.alpha = alpha
        self.clip = clip

    @tf.autograph.experimental.do_not_convert
    def call(
        self,
        graph: tfgnn.GraphTensor,
        labels: Any,
        is_known: Any = True,
        training: bool | None = None,
    ) -> tf.Tensor:
        labels = tf.cast(labels, self.dtype)
        start = tf.where(_mask(is_known), labels, 0)
        return self.propagate(graph, start, lambda x: self.clipped(x, 0))

    def propagate(
        self, graph: tfgnn.GraphTensor, start: tf.Tensor, after: Callable[[tf.Tensor], tf.Tensor]
    ) -> tf.Tensor:
        """The iteration itself.

        Args:
          graph: With one node set and one edge set.
          start: `Y_0`, `[nodes, columns]`.
          after: Applied to the result of each step.
        """
        _, edge_set = graphs.only_sets(graph, "Label propagation")
        if not self.alpha:
            return after(start)
        weight = graphs.edge_weight(graph.edge_sets[edge_set])
        edges, weight = undirected(graphs.adjacency(graph, edge_set), weight, start.dtype)
        smooth = for_batches(ops.normalized(edges, weight, dtype=start.dtype))
        restart = (1 - self.alpha) * start
        x = start
        for _ in range(self.steps):
            x = after(self.alpha * smooth(x) + restart)
        return x

    def clipped(self, x: tf.Tensor, lowest: float) -> tf.Tensor:
        """`x` cut to [`lowest`, 1] if the layer clips.

        Args:
          x: Of any shape.
          lowest: 0 for labels, and -1 for their errors.
        """
        return tf.clip_by_value(x, lowest, 1) if self.clip else x


class CorrectAndSmooth(Layer):
    """Huang et al. 2021, "Combining label propagation and simple models out-performs GNNs".

    Improves any model's predictions `Z` with the known labels `Y`. `propagate` is
    `LabelPropagation`'s iteration:

        correct:  Z' = Z + scale * propagate(Y - Z on the known nodes, and zero elsewhere)
        smooth:   Z" = propagate(Y on the known nodes, and Z' elsewhere)

    `layer(graph, predictions, labels, is_known)` takes `[nodes, classes]` probabilities and
    one-hot labels and a `[nodes]` or `[nodes, classes]` mask, and returns `[nodes, classes]`
    scores. `tfzoo.evaluation.correct_and_smooth` runs it after a model, and chooses its options.

    Args:
      steps: Of each of the two propagations.
      correction_alpha: The neighbours' share in each step of the first.
      smoothing_alpha: Their share in the second.
      scale: None scales each node's error to the known nodes' mean error. A number scales all
        alike, and holds the known errors fixed while they spread.
      clip: Whether each step is cut to the range of probabilities or of their errors, as in PyG.
      **kwargs: For Keras, such as `name` and `dtype`.

    Example:
      >>> path = tfzoo.graph(np.ones(4), [0, 1, 2], [1, 2, 3])
      >>> unsure, labels = np.full((4, 2), 0.5), np.eye(2)[[0, 0, 0, 1]]
      >>> scores = tfzoo.layers.CorrectAndSmooth()(path, unsure, labels, [True, False, False, True])
      >>> scores.numpy().argmax(axis=1).tolist()
      [0, 0, 1, 1]
    """

    def __init__(
        self,
        *,
        steps: int = 50,
        correction_alpha: float = 0.9,
        smoothing_alpha: float = 0.8,
        scale: float | None = None,
        clip: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        shared: dict[str, Any] = {"steps": steps, "clip": clip, "dtype": self.dtype_policy}
        self.correction = LabelPropagation(alpha=correction_alpha, **shared)
        self.smoothing = LabelPropagation(alpha=smoothing_alpha, **shared)
        self.scale = scale

    @tf.autograph.experimental.do_not_convert
    def call(
        self,
        graph: tfgnn.GraphTensor,
        predictions: Any,
        labels: Any,
        is_known: Any,
        training: bool | None = None,
    ) -> tf.Tensor:
        corrected = self.correct(graph, predictions, labels, is_known)
        known_or_guessed = tf.where(_mask(is_known), tf.cast(labels, self.dtype), corrected)
        return self.smoothing(graph, known_or_guessed)

    def correct(
        self, graph: tfgnn.GraphTensor, predictions: Any, labels: Any, is_known: Any
    ) -> tf.Tensor:
        """The first step alone.

        Args:
          graph: With one node set and one edge set.
          predictions: `[nodes, classes]`.
          labels: `[nodes, classes]`; read only where they are known.
          is_known: `[nodes]` or `[nodes, classes]`.
        """
        predictions = tf.cast(predictions, self.dtype)
        mask = _mask(is_known)
        errors = tf.where(mask, tf.cast(labels, self.dtype) - predictions, 0)
        if self.scale is not None:
            spread = self.correction.propagate(graph, errors, lambda x: tf.where(mask, errors, x))
            return predictions + self.scale * spread
        spread = self.correction.propagate(graph, errors, lambda x: self.correction.clipped(x, -1))
        known_nodes = tf.reduce_sum(tf.cast(tf.reduce_any(mask, axis=1), errors.dtype))
        mean_error = tf.math.divide_no_nan(tf.reduce_sum(tf.abs(errors)), known_nodes)
        scale = tf.math.divide_no_nan(mean_error, tf.reduce_sum(tf.abs(spread), 1, keepdims=True))
        return predictions + tf.where(scale > _LARGEST_SCALE, tf.ones_like(scale), scale) * spread


def _mask(is_known: Any) -> tf.Tensor:
    mask = tf.cast(is_known, tf.bool)
    return mask[:, None] if mask.shape.rank == 1 else mask
