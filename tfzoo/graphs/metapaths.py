"""Metapaths: lists of edge sets that lead from the sending node set to the receiving one."""

import dataclasses
from collections.abc import Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs.features import size
from tfzoo.graphs.relations import unreversed
from tfzoo.graphs.structure import adjacency, ends, graph_ids, non_auxiliary
from tfzoo.ops.composition import compose

# Before an edge set's name, it says to walk against the edges.
AGAINST = "~"


@dataclasses.dataclass(frozen=True)
class Metapath:
    """`steps` name edge sets, each with `AGAINST` in front if it is walked backwards."""

    sender: str
    receiver: str
    steps: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.steps)

    def edges(self, graph: tfgnn.GraphTensor, fan_out: int | None) -> ops.Adjacency:
        """Each receiver's neighbours: at most `fan_out`, and within one node set also itself."""
        steps = [adjacency(graph, *_directed(step)) for step in self.steps]
        nodes = graph.node_sets[self.receiver]
        # Numbers within each graph, so that it gets the same neighbours alone and in a batch.
        first = tf.gather(
            tf.cumsum(tf.cast(nodes.sizes, tf.int32), exclusive=True), graph_ids(nodes)
        )
        return compose(steps, fan_out, tf.range(size(nodes)) - first, self.sender == self.receiver)


def _directed(step: str) -> tuple[str, int]:
    return step.removeprefix(AGAINST), tfgnn.SOURCE if step.startswith(AGAINST) else tfgnn.TARGET


def _leading_to(graph: tfgnn.GraphTensor, node_set: str, names: Sequence[str]) -> list[str]:
    steps = (step for name in names for step in (name, AGAINST + name))
    return [step for step in steps if ends(graph, *_directed(step))[1] == node_set]


def metapath(graph: tfgnn.GraphTensor, steps: Sequence[str] | str, receiver: str) -> Metapath:
    """Checks that the steps meet and end at `receiver`. One that fits only backwards is turned."""
    steps = steps.split() if isinstance(steps, str) else list(steps)
    if not steps:
        raise InputError("A metapath needs at least one edge set.")
    edge_sets = non_auxiliary(graph.edge_sets)
    at = receiver
    directed: list[str] = []
    for step in reversed(steps):
        check_choice("edge set", step.removeprefix(AGAINST), edge_sets)
        choices = _leading_to(graph, at, edge_sets)
        if step not in choices and AGAINST + step not in choices:
            goal = f"where {directed[0]!r} starts" if directed else "where it must end"
            raise InputError(
                f"In the metapath {steps}, {step!r} does not lead to {at!r}, {goal}. "
                f"Choices: {', '.join(choices) or 'none'}."
            )
        directed.insert(0, step if step in choices else AGAINST + step)
        at = ends(graph, *_directed(directed[0]))[0]
    return Metapath(at, receiver, tuple(directed))


def out_and_back(graph: tfgnn.GraphTensor, node_set: str) -> list[Metapath]:
    """For each edge set that touches `node_set`, the way out along it and back."""
    paths = {}
    for back in _leading_to(graph, node_set, unreversed(graph.edge_sets)):
        name, tag = _directed(back)
        steps = (name, back) if tag == tfgnn.SOURCE else (AGAINST + name, back)
        paths[name] = Metapath(node_set, node_set, steps)
    if not paths:
        raise InputError(f"No edge set touches {node_set!r}, so it has no metapath.")
    return list(paths.values())
