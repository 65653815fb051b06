"""A residual block around any convolution, for any number of node and edge types."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import check_rate
from tfzoo.layers.dense import Activation, Linear
from tfzoo.layers.heterogeneous.base import NodeStates
from tfzoo.layers.heterogeneous.hetero_conv import HeteroConv


class ResidualBlock(HeteroConv):
    """Adds to each node's state a two-layer MLP of itself and its messages.

        x'_i = x_i + dropout(activation(x_i W + sum_r conv_r(x)_i)) V

    It is the block of Platonov et al. 2023, "A critical look at the evaluation of GNNs under
    heterophily". `V` starts at zero (Zhang, Dauphin and Ma 2019), so a deep stack begins as the
    identity and trains without normalisation. GraphTensor in, GraphTensor out.

    Args:
      conv: A name in `CONVS`. Each edge set `r` gets its own.
      units: The width of the states, before and after.
      activation: Inside the MLP.
      dropout: Of the MLP's hidden layer.
      **kwargs: See `TypedConv`.

    Example:
      >>> graph = tfzoo.graph(np.ones((3, 4)), [0, 1], [1, 2])
      >>> tfzoo.layers.ResidualBlock("sage", 4)(graph).node_sets["nodes"]["hidden_state"].shape
      TensorShape([3, 4])
    """

    def __init__(
        self,
        conv: str,
        units: int,
        *,
        activation: Activation = "relu",
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(conv, units, activation=activation, **kwargs)
        check_rate(dropout=dropout)
        self.dropout = dropout
        self.last: list[Linear] = []

    def apply(
        self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool | None = None
    ) -> dict[str, tf.Tensor]:
        hidden = super().apply(graph, x, training)
        if not self.last:
            options = {"use_bias": False, "kernel_initializer": "zeros", "dtype": self.dtype_policy}
            self.last = [Linear(self.units, **options) for _ in hidden]
        rate = self.dropout if training else 0.0
        return {
            name: ops.to_dense(ops.cast(x[name], self.compute_dtype))
            + last(ops.fused_dropout(states, rate))
            for (name, states), last in zip(hidden.items(), self.last, strict=True)
        }
