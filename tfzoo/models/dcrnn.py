"""DCRNN."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers
from tfzoo.errors import check_at_least
from tfzoo.graphs.temporal import windows
from tfzoo.layers.temporal.diffusion_gru import DiffusionGRUCell
from tfzoo.models.forecaster import Forecaster
from tfzoo.models.registry import PRESETS, ModelEntry


class DCRNN(Forecaster):
    """Li, Yu, Shahabi and Liu 2018, "Diffusion convolutional recurrent neural network".

    An encoder of `DiffusionGRUCell`s reads the window, and a decoder that starts from its states
    gives one step after another, each from the one before. In training step `i` it is shown the
    true value instead with probability `t / (t + exp(i / t))`: scheduled sampling.

    It maps a `graphs.sensor_graph` to one whose windows have `[windows, horizon, sensors]` states.

    Args:
      spec: Of a forecast task.
      output_units: How many steps ahead.
      units: The width of each cell. The paper has 64.
      depth: Cells on top of each other. The paper has 2.
      hops: The longest walk.
      sampling_decay: The `t` above; 0 never shows the truth.
      embedding_units: The width of a learned input for each sensor, which the paper lacks.

    Example:
      >>> data = tfzoo.data.forecast_data(np.ones([40, 2]), [0], [1], steps=4, horizon=3)
      >>> tfzoo.create_model("dcrnn", data, units=4)(data.graph).shape
      TensorShape([1, 3, 2])
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int,
        units: int = 32,
        depth: int = 1,
        hops: int = 2,
        sampling_decay: int = 30,
        embedding_units: int = 5,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, output_units, embedding_units, **kwargs)
        check_at_least(1, depth=depth)
        check_at_least(0, sampling_decay=sampling_decay)
        self.units = units
        self.sampling_decay = sampling_decay
        policy = self.dtype_policy
        self.encoder = [DiffusionGRUCell(units, hops=hops, dtype=policy) for _ in range(depth)]
        self.decoder = [DiffusionGRUCell(units, hops=hops, dtype=policy) for _ in range(depth)]
        for cells in (self.encoder, self.decoder):
            for level, cell in enumerate(cells):
                cell.build([units if level else self.input_units])
        self.output_linear = layers.Linear(1, dtype=policy)
        self.steps_trained = self.add_weight(
            "steps_trained",
            [],
            initializer="zeros",
            trainable=False,
            experimental_autocast=False,
            aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
        )

    def teacher_probability(self) -> tf.Tensor:
        """How likely the decoder now is to be shown a step's true value."""
        decay = tf.cast(self.sampling_decay, self.steps_trained.dtype)
        return tf.sigmoid(tf.math.log(decay) - self.steps_trained / decay)

    def forecast(self, graph: tfgnn.GraphTensor, x: tf.Tensor, training: bool) -> tf.Tensor:
        first = self.encoder[0]
        walks = first.walks(first.constants(graph))
        rows = tf.shape(x)[0] * tf.shape(x)[1]

        def advanced(cells: list[DiffusionGRUCell], x: tf.Tensor, states: list) -> list[tf.Tensor]:
            result = [x]
            for cell, state in zip(cells, states, strict=True):
                result.append(cell.step(result[-1], state, walks))
            return result[1:]

        past = _by_step(x)
        _, states = tf.while_loop(
            lambda step, _: step < self.steps,
            lambda step, states: (step + 1, advanced(self.encoder, past.read(step), states)),
            (0, [_zeros(rows, self.units, x.dtype)] * len(self.encoder)),
            maximum_iterations=self.steps,
        )
        context = self.context(graph, slice(self.steps, None))
        future = _by_step(tf.concat(context, axis=-1)) if context else None
        truth = self._truth_to_show(graph) if training else None

        def decode(step: tf.Tensor, last: tf.Tensor, states: list, results: Any) -> tuple:
            inputs = last if future is None else tf.concat([last, future.read(step)], axis=1)
            states = advanced(self.decoder, inputs, states)
            result = self.output_linear(states[-1])
            last = result
            if truth is not None:
                shown = truth.read(step)
                last = tf.where(tf.math.is_nan(shown), result, shown)
            return step + 1, last, states, results.write(step, result)

        *_, results = tf.while_loop(
            lambda step, *_: step < self.horizon,
            decode,
            (0, _zeros(rows, 1, x.dtype), states, tf.TensorArray(x.dtype, self.horizon)),
            maximum_iterations=self.horizon,
        )
        return tf.transpose(
            tf.reshape(results.stack(), [self.horizon, tf.shape(x)[0], -1]), [1, 2, 0]
        )

    def _truth_to_show(self, graph: tfgnn.GraphTensor) -> tf.TensorArray | None:
        """NaN wherever the decoder is to read its own forecast."""
        truth = graph.node_sets[windows.WINDOWS].features.get(windows.TRUTH)
        if truth is None or not self.sampling_decay:
            return None
        is_shown = tf.random.uniform([self.horizon, 1]) < self.teacher_probability()
        self.steps_trained.assign_add(1)
        return _by_step(self.by_node(graph, tf.where(is_shown, truth, float("nan")))[..., None])


def _by_step(x: tf.Tensor) -> tf.TensorArray:
    """`[nodes, batch, steps, width]` as a `[nodes * batch, width]` for each step."""
    *_, steps, width = x.shape
    x = tf.transpose(tf.reshape(x, [-1, steps, width]), [1, 0, 2])
    return tf.TensorArray(x.dtype, steps, element_shape=[None, width]).unstack(x)


def _zeros(rows: tf.Tensor, width: int, dtype: tf.DType) -> tf.Tensor:
    """Without a static number of rows, which a loop would then demand of every step."""
    return tf.compat.v1.placeholder_with_default(tf.zeros([rows, width], dtype), [None, width])


PRESETS["dcrnn"] = ModelEntry(DCRNN, tasks=("forecast",))
