"""What a node's own edges say about it: how many they are, and what their columns hold."""

from collections.abc import Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs import features
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.structure import edge_set as make_edge_set
from tfzoo.graphs.structure import ends, non_auxiliary, with_sets
from tfzoo.graphs.transforms.encodings import with_columns
from tfzoo.graphs.transforms.paths import checked_edges

# A count takes a column for each doubling up to 2 ** this, and one for its logarithm.
_OCTAVES = 10
COUNT_WIDTH = _OCTAVES + 1
# Wider edge states are summed up by their mean alone.
_NARROW = 64


@transform("edge_summary", hops=1)
def edge_summary(
    graph: tfgnn.GraphTensor,
    edge_set: str | None = None,
    end: str = "target",
    states: bool = True,
) -> tfgnn.GraphTensor:
    """Appends to each node's states the number of its edges, and a summary of their states.

    A mean of neighbours cannot count, and most convolutions read no edge states. After this step
    any model can. The count, and the total weight if there are weights, are piecewise linear in
    their logarithm. Edge states give their mean, least, largest and `asinh` of their sum; more
    than 64 of them give their mean, which is sparse if they are.

    Args:
      graph: With encoded states.
      edge_set: By default each in turn.
      end: A node's edges are those whose "target" it is, whose "source", or "either".
      states: False only counts the edges.

    Example:
      >>> star = tfzoo.graph(np.ones(4), [1, 2, 3], [0, 0, 0], edge_features=np.ones((3, 2)))
      >>> step = {"name": "edge_summary"}
      >>> tfzoo.graphs.apply_steps(star, [step]).node_sets["nodes"]["hidden_state"].shape
      TensorShape([4, 20])
    """
    check_choice("end", end, ("source", "target", "either"))
    for name in non_auxiliary(graph.edge_sets) if edge_set is None else [edge_set]:
        edges = checked_edges(graph, name)
        sending, receiving = ends(graph, name)
        if end == "either" and sending != receiving:
            raise InputError(f"The ends of {name!r} are of two types, so name one of them.")
        owners = [edges.source] * (end != "target") + [edges.target] * (end != "source")
        node_set = sending if end == "source" else receiving
        count = features.size(graph.node_sets[node_set])
        for part in _summaries(graph.edge_sets[name], owners, count, states):
            graph = with_columns(graph, node_set, part)
    return graph


def _summaries(
    edges: tfgnn.EdgeSet, owners: list[tf.Tensor], count: int | tf.Tensor, states: bool
) -> list[ops.States]:
    owner = tf.concat(owners, axis=0)

    def pooled(values: tf.Tensor, how: str) -> tf.Tensor:
        return ops.segment.reduce(tf.concat([values] * len(owners), axis=0), owner, count, how)

    degree = pooled(tf.ones(tf.shape(owners[0])), "sum")
    parts = [_in_octaves(degree)]
    weight = features.edge_weight(edges)
    if states and weight is not None:
        parts.append(_in_octaves(tf.abs(pooled(tf.cast(weight, tf.float32), "sum"))))
    if not (states and features.has_states(edges)):
        return [tf.concat(parts, axis=1)]
    x = ops.cast(features.states(edges), tf.float32)
    if isinstance(x, tf.SparseTensor):
        rows = tf.concat([tf.gather(own, x.indices[:, 0]) for own in owners], axis=0)
        columns = tf.tile(x.indices[:, 1], [len(owners)])
        # Entries in the same place add up.
        indices, shape = ops.Adjacency(columns, rows, x.shape[1], count).matrix()
        mean = tf.SparseTensor(
            indices, tf.tile(x.values, [len(owners)]) / tf.gather(degree, rows), shape
        )
        mean.set_shape([None, x.shape[1]])
        return [tf.concat(parts, axis=1), mean]
    total = pooled(x, "sum")
    parts.append(total / tf.maximum(degree, 1)[:, None])
    if statistics_of(x.shape[1], sparse=False) > 1:
        parts += [pooled(x, "min"), pooled(x, "max"), tf.asinh(total) / 2]
    return [tf.concat(parts, axis=1)]


def statistics_of(width: int, sparse: bool) -> int:
    """How many columns `edge_summary` gives for each of `width` edge states, dense or `sparse`."""
    return 1 if sparse or width > _NARROW else 4


def _in_octaves(counts: tf.Tensor) -> tf.Tensor:
    doublings = tf.math.log1p(counts)[:, None] / tf.math.log(2.0)
    bins = tf.clip_by_value(doublings - tf.range(_OCTAVES, dtype=tf.float32), 0, 1)
    return tf.concat([bins, doublings / 4], axis=1)


@transform("drop_edge_states", hops=0)
def drop_edge_states(graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """Leaves edges only their weights, once `edge_summary` has read their states.

    Args:
      graph: Any.
    """
    bare = {
        name: features.without_states(graph.edge_sets[name].features)
        for name in non_auxiliary(graph.edge_sets)
    }
    return graph.replace_features(edge_sets=bare)


@transform("no_edges", hops=0)
def no_edges(graph: tfgnn.GraphTensor, edge_sets: Sequence[str] | None = None) -> tfgnn.GraphTensor:
    """Empties edge sets, to see what they add.

    Args:
      graph: Any.
      edge_sets: By default all that are not auxiliary.
    """
    emptied = {}
    for name in non_auxiliary(graph.edge_sets) if edge_sets is None else edge_sets:
        edges = graph.edge_sets[name]
        source, target = (
            (nodes, index[:0]) for nodes, index in edges.adjacency.get_indices_dict().values()
        )
        own = {key: value[:0] for key, value in edges.features.items()}
        emptied[name] = make_edge_set(source, target, own, edges.sizes * 0)
    return with_sets(graph, edge_sets=emptied)
