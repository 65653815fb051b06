"""tfzoo, through `data.train` and `fit`."""

from typing import Any

import numpy as np

import tfzoo
from benchmarks.keras_tools import fitting_epochs
from benchmarks.row import Arrays, Work
from benchmarks.suites.sampling import BATCH, EPOCH_SEEDS, FANOUTS, UNITS
from benchmarks.tf_tools import drawing


def _data(arrays: Arrays) -> Any:
    graph = tfzoo.graph(arrays["x"], arrays["source"], arrays["target"])
    train = arrays["train"]
    split = tfzoo.data.Split(train[:EPOCH_SEEDS], arrays["validation"], np.zeros(0))
    data = tfzoo.data.node_data(graph, arrays["labels"], split)
    return tfzoo.data.sampled(data, {"fanouts": FANOUTS, "batch_size": BATCH})


def sample(arrays: Arrays, mode: str) -> Work:
    return drawing(_data(arrays).train, mode)


def epoch(arrays: Arrays, mode: str) -> Work:
    data = _data(arrays)
    return fitting_epochs(tfzoo.create_model("sage", data, units=UNITS), data.train)
