"""GCN with an initial residual and an identity mapping."""

import dataclasses
import math
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry


class GCNIIConv(Conv):
    """Chen et al. 2020, "Simple and deep graph convolutional networks".

        X' = ((1 - alpha) P X + alpha X0) ((1 - beta) I + beta W)
        beta = log(1 + strength / position)

    `P` is `GCNConv`'s matrix. Where the widths differ, `I` is cut or padded with zeros.

    It maps `[nodes, width]` states to `[nodes, units]`, within one node set. The initial residual
    and the identity mapping keep a deep stack from oversmoothing.

    Args:
      units: The output width.
      alpha: The share of the initial states `X0`.
      strength: The paper's lambda: how far the early layers' matrices may be from the identity.
      position: Of this layer in its network, from 1. A `Stack` sets it.
      initial_feature: The node feature that holds `X0`; by default `X` itself. A `Stack` passes
        the input of its first convolution.
      use_bias: Off by default, as in the paper.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.GCNIIConv(3, alpha=0.2, position=4)(graph).shape
      TensorShape([3, 3])
    """

    reads_initial_states = True
    gives_final_result = False

    def __init__(
        self,
        units: int,
        *,
        alpha: float = 0.1,
        strength: float = 0.5,
        position: int = 1,
        initial_feature: str | None = None,
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, use_bias=use_bias, **kwargs)
        check_rate(alpha=alpha)
        check_at_least(1, position=position)
        if strength < 0:
            raise InputError(f"strength must be at least 0, not {strength!r}.")
        self.alpha = alpha
        self.beta = math.log1p(strength / position)
        self.initial_feature = initial_feature

    @classmethod
    def options_at(cls, position: int) -> dict[str, Any]:
        return {"position": position}

    def read(
        self, graph: tfgnn.GraphTensor, edge_set_name: str, receiver_tag: int | None = None
    ) -> Neighborhood:
        inputs = super().read(graph, edge_set_name, receiver_tag)
        if self.initial_feature is None:
            return inputs
        initial = graphs.states(graph.node_sets[inputs.receiver_set], self.initial_feature)
        return dataclasses.replace(inputs, receiver=initial)

    def create_weights(self, widths: Widths) -> None:
        if widths.receiver != widths.sender:
            raise InputError(
                f"{self.name} needs initial states as wide as the states, {widths.sender}, and "
                f"not {widths.receiver}. In a stack, set pre_layers to at least 1."
            )
        self.kernel = self.add_kernel("kernel", [widths.sender, self.units])

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x = ops.to_dense(inputs.sender)
        initial = ops.to_dense(self.receiver_states(inputs))
        smooth = inputs.within_one_set(self.name).normalized(self_loops=True)
        # All scalars but one go into the small matrix, and that one is the same in every layer.
        identity = tf.eye(*self.kernel.shape, dtype=x.dtype)
        kernel = (1 - self.beta) * identity + self.beta * tf.cast(self.kernel, x.dtype)
        mixed = smooth(x) + initial * (self.alpha / (1 - self.alpha))
        return ops.linear(mixed, (1 - self.alpha) * kernel)


CONVS["gcnii"] = ConvEntry(GCNIIConv, bipartite=False, prunes=True)
