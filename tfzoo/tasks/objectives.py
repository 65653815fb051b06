"""Loss, metrics and decoding for each kind of target."""

import abc
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo.errors import InputError, check_choice
from tfzoo.graphs import Target
from tfzoo.tasks import metrics

_FALLING = re.compile(
    r"loss|error|mae|r?mse|msle|mape|b?ce|.*entropy|hinge|divergence|kld|poisson|logcosh|huber|false"
)
_RISING = re.compile(
    r"acc|accuracy|auc|precision|recall|f1|fbeta|mrr|hits|ndcg|r2|spearman|iou|similarity|true"
    r"|sensitivity|specificity"
)


class Objective(abc.ABC):
    """How a model's float32 outputs are judged and read.

    Args:
      target: What is predicted.

    Attributes:
      monitor: The metric that chooses the best epoch.
    """

    monitor: str

    def __init__(self, target: Target) -> None:
        self.target = target
        self.width = len(target.names)

    def outputs(self, raw: tf.Tensor) -> tf.Tensor:
        """What the model returns for its last layer's result."""
        return raw

    def class_weights(self, class_weight: Mapping[Any, float]) -> Callable[[tf.Tensor], tf.Tensor]:
        """A function from labels to their weights, for the `class_weight` of `fit`."""
        raise InputError("class_weight needs a task with classes: weigh these rows one by one.")

    @abc.abstractmethod
    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """One loss for each label."""

    @abc.abstractmethod
    def metrics(self) -> list[tf.keras.metrics.Metric]:
        """New metric objects."""

    @abc.abstractmethod
    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        """An export's named results, each with one row for each row of `outputs`."""


class OneClass(Objective):
    """Labels are class numbers, outputs are logits.

    The epoch is chosen by AUC for two classes, and by macro F1 for more. Accuracy would favour a
    model that never predicts a rare class.

    Args:
      target: Of the kind "class".
    """

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.monitor = "auc" if self.width == 2 else "macro_f1"

    def class_weights(self, class_weight: Mapping[Any, float]) -> Callable[[tf.Tensor], tf.Tensor]:
        weights = _by_class(class_weight, self.target.names)
        return lambda labels: tf.gather(weights, labels)

    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, outputs)

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        binary = [metrics.Ranking("auc")] if self.width == 2 else []
        return [metrics.Accuracy(), metrics.F1("macro", self.width), *binary]

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        classes = tf.gather(tf.constant(self.target.names), tf.argmax(outputs, axis=-1))
        return {"logits": outputs, "probabilities": tf.nn.softmax(outputs), "classes": classes}


class ManyLabels(Objective):
    """Labels are rows of zeros and ones, outputs are a logit for each."""

    monitor = "auc"

    def class_weights(self, class_weight: Mapping[Any, float]) -> Callable[[tf.Tensor], tf.Tensor]:
        if self.width == 1:
            negative, positive = _by_class(class_weight, ("0", "1"))
        else:
            negative = np.float32(1)
            positive = _by_class(class_weight, self.target.names)
        return lambda labels: tf.where(tf.cast(labels, tf.float32) > 0.5, positive, negative)

    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(labels, outputs.dtype), outputs)

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        ranking = [metrics.Ranking(name, self.width) for name in ("auc", "average_precision")]
        return [*ranking, metrics.F1("micro", self.width)]

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"logits": outputs, "probabilities": tf.sigmoid(outputs)}


class Values(Objective):
    """Labels and outputs are in the data's units; the loss is in standard deviations."""

    monitor = "rmse"

    def outputs(self, raw: tf.Tensor) -> tf.Tensor:
        return raw * (self.target.scale or 1.0) + (self.target.mean or 0.0)

    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.square((outputs - tf.cast(labels, outputs.dtype)) / (self.target.scale or 1.0))

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return [metrics.RootMeanSquaredError(), metrics.MeanAbsoluteError()]

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"values": outputs}


def for_target(target: Target) -> Objective:
    """The usual objective of a kind of target."""
    kinds: dict[str, Callable[[Target], Objective]] = {
        "class": OneClass,
        "labels": ManyLabels,
        "values": Values,
    }
    return kinds[target.kind](target)


def direction(metric: str) -> str | None:
    """Whether a metric is best at its "min" or its "max"; None if its name does not say.

    Args:
      metric: A name in the logs.

    Example:
      >>> tfzoo.tasks.objectives.direction("val_sparse_categorical_crossentropy")
      'min'
    """
    words = metric.lower().replace("io_u", "iou").split("_")
    falls = any(map(_FALLING.fullmatch, words))
    rises = any(map(_RISING.fullmatch, words))
    return None if falls == rises else "min" if falls else "max"


def lower_is_better(metric: str) -> bool:
    """Whether the `direction` of one of a task's own metrics is "min".

    Args:
      metric: A name in the logs, such as "val_rmse".
    """
    return direction(metric) == "min"


def _by_class(class_weight: Mapping[Any, float], names: Sequence[str]) -> np.ndarray:
    """A class left out weighs 1. Numbers must be complete, as they may be meant as names."""
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight is a dict from class to weight, not {class_weight!r}.")
    if all(isinstance(key, str) for key in class_weight):
        for key in class_weight:
            check_choice("class in class_weight", key, names)
        weights = np.array([class_weight.get(name, 1) for name in names], np.float32)
    elif set(class_weight) == set(range(len(names))):
        weights = np.array([class_weight[number] for number in range(len(names))], np.float32)
    else:
        raise InputError(
            f"class_weight needs a weight for each class number from 0 to {len(names) - 1}, or "
            f"class names as keys, such as {names[-1]!r}. It has {list(class_weight)[:10]}."
        )
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise InputError(f"Class weights must be finite and at least 0, not {weights.tolist()}.")
    return weights
