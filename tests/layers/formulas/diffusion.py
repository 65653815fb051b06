import numpy as np

from tests.layers.formulas import Formula


def diffused(case, x, hops):
    w = case.matrix().T
    walks = [m / np.where(m.any(axis=1), m.sum(axis=1), 1)[:, None] for m in (w, w.T)]
    powers = [np.linalg.matrix_power(walk, k + 1) for walk in walks for k in range(hops)]
    return np.concatenate([x, *(power @ x for power in powers)], axis=-1)


def diffusion(layer, case):
    return diffused(case, case.x, layer.hops) @ layer.kernel.numpy()


FORMULAS = {"diffusion": Formula(diffusion, [{"hops": 3}])}
