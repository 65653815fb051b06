"""What the forecasting backbones share: their inputs, and the layout that they compute in."""

import abc
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers
from tfzoo.errors import InputError, check_at_least
from tfzoo.graphs.temporal import windows


class Forecaster(layers.Layer, abc.ABC):
    """Gives the graph's windows `[windows, horizon, sensors]` states.

    Subclasses compute on `[nodes, batch, steps, width]`, where all of a node's numbers are one
    row of a product with the adjacency. Merged graphs add nodes; windows on one graph add batch.

    Args:
      spec: Of a forecast task.
      horizon: How many steps ahead.
      embedding_units: The width of a learned input for each sensor, which the papers lack.
    """

    # It reads whole graphs, so it cannot be sampled.
    hops = None

    def __init__(
        self, spec: graphs.DataSpec, horizon: int, embedding_units: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(0, embedding_units=embedding_units)
        self.sensors = len(spec.target.names)
        self.horizon = horizon
        self.steps = spec.details["steps"]
        self.input_units = 1 + 2 * len(windows.Windowing.of(spec).cycles) + embedding_units
        self.embedding = None
        if embedding_units:
            small = tf.keras.initializers.RandomNormal(stddev=0.1)
            shape = [self.sensors, embedding_units]
            self.embedding = self.add_weight("embedding", shape, initializer=small)

    @abc.abstractmethod
    def forecast(self, graph: tfgnn.GraphTensor, x: tf.Tensor, training: bool) -> tf.Tensor:
        """The forecast, `[nodes, batch, horizon]`.

        Args:
          graph: For its edges, and what else is known of the windows.
          x: `[nodes, batch, steps, input_units]`.
          training: Whether this is a training step.
        """

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        readings = graph.node_sets[windows.WINDOWS][windows.READINGS]
        if readings.shape[1] != self.steps:
            raise InputError(
                f"This model reads {self.steps} steps of each sensor, not {readings.shape[1]}."
            )
        own = self.by_node(graph, readings)[..., None]
        x = tf.concat([own, *self.context(graph, slice(self.steps))], axis=-1)
        result = self.forecast(graph, x, bool(training))
        result = tf.reshape(result, [graphs.graph_count(graph), self.sensors, -1, self.horizon])
        result = tf.reshape(tf.transpose(result, [0, 2, 3, 1]), [-1, self.horizon, self.sensors])
        return windows.with_windows(graph, {tfgnn.HIDDEN_STATE: result})

    def by_node(self, graph: tfgnn.GraphTensor, values: tf.Tensor) -> tf.Tensor:
        """The values as `[nodes, batch, steps]`.

        Args:
          graph: That the windows are of.
          values: `[windows, steps, sensors]`.
        """
        count = graphs.graph_count(graph)
        steps = values.shape[1]
        values = tf.reshape(tf.cast(values, self.compute_dtype), [count, -1, steps, self.sensors])
        return tf.reshape(tf.transpose(values, [0, 3, 1, 2]), [count * self.sensors, -1, steps])

    def context(self, graph: tfgnn.GraphTensor, steps: slice) -> list[tf.Tensor]:
        """The inputs that are known of past and future alike: `[nodes, batch, steps, width]`.

        Args:
          graph: With the windows.
          steps: Which of the past and future steps.
        """
        features = graph.node_sets[windows.WINDOWS].features
        count = graphs.graph_count(graph)
        batch = tf.shape(features[windows.READINGS])[0] // count
        length = len(range(self.steps + self.horizon)[steps])
        result = []
        if windows.CLOCK in features:
            clock = tf.cast(features[windows.CLOCK][:, steps], self.compute_dtype)
            width = clock.shape[-1]
            clock = tf.tile(tf.reshape(clock, [count, 1, -1]), [1, self.sensors, 1])
            result.append(tf.reshape(clock, [count * self.sensors, batch, length, width]))
        if self.embedding is not None:
            own = tf.tile(tf.cast(self.embedding, self.compute_dtype), [count, 1])
            shape = [count * self.sensors, batch, length, own.shape[-1]]
            result.append(tf.broadcast_to(own[:, None, None], shape))
        return result
