"""STGCN, which forecasts. For actions from skeletons, see `st_gcn`."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.layers.temporal.gated_conv import GatedTemporalConv
from tfzoo.layers.temporal.sensor_norm import SensorNorm
from tfzoo.models.forecaster import Forecaster
from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.ops.batches import Product, for_batches, undirected
from tfzoo.ops.chebyshev import chebyshev_terms, scaled_laplacian


class STConvBlock(layers.Layer):
    """Gated convolutions along time around `relu(x + sum_k T_k(L) x W_k + b)`, and a norm.

    Args:
      sensors: How many each graph has.
      units: The output width.
      graph_units: The width of the graph convolution.
      kernel_size: Along time.
      hops: The degree of the Chebyshev polynomial.
    """

    def __init__(
        self, sensors: int, units: int, graph_units: int, kernel_size: int, hops: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        policy = self.dtype_policy
        self.hops = hops
        self.before = GatedTemporalConv(graph_units, kernel_size, dtype=policy)
        self.kernel = self.add_weight("kernel", [(hops + 1) * graph_units, graph_units])
        self.bias = self.add_weight("bias", [graph_units], initializer="zeros")
        self.after = GatedTemporalConv(units, kernel_size, dtype=policy)
        self.norm = SensorNorm(sensors, dtype=policy)

    @tf.autograph.experimental.do_not_convert
    def call(self, x: tf.Tensor, *, laplacian: Product, training: bool | None = None) -> tf.Tensor:
        x = self.before(x)
        terms = chebyshev_terms(laplacian, tf.reshape(x, [-1, x.shape[-1]]), self.hops)
        # The first term is `x` itself, so the residual can be a part of the kernel.
        kernel = self.kernel + tf.eye(*self.kernel.shape, dtype=x.dtype)
        rows = tf.nn.relu(tf.nn.bias_add(ops.linear(tf.concat(terms, axis=1), kernel), self.bias))
        return self.norm(self.after(tf.ensure_shape(tf.reshape(rows, tf.shape(x)), x.shape)))


class STGCN(Forecaster):
    """Yu, Yin and Zhu 2018, "Spatio-temporal graph convolutional networks".

    Blocks, then a gated convolution over all steps that remain. It gives the whole horizon at
    once, where the paper feeds one step back. Edges count in both directions.

        block(x) = norm(gated_conv(relu(h + sum_k T_k(L) h W_k + b))),   h = gated_conv(x)

    It maps a `graphs.sensor_graph` to one whose windows have `[windows, horizon, sensors]` states.

    Args:
      spec: Of a forecast task.
      output_units: How many steps ahead.
      units: The width between blocks. The paper has 64.
      graph_units: The width within one.
      depth: How many blocks. Each takes `2 (kernel_size - 1)` steps off the window.
      kernel_size: Along time. By default 3, as in the paper, or less if the window is too short.
      hops: The degree of the Chebyshev polynomial; the paper's `K - 1`.
      dropout: After each block.
      embedding_units: The width of a learned input for each sensor, which the paper lacks.

    Example:
      >>> data = tfzoo.data.forecast_data(np.ones([40, 2]), [0], [1], steps=6, horizon=3)
      >>> tfzoo.create_model("stgcn", data, units=4, depth=1)(data.graph).shape
      TensorShape([1, 3, 2])
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int,
        units: int = 32,
        graph_units: int = 16,
        depth: int = 2,
        kernel_size: int | None = None,
        hops: int = 2,
        dropout: float = 0.0,
        embedding_units: int = 5,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, output_units, embedding_units, **kwargs)
        check_at_least(1, depth=depth, hops=hops)
        check_rate(dropout=dropout)
        if kernel_size is None:
            kernel_size = min(3, 1 + (self.steps - 1) // (2 * depth))
        remaining = self.steps - 2 * depth * (kernel_size - 1)
        policy = self.dtype_policy
        if remaining < 1:
            raise InputError(
                f"{depth} blocks with kernel_size {kernel_size} need a window of "
                f"{self.steps - remaining + 1} steps, and this one has {self.steps}."
            )
        self.dropout = dropout
        self.blocks = [
            STConvBlock(self.sensors, units, graph_units, kernel_size, hops, dtype=policy)
            for _ in range(depth)
        ]
        self.last_conv = GatedTemporalConv(units, remaining, dtype=policy)
        self.output_mlp = layers.MLP(output_units, hidden_units=units, dtype=policy)

    def forecast(self, graph: tfgnn.GraphTensor, x: tf.Tensor, training: bool) -> tf.Tensor:
        weight = graphs.edge_weight(graph.edge_sets[graphs.EDGES])
        edges, weight = undirected(graphs.adjacency(graph, graphs.EDGES), weight, x.dtype)
        laplacian = for_batches(scaled_laplacian(edges, weight, dtype=x.dtype))
        for block in self.blocks:
            x = block(x, laplacian=laplacian)
            x = ops.dropout(x, self.dropout) if training else x
        x = self.last_conv(x)
        result = self.output_mlp(tf.reshape(x, [-1, x.shape[-1]]))
        return tf.reshape(result, [tf.shape(x)[0], -1, self.horizon])


PRESETS["stgcn"] = ModelEntry(STGCN, tasks=("forecast",))
