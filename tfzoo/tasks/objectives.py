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

_LEAST_RATIO = 1e-9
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

    @property
    def main_metric(self) -> str:
        """The one by which a model is to beat its baselines."""
        return self.monitor

    def describe(self) -> str:
        """What a reader must know of the predictions in order to read the scores."""
        return ""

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
        self.positive = 1 if target.positive is None else target.positive
        self._calibration = target.calibration or {}
        self.threshold = self._calibration.get("threshold", 0.5)

    def describe(self) -> str:
        if self.width > 2:
            return ""
        name = self.target.names[self.positive]
        return (
            f"Precision and recall are of the class {name}, which is predicted above a probability "
            f"of {self.threshold:.3g}."
        )

    def outputs(self, raw: tf.Tensor) -> tf.Tensor:
        if not self._calibration:
            return raw
        return raw * self._calibration.get("scale", 1.0) + self._calibration.get("shift", 0.0)

    def decision_scores(self, outputs: Any) -> Any:
        """Logits, shifted so that the highest is the class that the threshold decides on."""
        if self.threshold == 0.5:
            return outputs
        shift = np.log(self.threshold / (1 - self.threshold)) * (np.arange(2) == self.positive)
        return outputs - shift.astype(np.float32)

    def class_weights(self, class_weight: Mapping[Any, float]) -> Callable[[tf.Tensor], tf.Tensor]:
        weights = _by_class(class_weight, self.target.names)
        return lambda labels: tf.gather(weights, labels)

    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, outputs)

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        binary = [metrics.Ranking("auc")] if self.width == 2 else []
        return [metrics.Accuracy(), metrics.F1("macro", self.width), *binary]

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        classes = tf.gather(
            tf.constant(self.target.names), tf.argmax(self.decision_scores(outputs), axis=-1)
        )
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
    """Labels and outputs are in the data's units, and stay within the target's bounds.

    The loss is in standard deviations: squared for a mean, and absolute for a median. With a heavy
    tail, a median is learned for `asinh(value / knee)`, and a mean through its logarithm by
    Tweedie's deviance with power 1.5.

    Args:
      target: Of the kind "values".
    """

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._is_median = target.estimate == "median"
        # A few rows of a heavy tail would choose the epoch.
        self.monitor = "loss" if target.knee else self.main_metric

    @property
    def main_metric(self) -> str:
        return "mae" if self._is_median else "rmse"

    def describe(self) -> str:
        return f"Predictions estimate the label's {self.target.estimate or 'mean'}."

    def outputs(self, raw: tf.Tensor) -> tf.Tensor:
        target = self.target
        values = raw * (target.scale or 1.0) + (target.mean or 0.0)
        # Bounded before it grows exponentially, or its gradient would swamp the optimizer.
        if target.knee and self._is_median:
            bounds = np.arcsinh(np.divide([target.low, target.high], target.knee))
            values = target.knee * tf.sinh(_bounded(values, *bounds))
        elif target.knee:
            bounds = np.log(np.divide([target.low, target.high], target.mean).clip(_LEAST_RATIO))
            values = target.mean * tf.exp(_bounded(raw, *bounds))
        return _bounded(values, target.low, target.high) if target.low else values

    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        target = self.target
        labels = tf.cast(labels, outputs.dtype)
        if target.knee and not self._is_median:
            root = tf.sqrt(outputs / target.mean)
            return 4 * tf.square(tf.sqrt(tf.nn.relu(labels) / target.mean) - root) / root
        if target.knee:
            labels, outputs = (tf.asinh(x / target.knee) for x in (labels, outputs))
        errors = (outputs - labels) / (target.scale or 1.0)
        return tf.abs(errors) if self._is_median else tf.square(errors)

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return [metrics.RootMeanSquaredError(), metrics.MeanAbsoluteError()]

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"values": outputs}


def _bounded(x: tf.Tensor, low: Any, high: Any) -> tf.Tensor:
    """Clipped. The gradient passes, or a row that starts out of bounds would never come back."""
    clipped = tf.clip_by_value(x, tf.constant(low, x.dtype), tf.constant(high, x.dtype))
    return tf.stop_gradient(clipped) + (x - tf.stop_gradient(x))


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
