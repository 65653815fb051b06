"""Forecasts for a graph of sensors."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, choose
from tfzoo.graphs.parsing import finite_features
from tfzoo.graphs.temporal import windows
from tfzoo.tasks import metrics, objectives
from tfzoo.tasks.heads.base import Head, Signatures, Tensors
from tfzoo.tasks.registry import TASKS, Task


@ops.per_trace
def error_totals(labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """`[5, horizon]` sums for `pooled_errors`, from `[windows, horizon, sensors]` forecasts.

    Args:
      labels: The true values.
      outputs: The forecasts.
      weights: Zero where a true value is missing.
    """
    error = tf.math.multiply_no_nan(tf.abs(outputs - labels), tf.sign(weights))
    ratios = weights * tf.cast(labels != 0, weights.dtype)
    percent = 100 * tf.math.divide_no_nan(
        error, tf.abs(tf.math.multiply_no_nan(labels, tf.sign(weights)))
    )
    terms = [weights, weights * error, weights * error**2, ratios, ratios * percent]
    return tf.stack([tf.reduce_sum(term, (0, 2)) for term in terms])


def pooled_errors(totals: tf.Tensor) -> dict[str, tf.Tensor]:
    """RMSE and MAE in the data's units, and MAPE in percent and without true values of zero.

    Args:
      totals: From `error_totals`.
    """
    count, absolute, squared, ratios, percent = tf.unstack(tf.reduce_sum(totals, axis=1))
    mean = tf.math.divide_no_nan
    return {
        "rmse": tf.sqrt(mean(squared, count)),
        "mae": mean(absolute, count),
        "mape": mean(percent, ratios),
    }


class ForecastError(metrics.Totals):
    """One of `pooled_errors`, as a Keras metric.

    Args:
      name: "rmse", "mae" or "mape".
      steps: How many of the first steps ahead are pooled.
    """

    def __init__(self, name: str, steps: int) -> None:
        super().__init__(name, (5, steps))
        self.steps = steps

    def batch_totals(self, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        return error_totals(labels, outputs, weights)[:, : self.steps]

    def result(self) -> tf.Tensor:
        return pooled_errors(self.totals)[self.name]


class Forecasts(objectives.Values):
    """The loss scales each step ahead by its typical error, lest far steps drown near ones.

    Args:
      spec: Of a forecast task.
      loss: "mse" or "mae".
    """

    def __init__(self, spec: graphs.DataSpec, loss: str) -> None:
        super().__init__(spec.target)
        self._penalty = choose("loss", loss, {"mse": tf.square, "mae": tf.abs})
        self._unit = np.outer(windows.Windowing.of(spec).spread, spec.target.scale)
        self._scored_steps = spec.details["scored_steps"]
        self.monitor = "mae" if loss == "mae" else "rmse"

    def loss(self, labels: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        return self._penalty((outputs - labels) / self._unit)

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return [ForecastError(name, self._scored_steps) for name in ("rmse", "mae", "mape")]


class ForecastHead(Head):
    """A `[horizon, sensors]` row for each window.

    Args:
      spec: Of a forecast task.
      loss: "mse" or "mae".
      **kwargs: For the Keras layer.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 0.005}
    missing_features = frozenset({tfgnn.HIDDEN_STATE, windows.READINGS})

    def __init__(self, spec: graphs.DataSpec, *, loss: str = "mse", **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        self.objective = Forecasts(spec, loss)
        self._spread = np.array(windows.Windowing.of(spec).spread, np.float32)[:, None]
        self._sensors = len(spec.target.names)
        self.backbone_units = len(self._spread)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        features = graph.node_sets[windows.WINDOWS].features
        if tfgnn.HIDDEN_STATE not in features:
            raise InputError("A forecast task needs a model that reads time: 'dcrnn' or 'stgcn'.")
        rest = tf.cast(features[tfgnn.HIDDEN_STATE], tf.float32)
        return features[windows.CARRIED] + self._spread * rest

    def training_input(
        self, graph: tfgnn.GraphTensor, labels: tf.Tensor, weights: tf.Tensor | None
    ) -> tfgnn.GraphTensor:
        # For a decoder that learns by scheduled sampling.
        if weights is not None:
            labels = tf.where(ops.segment.broadcastable(weights, labels) > 0, labels, np.nan)
        graph = windows.as_windows(graph, self._sensors)
        return windows.with_windows(graph, {windows.TRUTH: labels})

    def real_rows(self, graph: tfgnn.GraphTensor) -> None:
        # Padding gets no rows.
        return None

    def example(self) -> tfgnn.GraphTensor:
        ring = np.arange(self._sensors)
        edges = {"source": np.roll(ring, 1), "target": ring, "weight": np.ones(len(ring))}
        return windows.sensor_graph(self.spec, edges=edges)

    def extra_signatures(self, model: tf.keras.Model, request: Any) -> Signatures:
        # It takes a batch of windows alone, and reads the edges of the training data.
        steps = self.spec.details["steps"]
        specs = {windows.READINGS: tf.TensorSpec([None, steps, self._sensors])}
        if windows.Windowing.of(self.spec).cycles:
            specs[windows.TIME] = tf.TensorSpec([None], tf.int64)
        graph = windows.sensor_graph(self.spec)

        def forecast(tensors: Tensors) -> Tensors:
            counts = tf.stack([tf.shape(value)[0] for value in tensors.values()])
            is_valid = tf.reduce_all(counts == counts[0])
            message = "Send one time for each window. Lengths:"
            features = {k: ops.checked(v, is_valid, message, counts) for k, v in tensors.items()}
            features = finite_features(features, self.missing_features)
            outputs = model(windows.with_windows(graph, features), training=False)
            return self.objective.decode(outputs)

        return {"forecast": (forecast, specs)}


TASKS["forecast"] = Task(
    ForecastHead,
    scores="tfzoo.evaluation.forecasts:scores",
    baselines="tfzoo.evaluation.forecasts:baselines",
    outputs="tfzoo.evaluation.forecasts:outputs",
    output_files=("horizons.csv", "forecast.png"),
)
