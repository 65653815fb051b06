"""Classes or values for edges."""

from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.graphs.paths import edge_keys
from tfzoo.graphs.readout import without_virtual
from tfzoo.layers.decoders import PairDecoder
from tfzoo.tasks.heads.base import HEADS
from tfzoo.tasks.heads.pairs import PairHead, asked_pairs

# A `_readout` feature: each row's edge features, if it is known which edge the row means.
OWN = "tfzoo.edge_features"


class EdgeHead(PairHead):
    """A row for each pair that is asked for, or for every edge of a graph that names no pairs.

    An MLP reads both ends and the edge's own features. Among parallel edges, the k-th mention of
    a pair means its k-th edge. A pair without an edge has zeros for features.
    """

    def __init__(self, spec: graphs.DataSpec, *, embedding_units: int = 64, **kwargs: Any) -> None:
        super().__init__(spec, embedding_units=embedding_units, **kwargs)
        self.decoder = PairDecoder(
            "mlp",
            embedding_units,
            outputs=self.objective.width,
            symmetric=self.relation.undirected,
            dtype=self.dtype_policy,
        )

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        edges, pairs = graph.edge_sets[self.relation.edge_set], asked_pairs(graph)
        ends = tuple(without_virtual(edges, edges.adjacency[tag]) for tag in (0, 1))
        features = graph.node_sets[graphs.READOUT].features.get(OWN) if pairs else None
        if features is None:
            features = edge_features(edges)
            if pairs and features is not None:
                padded = tf.pad(features, [[0, 1], [0, 0]])
                features = tf.gather(padded, _edges_of(edge_keys(*pairs), edge_keys(*ends)))
        return self.decoder(self.states(graph), pairs or ends, features)

    def real_rows(self, graph: tfgnn.GraphTensor) -> tf.Tensor | None:
        if graphs.READOUT in graph.node_sets:
            return super().real_rows(graph)
        edges = graph.edge_sets[self.relation.edge_set]
        is_real = graphs.real_mask(graph, edges)
        return None if is_real is None else without_virtual(edges, is_real)


def edge_features(edges: tfgnn.EdgeSet) -> tf.Tensor | None:
    """The states of the user's own edges, if they have any."""
    if not graphs.has_states(edges):
        return None
    return without_virtual(edges, ops.to_dense(graphs.states(edges)))


def _edges_of(asked: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """For each asked key, the position of its edge; the number of edges if there is none."""
    by_edge, by_asked = (tf.argsort(keys, stable=True) for keys in (present, asked))
    present, asked = tf.gather(present, by_edge), tf.gather(asked, by_asked)
    first, end = (tf.searchsorted(present, asked, side) for side in ("left", "right"))
    mention = tf.range(tf.size(asked)) - tf.searchsorted(asked, asked)
    place = tf.where(first < end, first + mention % tf.maximum(end - first, 1), tf.size(present))
    edge = tf.gather(tf.concat([by_edge, tf.shape(present)], axis=0), place)
    return tf.gather(edge, tf.math.invert_permutation(by_asked))


HEADS["edge"] = EdgeHead
