"""Keras's own losses and metrics, on a model whose outputs are logits.

Each expects labels and outputs in a form of its own: class numbers or one-hot rows, logits or
probabilities, one column for two classes. It gets that form. A function or class of the user's
own gets the labels and the logits as they are.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.tasks import metrics
from tfzoo.tasks.objectives import ManyLabels, Objective, OneClass

# Parts of Keras's names, in lower case and without underscores.
_COUNTS = ("auc", "precision", "recall", "positives", "negatives", "sensitivity", "binaryiou")
_BY_ROW = ("categorical", "cosine", "divergence", "score", "onehot")
_ON_CHOICES = ("accuracy", "meaniou", "iou")


class _Form:
    """What one loss or metric expects.

    Attributes:
      name: See `_keras_name`.
      on_logits: It takes logits, not probabilities.
      counts: It counts right and wrong decisions, like `Precision`.
      by_row: It gives one value for all of a row's classes or labels.
      by_element: It gives a mean over the last dimension, of a value for each element.
      class_id: The one column that it reads, if any.
      is_binary: It takes two classes as one column.
    """

    def __init__(self, measure: Any, objective: Objective) -> None:
        self.objective = objective
        self.name = name = _keras_name(measure)
        config = measure.get_config() if name and not inspect.isfunction(measure) else {}
        # AUC leaves this out of its config.
        from_logits = config.get("from_logits", getattr(measure, "_from_logits", False))
        threshold = config.get("threshold", config.get("thresholds"))
        cuts_at_zero = threshold is not None and not np.any(threshold)
        self.on_logits = from_logits or cuts_at_zero or "hinge" in name
        self.counts = _has(name, *_COUNTS)
        self.by_row = _has(name, *_BY_ROW)
        self.by_element = bool(name) and not (self.by_row or self.counts or name in _ON_CHOICES)
        self.class_id = config.get("class_id")
        by_class = self.class_id is not None or config.get("top_k")
        needs_columns = by_class or config.get("multi_label") or self.by_row
        self.is_binary = not needs_columns and _has(name, "binary", "hinge", *_COUNTS)

        is_for_classes = _has(name, "binary", "categorical", "accuracy", *_COUNTS)
        if is_for_classes and objective.target.kind == "values":
            raise InputError(f"{_label(measure)} is for classes, and these labels are values.")
        if name.startswith("sparse") and isinstance(objective, ManyLabels):
            raise InputError(
                f"{_label(measure)} is for one class a row, and these labels are zeros and ones: "
                "use a binary one."
            )

    def __call__(self, labels: tf.Tensor, outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if not self.name:
            return labels, outputs
        if isinstance(self.objective, OneClass):
            return self._one_class(labels, outputs)
        # Keras takes a mean over the last dimension, where each label has a weight of its own.
        if self.by_element:
            labels = labels[..., None]
            outputs = outputs[..., None]
        if not isinstance(self.objective, ManyLabels) or self.on_logits:
            return labels, outputs
        if self.name in _ON_CHOICES:
            return labels, tf.cast(outputs > 0, tf.float32)
        return labels, tf.keras.activations.sigmoid(outputs)

    def _one_class(self, labels: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if self.name in _ON_CHOICES:
            return labels, tf.argmax(logits, -1, labels.dtype)
        activation = tf.keras.activations.softmax
        if "binary" in self.name:
            activation = tf.keras.activations.sigmoid
        if self.is_binary and self.objective.width == 2:
            labels = tf.cast(labels, tf.float32)[..., None]
            logits = logits[..., 1:] - logits[..., :1]
            activation = tf.keras.activations.sigmoid
        elif not self.name.startswith("sparse"):
            labels = tf.one_hot(labels, self.objective.width)
        # These activations keep their logits, from which a cross-entropy is then computed.
        return labels, logits if self.on_logits else activation(logits)


def row_loss(loss: Any, objective: Objective) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """A function from labels and the model's outputs to a loss for each row or each label.

    Args:
      loss: What Keras's `compile` takes for one output.
      objective: Of the model's task.
    """
    loss = tf.keras.losses.get(loss)
    form = _Form(loss, objective)
    function = loss.call if isinstance(loss, tf.keras.losses.Loss) else loss
    return lambda labels, outputs: function(*form(labels, outputs))


class RowMetric:
    """A metric that is updated from an example's labels and weights and the model's outputs.

    Args:
      metric: What Keras's `compile` takes in `metrics`.
      objective: Of the model's task.

    Attributes:
      metric: The Keras metric that holds the result.
    """

    def __init__(self, metric: Any, objective: Objective) -> None:
        name = metric if isinstance(metric, str) else None
        is_one_class = isinstance(objective, OneClass)
        if name in ("acc", "accuracy"):
            metric = "sparse_categorical_accuracy" if is_one_class else "binary_accuracy"
        elif name in ("ce", "crossentropy"):
            metric = "sparse_categorical_crossentropy" if is_one_class else "binary_crossentropy"
        elif name in ("auc", "precision", "recall"):
            metric = {"auc": "AUC"}.get(name, name.title())
        metric = tf.keras.metrics.get(metric)
        self._form = _Form(metric, objective)
        if not isinstance(metric, tf.keras.metrics.Metric):
            metric = _MeanOf(metric, name or _label(metric))
        elif name:
            # Keras would number the second metric of a kind in a process, as in "auc_1".
            metric = type(metric)(name=name.lower() if self._form.counts else metric.name)
        self.metric = metric

    def update(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> None:
        """Adds a batch. There is a weight for each row or for each label."""
        form = self._form
        truth, predicted = form(labels, outputs)
        is_mean = isinstance(self.metric, tf.keras.metrics.MeanMetricWrapper)
        if form.by_row or (is_mean and not form.name):
            weights = _by_row(weights, 1)
        elif form.class_id is not None and weights.shape.rank > 1:
            weights = weights[..., form.class_id]
        elif not (form.counts or isinstance(self.metric, _MeanOf)):
            weights = spread(weights, labels)
        self.metric.update_state(truth, predicted, weights)


class _MeanOf(metrics.WeightedMean):
    """The mean of a function that gives a value for each row or for each label."""

    def __init__(self, function: Callable[..., tf.Tensor], name: str) -> None:
        super().__init__(name)
        self._function = function

    def batch_totals(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        values = tf.cast(self._function(labels, outputs), tf.float32)
        weights = spread(_by_row(weights, values.shape.rank), values)
        return super().batch_totals(values, values, weights)


def spread(weights: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """A weight for each element of `like`."""
    if weights.shape.rank == like.shape.rank:
        return weights
    if weights.shape.rank > like.shape.rank:
        raise InputError("These labels have a weight each, so the loss must keep one value each.")
    return tf.broadcast_to(ops.segment.broadcastable(weights, like), tf.shape(like))


def _by_row(weights: tf.Tensor, rank: int) -> tf.Tensor:
    """A value for a whole row counts only if all its labels are known."""
    return tf.reduce_min(weights, list(range(rank, weights.shape.rank)))


def _keras_name(measure: Any) -> str:
    """That of the Keras function or class that `measure` is, or extends; else empty."""
    for origin in [measure] if inspect.isfunction(measure) else type(measure).__mro__:
        if origin.__module__.startswith("tf_keras."):
            name = origin.__name__.lower().replace("_", "")
            is_base = origin.__module__.endswith("base_metric") or name.startswith("loss")
            return "" if is_base else name
    return ""


def _has(name: str, *parts: str) -> bool:
    return any(part in name for part in parts)


def _label(measure: Any) -> str:
    return getattr(measure, "__name__", type(measure).__name__)
