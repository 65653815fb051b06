"""Transforms that append columns to the node states. None of them reads edge weights."""

import dataclasses

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError, check_at_least, check_choice, check_rate
from tfzoo.graphs import features
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.readout import IS_VIRTUAL
from tfzoo.graphs.structure import adjacency, graph_count, graph_ids, non_auxiliary
from tfzoo.graphs.transforms.eigenvectors import smoothest
from tfzoo.graphs.transforms.paths import SimpleGraph, checked_edges, sets_within, within_limit
from tfzoo.ops.walks import return_chances

# A node feature, `[nodes]`: the number that `one_hot_id` knows a node by.
NODE_ID = "node_id"

# Edges x nodes of the largest graph x steps, for `random_walk`; about a minute on one core.
MAX_WALK_WORK = 200_000_000_000
MAX_LAPLACIAN_NODES = 200_000
_DENSE_EIGEN_NODES = 500


def with_columns(graph: tfgnn.GraphTensor, node_set: str, added: ops.States) -> tfgnn.GraphTensor:
    """Appends to a node set's states, if it has any. The result is sparse if either part is."""
    nodes = graph.node_sets[node_set]
    parts = [features.states(nodes), added] if features.has_states(nodes) else [added]
    if not any(isinstance(part, tf.SparseTensor) for part in parts):
        joined = tf.concat([tf.cast(part, parts[0].dtype) for part in parts], axis=1)
        return features.with_features(graph, {node_set: {tfgnn.HIDDEN_STATE: joined}})
    rows = []
    columns = []
    values = []
    width = 0
    for part in parts:
        entries = part if isinstance(part, tf.SparseTensor) else tf.sparse.from_dense(part)
        rows.append(entries.indices[:, 0])
        columns.append(entries.indices[:, 1] + width)
        values.append(tf.cast(entries.values, tf.float32))
        width += part.shape[1]
    cells = ops.Adjacency(tf.concat(columns, 0), tf.concat(rows, 0), width, features.size(nodes))
    by_row = cells.sorted()
    ids = tf.RaggedTensor.from_row_lengths(by_row.source, by_row.in_degree(), validate=False)
    sparse = features.sparse_features(ids, cells.sort(tf.concat(values, 0)), width)
    return features.with_features(graph, {node_set: sparse})


def _chosen(graph: tfgnn.GraphTensor, node_set: str | None) -> list[str]:
    if node_set is None:
        return non_auxiliary(graph.node_sets)
    check_choice("node set", node_set, graph.node_sets)
    return [node_set]


@transform("constant", hops=0)
def constant(graph: tfgnn.GraphTensor, node_set: str | None = None) -> tfgnn.GraphTensor:
    """A column of ones, for one node set or for all."""
    for name in _chosen(graph, node_set):
        graph = with_columns(graph, name, tf.ones([features.size(graph.node_sets[name]), 1]))
    return graph


@transform("one_hot_id", hops=0)
def one_hot_id(graph: tfgnn.GraphTensor, size: int, node_set: str) -> tfgnn.GraphTensor:
    """A sparse column for each value of the feature "node_id", which must be below `size`."""
    nodes = graph.node_sets[node_set]
    if NODE_ID not in nodes.features:
        raise InputError(
            f"This model knows nodes by their number in its training graph, so {node_set!r} "
            f"needs that number as the feature {NODE_ID!r}."
        )
    ids = ops.in_range(nodes[NODE_ID], size, f"A {NODE_ID}")
    count = features.size(nodes)
    is_virtual = tf.cast(nodes.features.get(IS_VIRTUAL, 0), tf.float32)
    indices, shape = ops.Adjacency(ids, tf.range(count), size, count).matrix()
    added = tf.SparseTensor(indices, tf.ones([count]) - is_virtual, shape)
    added.set_shape([ids.shape[0], size])
    return with_columns(graph, node_set, added)


