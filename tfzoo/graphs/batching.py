"""Many graphs in one GraphTensor: merging them, and taking some out again."""

from collections.abc import Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs.features import Piece
from tfzoo.graphs.structure import edge_set


def merge(graphs: Sequence[tfgnn.GraphTensor]) -> tfgnn.GraphTensor:
    """One GraphTensor whose components are `graphs`, which must have the same sets and features."""
    if not graphs:
        raise InputError("There are no graphs to merge.")

    def joined(pieces: Sequence[Piece | tfgnn.Context]) -> dict[str, tf.Tensor | tfgnn.Fields]:
        if any(piece.features.keys() != pieces[0].features.keys() for piece in pieces):
            raise InputError("Graphs to merge must all have the same features.")
        features = {k: tf.concat([p[k] for p in pieces], axis=0) for k in pieces[0].features}
        return {"sizes": tf.concat([p.sizes for p in pieces], axis=0), "features": features}

    def end(edges: Sequence[tfgnn.EdgeSet], tag: int) -> tuple[str, tf.Tensor]:
        name = edges[0].adjacency.node_set_name(tag)
        starts = tf.cumsum([g.node_sets[name].total_size for g in graphs], exclusive=True)
        indices = [e.adjacency[tag] for e in edges]
        return name, tf.concat(indices, 0) + tf.repeat(starts, [len(index) for index in indices])

    edge_sets = {}
    for name in graphs[0].edge_sets:
        edges = [g.edge_sets[name] for g in graphs]
        source, target = end(edges, tfgnn.SOURCE), end(edges, tfgnn.TARGET)
        edge_sets[name] = edge_set(source, target, **joined(edges))
    node_sets = {
        name: tfgnn.NodeSet.from_fields(**joined([g.node_sets[name] for g in graphs]))
        for name in graphs[0].node_sets
    }
    context = tfgnn.Context.from_fields(**joined([g.context for g in graphs]))
    return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)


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
