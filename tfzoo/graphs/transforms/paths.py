"""Following edges with TensorFlow ops, for the transforms that read a graph's structure."""

import dataclasses

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs.structure import adjacency, ends, only_sets
from tfzoo.ops import grouping
from tfzoo.ops.keys import edge_keys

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


def checked_edges(graph: tfgnn.GraphTensor, edge_set: str) -> ops.Adjacency:
    """An edge set in its own order, with int32 indices that are known to be in range."""
    given = adjacency(graph, edge_set)
    source = ops.in_range(given.source, given.num_sources, "An edge's source")
    target = ops.in_range(given.target, given.num_targets, "An edge's target")
    return dataclasses.replace(given, source=source, target=target)


@dataclasses.dataclass(frozen=True)
class SimpleGraph:
    """Edges without loops or repeats, ordered by target and then by source."""

    edges: ops.Adjacency

    @classmethod
    def of(cls, given: ops.Adjacency, *, undirected: bool) -> "SimpleGraph":
        """From `checked_edges` within one node set."""
        if undirected:
            both = given.source, given.target
            source = tf.concat(both, 0)
            target = tf.concat(both[::-1], 0)
            given = dataclasses.replace(given, source=source, target=target)
        edges = grouping.by_both_ends(given)
        return cls(grouping.only(edges, grouping.is_new(edges) & (edges.source != edges.target)))

    def two_hops_on(self) -> ops.Adjacency:
        """An edge from `i` to `k`, once, wherever `k` is two edges back from `i`, and not one."""
        row, far = self.senders(self.edges.source, "two_hop")
        nodes = self.edges.num_targets
        origin = tf.gather(self.edges.target, row)
        reached = grouping.by_target(ops.Adjacency(origin, far, nodes, nodes))
        # There are far fewer edges to look up among the paths than paths among the edges.
        direct = edge_keys(self.edges.target, self.edges.source)
        found, is_there = _looked_up(direct, edge_keys(reached.source, reached.target))
        is_direct = grouping.counts(found[is_there], tf.size(row)) > 0
        is_loop = reached.source == reached.target
        return grouping.only(reached, grouping.is_new(reached) & ~(is_direct | is_loop))

    def has(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Which of these pairs are edges."""
        keys = edge_keys(self.edges.source, self.edges.target)
        return _looked_up(edge_keys(source, target), keys)[1]

    def senders(self, nodes: tf.Tensor, user: str) -> tuple[tf.Tensor, tf.Tensor]:
        """A row for each sender of each of `nodes`: the position in `nodes`, and the sender."""
        degree = self.edges.in_degree()
        counts = tf.gather(degree, nodes)
        first = tf.gather(tf.cumsum(degree, exclusive=True), nodes)
        total = tf.reduce_sum(tf.cast(counts, tf.int64))
        problem = (
            f"{user} would list more than {MAX_PATHS:,} paths: this graph is too dense for it."
        )
        counts = within_limit(counts, total <= MAX_PATHS, problem)
        rows = tf.ragged.range(first, first + counts, row_splits_dtype=tf.int32).values
        return ops.segment.ids_from_sizes(counts, tf.size(rows)), tf.gather(self.edges.source, rows)

    def cycles(self, longest: int, user: str) -> tf.Tensor:
        """`[nodes, longest - 2]`: on how many simple cycles of 3, 4, ... nodes each node lies."""
        nodes = self.edges.num_targets
        # Each cycle is found from its node of highest degree, which keeps hubs out of the middle.
        rank = edge_keys(tf.range(nodes), self.edges.in_degree())
        path = [tf.range(nodes)]
        counts = []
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


def _looked_up(asked: tf.Tensor, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where each asked key would first stand among ascending `keys`, and whether it does."""
    found = tf.searchsorted(keys, asked)
    return found, tf.gather(tf.concat([keys, [-1]], axis=0), found) == asked
