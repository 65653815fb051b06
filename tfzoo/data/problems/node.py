"""Labels on the nodes of one graph, or of many."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.labels import as_labels, labelled_rows
from tfzoo.data.problems import own_labels
from tfzoo.data.problems.graph import BATCH_SIZE
from tfzoo.data.problems.nodes_of_graphs import NodesOfGraphsData, split_by_graph
from tfzoo.data.problems.weights import ClassWeight, LabelledData
from tfzoo.data.sampling import draws
from tfzoo.data.sampling.expansion import expand
from tfzoo.data.sampling.index import GraphIndex
from tfzoo.data.splits import Split, SplitLike
from tfzoo.errors import InputError, choose
from tfzoo.graphs.foreign import is_networkx, is_one_graph
from tfzoo.graphs.readout import IS_VIRTUAL
from tfzoo.graphs.transforms.neighbor_labels import KNOWN_LABEL

# More hops than these reach nearly all of a graph.
_PRUNED_HOPS = 4


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NodeData(LabelledData):
    """Each epoch is one step on the whole graph."""

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        graph = graphs.with_readout(self.preprocessed, {graphs.SEED: (self.spec.node_set, rows)})
        labels = tuple(map(tf.constant, self.labels_and_weights(rows, training)))
        return graphs.FullBatch(
            (graph, *labels), lambda hops: (self._around(rows, hops) or graph, *labels)
        )

    def with_split(self, split: Split) -> Data:
        data = super().with_split(split)
        if KNOWN_LABEL not in self.graph.node_sets[self.spec.node_set].features:
            return data
        return dataclasses.replace(
            data, graph=showing_labels(self.graph, self.spec, self.labels, split.train)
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


def showing_labels(
    graph: tfgnn.GraphTensor, spec: graphs.DataSpec, labels: np.ndarray, rows: np.ndarray
) -> tfgnn.GraphTensor:
    """The graph with the input of the step "neighbor_labels".

    Args:
      graph: Raw.
      spec: Of a node task.
      labels: `[nodes]` class numbers with -1 for none, or `[nodes, 1]` values with NaN.
      rows: The nodes whose labels may be read.
    """
    is_shown = np.isin(np.arange(len(labels)), rows)
    if spec.target.kind == "class":
        shown = np.array([*spec.target.names, ""], object)[np.where(is_shown, labels, -1)]
    else:
        shown = np.where(is_shown, labels.ravel(), np.nan).astype(np.float32)
    return graphs.with_features(graph, {spec.node_set: {KNOWN_LABEL: tf.constant(shown)}})


def node_data(
    graph: Any,
    labels: Any = None,
    split: SplitLike | None = None,
    *,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    node_set: str = graphs.NODES,
    batch_size: int | None = None,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
    seed: int = 0,
    **spec: Any,
) -> LabelledData:
    """A node task on your own graph, or on a list of graphs.

    A list is trained in mini-batches of whole graphs, and is split by graph, so that the scores
    are those on new graphs.

    Args:
      graph: A GraphTensor, a networkx graph or a PyG-style object (see `as_graph`), or a list of
        them, without the labels among the features.
      labels: One row a node, or for a list one such array a graph; None or NaN where unknown.
        By default the nodes' `y`.
      split: Three lists of node numbers, or masks; for a list of graphs, they are of graphs. By
        default the graph's own `train_mask`, `val_mask` and `test_mask`, or else 60 / 20 / 20 %.
      kind: "class", "labels" or "values"; see `kind_of` for the default.
      names: Of the label columns, or of the classes 0, 1, ...
      node_set: Whose labels they are.
      batch_size: Graphs in one replica's step; 64 for a list. With it, merged graphs are a list.
      class_weight: "balanced", or a weight by class; see `LabelledData.weighted`.
      sample_weight: A weight for each node, in the loss and the scores.
      seed: For the default split.
      **spec: Further fields of the `DataSpec`.

    Example:
      >>> import networkx as nx
      >>> paths = [nx.path_graph(3)] * 5
      >>> data = tfzoo.data.node_data(paths, [["end", "middle", "end"]] * 5)
      >>> len(data.split.train), len(data.split.test)
      (9, 3)
    """
    is_list = not is_one_graph(graph)
    members = own_labels.members_of(graph)
    graph = graphs.as_graph(members if is_list else graph)
    sizes = choose("node set", node_set, graph.node_sets).sizes.numpy()
    if batch_size is not None and len(sizes) == 1:
        raise InputError("batch_size counts graphs, and there is one. Give a sampler instead.")
    is_batched = len(sizes) > 1 and (
        is_list or batch_size is not None or not isinstance(members[0], tfgnn.GraphTensor)
    )
    if labels is None:
        labels = _joined(own_labels.node_labels(members, node_set))
    elif is_list or is_batched:
        labels = _for_each_node(labels, sizes, "labels")
    if is_list or is_batched:
        sample_weight = _for_each_node(sample_weight, sizes, "sample weights")
    if is_networkx(members[0]):
        _check_not_an_attribute(members, labels)
    masks = own_labels.node_masks(members, node_set) if split is None else None
    if masks is not None:
        split = masks
    elif is_batched:
        split = split_by_graph(labels, sizes, split, kind, names, seed)
        seed = 0
    target, encoded, split = labelled_rows(labels, sizes.sum(), "node", split, kind, names, seed)
    described = graphs.DataSpec(graphs.schema_of(graph), "node", target, node_set, **spec)
    fields: dict[str, Any] = {"spec": described, "graph": graph, "labels": encoded, "split": split}
    if is_batched:
        fields["batch_size"] = BATCH_SIZE if batch_size is None else batch_size
    data = NodesOfGraphsData(**fields) if is_batched else NodeData(**fields)
    return data.weighted(class_weight, sample_weight)


def _joined(each: Sequence[Any]) -> np.ndarray:
    return np.concatenate([as_labels(own) for own in each])


def _for_each_node(values: Any, sizes: np.ndarray, what: str) -> Any:
    """One array, from one that is given for each graph."""
    if values is None or hasattr(values, "toarray") or len(values) != len(sizes):
        return values
    if not all(map(np.ndim, values)):
        return values
    for number, own in enumerate(values):
        if len(own) != sizes[number]:
            raise InputError(f"Graph {number} has {len(own)} {what} for {sizes[number]} nodes.")
    return _joined(values)


def _check_not_an_attribute(members: Sequence[Any], labels: Any) -> None:
    """Raises if `as_graph` has made the labels a feature of these networkx graphs."""
    rows = [own for member in members for _, own in member.nodes(data=True)]
    labels = as_labels(labels)
    if not rows or "x" in rows[0] or labels.shape != (len(rows),):
        return
    known = np.flatnonzero(~pd.isna(labels))
    for name, value in rows[0].items():
        is_feature = name != "y" and isinstance(value, numbers.Real)
        if is_feature and all(rows[at].get(name) == labels[at] for at in known):
            raise InputError(
                f"The nodes' attribute {name!r} holds the labels, and would be a feature. Call it "
                f"y, or use from_networkx(graph, label={name!r})."
            )
