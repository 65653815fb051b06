"""tfzoo, through `fit`."""

from typing import Any

import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from benchmarks.keras_tools import fitting_epochs
from benchmarks.row import Arrays, Work
from benchmarks.suites.links import (
    DROPOUT,
    ITEMS,
    LIGHTGCN_DEPTH,
    NEGATIVES,
    ROUNDS,
    UNITS,
    USERS,
    WALK_LENGTH,
)
from benchmarks.suites.nodes import is_sparse
from tfzoo import graphs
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


def lightgcn(arrays: Arrays, mode: str) -> Work:
    node_sets = {
        name: tfgnn.NodeSet.from_fields(
            sizes=[count], features=graphs.from_sparse_matrix(scipy.sparse.eye_array(count))
        )
        for name, count in (("user", USERS), ("item", ITEMS))
    }
    users, items = (tf.constant(arrays[end], tf.int32) for end in ("source", "target"))
    edge_sets = {"buys": graphs.edge_set(("user", users), ("item", items))}
    graph = tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets)
    data = link_data(graph, rounds=1)
    model = tfzoo.create_model("lightgcn", data, embedding_units=UNITS, depth=LIGHTGCN_DEPTH)
    return fitting_epochs(model, data.train)


def unsupervised(arrays: Arrays, mode: str) -> Work:
    data = unsupervised_data(_graph(arrays), walk_length=WALK_LENGTH, negatives=NEGATIVES)
    return _epochs("sage", data)
