"""Metrics on logits that count each row by its weight, so padding and missing labels do not."""

from typing import Any

import tensorflow as tf


class Totals(tf.keras.metrics.Metric):
    """A metric that is a function of one array of sums, which replicas add up.

    Subclasses write `batch_totals` and `result`.

    Args:
      name: In the logs.
      shape: Of the sums.
    """

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        super().__init__(name=name, dtype="float64")
        self.totals = self.add_weight("totals", shape, initializer="zeros")

    def batch_totals(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        """What one batch adds; `weights` have the shape of `labels`."""
        raise NotImplementedError

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        weights = tf.ones_like(y_true) if sample_weight is None else sample_weight
        added = self.batch_totals(y_true, tf.cast(y_pred, tf.float32), tf.cast(weights, tf.float32))
        self.totals.assign_add(tf.cast(added, self.dtype))

    def reset_state(self) -> None:
        self.totals.assign(tf.zeros(self.totals.shape, self.dtype))

    def save_own_variables(self, store: Any) -> None:
        """Sums start anew in each epoch, so a saved model needs none."""

    def load_own_variables(self, store: Any) -> None:
        """See `save_own_variables`."""

    def reset_if(self, condition: tf.Tensor) -> None:
        """`reset_state`, decided while a traced step runs."""
        self.totals.assign(tf.where(condition, tf.zeros([], self.dtype), self.totals))


class WeightedMean(Totals):
    """The mean of `value(labels, outputs)`, which subclasses write.

    Args:
      name: In the logs.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name, (2,))

    def value(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """By default the outputs themselves, as for a loss."""
        return outputs

    def batch_totals(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        weighted = tf.math.multiply_no_nan(self.value(labels, outputs), weights)
        return tf.stack([tf.reduce_sum(weighted), tf.reduce_sum(weights)])

    def result(self) -> tf.Tensor:
        return tf.math.divide_no_nan(*tf.unstack(self.totals))


class Accuracy(WeightedMean):
    """The share of rows whose highest score is their class's."""

    def __init__(self) -> None:
        super().__init__("accuracy")

    def value(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.argmax(outputs, -1, tf.int32) == tf.cast(labels, tf.int32), tf.float32)


class MeanAbsoluteError(WeightedMean):
    """In the data's own units."""

    def __init__(self) -> None:
        super().__init__("mae")

    def value(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.abs(outputs - tf.cast(labels, tf.float32))


class RootMeanSquaredError(WeightedMean):
    """In the data's own units."""

    def __init__(self) -> None:
        super().__init__("rmse")

    def value(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return tf.square(outputs - tf.cast(labels, tf.float32))

    def result(self) -> tf.Tensor:
        return tf.sqrt(super().result())


class F1(Totals):
    """F1 over all decisions ("micro"), or its mean over the classes that occur ("macro").

    Labels are class numbers, or rows of zeros and ones.

    Args:
      average: "micro" or "macro".
      classes: How many classes or labels there are.
    """

    def __init__(self, average: str, classes: int) -> None:
        super().__init__(f"{average}_f1", (2, classes))
        self.average = average
        self.classes = classes

    def batch_totals(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        if labels.shape.rank == 1:
            labels = tf.cast(labels, tf.int32)
            chosen = tf.argmax(outputs, -1, tf.int32)
            hits = weights * tf.cast(labels == chosen, tf.float32)
            hits, true, claimed = (
                tf.math.unsorted_segment_sum(counts, ids, self.classes)
                for counts, ids in ((hits, labels), (weights, labels), (weights, chosen))
            )
        else:
            labels = tf.cast(labels, tf.float32)
            chosen = tf.cast(outputs > 0, tf.float32)
            hits, true, claimed = (
                tf.reduce_sum(counts * weights, 0) for counts in (labels * chosen, labels, chosen)
            )
        return tf.stack([2 * hits, true + claimed])

    def result(self) -> tf.Tensor:
        hits, mentions = tf.unstack(self.totals)
        if self.average == "micro":
            return tf.math.divide_no_nan(tf.reduce_sum(hits), tf.reduce_sum(mentions))
        return mean_where(tf.math.divide_no_nan(hits, mentions), mentions > 0)


class Ranking(Totals):
    """ROC "auc" or "average_precision", averaged over the labels that have both outcomes.

    Logits are counted in bins that widen away from zero. Keras bins probabilities, which makes
    ties of all confident scores.

    Args:
      name: "auc" or "average_precision".
      labels: How many a row has. Two classes are one label.
    """

    def __init__(self, name: str, labels: int = 1) -> None:
        self.labels = labels
        self.bins = max(8192 // labels, 1024)
        super().__init__(name, (labels, 2, self.bins))
        self.is_auc = name == "auc"

    def batch_totals(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        if labels.shape.rank == 1 and outputs.shape[-1] == 2:
            outputs = outputs[:, 1] - outputs[:, 0]
        labels, outputs, weights = (
            tf.reshape(t, [-1, self.labels]) for t in (labels, outputs, weights)
        )
        falling = tf.cast((0.5 - 0.5 * tf.nn.softsign(outputs / 2)) * self.bins, tf.int32)
        row = 2 * tf.range(self.labels) + tf.cast(tf.cast(labels, tf.float32) > 0.5, tf.int32)
        ids = row * self.bins + tf.clip_by_value(falling, 0, self.bins - 1)
        counts = tf.math.unsorted_segment_sum(weights, ids, self.labels * 2 * self.bins)
        return tf.reshape(counts, self.totals.shape)

    def result(self) -> tf.Tensor:
        negatives, positives = tf.unstack(self.totals, axis=1)
        found = tf.cumsum(positives, axis=1)
        all_positives = found[:, -1]
        all_negatives = tf.reduce_sum(negatives, axis=1)
        if self.is_auc:
            area = tf.reduce_sum(negatives * (found - positives / 2), axis=1)
            area = tf.math.divide_no_nan(area, all_negatives)
        else:
            precision = tf.math.divide_no_nan(found, found + tf.cumsum(negatives, axis=1))
            area = tf.reduce_sum(positives * precision, axis=1)
        has_both = (all_positives > 0) & (all_negatives > 0)
        return mean_where(tf.math.divide_no_nan(area, all_positives), has_both)


def mean_where(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The mean of the values that `mask` marks; zero if there are none."""
    counted = tf.cast(mask, values.dtype)
    return tf.math.divide_no_nan(tf.reduce_sum(values * counted), tf.reduce_sum(counted))
