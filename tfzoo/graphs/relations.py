"""Edges of several types: an edge set for each, or one edge set whose edges carry a number."""

from collections.abc import Iterable, Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.errors import check_choice
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.structure import edge_set, ends, non_auxiliary, with_sets

# An integer edge feature, `[edges]`.
RELATION = "relation"

_REVERSED = "_reversed"


def reverse_name(edge_set_name: str) -> str:
    """What the edge set that holds these edges turned round is called."""
    return edge_set_name + _REVERSED


def unreversed(names: Iterable[str]) -> list[str]:
    """The non-auxiliary edge sets that are not the reverse of another."""
    names = non_auxiliary(names)
    return sorted(set(names) - set(map(reverse_name, names)))


@transform("reverse_edges", hops=0)
def with_reverse_edges(
    graph: tfgnn.GraphTensor, edge_sets: Sequence[str] | None = None
) -> tfgnn.GraphTensor:
    """Gives each of `edge_sets` (by default all) that has no reverse one, with its features.

    Args:
      graph: One graph, or several merged.
      edge_sets: Their names.
    """
    added = {}
    for name in unreversed(graph.edge_sets) if edge_sets is None else edge_sets:
        check_choice("edge set", name, non_auxiliary(graph.edge_sets))
        edges = graph.edge_sets[name]
        links = edges.adjacency.get_indices_dict()
        if reverse_name(name) not in graph.edge_sets:
            added[reverse_name(name)] = edge_set(
                links[tfgnn.TARGET], links[tfgnn.SOURCE], edges.features, edges.sizes
            )
    return with_sets(graph, edge_sets=added)


def relation_numbers(edges: tfgnn.EdgeSet) -> tf.Tensor | None:
    """Each edge's relation, if the set has that feature."""
    relation = edges.features.get(RELATION)
    if relation is None or not relation.dtype.is_integer:
        return None
    return relation if relation.shape.rank == 1 else tf.squeeze(relation, axis=1)


def reaching(graph: tfgnn.GraphTensor, outputs: Iterable[str], depth: int) -> list[list[str]]:
    """The node sets whose states can reach `outputs`: before each of `depth` layers, and after."""
    links = [ends(graph, name) for name in non_auxiliary(graph.edge_sets)]
    needed = [sorted(outputs)]
    for _ in range(depth):
        senders = {sender for sender, receiver in links if receiver in needed[0]}
        needed.insert(0, sorted(senders.union(needed[0])))
    return needed
