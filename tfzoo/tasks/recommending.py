"""Asking a trained model about pairs of nodes."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least
from tfzoo.tasks.heads.link import MAX_RECOMMENDATIONS, LinkHead
from tfzoo.tasks.heads.pairs import PairHead
from tfzoo.tasks.model import GraphModel


class Recommendations(NamedTuple):
    """Each seed's targets, the best first. Where too few are left, -1 with probability 0.

    Args:
      nodes: `[seeds, k]` node numbers.
      probabilities: `[seeds, k]`.
    """

    nodes: np.ndarray
    probabilities: np.ndarray


def with_pairs(
    model: GraphModel, graph: tfgnn.GraphTensor, source: Any, target: Any
) -> tfgnn.GraphTensor:
    """The graph for which a link or edge model predicts a row for each of these pairs.

    Args:
      model: For a link or edge task.
      graph: The raw graph.
      source: `[pairs]` node numbers.
      target: `[pairs]` node numbers.

    Example:
      >>> data = tfzoo.load_dataset("karate", link=True)
      >>> model = tfzoo.create_model("gcn", data)
      >>> model(tfzoo.tasks.with_pairs(model, data.whole_graph, [0, 1], [9, 33])).shape
      TensorShape([2, 1])
    """
    if not isinstance(model.head, PairHead):
        raise InputError(f"A model for a {model.spec.task} task does not predict for pairs.")
    if len(source) != len(target):
        raise InputError(f"There are {len(source)} sources and {len(target)} targets.")
    readout = {
        key: (name, graphs.node_numbers(key, index, int(graph.node_sets[name].total_size)))
        for key, (name, index) in model.head.relation.readout(source, target).items()
    }
    return graphs.with_readout(graph, readout)


def recommend(
    model: GraphModel, graph: tfgnn.GraphTensor, seeds: Any = None, k: int = 10
) -> Recommendations:
    """For each seed, the `k` likeliest links that `graph` does not have yet.

    Args:
      model: For a link task.
      graph: With every known edge, such as `data.whole_graph`.
      seeds: Node numbers; by default all sources.
      k: At most this many for each.

    Example:
      >>> data = tfzoo.load_dataset("karate", link=True)
      >>> model = tfzoo.create_model("gcn", data)
      >>> tfzoo.tasks.recommend(model, data.whole_graph, seeds=[0, 1], k=3).nodes.shape
      (2, 3)
    """
    head = _link_head(model, graph)
    check_at_least(1, k=k)
    sources, targets = (int(graph.node_sets[n].total_size) for n in head.readout_sets().values())
    seeds = np.arange(sources) if seeds is None else np.atleast_1d(seeds)
    seeds = graphs.node_numbers("seeds", seeds, sources)
    k = min(k, max(targets, 1))
    if len(seeds) * k > MAX_RECOMMENDATIONS:
        raise InputError(f"Ask for at most {MAX_RECOMMENDATIONS:,} recommendations at once.")
    with ops.forward_only():
        answer = head.recommend(graph, model.encode(graph), seeds, tf.constant(k))
    return Recommendations(answer["nodes"].numpy(), answer["probabilities"].numpy())


def link_embeddings(model: GraphModel, graph: tfgnn.GraphTensor) -> tuple[np.ndarray, np.ndarray]:
    """The `[nodes, width]` final states of all sources and of all targets.

    Args:
      model: For a link task.
      graph: With every known edge.
    """
    head = _link_head(model, graph)
    with ops.forward_only():
        u, v = (tf.cast(x, tf.float32).numpy() for x in head.embeddings(model.encode(graph)))
    return u, v


def _link_head(model: GraphModel, graph: tfgnn.GraphTensor) -> LinkHead:
    if not isinstance(model.head, LinkHead):
        raise InputError(f"This needs a model for a link task, not for a {model.spec.task} task.")
    if graph.num_components != 1:
        raise InputError(f"This needs one graph, not {int(graph.num_components)} merged ones.")
    return model.head
