"""Labels on the nodes of one graph."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.labels import encode_labels, is_labelled, kind_of, with_weights
from tfzoo.data.splits import Split, random_split
from tfzoo.errors import InputError, choose


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NodeData(Data):
    """Each epoch is one step on the whole graph."""

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        graph = graphs.with_readout(self.preprocessed, {graphs.SEED: (self.spec.node_set, rows)})
        return graphs.full_batch((graph, *with_weights(self.labels[rows])))


def node_data(
    graph: tfgnn.GraphTensor,
    labels: Any,
    split: Split | None = None,
    *,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    node_set: str = graphs.NODES,
    seed: int = 0,
    **spec: Any,
) -> NodeData:
    """A node task on your own graph.

    Args:
      graph: Without the labels among its features.
      labels: One row a node; None or NaN where unknown.
      split: By default 60 / 20 / 20 % of the labelled nodes, by `seed`.
      kind: "class", "labels" or "values"; see `kind_of` for the default.
      names: Of the label columns, or of the classes 0, 1, ...
      node_set: Whose labels they are.
      seed: For the default split.
      **spec: Further fields of the `DataSpec`.
    """
    labels = np.asarray(labels)
    nodes = int(choose("node set", node_set, graph.node_sets).total_size)
    if len(labels) != nodes:
        raise InputError(f"There are {len(labels)} labels for {nodes} nodes.")
    split = split or default_split(labels, kind, seed)
    for part, rows in vars(split).items():
        graphs.node_numbers(f"split.{part}", rows, nodes)
    target, encoded = encode_labels(labels, split.train, kind, names)
    described = graphs.DataSpec(graphs.schema_of(graph), "node", target, node_set, **spec)
    return NodeData(spec=described, graph=graph, labels=encoded, split=split)


def default_split(labels: np.ndarray, kind: str | None, seed: int) -> Split:
    """60 / 20 / 20 % of the labelled rows, and of each class."""
    rows = np.flatnonzero(is_labelled(labels))
    by_class = (kind or kind_of(labels)) == "class"
    classes = np.unique(labels[rows], return_inverse=True)[1] if by_class else None
    return random_split(rows, classes=classes, seed=seed)
