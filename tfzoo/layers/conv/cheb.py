"""Chebyshev convolution."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError, check_at_least
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.registry import CONVS, ConvEntry
from tfzoo.ops.chebyshev import chebyshev_sum, chebyshev_terms, scaled_laplacian


class ChebConv(Conv):
    """Defferrard, Bresson and Vandergheynst 2016, "Convolutional neural networks on graphs with
    fast localized spectral filtering".

        X' = sum_{k=0..order} T_k(2 L / lambda_max - I) X W_k + b,   L = I - D^-1/2 A D^-1/2

    `A[i, j]` is the weight of the edges from `j` to `i`, and `D` holds its row sums: a directed
    graph has in-degrees on both sides. Self-loops stay in `A`, and none are added. PyG removes
    loops and takes out-degrees, so the two agree on undirected graphs without loops. Its `K` is
    `order + 1`.

    It maps `[nodes, width]` states to `[nodes, units]`, within one node set.

    Args:
      units: The output width.
      order: The polynomial's degree, and so how many hops the layer reaches.
      lambda_max: The largest eigenvalue of `L`. The default is a bound for every graph.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.ChebConv(8, order=3)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(
        self, units: int, *, order: int = 2, lambda_max: float = 2.0, **kwargs: Any
    ) -> None:
        super().__init__(units, **kwargs)
        check_polynomial(order, lambda_max)
        self.order = order
        self.lambda_max = lambda_max

    def create_weights(self, widths: Widths) -> None:
        shape = [widths.sender, self.units]
        self.kernels = [self.add_kernel(f"kernel_{k}", shape) for k in range(self.order + 1)]

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x = inputs.within_one_set(self.name).sender
        laplacian = scaled_laplacian(inputs.adjacency, inputs.weight, self.lambda_max, x.dtype)
        # The recurrence runs on the narrower side of the matrices.
        if isinstance(x, tf.SparseTensor) or self.units < x.shape[1]:
            return chebyshev_sum(laplacian, [ops.linear(x, kernel) for kernel in self.kernels])
        terms = chebyshev_terms(laplacian, x, self.order)
        return tf.add_n(list(map(ops.linear, terms, self.kernels)))


def check_polynomial(order: int, lambda_max: float) -> None:
    """Raises for options that give no Chebyshev polynomial.

    Args:
      order: Its degree.
      lambda_max: The eigenvalue that is scaled to one.
    """
    check_at_least(0, order=order)
    if not isinstance(lambda_max, int | float) or not lambda_max > 0:
        raise InputError(f"lambda_max must be a number above 0, not {lambda_max!r}.")


CONVS["cheb"] = ConvEntry(ChebConv, local=False, bipartite=False)
