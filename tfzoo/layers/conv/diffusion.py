"""Diffusion convolution."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_at_least
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry
from tfzoo.ops.walks import diffuse, random_walks


class DiffusionConv(Conv):
    """Li, Yu, Shahabi and Liu 2018, "Diffusion convolutional recurrent neural network".

        X' = X T_0 + sum_k=1..hops (D_out^-1 W)^k X T_k + (D_in^-1 W^T)^k X T'_k + b

    `W[i, j]` is the weight of the edges from `i` to `j`. States travel both ways along an edge.
    The kernel stacks `T_0`, the forward `T_k` and the backward `T'_k`.

    It maps `[nodes, width]` states to `[nodes, units]`, within one node set.

    Args:
      units: The output width.
      hops: The longest walk; the paper's `K - 1`.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.DiffusionConv(8, hops=2)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(self, units: int, *, hops: int = 2, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        check_at_least(0, hops=hops)
        self.hops = hops

    def create_weights(self, widths: Widths) -> None:
        self.kernel = self.add_kernel("kernel", [(2 * self.hops + 1) * widths.sender, self.units])

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x = ops.to_dense(inputs.within_one_set(self.name).sender)
        walks = random_walks(inputs.adjacency, inputs.weight, x.dtype)
        return ops.linear(diffuse(x, walks, self.hops), self.kernel)


CONVS["diffusion"] = ConvEntry(DiffusionConv, local=False, bipartite=False)