@transform("degree", hops=1)
def degree(
    graph: tfgnn.GraphTensor, max_degree: int | None = None, edge_set: str | None = None
) -> tfgnn.GraphTensor:
    """`log(1 + in-degree)`; or with `max_degree`, a column for each degree up to that."""
    node_set, edge_set = sets_within(graph, edge_set, "degree")
    edges = adjacency(graph, edge_set)
    target = ops.in_range(edges.target, edges.num_targets, "An edge's target")
    counts = ops.grouping.counts(target, edges.num_targets)
    if max_degree is None:
        return with_columns(graph, node_set, tf.math.log1p(tf.cast(counts, tf.float32))[:, None])
    check_at_least(1, max_degree=max_degree)
    return with_columns(graph, node_set, tf.one_hot(tf.minimum(counts, max_degree), max_degree + 1))


@transform("clustering", hops=2)
def clustering(graph: tfgnn.GraphTensor, edge_set: str | None = None) -> tfgnn.GraphTensor:
    """The share of the pairs of a node's neighbours that are neighbours themselves."""
    node_set, edge_set = sets_within(graph, edge_set, "clustering")
    simple = SimpleGraph.of(checked_edges(graph, edge_set), undirected=True)
    count = tf.cast(simple.edges.in_degree(), tf.float32)[:, None]
    shares = tf.math.divide_no_nan(2 * simple.cycles(3, "clustering"), count * (count - 1))
    return with_columns(graph, node_set, shares)


@transform("cycle_counts")
def cycle_counts(
    graph: tfgnn.GraphTensor, longest: int = 6, edge_set: str | None = None
) -> tfgnn.GraphTensor:
    """`log(1 + count)` of the simple cycles through a node, for each length from 3 to `longest`."""
    check_at_least(3, longest=longest)
    node_set, edge_set = sets_within(graph, edge_set, "cycle_counts")
    simple = SimpleGraph.of(checked_edges(graph, edge_set), undirected=True)
    counts = simple.cycles(longest, f"cycle_counts with longest={longest}")
    return with_columns(graph, node_set, tf.math.log1p(counts))


@transform("pagerank")
def pagerank(
    graph: tfgnn.GraphTensor, damping: float = 0.85, steps: int = 60, edge_set: str | None = None
) -> tfgnn.GraphTensor:
    """`log(1 + nodes * PageRank)` within each graph, following the edges' direction."""
    check_rate(damping=damping)
    check_at_least(1, steps=steps)
    node_set, edge_set = sets_within(graph, edge_set, "pagerank")
    nodes = graph.node_sets[node_set]
    edges = adjacency(graph, edge_set).sorted()
    owner = graph_ids(nodes)
    leaving = tf.cast(edges.reversed().in_degree(), tf.float32)[:, None]

    def step(rank: tf.Tensor) -> list[tf.Tensor]:
        # What reaches a dead end starts again anywhere in its graph.
        stuck = rank * tf.cast(leaving == 0, rank.dtype)
        spread = tf.gather(ops.segment.reduce(stuck, owner, graph_count(graph), "mean"), owner)
        followed = ops.aggregate(tf.math.divide_no_nan(rank, leaving), edges)
        return [tf.ensure_shape(damping * (followed + spread) + (1 - damping), leaving.shape)]

    (rank,) = tf.while_loop(lambda _: True, step, [tf.ones_like(leaving)], maximum_iterations=steps)
    return with_columns(graph, node_set, tf.math.log1p(rank))


