"""Following edges with TensorFlow ops, for the transforms that read a graph's structure."""

import dataclasses

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs.structure import adjacency, ends, only_sets

# The most paths that a transform may list at once.
MAX_PATHS = 50_000_000


def sets_within(graph: tfgnn.GraphTensor, edge_set: str | None, user: str) -> tuple[str, str]:
    """The names of a node set and of an edge set within it; by default the only ones."""
    if edge_set is None:
        return only_sets(graph, f"{user}, unless it is given an edge_set,")
    sending, receiving = ends(graph, edge_set)
    if sending != receiving:
        raise InputError(f"{user} needs an edge set within one node set, and {edge_set!r} is not.")
    return sending, edge_set


def within_limit(value: tf.Tensor, fits: tf.Tensor, problem: str) -> tf.Tensor:
    """`value`, unless a job is too large: that raises now or, in an export, when it is asked."""
    if tf.executing_eagerly() and not fits:
        raise InputError(problem)
    return ops.checked(value, fits, problem)


@dataclasses.dataclass(frozen=True)
class SimpleGraph:
    """Edges without loops or repeats, ordered by target and then by source."""

    edges: ops.Adjacency

    @classmethod
    def of(cls, graph: tfgnn.GraphTensor, edge_set: str, *, undirected: bool) -> "SimpleGraph":
        """From an edge set within one node set."""
        given = adjacency(graph, edge_set).sorted()
        source, target = given.source, given.target
        if undirected:
            source, target = tf.concat([source, target], 0), tf.concat([target, source], 0)
        return cls.from_ends(source, target, given.num_targets)

    @classmethod
    def from_ends(
        cls, source: tf.Tensor, target: tf.Tensor, nodes: int | tf.Tensor
    ) -> "SimpleGraph":
        """From any edges."""
        edges = ops.Adjacency(target, source, nodes, nodes).sorted().reversed().sorted()
        keys = edge_keys(edges.source, edges.target)
        is_new = keys != tf.pad(keys, [[1, 0]], constant_values=-1)[:-1]
        kept = is_new & (edges.source != edges.target)
        return cls(ops.Adjacency(edges.source[kept], edges.target[kept], nodes, nodes, True))

    def has(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Which of these pairs are edges."""
        keys, asked = edge_keys(self.edges.source, self.edges.target), edge_keys(source, target)
        found = tf.searchsorted(keys, asked)
        return tf.gather(tf.pad(keys, [[0, 1]], constant_values=-1), found) == asked

    def senders(self, nodes: tf.Tensor, user: str) -> tuple[tf.Tensor, tf.Tensor]:
        """A row for each sender of each of `nodes`: the position in `nodes`, and the sender."""
        degree = self.edges.in_degree()
        counts, first = (
            tf.gather(degree, nodes),
            tf.gather(tf.cumsum(degree, exclusive=True), nodes),
        )
        total = tf.reduce_sum(tf.cast(counts, tf.int64))
        problem = (
            f"{user} would list more than {MAX_PATHS:,} paths: this graph is too dense for it."
        )
        counts = within_limit(counts, total <= MAX_PATHS, problem)
        rows = tf.ragged.range(first, first + counts, row_splits_dtype=tf.int32)
        return rows.value_rowids(), tf.gather(self.edges.source, rows.values)

    def cycles(self, longest: int, user: str) -> tf.Tensor:
        """`[nodes, longest - 2]`: on how many simple cycles of 3, 4, ... nodes each node lies."""
        nodes = self.edges.num_targets
        # Each cycle is found from its node of highest degree, which keeps hubs out of the middle.
        rank = edge_keys(tf.range(nodes), self.edges.in_degree())
        path, counts = [tf.range(nodes)], []
        while len(path) < longest:
            row, step = self.senders(path[-1], user)
            is_new = tf.gather(rank, step) < tf.gather(tf.gather(rank, path[0]), row)
            for earlier in path[1:-1]:
                is_new &= step != tf.gather(earlier, row)
            row = row[is_new]
            path = [*(tf.gather(earlier, row) for earlier in path), step[is_new]]
            if len(path) > 2:
                # Both directions round a cycle are paths.
                halves = tf.cast(self.has(path[-1], path[0]), tf.float64) / 2
                counts.append(tf.add_n([ops.segment.reduce(halves, at, nodes) for at in path]))
        return tf.cast(tf.stack(counts, axis=1), tf.float32)


def edge_keys(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """One number for each pair, in the order of targets and then of sources."""
    return tf.cast(target, tf.int64) * 2**32 + tf.cast(source, tf.int64)
