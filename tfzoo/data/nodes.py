"""Labels on the nodes of one graph."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.labels import default_split as default_split
from tfzoo.data.labels import labelled_rows, with_weights
from tfzoo.data.splits import Split
from tfzoo.errors import choose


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
    nodes = int(choose("node set", node_set, graph.node_sets).total_size)
    target, encoded, split = labelled_rows(labels, nodes, "node", split, kind, names, seed)
    described = graphs.DataSpec(graphs.schema_of(graph), "node", target, node_set, **spec)
    return NodeData(spec=described, graph=graph, labels=encoded, split=split)
