"""Convolution in the graph's Fourier basis."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_at_least, check_choice
from tfzoo.graphs.transforms.fourier import EIGENVALUES, EIGENVECTORS
from tfzoo.layers.conv.base import Conv, Neighborhood, Widths
from tfzoo.layers.conv.cheb import check_polynomial
from tfzoo.layers.registry import CONVS, ConvEntry
from tfzoo.ops.blocks import Blocks
from tfzoo.ops.chebyshev import chebyshev_terms
from tfzoo.ops.eigen import eigenbasis


class SpectralConv(Conv):
    """Bruna, Zaremba, Szlam and LeCun 2014, "Spectral networks and locally connected networks on
    graphs".

        X' = U g(Lambda) U^T X W + b,   U Lambda U^T = I - D^-1/2 A D^-1/2

    The paper learns a number for each eigenvector. Here `g` is a function of the eigenvalue, so
    it serves any graph, and no choice of signs or of a basis for an eigenspace changes the result.
    A directed graph is made symmetric, and edge weights get no gradient.

    The layer reads the basis that `graphs.with_fourier_basis` stored, if there is one. Otherwise
    it finds each graph's whole basis in every call, for up to 1,024 nodes a graph.

    It maps `[nodes, width]` states to `[nodes, units]`, within one node set.

    Args:
      units: The output width.
      response: "spline" gives each output column a `g` that is linear between `knots` even steps
        from 0 to 2, and starts as a low pass. "chebyshev" is `ChebConv`'s polynomial, with a
        matrix for each term.
      knots: How many points the spline has.
      order: The degree of the polynomial.
      lambda_max: For the polynomial, as in `ChebConv`.
      **kwargs: See `Conv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.SpectralConv(8)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(
        self,
        units: int,
        *,
        response: str = "spline",
        knots: int = 9,
        order: int = 2,
        lambda_max: float = 2.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        check_choice("response", response, ("spline", "chebyshev"))
        check_at_least(2, knots=knots)
        check_polynomial(order, lambda_max)
        self.response = response
        self.knots = knots
        self.order = order
        self.lambda_max = lambda_max

    def create_weights(self, widths: Widths) -> None:
        terms = 1 if self.response == "spline" else self.order + 1
        shape = [widths.sender, self.units]
        self.kernels = [self.add_kernel(f"kernel_{k}", shape) for k in range(terms)]
        if self.response == "spline":
            heat = np.exp(-2 * np.linspace(0, 2, self.knots))
            start = tf.keras.initializers.Constant(np.repeat(heat[:, None], self.units, axis=1))
            self.gains = self.add_weight("gains", [self.knots, self.units], initializer=start)

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x = inputs.within_one_set(self.name).sender
        nodes = inputs.graph.node_sets[inputs.receiver_set]
        if EIGENVECTORS in nodes.features:
            found = inputs.graph.context[EIGENVALUES], nodes[EIGENVECTORS]
        else:
            found = eigenbasis(inputs.adjacency, inputs.weight, nodes.sizes)
        dtype = tf.float64 if x.dtype == tf.float64 else tf.float32
        eigenvalues, basis = (tf.cast(part, dtype) for part in found)
        blocks = Blocks(nodes.sizes, inputs.adjacency.num_targets)
        basis = blocks.tiled(basis)
        projected = [tf.cast(ops.linear(x, kernel), dtype) for kernel in self.kernels]
        spectra = blocks.inner(basis, blocks.tiled(tf.concat(projected, axis=1)))
        terms = zip(self._gains(eigenvalues), tf.split(spectra, len(projected), 2), strict=True)
        filtered = tf.add_n([gain * spectrum for gain, spectrum in terms])
        return tf.cast(blocks.times(basis, filtered), x.dtype)

    def _gains(self, eigenvalues: tf.Tensor) -> list[tf.Tensor]:
        """`[graphs, eigenvalues, 1 or units]` for each kernel."""
        at = eigenvalues[:, :, None]
        if self.response == "chebyshev":
            scaled = 2 * at / self.lambda_max - 1
            return chebyshev_terms(lambda term: scaled * term, tf.ones_like(at), self.order)
        hats = tf.nn.relu(1 - abs(at * (self.knots - 1) / 2 - np.arange(self.knots)))
        return [ops.linear(hats, self.gains)]


CONVS["spectral"] = ConvEntry(SpectralConv, local=False, bipartite=False, static_shape=False)
