import numpy as np
import scipy.linalg

from tests.layers.formulas import Formula


def matrices(layer):
    """Each relation's `W_r`."""
    stored = np.split(layer.kernel.numpy(), layer.bases or layer.relations)
    if layer.bases:
        return np.einsum("rb,bij->rij", layer.coefficients.numpy(), stored)
    return [scipy.linalg.block_diag(*np.split(matrix, layer.blocks or 1)) for matrix in stored]


def relational(layer, case, relation):
    result = np.zeros((len(case.receiver), layer.units))
    for number, matrix in enumerate(matrices(layer)):
        a = case.with_edges(relation == number).matrix()
        total = a.sum(axis=1, keepdims=True)
        result += a / np.where(total > 0, total, 1) @ case.x @ matrix
    return result + (case.receiver @ layer.self_kernel.numpy() if layer.self_connection else 0)


FORMULAS = {
    "rgcn": Formula(
        lambda layer, case: relational(layer, case, np.zeros(len(case.source))),
        [{"bases": 2, "self_connection": False}],
    )
}
