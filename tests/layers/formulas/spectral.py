import numpy as np
from numpy.polynomial import Chebyshev

from tests.layers.formulas import Formula
from tests.layers.formulas.gcn import normalized


def laplacian(case):
    return np.eye(len(case.x)) - normalized(case, self_loops=False)


def cheb(layer, case):
    """Through the polynomials' own coefficients and matrix powers, not their recurrence."""
    scaled = 2 * laplacian(case) / layer.lambda_max - np.eye(len(case.x))
    return sum(
        coefficient * np.linalg.matrix_power(scaled, power) @ case.x @ kernel.numpy()
        for k, kernel in enumerate(layer.kernels)
        for power, coefficient in enumerate(
            np.polynomial.chebyshev.cheb2poly(Chebyshev.basis(k).coef)
        )
    )


def spectral(layer, case):
    if layer.response == "chebyshev":
        return cheb(layer, case)
    values, basis = np.linalg.eigh(laplacian(case))
    knots = np.linspace(0, 2, layer.knots)
    gains = np.stack([np.interp(values, knots, column) for column in layer.gains.numpy().T], 1)
    return basis @ (gains * (basis.T @ case.x @ layer.kernels[0].numpy()))


FORMULAS = {
    "cheb": Formula(cheb, [{"order": 0}, {"order": 1}, {"order": 5, "lambda_max": 1.5}]),
    "spectral": Formula(
        spectral,
        [{"response": "chebyshev", "order": 3, "lambda_max": 1.75}],
        undirected=True,
        constant_weights=True,
    ),
}
