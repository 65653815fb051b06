"""Many graphs in one GraphTensor: merging them, and taking some out again."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn
from numpy.typing import ArrayLike

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs.build import sort_edges
from tfzoo.graphs.features import Piece
from tfzoo.graphs.structure import edge_set, only_sets

T = TypeVar("T")


def merge(graphs: Sequence[tfgnn.GraphTensor]) -> tfgnn.GraphTensor:
    """One GraphTensor whose components are `graphs`, which must have the same sets and features."""
    if not graphs:
        raise InputError("There are no graphs to merge.")
    for number, graph in enumerate(graphs):
        if not isinstance(graph, tfgnn.GraphTensor):
            raise InputError(f"Graph {number} is a {type(graph).__name__}, not a GraphTensor.")
    # TF-GNN's properties cost more than the copying, so each is read once.
    nodes = _by_name([graph.node_sets for graph in graphs], "node sets")
    edges = _by_name([graph.edge_sets for graph in graphs], "edge sets")
    contexts = [graph.context for graph in graphs]
    node_sets = {name: tfgnn.NodeSet.from_fields(**_joined(nodes[name], name)) for name in nodes}
    components = np.array([context.sizes.shape[0] for context in contexts])
    first_component = tf.constant(np.repeat(components.cumsum() - components, components))
    edge_sets = {}
    for name, pieces in edges.items():
        fields = _joined(pieces, name)
        links = [piece.adjacency for piece in pieces]
        ends = []
        for tag in (tfgnn.SOURCE, tfgnn.TARGET):
            node_set = links[0].node_set_name(tag)
            index = tf.concat([own[tag] for own in links], 0)
            starts = tf.gather(_starts(node_sets[node_set].sizes), first_component)
            owner = ops.segment.ids_from_sizes(fields["sizes"], ops.rows(index))
            ends.append((node_set, index + tf.gather(starts, owner)))
        edge_sets[name] = edge_set(*ends, **fields)
    context = tfgnn.Context.from_fields(**_joined(contexts, "context"))
    return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)


def _by_name(each: Sequence[Mapping[str, T]], what: str) -> dict[str, list[T]]:
    """Each graph's entries, of which all must have the same, as one list a name."""
    _check_same([sorted(own) for own in each], what)
    return {name: [own[name] for own in each] for name in each[0]}


def _joined(pieces: Sequence[Piece | tfgnn.Context], name: str) -> dict[str, Any]:
    """The fields of these sets as one."""
    what = f"features on {name}"
    features = _by_name([piece.features for piece in pieces], what)
    for key, values in features.items():
        _check_same([(key, x.dtype.name, x.shape.as_list()[1:]) for x in values], what)
    return {
        "sizes": tf.concat([piece.sizes for piece in pieces], axis=0),
        "features": {key: tf.concat(values, axis=0) for key, values in features.items()},
    }


def _check_same(each: Sequence[object], what: str) -> None:
    for number, own in enumerate(each):
        if own != each[0]:
            raise InputError(
                f"Graphs to merge must all have the same {what}: graph {number} has {own}, and "
                f"the first {each[0]}."
            )


def cut_into_graphs(graph: tfgnn.GraphTensor, sizes: ArrayLike) -> tfgnn.GraphTensor:
    """One homogeneous graph as merged graphs of these many consecutive nodes each.

    For thousands of graphs this is far quicker than building each and merging them.

    Args:
      graph: Whose edges are in the order of their graphs, and stay within them.
      sizes: `[graphs]`, which add up to the number of nodes.
    """
    node_set, name = only_sets(graph, "cut_into_graphs")
    graph = sort_edges(graph)
    counts = np.asarray(sizes, np.int32)
    nodes = graph.node_sets[node_set]
    edges = graph.edge_sets[name]
    if counts.sum() != nodes.total_size or (counts < 0).any():
        raise InputError(
            f"sizes must not be negative, and must add up to {nodes.total_size} nodes."
        )
    owner = np.repeat(np.arange(len(counts)), counts)
    source = edges.adjacency.source
    target = edges.adjacency.target
    joining = np.flatnonzero(owner[source] != owner[target])
    if len(joining):
        raise InputError(f"The edge {source[joining[0]]} -> {target[joining[0]]} joins two graphs.")
    edge_counts = tf.constant(np.bincount(owner[target], minlength=len(counts)), tf.int32)
    return tfgnn.GraphTensor.from_pieces(
        node_sets={node_set: tfgnn.NodeSet.from_fields(sizes=counts, features=nodes.features)},
        edge_sets={
            name: edge_set((node_set, source), (node_set, target), edges.features, edge_counts)
        },
    )


class GraphCollection:
    """Cuts batches out of one merged GraphTensor, in time that follows the batch's size.

    Args:
      merged: With a component for each graph.
    """

    def __init__(self, merged: tfgnn.GraphTensor) -> None:
        self.merged = merged
        self._node_starts = {name: _starts(s.sizes) for name, s in merged.node_sets.items()}
        self._edge_starts = {name: _starts(s.sizes) for name, s in merged.edge_sets.items()}

    def take(self, which: tf.Tensor) -> tfgnn.GraphTensor:
        """The graphs numbered `which`, merged in that order."""
        node_sets = {}
        edge_sets = {}
        shifts = {}
        for name, nodes in self.merged.node_sets.items():
            sizes, starts = (tf.gather(t, which) for t in (nodes.sizes, self._node_starts[name]))
            features = _gathered(nodes.features, tf.ragged.range(starts, starts + sizes).values)
            node_sets[name] = tfgnn.NodeSet.from_fields(sizes=sizes, features=features)
            shifts[name] = _starts(sizes) - starts
        for name, edges in self.merged.edge_sets.items():
            sizes, starts = (tf.gather(t, which) for t in (edges.sizes, self._edge_starts[name]))
            ranges = tf.ragged.range(starts, starts + sizes)
            rows = ranges.values
            graph_of = ops.segment.ids_from_sizes(sizes, tf.size(ranges.values))
            source, target = (
                (nodes, tf.gather(index, rows) + tf.gather(shifts[nodes], graph_of))
                for _, (nodes, index) in sorted(edges.adjacency.get_indices_dict().items())
            )
            edge_sets[name] = edge_set(source, target, _gathered(edges.features, rows), sizes)
        context = tfgnn.Context.from_fields(
            sizes=tf.ones_like(which, tf.int32),
            features=_gathered(self.merged.context.features, which),
        )
        return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)


def first_graph(merged: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """One graph alone, as TF-GNN needs it to derive a schema.

    Args:
      merged: With a component for each graph.
    """
    if merged.spec.total_num_components == 1:
        return merged
    return GraphCollection(merged).take(tf.constant([0]))


def _starts(sizes: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(sizes, exclusive=True)


def _gathered(features: tfgnn.Fields, rows: tf.Tensor) -> tfgnn.Fields:
    return {name: tf.gather(value, rows) for name, value in features.items()}
