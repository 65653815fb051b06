"""From SciPy, and to networkx."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops, tasks
from tfzoo.data.base import Data
from tfzoo.data.problems.graph import BATCH_SIZE
from tfzoo.data.problems.node import NodeData, node_data
from tfzoo.data.problems.nodes_of_graphs import NodesOfGraphsData
from tfzoo.data.problems.signals import matrix_graph, signal_data, signal_graphs
from tfzoo.data.registry import adapt
from tfzoo.data.splits import SplitLike
from tfzoo.errors import InputError


def from_scipy(
    adjacency: Any,
    features: Any = None,
    labels: Any = None,
    split: SplitLike | None = None,
    *,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    seed: int = 0,
    **options: Any,
) -> Data | tfgnn.GraphTensor:
    """A node task, or without `labels` just the graph.

    Args:
      adjacency: Square; entry `[i, j]` is the weight of the edge from `i` to `j`, as in networkx.
      features: A dense or sparse matrix, used as it is; by default each node's own one-hot.
        `[signals, nodes, width]` makes a graph task, as `signal_data` does.
      labels: One row a node or signal, dense or sparse; None or NaN where unknown.
      split: See `node_data`.
      kind: "class", "labels" or "values"; see `kind_of` for the default.
      names: Of the label columns, or of the classes 0, 1, ...
      seed: For the default split.
      **options: Those of every data set, such as `sampler` and `class_weight`.

    Example:
      >>> tfzoo.from_scipy(np.eye(6, k=1), np.ones([6, 2]), [0, 1] * 3).spec.task
      'node'
    """
    are_signals = np.ndim(features) == 3
    if labels is None:
        if options or seed or not (split is None and kind is None and names is None):
            raise InputError("Without labels, from_scipy gives a graph and takes no options.")
        return (signal_graphs if are_signals else matrix_graph)(adjacency, features)
    about: dict[str, Any] = {"kind": kind, "names": names, "seed": seed}
    if are_signals:
        about["batch_size"] = options.pop("batch_size", BATCH_SIZE)
        return adapt(signal_data(adjacency, features, labels, split, **about), **options)
    return adapt(node_data(matrix_graph(adjacency, features), labels, split, **about), **options)


def to_networkx(graph: Data | tfgnn.GraphTensor) -> nx.MultiDiGraph:
    """Every node and edge with its features. With several node sets, a node is `(set, number)`.

    Given data, nodes go by their ids, and carry their `label` in a node task.

    Args:
      graph: A GraphTensor, or data.

    Example:
      >>> list(tfzoo.to_networkx(tfzoo.graph([1.0, 2.0], [0], [1])).edges())
      [(0, 1)]
    """
    data = graph if isinstance(graph, Data) else None
    tensor: tfgnn.GraphTensor = data.graph if data else graph
    result = nx.MultiDiGraph()
    names = {}
    for name in (node_sets := graphs.non_auxiliary(tensor.node_sets)):
        rows = _rows(tensor.node_sets[name])
        keys: Any = range(len(rows))
        if data and name == data.spec.node_set and tasks.TASKS[data.spec.task].rows != "graph":
            keys = keys if data.ids is None or len(set(data.ids)) < len(rows) else data.ids
            has_labels = isinstance(data, NodeData | NodesOfGraphsData)
            for row, value in zip(rows, data.labels, strict=True) if has_labels else ():
                if data.spec.target.kind != "class":
                    row["label"] = value
                elif value >= 0:
                    row["label"] = data.spec.target.names[value]
        names[name] = [(name, key) if len(node_sets) > 1 else key for key in keys]
        result.add_nodes_from(zip(names[name], rows, strict=True))
    for name in graphs.non_auxiliary(tensor.edge_sets):
        links = tensor.edge_sets[name].adjacency
        rows = _rows(tensor.edge_sets[name])
        kind = {"edge_set": name} if len(tensor.edge_sets) > 1 else {}
        for a, b, row in zip(links.source.numpy(), links.target.numpy(), rows, strict=True):
            result.add_edges_from(
                [(names[links.source_name][a], names[links.target_name][b], row | kind)]
            )
    return result


def _rows(piece: Any) -> list[dict[str, Any]]:
    features = graphs.without_states(piece.features)
    if graphs.has_states(piece):
        features[tfgnn.HIDDEN_STATE] = ops.to_dense(graphs.states(piece))
    columns = {
        name: [text.decode() for text in value.numpy()]
        if value.dtype == tf.string
        else value.numpy()
        for name, value in features.items()
    }
    return [
        {name: values[row] for name, values in columns.items()} for row in range(piece.total_size)
    ]
