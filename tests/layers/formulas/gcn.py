import numpy as np

from tests.layers.formulas import Formula


def normalized(case, self_loops):
    a = case.matrix()
    if self_loops:
        a += np.diag(np.diag(case.matrix(weighted=False)) == 0)
    rows = a.sum(axis=1)
    columns = rows if case.other is None else a.sum(axis=0)
    scale = np.sqrt(np.outer(rows, columns))
    return np.divide(a, scale, out=np.zeros_like(a), where=scale > 0)


def gcn(layer, case):
    loops = case.other is None and layer.add_self_loops is not False
    return normalized(case, loops) @ case.x @ layer.kernel.numpy()


FORMULAS = {"gcn": Formula(gcn, [{"add_self_loops": False}])}
