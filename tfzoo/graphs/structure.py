"""A GraphTensor's sets and edges, in the terms that `ops` works with."""

from collections.abc import Iterable

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError, choose
from tfzoo.graphs.features import Piece, size


def non_auxiliary(names: Iterable[str]) -> list[str]:
    """The set names that are not auxiliary, in order.

    Args:
      names: Of node sets or edge sets. Auxiliary ones begin with an underscore.
    """
    return sorted(name for name in names if not tfgnn.get_aux_type_prefix(name))


def only_sets(graph: tfgnn.GraphTensor, user: str) -> tuple[str, str]:
    """The names of a homogeneous graph's node set and edge set.

    Args:
      graph: One graph, or several merged.
      user: Who needs it so, for the error if it is not.
    """
    node_sets = non_auxiliary(graph.node_sets)
    edge_sets = non_auxiliary(graph.edge_sets)
    if len(node_sets) != 1 or len(edge_sets) != 1:
        raise InputError(
            f"{user} needs one node set and one edge set, not {node_sets} and {edge_sets}. "
            "For several, use the model rgcn, han, hgt, or hetero with conv=NAME."
        )
    return node_sets[0], edge_sets[0]


def ends(
    graph: tfgnn.GraphTensor, edge_set_name: str, receiver_tag: int = tfgnn.TARGET
) -> tuple[str, str]:
    """The names of the sending and the receiving node set.

    Args:
      graph: One graph, or several merged.
      edge_set_name: One of the graph's.
      receiver_tag: `tfgnn.TARGET`, or `tfgnn.SOURCE` for messages against the edges.
    """
    edges = choose("edge set", edge_set_name, graph.edge_sets).adjacency
    return edges.node_set_name(tfgnn.reverse_tag(receiver_tag)), edges.node_set_name(receiver_tag)


def adjacency(
    graph: tfgnn.GraphTensor, edge_set_name: str, receiver_tag: int = tfgnn.TARGET
) -> ops.Adjacency:
    """An edge set's structure. Within one trace, equal tensors give the same object.

    Args:
      graph: One graph, or several merged.
      edge_set_name: One of the graph's.
      receiver_tag: `tfgnn.TARGET`, or `tfgnn.SOURCE` for messages against the edges.
    """
    sending, receiving = (graph.node_sets[n] for n in ends(graph, edge_set_name, receiver_tag))
    edges = graph.edge_sets[edge_set_name].adjacency
    sender = edges[tfgnn.reverse_tag(receiver_tag)]
    receiver = edges[receiver_tag]
    # The node sets change with every new state, so only their sizes are part of the key.
    made = _slot(sender, receiver, sending.sizes, receiving.sizes)
    if not made:
        senders = size(sending)
        receivers = senders if receiving.sizes is sending.sizes else size(receiving)
        made.append(ops.Adjacency(sender, receiver, senders, receivers))
    return made[0]


@ops.per_trace
def _slot(*key: tf.Tensor) -> list[ops.Adjacency]:
    return []


def graph_ids(piece: Piece) -> tf.Tensor:
    """For each node or edge, the number of the graph that it is in. They ascend.

    Args:
      piece: A node set or an edge set.
    """
    return ops.segment.ids_from_sizes(piece.sizes, size(piece))


def graph_count(graph: tfgnn.GraphTensor) -> int | tf.Tensor:
    """How many graphs were merged into this one.

    Args:
      graph: One graph, or several merged.
    """
    return ops.rows(graph.context.sizes)


def with_sets(
    graph: tfgnn.GraphTensor,
    node_sets: dict[str, tfgnn.NodeSet] | None = None,
    edge_sets: dict[str, tfgnn.EdgeSet] | None = None,
) -> tfgnn.GraphTensor:
    """Adds or replaces whole sets.

    Args:
      graph: One graph, or several merged.
      node_sets: By name.
      edge_sets: By name.
    """
    return tfgnn.GraphTensor.from_pieces(
        graph.context,
        {**graph.node_sets, **(node_sets or {})},
        {**graph.edge_sets, **(edge_sets or {})},
    )


def edge_set(
    source: tuple[str, tf.Tensor],
    target: tuple[str, tf.Tensor],
    features: tfgnn.Fields | None = None,
    sizes: tf.Tensor | None = None,
) -> tfgnn.EdgeSet:
    """An edge set between two (node set name, indices); one graph unless `sizes` are given.

    Args:
      source: The senders' node set, and `[edges]` indices into it.
      target: Likewise for the receivers.
      features: Each `[edges, ...]`.
      sizes: `[graphs]`, how many edges each has.
    """
    return tfgnn.EdgeSet.from_fields(
        sizes=tf.stack([ops.rows(source[1])]) if sizes is None else sizes,
        features=features,
        adjacency=tfgnn.Adjacency.from_indices(source, target),
    )
