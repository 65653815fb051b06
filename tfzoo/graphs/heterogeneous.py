"""Heterogeneous GraphTensors from arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.errors import InputError, choose
from tfzoo.graphs.build import graph, node_numbers
from tfzoo.graphs.names import NODES
from tfzoo.graphs.structure import edge_set


def heterogeneous_graph(
    nodes: Mapping[str, Any], edges: Mapping[str, tuple[Any, ...]]
) -> tfgnn.GraphTensor:
    """One graph of several node sets and edge sets, with its indices checked.

    Args:
      nodes: For each node set: its states as `graph` takes them, its features by name, or just
        how many nodes it has.
      edges: For each edge set: the source node set, the `[edges]` sources, the target node set,
        the targets, and optionally the features by name.
    """
    node_sets = {name: _node_set(given) for name, given in nodes.items()}

    def end(what: str, node_set: str, index: Any) -> tuple[str, tf.Tensor]:
        size = int(choose("node set", node_set, node_sets).total_size)
        return node_set, node_numbers(what, index, size)

    edge_sets = {}
    for name, given in edges.items():
        source = end(f"{name} source", *given[:2])
        target = end(f"{name} target", *given[2:4])
        features = {k: _tensor(v) for k, v in given[4].items()} if given[4:] else {}
        for what, values in {"target": target[1], **features}.items():
            if values.shape[0] != len(source[1]):
                raise InputError(
                    f"{name} has {len(source[1])} sources and {values.shape[0]} {what}s."
                )
        edge_sets[name] = edge_set(source, target, features)
    return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets)


def _node_set(given: Any) -> tfgnn.NodeSet:
    if isinstance(given, int | np.integer):
        return tfgnn.NodeSet.from_fields(sizes=[int(given)])
    if scipy.sparse.issparse(given) or not isinstance(given, Mapping):
        return graph(given, [], []).node_sets[NODES]
    features = {name: _tensor(value) for name, value in given.items()}
    lengths = {name: value.shape[0] for name, value in features.items()}
    if len(set(lengths.values())) != 1:
        raise InputError(f"A node set's features must be equally long, not {lengths}.")
    return tfgnn.NodeSet.from_fields(sizes=[max(lengths.values())], features=features)


def _tensor(value: Any) -> tfgnn.Field:
    if tf.is_tensor(value):
        return value
    array = np.asarray(value)
    return tf.constant(array.astype(np.float32) if array.dtype.kind == "f" else array)
