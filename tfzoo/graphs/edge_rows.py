"""Edges as the rows to predict. Each row takes its edge's features along in the readout."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.graphs.features import has_states, size, with_features
from tfzoo.graphs.names import READOUT
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.readout import readout_nodes, with_readout, without_virtual
from tfzoo.graphs.structure import ends
from tfzoo.ops.keys import edge_keys

# The readout keys of a pair of nodes.
SOURCE = "source"
TARGET = "target"
# A `_readout` feature: the states of each row's edge.
EDGE_STATE = "tfzoo.edge_state"


def asked_pairs(graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor] | None:
    """The sources and targets in a graph's readout, if it names pairs."""
    source, target = (readout_nodes(graph, key) for key in (SOURCE, TARGET))
    return None if source is None or target is None else (source, target)


@transform("edge_rows", hops=0)
def edge_rows(graph: tfgnn.GraphTensor, edge_set: str, undirected: bool) -> tfgnn.GraphTensor:
    """Settles which edge each row means, before later transforms merge or add edges.

    A graph that names no pairs gets a row for each edge. Otherwise the k-th mention of a pair
    means its k-th edge, and a pair without an edge has zeros for features.
    """
    edges = graph.edge_sets[edge_set]
    pairs = asked_pairs(graph)
    source, target = (without_virtual(edges, edges.adjacency[tag]) for tag in (0, 1))
    if pairs is None:
        sets = ends(graph, edge_set)
        graph = with_readout(graph, {SOURCE: (sets[0], source), TARGET: (sets[1], target)})
    if not has_states(edges) or has_states(graph.node_sets[READOUT], EDGE_STATE):
        return graph
    found = without_virtual(edges, tf.range(size(edges)))
    if pairs is not None:
        present = edge_keys(source, target)
        places = _positions(edge_keys(*pairs), present)
        if undirected:
            turned = _positions(edge_keys(*pairs[::-1]), present)
            places = tf.where(places < tf.size(present), places, turned)
        found = tf.gather(tf.concat([found, [size(edges)]], axis=0), places)
    features = {
        name.replace(tfgnn.HIDDEN_STATE, EDGE_STATE): tf.gather(_with_blank_row(values), found)
        for name, values in edges.features.items()
        if name.partition(".")[0] == tfgnn.HIDDEN_STATE
    }
    return with_features(graph, {READOUT: features})


def _with_blank_row(values: tfgnn.Field) -> tfgnn.Field:
    if not isinstance(values, tf.RaggedTensor):
        return tf.pad(values, [[0, 1], [0, 0]])
    splits = tf.concat([values.row_splits, values.row_splits[-1:]], axis=0)
    return tf.RaggedTensor.from_row_splits(values.values, splits, validate=False)


def _positions(asked: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Where each asked key is in `present`; its length for a key that is not there."""
    by_edge, by_asked = (tf.argsort(keys, stable=True) for keys in (present, asked))
    present = tf.gather(present, by_edge)
    asked = tf.gather(asked, by_asked)
    first, end = (tf.searchsorted(present, asked, side) for side in ("left", "right"))
    mention = tf.range(tf.size(asked)) - tf.searchsorted(asked, asked)
    place = tf.where(first < end, first + mention % tf.maximum(end - first, 1), tf.size(present))
    edge = tf.gather(tf.concat([by_edge, tf.shape(present)], axis=0), place)
    return tf.gather(edge, tf.math.invert_permutation(by_asked))
