"""The graph isomorphism network's convolution."""

import itertools
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_at_least, check_choice
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.dense import Activation, get_activation
from tfzoo.layers.norm import BatchNorm, make_norm
from tfzoo.layers.registry import CONVS, ConvEntry


class GINConv(Conv):
    """Xu, Hu, Leskovec and Jegelka 2019, "How powerful are graph neural networks?".

        x'_i = MLP((1 + epsilon) x_i + sum_j w_ij x_j)

    Between node sets of different widths, the receivers have a first matrix of their own.

    It maps `[senders, width]` and `[receivers, width]` states to `[receivers, units]`.

    Args:
      units: The output width.
      epsilon: The extra weight of a node's own state.
      learn_epsilon: Whether `epsilon` is learned, starting from the given value.
      aggregator: "sum", or the "mean" or "max" that the paper shows to be weaker.
      mlp_depth: How many linear maps the MLP has.
      mlp_units: The width between the linear maps; `units` by default.
      mlp_norm: "batch", "layer" or None, between the linear maps.
      mlp_activation: Between the linear maps.
      output_norm: "batch", "layer" or None, after the last linear map.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.GINConv(8, learn_epsilon=True)(graph).shape
      TensorShape([3, 8])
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
        output_norm: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        hidden = units if mlp_units is None else mlp_units
        check_at_least(1, mlp_depth=mlp_depth, mlp_units=hidden)
        check_choice("aggregator", aggregator, ("sum", "mean", "max"))
        self.epsilon: Any = float(epsilon)
        self.learn_epsilon = learn_epsilon
        self.aggregator = aggregator
        self.mlp_activation = get_activation(mlp_activation)
        self._hidden = (hidden,) * (mlp_depth - 1)
        self._has_biases = self.use_bias and mlp_norm != "batch"
        names = [*[mlp_norm] * len(self._hidden), output_norm]
        self.norms = {
            str(n): make_norm(name, self.dtype_policy) for n, name in enumerate(names) if name
        }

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
        x = inputs.sender
        for depth, kernel in enumerate(self.kernels):
            norm = self.norms.get(str(depth))
            scale = None
            shift = self.biases[depth] if depth < len(self.biases) else None
            if isinstance(norm, BatchNorm) and norm.built and not training:
                # Folded into the matrix, the norm and a ReLU cost no pass over the nodes.
                scale, shift = norm.affine()
                norm = None
            if depth:
                x = ops.linear(self.mlp_activation(x), _times(kernel, scale))
            else:
                x = self._first_map(inputs, scale)
            x = x if shift is None else tf.nn.bias_add(x, tf.cast(shift, x.dtype))
            x = norm(x, inputs.is_real, training=training) if norm else x
        return x

    def received(self, sent: tf.Tensor, inputs: Neighborhood) -> tf.Tensor:
        """What the senders' states add up to.

        Args:
          sent: `[senders, width]`.
          inputs: The edges.
        """
        return ops.aggregate(sent, inputs.adjacency, self.aggregator, inputs.weight)

    def is_linear(self) -> bool:
        """Whether `received` commutes with a matrix, and so can run on its narrower side."""
        return self.aggregator != "max"

    def _first_map(self, inputs: Neighborhood, scale: tf.Tensor | None) -> tf.Tensor:
        def mix(sent: tf.Tensor) -> tf.Tensor:
            received = self.received(sent, inputs)
            if inputs.bipartite:
                return received
            edges = inputs.adjacency
            own = sent if edges.num_targets is edges.num_sources else sent[: edges.num_targets]
            return received + self._scaled(own)

        kernel = _times(self.kernels[0], scale)
        if self.is_linear():
            result = inputs.mix_and_project(mix, inputs.sender, kernel)
        else:
            result = ops.linear(mix(ops.to_dense(inputs.sender)), kernel)
        if inputs.bipartite and inputs.receiver is not None:
            kernel = kernel if self.receiver_kernel is None else _times(self.receiver_kernel, scale)
            result += self._scaled(ops.linear(inputs.receiver, kernel))
        return result

    def _scaled(self, own: tf.Tensor) -> tf.Tensor:
        if self.learn_epsilon or self.epsilon:
            return own * (1 + tf.cast(self.epsilon, own.dtype))
        return own


def _times(kernel: tf.Tensor, scale: tf.Tensor | None) -> tf.Tensor:
    return kernel if scale is None else tf.cast(kernel, scale.dtype) * scale


CONVS["gin"] = ConvEntry(GINConv, prunes=True)
