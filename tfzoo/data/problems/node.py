"""Labels on the nodes of one graph."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.labels import labelled_rows, with_weights
from tfzoo.data.sampling import draws
from tfzoo.data.sampling.expansion import expand
from tfzoo.data.sampling.index import GraphIndex
from tfzoo.data.splits import Split
from tfzoo.errors import choose
from tfzoo.graphs.readout import IS_VIRTUAL

# More hops than these reach nearly all of a graph.
_PRUNED_HOPS = 4


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NodeData(Data):
    """Each epoch is one step on the whole graph."""

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        graph = graphs.with_readout(self.preprocessed, {graphs.SEED: (self.spec.node_set, rows)})
        labels = tuple(map(tf.constant, with_weights(self.labels[rows])))
        return graphs.full_batch(
            (graph, *labels), lambda hops: (self._around(rows, hops) or graph, *labels)
        )

    def _around(self, rows: np.ndarray, hops: int) -> tfgnn.GraphTensor | None:
        """All edges within `hops` of these nodes, as a sample; None if that saves little."""
        graph = self.preprocessed
        has_virtual = IS_VIRTUAL in graph.node_sets[self.spec.node_set].features
        is_plain = graph.num_components == 1 and graphs.real_mask(graph) is None and not has_virtual
        if not (is_plain and hops <= _PRUNED_HOPS and 0 < len(rows) < 0.8 * len(self.labels)):
            return None
        index = GraphIndex(graph, {})
        plan = [{name: draws.everything(edges) for name, edges in index.edge_sets.items()}] * hops
        seeds = {graphs.SEED: (self.spec.node_set, tf.constant(rows, tf.int32))}
        return expand(index, plan, seeds, seed=tf.zeros([2], tf.int32))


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
