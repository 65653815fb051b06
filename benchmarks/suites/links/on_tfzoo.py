"""tfzoo, through `fit`."""

from typing import Any

import scipy.sparse

import tfzoo
from benchmarks.keras_tools import fitting_epochs
from benchmarks.row import Arrays, Work
from benchmarks.suites.links import DROPOUT, NEGATIVES, ROUNDS, UNITS, WALK_LENGTH
from benchmarks.suites.nodes import is_sparse
from tfzoo.data.problems.link import link_data
from tfzoo.data.problems.unsupervised import unsupervised_data


def _graph(arrays: Arrays) -> Any:
    x = scipy.sparse.csr_array(arrays["x"]) if is_sparse(arrays["x"]) else arrays["x"]
    return tfzoo.graph(x, arrays["source"], arrays["target"])


def _epochs(name: str, data: Any) -> Work:
    model = tfzoo.create_model(name, data, units=UNITS, embedding_units=UNITS, dropout=DROPOUT)
    return fitting_epochs(model, data.train)


def link(arrays: Arrays, mode: str) -> Work:
    return _epochs("gcn", link_data(_graph(arrays), rounds=ROUNDS))


def unsupervised(arrays: Arrays, mode: str) -> Work:
    data = unsupervised_data(_graph(arrays), walk_length=WALK_LENGTH, negatives=NEGATIVES)
    return _epochs("sage", data)
