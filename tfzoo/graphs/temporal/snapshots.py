"""A sequence of snapshots of the same nodes as one graph.

Its node states are `[nodes, steps, width]`, and each edge has the `STEP` at which it exists.
"""

from collections.abc import Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError
from tfzoo.graphs.batching import merge
from tfzoo.graphs.features import states, with_features
from tfzoo.graphs.structure import edge_set, graph_count, graph_ids, only_sets, with_sets

STEP = "step"


def sequence_graph(snapshots: Sequence[tfgnn.GraphTensor]) -> tfgnn.GraphTensor:
    """The graph of these snapshots, oldest first. Node `i` is the same node in each.

    Args:
      snapshots: Homogeneous graphs with equally many nodes.
    """
    return folded(merged_snapshots(snapshots), len(snapshots))


def merged_snapshots(snapshots: Sequence[tfgnn.GraphTensor]) -> tfgnn.GraphTensor:
    """`merge`, after checking that these are snapshots of one set of nodes."""
    merged = merge(snapshots)
    sizes = merged.node_sets[only_sets(merged, "A snapshot")[0]].sizes.numpy()
    if len(sizes) != len(snapshots):
        raise InputError("Each snapshot must be one graph, not several merged.")
    if (sizes != sizes[0]).any():
        at = (sizes != sizes[0]).argmax()
        raise InputError(
            f"Snapshot {at} has {sizes[at]} nodes, and the first has {sizes[0]}. "
            "List every node in every snapshot, without edges while it is absent."
        )
    return merged


def folded(merged: tfgnn.GraphTensor, steps: int) -> tfgnn.GraphTensor:
    """Makes one sequence of every `steps` merged snapshots, which all have equally many nodes."""
    node_set, name = only_sets(merged, "A snapshot")
    nodes = merged.node_sets[node_set]
    edges = merged.edge_sets[name]
    x = ops.to_dense(states(nodes))
    count = nodes.sizes[0]
    width = x.shape[1]
    snapshot = graph_ids(edges)
    x = tf.transpose(tf.reshape(x, [-1, steps, count, width]), [0, 2, 1, 3])
    shift = (snapshot // steps - snapshot) * count
    links = edge_set(
        (node_set, edges.adjacency.source + shift),
        (node_set, edges.adjacency.target + shift),
        {**edges.features, STEP: snapshot % steps},
        tf.reduce_sum(tf.reshape(edges.sizes, [-1, steps]), axis=1),
    )
    features = {tfgnn.HIDDEN_STATE: tf.reshape(x, [-1, steps, width])}
    nodes = tfgnn.NodeSet.from_fields(sizes=nodes.sizes[::steps], features=features)
    return tfgnn.GraphTensor.from_pieces(node_sets={node_set: nodes}, edge_sets={name: links})


def snapshot_at(graph: tfgnn.GraphTensor, step: int, x: tf.Tensor) -> tfgnn.GraphTensor:
    """The edges of one step, with `x` as the node states."""
    node_set, name = only_sets(graph, "A sequence of snapshots")
    edges = graph.edge_sets[name]
    is_now = edges[STEP] == step
    rows = tf.where(is_now)[:, 0]
    sizes = ops.segment.reduce(tf.cast(is_now, tf.int32), graph_ids(edges), graph_count(graph))
    links = edge_set(
        (node_set, tf.gather(edges.adjacency.source, rows)),
        (node_set, tf.gather(edges.adjacency.target, rows)),
        {key: tf.gather(value, rows) for key, value in edges.features.items() if key != STEP},
        sizes,
    )
    graph = with_sets(graph, edge_sets={name: links})
    return with_features(graph, {node_set: {tfgnn.HIDDEN_STATE: x}})
