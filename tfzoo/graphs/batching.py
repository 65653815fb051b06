"""Many graphs in one GraphTensor: merging them, and taking some out again."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn
from numpy.typing import ArrayLike

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs.build import sort_edges
from tfzoo.graphs.features import Piece
from tfzoo.graphs.structure import edge_set, only_sets


def merge(graphs: Sequence[tfgnn.GraphTensor]) -> tfgnn.GraphTensor:
    """One GraphTensor whose components are `graphs`, which must have the same sets and features."""
    if not graphs:
        raise InputError("There are no graphs to merge.")
    for number, graph in enumerate(graphs):
        if not isinstance(graph, tfgnn.GraphTensor):
            raise InputError(f"Graph {number} is a {type(graph).__name__}, not a GraphTensor.")
        if _layout(graph) != _layout(graphs[0]):
            raise InputError(
                f"Graphs to merge must all have the same features: graph {number} has "
                f"{_layout(graph)}, and the first {_layout(graphs[0])}."
            )

    def joined(pieces: Sequence[Piece | tfgnn.Context]) -> dict[str, tf.Tensor | tfgnn.Fields]:
        features = {k: tf.concat([p[k] for p in pieces], axis=0) for k in pieces[0].features}
        return {"sizes": tf.concat([p.sizes for p in pieces], axis=0), "features": features}

    def end(edges: Sequence[tfgnn.EdgeSet], tag: int) -> tuple[str, tf.Tensor]:
        name = edges[0].adjacency.node_set_name(tag)
        starts = tf.gather(_starts(node_sets[name].sizes), first_components)
        indices = [e.adjacency[tag] for e in edges]
        return name, tf.concat(indices, 0) + tf.repeat(starts, [len(index) for index in indices])

    node_sets = {
        name: tfgnn.NodeSet.from_fields(**joined([g.node_sets[name] for g in graphs]))
        for name in graphs[0].node_sets
    }
    first_components = _starts(tf.constant([len(g.context.sizes) for g in graphs]))
    edge_sets = {}
    for name in graphs[0].edge_sets:
        edges = [g.edge_sets[name] for g in graphs]
        source, target = end(edges, tfgnn.SOURCE), end(edges, tfgnn.TARGET)
        edge_sets[name] = edge_set(source, target, **joined(edges))
    context = tfgnn.Context.from_fields(**joined([g.context for g in graphs]))
    return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)


def _layout(graph: tfgnn.GraphTensor) -> dict[str, dict[str, str]]:
    pieces = {"context": graph.context, **graph.node_sets, **graph.edge_sets}
    return {
        name: {key: f"{x.dtype.name}{list(x.shape)[1:]}" for key, x in piece.features.items()}
        for name, piece in pieces.items()
    }


def cut_into_graphs(graph: tfgnn.GraphTensor, sizes: ArrayLike) -> tfgnn.GraphTensor:
    """One homogeneous graph as merged graphs of these many consecutive nodes each.

    For thousands of graphs this is far quicker than building each and merging them.
    """
    node_set, name = only_sets(graph, "cut_into_graphs")
    graph, counts = sort_edges(graph), np.asarray(sizes, np.int32)
    nodes, edges = graph.node_sets[node_set], graph.edge_sets[name]
    if counts.sum() != nodes.total_size or (counts < 0).any():
        raise InputError(
            f"sizes must not be negative, and must add up to {nodes.total_size} nodes."
        )
    owner = np.repeat(np.arange(len(counts)), counts)
    source, target = edges.adjacency.source, edges.adjacency.target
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
    """Cuts batches out of one merged GraphTensor, in time that follows the batch's size."""

    def __init__(self, merged: tfgnn.GraphTensor) -> None:
        self.merged = merged
        self._node_starts = {name: _starts(s.sizes) for name, s in merged.node_sets.items()}
        self._edge_starts = {name: _starts(s.sizes) for name, s in merged.edge_sets.items()}

    def take(self, which: tf.Tensor) -> tfgnn.GraphTensor:
        """The graphs numbered `which`, merged in that order."""
        node_sets, edge_sets, shifts = {}, {}, {}
        for name, nodes in self.merged.node_sets.items():
            sizes, starts = (tf.gather(t, which) for t in (nodes.sizes, self._node_starts[name]))
            features = _gathered(nodes.features, tf.ragged.range(starts, starts + sizes).values)
            node_sets[name] = tfgnn.NodeSet.from_fields(sizes=sizes, features=features)
            shifts[name] = _starts(sizes) - starts
        for name, edges in self.merged.edge_sets.items():
            sizes, starts = (tf.gather(t, which) for t in (edges.sizes, self._edge_starts[name]))
            ranges = tf.ragged.range(starts, starts + sizes)
            rows, graph_of = (
                ranges.values,
                ops.segment.ids_from_sizes(sizes, tf.size(ranges.values)),
            )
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
    """One graph alone, as TF-GNN needs it to derive a schema."""
    if merged.spec.total_num_components == 1:
        return merged
    return GraphCollection(merged).take(tf.constant([0]))


def _starts(sizes: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(sizes, exclusive=True)


def _gathered(features: tfgnn.Fields, rows: tf.Tensor) -> tfgnn.Fields:
    return {name: tf.gather(value, rows) for name, value in features.items()}
