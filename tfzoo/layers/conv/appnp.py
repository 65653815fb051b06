"""Personalised PageRank of predictions."""

from typing import Any

import tensorflow as tf

from tfzoo.errors import check_at_least, check_rate
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry


class APPNPConv(Conv):
    """Gasteiger, Bojchevski and Günnemann 2019, "Predict then propagate".

        Z_0 = X W,   Z_k = (1 - alpha) P Z_(k-1) + alpha Z_0,   X' = Z_steps + b

    `P` is `GCNConv`'s matrix. Unlike in the paper, the bias is not propagated.

    It maps `[nodes, width]` states to `[nodes, units]`, within one node set.

    Args:
      units: The output width.
      steps: How far the states travel.
      alpha: The chance that a walk restarts, in personalised PageRank.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.APPNPConv(8, steps=5)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(self, units: int, *, steps: int = 10, alpha: float = 0.1, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        check_at_least(1, steps=steps)
        check_rate(alpha=alpha)
        self.steps = steps
        self.alpha = alpha

    def create_weights(self, widths: Widths) -> None:
        self.kernel = self.add_kernel("kernel", [widths.sender, self.units])

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        smooth = inputs.within_one_set(self.name).normalized(self_loops=True)

        def propagated(x: tf.Tensor) -> tf.Tensor:
            restart = self.alpha * x
            for _ in range(self.steps):
                x = (1 - self.alpha) * smooth(x) + restart
            return x

        return inputs.mix_and_project(propagated, inputs.sender, self.kernel)


CONVS["appnp"] = ConvEntry(APPNPConv, local=False, bipartite=False)
