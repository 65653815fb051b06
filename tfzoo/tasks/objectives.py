"""Loss, metrics and decoding for each kind of target."""

import abc
from collections.abc import Callable

import tensorflow as tf

from tfzoo.graphs import Target
from tfzoo.tasks import metrics


class Objective(abc.ABC):
    """How a model's float32 outputs are judged and read.

    Attributes:
      monitor: The metric that chooses the best epoch.
    """

    monitor: str

    def __init__(self, target: Target) -> None:
        self.target, self.width = target, len(target.names)

    def outputs(self, raw: tf.Tensor) -> tf.Tensor:
        """What the model returns for its last layer's result."""
        return raw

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
    """Labels are class numbers, outputs are logits."""

    monitor = "accuracy"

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


def lower_is_better(metric: str) -> bool:
    """For a metric's name in logs, such as "val_rmse"."""
    return bool({"loss", "error", "mae", "mse", "rmse", "mape"} & set(metric.split("_")))
