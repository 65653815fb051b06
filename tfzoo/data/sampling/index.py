"""A large graph, arranged so that any nodes' edges and features are found in time of their size."""

import functools
from collections.abc import Mapping

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.graphs import hops


class InEdges:
    """One edge set, which must be sorted by target."""

    def __init__(self, graph: tfgnn.GraphTensor, name: str) -> None:
        self.name = name
        self.edges = graph.edge_sets[name]
        self.sending, self.receiving = graphs.ends(graph, name)
        self.source = self.edges.adjacency.source
        self.weight = graphs.edge_weight(self.edges)
        senders, receivers = (
            graphs.size(graph.node_sets[k]) for k in (self.sending, self.receiving)
        )
        target = self.edges.adjacency.target
        self.whole = ops.Adjacency(
            self.source, target, int(senders), int(receivers), is_sorted=True
        )
        self.starts = tf.searchsorted(target, tf.range(receivers + 1))

    def spans(self, nodes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each node's first edge, and how many it has."""
        start = tf.gather(self.starts, nodes)
        return start, tf.gather(self.starts, nodes + 1) - start

    def all_of(self, nodes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The numbers of all edges into `nodes`, and for each its target's place among them."""
        start, degree = self.spans(nodes)
        rows = tf.ragged.range(start, start + degree).values
        return rows, ops.segment.ids_from_sizes(degree, tf.size(rows))

    @functools.cached_property
    def degrees(self) -> dict[tuple[str, str], tf.Tensor]:
        """(node set, feature) -> the values that `hops.full_degrees` reads."""
        whole = self.whole
        is_within = self.sending == self.receiving
        counts = tf.cast(self.starts[1:] - self.starts[:-1], tf.float32)
        has_loop = np.zeros(whole.num_targets, bool)
        if is_within:
            has_loop[whole.target[whole.source == whole.target]] = True
        into = counts if self.weight is None else whole.pool(tf.cast(self.weight, tf.float32))
        name = hops.degree_name(self.name, tfgnn.TARGET)
        found = {(self.receiving, name): tf.stack([into, tf.cast(~has_loop, tf.float32)], axis=1)}
        if not is_within:
            out = np.bincount(self.source, self.weight, whole.num_sources).astype(np.float32)
            name = hops.degree_name(self.name, tfgnn.SOURCE)
            found[self.sending, name] = tf.stack([out, np.ones_like(out)], axis=1)
        return found


class GraphIndex:
    """A preprocessed graph's edge sets and node features.

    Args:
      graph: With edges sorted by target.
      stored: States that are not in `graph`, by node set: arrays that may be memory-mapped.
    """

    def __init__(self, graph: tfgnn.GraphTensor, stored: Mapping[str, np.ndarray]) -> None:
        self.graph = graph
        self.stored = stored
        self.node_sets = graphs.non_auxiliary(graph.node_sets)
        self.sizes = {name: int(graphs.size(graph.node_sets[name])) for name in self.node_sets}
        self.edge_sets = {
            name: InEdges(graph, name) for name in graphs.non_auxiliary(graph.edge_sets)
        }
        self._degrees = {
            k: v for edges in self.edge_sets.values() for k, v in edges.degrees.items()
        }

    def degrees(self, node_set: str, nodes: tf.Tensor) -> dict[str, tf.Tensor]:
        """The features that give a sampled graph's nodes their degrees in the whole."""
        return {
            k: tf.gather(v, nodes) for (name, k), v in self._degrees.items() if name == node_set
        }

    def features(self, node_set: str, nodes: tf.Tensor) -> dict[str, tfgnn.Field]:
        """All that these nodes carry."""
        own = self.graph.node_sets[node_set].features
        found = {name: gather_rows(values, nodes) for name, values in own.items()}
        if node_set in self.stored:
            found[tfgnn.HIDDEN_STATE] = read_rows(self.stored[node_set], nodes)
        return found


def gather_rows(values: tfgnn.Field, rows: tf.Tensor) -> tfgnn.Field:
    """`tf.gather`, whose ragged form would check every row of `values` each time."""
    if not isinstance(values, tf.RaggedTensor):
        return tf.gather(values, rows)
    starts, limits = (tf.gather(values.row_splits, rows + shift) for shift in (0, 1))
    spans = tf.ragged.range(starts, limits, row_splits_dtype=values.row_splits.dtype)
    return spans.with_values(gather_rows(values.values, spans.values))


def read_rows(array: np.ndarray, rows: tf.Tensor) -> tf.Tensor:
    """Float32 rows of an array, of which only those are brought into memory."""

    def read(rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.take(array, rows, axis=0), np.float32)

    result = tf.numpy_function(read, [rows], tf.float32, stateful=False)
    return tf.ensure_shape(result, [None, *array.shape[1:]])