@transform("random_walk")
def random_walk(
    graph: tfgnn.GraphTensor, steps: int = 8, edge_set: str | None = None
) -> tfgnn.GraphTensor:
    """The chance that a walk is back after 1, 2, ... `steps` steps (Dwivedi et al. 2022)."""
    check_at_least(1, steps=steps)
    node_set, edge_set = sets_within(graph, edge_set, "random_walk")
    nodes = graph.node_sets[node_set]
    given = checked_edges(graph, edge_set)
    sizes, order = tf.math.top_k(tf.cast(nodes.sizes, tf.int32), graph_count(graph))
    starts = tf.gather(tf.cumsum(sizes, exclusive=True), tf.math.invert_permutation(order))
    number = tf.gather(starts, graph_ids(nodes)) + positions(nodes)
    source = tf.gather(number, given.source)
    target = tf.gather(number, given.target)
    renumbered = dataclasses.replace(given, source=source, target=target)
    edges = SimpleGraph.of(renumbered, undirected=True).edges
    entries = tf.cast(tf.size(edges.source) + features.size(nodes), tf.float64)
    fits = entries * tf.cast(tf.reduce_max(sizes), tf.float64) * steps <= MAX_WALK_WORK
    problem = f"random_walk is for graphs with nodes x edges x steps up to {MAX_WALK_WORK:.0e}."
    chances = return_chances(edges, within_limit(sizes, fits, problem), steps)
    return with_columns(graph, node_set, tf.gather(chances, number))


def positions(nodes: tfgnn.NodeSet) -> tf.Tensor:
    """Each node's number within its own graph."""
    starts = tf.cumsum(tf.cast(nodes.sizes, tf.int32), exclusive=True)
    return tf.range(features.size(nodes)) - tf.gather(starts, graph_ids(nodes))


@transform("laplacian", host_only="needs SciPy's eigensolver for sparse matrices")
def laplacian(
    graph: tfgnn.GraphTensor, vectors: int = 8, edge_set: str | None = None
) -> tfgnn.GraphTensor:
    """The normalised Laplacian's eigenvectors after the first (Dwivedi et al. 2020).

    Each connected component has its own, padded with zeros. They have a mean square of one, and
    the sign that makes the sum of their cubes positive.
    """
    check_at_least(1, vectors=vectors)
    node_set, edge_set = sets_within(graph, edge_set, "laplacian")
    if not tf.executing_eagerly():
        raise InputError("The laplacian transform runs in SciPy, so not inside a tf.function.")
    edges = SimpleGraph.of(checked_edges(graph, edge_set), undirected=True).edges
    count = int(edges.num_targets)
    cells = edges.target.numpy(), edges.source.numpy()
    matrix = scipy.sparse.csr_array((np.ones(len(cells[0])), cells), (count, count))
    component = scipy.sparse.csgraph.connected_components(matrix)[1]
    order = np.argsort(component, kind="stable")
    sizes = np.bincount(component)
    if sizes.max(initial=0) > MAX_LAPLACIAN_NODES:
        raise InputError(f"laplacian is for components of up to {MAX_LAPLACIAN_NODES:,} nodes.")
    matrix = matrix[order][:, order]
    result = np.zeros((count, vectors), np.float32)
    # Slicing a SciPy matrix would take longer than a small component's eigenvectors.
    degrees = np.diff(matrix.indptr)
    scale = np.maximum(degrees, 1) ** -0.5
    rows = np.repeat(np.arange(count), degrees)
    columns = matrix.indices
    weights = scale[rows] * scale[columns]
    for end, size in zip(np.cumsum(sizes)[sizes > 1], sizes[sizes > 1], strict=True):
        start = end - size
        own = slice(matrix.indptr[start], matrix.indptr[end])
        cells = rows[own] - start, columns[own] - start
        found = _eigenvectors(weights[own], cells, size, min(vectors, size - 1))
        result[order[start:end], : found.shape[1]] = found
    return with_columns(graph, node_set, tf.constant(result))


def _eigenvectors(weights: np.ndarray, cells: tuple, size: int, count: int) -> np.ndarray:
    if size <= max(_DENSE_EIGEN_NODES, 2 * count):
        smooth = np.zeros((size, size))
        smooth[cells] = weights
    else:
        smooth = scipy.sparse.csr_array((weights, cells), (size, size))
    found = smoothest(smooth, count + 1, every_copy=False)[1][:, 1:] * np.sqrt(size)
    return found * np.where((found**3).sum(axis=0) < -1e-6, -1, 1)
