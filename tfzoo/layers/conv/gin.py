"""The graph isomorphism network's convolution."""

import itertools
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_at_least, check_choice
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths, mix_and_project
from tfzoo.layers.dense import Activation, get_activation
from tfzoo.layers.norm import make_norm
from tfzoo.layers.registry import CONVS, ConvEntry


class GINConv(Conv):
    """Xu, Hu, Leskovec and Jegelka 2019, "How powerful are graph neural networks?".

        x'_i = MLP((1 + epsilon) x_i + sum_j w_ij x_j)

    Between node sets of different widths, the receivers have a first matrix of their own.

    Args:
      units: The output width.
      epsilon: The extra weight of a node's own state.
      learn_epsilon: Whether that is only where it starts.
      aggregator: "sum", or the "mean" or "max" that the paper shows to be weaker.
      mlp_depth: How many linear maps the MLP has.
      mlp_units: The width between them; `units` by default.
      mlp_norm: "batch" or "layer", between them.
      mlp_activation: Between them.
      **kwargs: See `Conv`.
    """

    def __init__(
        self,
        units: int,
        *,
        epsilon: float = 0.0,
        learn_epsilon: bool = False,
        aggregator: str = "sum",
        mlp_depth: int = 2,
        mlp_units: int | None = None,
        mlp_norm: str | None = None,
        mlp_activation: Activation = "relu",
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        hidden = units if mlp_units is None else mlp_units
        check_at_least(1, mlp_depth=mlp_depth, mlp_units=hidden)
        check_choice("aggregator", aggregator, ("sum", "mean", "max"))
        self.epsilon: Any = float(epsilon)
        self.learn_epsilon, self.aggregator = learn_epsilon, aggregator
        self.mlp_activation = get_activation(mlp_activation)
        self._hidden = (hidden,) * (mlp_depth - 1)
        self._has_biases = self.use_bias and mlp_norm != "batch"
        self.norms = [make_norm(mlp_norm, self.dtype_policy) for _ in self._hidden if mlp_norm]

    def create_weights(self, widths: Widths) -> None:
        shapes = list(itertools.pairwise([widths.sender, *self._hidden, self.units]))
        self.kernels = [self.add_kernel(f"kernel_{n}", shape) for n, shape in enumerate(shapes)]
        self.biases = [
            self.add_weight(f"bias_{n}", [width], initializer="zeros")
            for n, width in enumerate(self._hidden if self._has_biases else ())
        ]
        self.receiver_kernel = None
        if widths.receiver not in (0, widths.sender):
            shape = [widths.receiver, shapes[0][1]]
            self.receiver_kernel = self.add_kernel("receiver_kernel", shape)
        if self.learn_epsilon:
            start = tf.keras.initializers.Constant(self.epsilon)
            self.epsilon = self.add_weight("epsilon", [], initializer=start)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x = self._first_map(inputs)
        for depth, kernel in enumerate(self.kernels[1:]):
            if self.biases:
                x = tf.nn.bias_add(x, tf.cast(self.biases[depth], x.dtype))
            if self.norms:
                x = self.norms[depth](x, inputs.is_real, training=training)
            x = ops.linear(self.mlp_activation(x), kernel)
        return x

    def received(self, sent: tf.Tensor, inputs: Neighborhood) -> tf.Tensor:
        """What the senders' states add up to."""
        return ops.aggregate(sent, inputs.adjacency, self.aggregator, inputs.weight)

    def is_linear(self) -> bool:
        """Whether `received` commutes with a matrix, and so can run on its narrower side."""
        return self.aggregator != "max"

    def _first_map(self, inputs: Neighborhood) -> tf.Tensor:
        def mix(sent: tf.Tensor) -> tf.Tensor:
            received = self.received(sent, inputs)
            if inputs.bipartite:
                return received
            edges = inputs.adjacency
            own = sent if edges.num_targets is edges.num_sources else sent[: edges.num_targets]
            return received + self._scaled(own)

        if self.is_linear():
            result = mix_and_project(mix, inputs.sender, self.kernels[0])
        else:
            result = ops.linear(mix(ops.to_dense(inputs.sender)), self.kernels[0])
        if inputs.bipartite and inputs.receiver is not None:
            kernel = self.kernels[0] if self.receiver_kernel is None else self.receiver_kernel
            result += self._scaled(ops.linear(inputs.receiver, kernel))
        return result

    def _scaled(self, own: tf.Tensor) -> tf.Tensor:
        if self.learn_epsilon or self.epsilon:
            return own * (1 + tf.cast(self.epsilon, own.dtype))
        return own


CONVS["gin"] = ConvEntry(GINConv)
