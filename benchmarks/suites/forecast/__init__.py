"""DCRNN and STGCN on a road network of METR-LA's size: 12 steps in, 12 out."""

import numpy as np

from benchmarks.row import Arrays, Row

SENSORS = 207
EDGES = 1722
STEPS = 12
HORIZON = 12
BATCH = 16
UNITS = 32
GRAPH_UNITS = 16
HOPS = 2


def roads() -> Arrays:
    """Each sensor has a loop, and edges to those of the others that are nearest."""
    rng = np.random.default_rng(0)
    places = rng.random((SENSORS, 2))
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    target, source = np.nonzero(distances <= np.sort(distances, axis=None)[EDGES - 1])
    return {
        "source": source,
        "target": target,
        "weight": np.exp(-np.square(10 * distances[source, target])).astype(np.float32),
        "readings": rng.normal(size=(2000, SENSORS)).astype(np.float32),
    }


_MODES = {"tfzoo": ["default", "one_thread"], "pygt": ["batched", "compiled"]}

ROWS = [
    Row(f"{model}_{function}", function, roads, _MODES, repeats * times, {"model": model})
    for function, times in (("step", 1), ("predict", 3))
    for model, repeats in (("dcrnn", 3), ("stgcn", 15))
]
