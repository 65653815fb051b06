"""tfzoo, through `data.train` and `fit`."""

from typing import Any

import numpy as np

import tfzoo
from benchmarks.keras_tools import fitting_epochs
from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.sampling import BATCH, EPOCH_SEEDS, FANOUTS, UNITS


def _data(arrays: Arrays) -> Any:
    graph, train = tfzoo.graph(arrays["x"], arrays["source"], arrays["target"]), arrays["train"]
    split = tfzoo.data.Split(train[:EPOCH_SEEDS], arrays["validation"], np.zeros(0))
    data = tfzoo.data.node_data(graph, arrays["labels"], split)
    return tfzoo.data.sampled(data, {"fanouts": FANOUTS, "batch_size": BATCH})


def sample(arrays: Arrays, mode: str) -> Work:
    return looped(iter(_data(arrays).train.repeat()).get_next)


def epoch(arrays: Arrays, mode: str) -> Work:
    data = _data(arrays)
    return fitting_epochs(tfzoo.create_model("sage", data, units=UNITS), data.train)
