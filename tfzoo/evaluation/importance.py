"""Which columns and edge types a model's score depends on, and where it errs."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, tasks
from tfzoo.data.base import Data
from tfzoo.data.formats.tables.features import state_names
from tfzoo.evaluation.row_metrics import Rows, RowScorer
from tfzoo.evaluation.scoring import predicted_rows
from tfzoo.graphs.relations import reverse_name, unreversed
from tfzoo.graphs.transforms.neighbor_labels import NEIGHBOR_LABELS
from tfzoo.graphs.transforms.summaries import no_edges
from tfzoo.tasks import objectives

MOST_INPUTS = 24
_MOST_ROWS = 5000

# What an input is called, and the preprocessed graph with that input spoilt.
Spoilt = tuple[str, Callable[[], tfgnn.GraphTensor]]


def importances(data: Data, model: tasks.GraphModel, metric: str) -> pd.Series:
    """How much worse the validation score gets without each input, the largest loss first.

    A column is shuffled among the nodes (Breiman 2001), or zeroed if the states are sparse. An
    edge type carries no messages. Past 24 inputs, neighbouring columns are shuffled together.

    Args:
      data: With a label for each node, edge or graph.
      model: Trained.
      metric: One of the model's.
    """
    rows = np.sort(np.random.default_rng(0).permutation(data.split.validation)[:_MOST_ROWS])
    scorer = RowScorer(model.head.objective)

    def score(graph: tfgnn.GraphTensor) -> float:
        variant = dataclasses.replace(data)
        vars(variant)["preprocessed"] = graph
        return scorer(predicted_rows(model, variant.examples(rows)))[metric]

    whole = score(data.preprocessed)
    sign = -1 if objectives.lower_is_better(metric) else 1
    inputs = [*_columns(data), *_edge_types(data.preprocessed)]
    losses = {name: sign * (whole - score(spoilt())) for name, spoilt in inputs}
    return pd.Series(losses, dtype=float).sort_values(ascending=False)


def _edge_types(graph: tfgnn.GraphTensor) -> Iterator[Spoilt]:
    for name in unreversed(graph.edge_sets)[:MOST_INPUTS]:
        both = sorted({name, reverse_name(name)} & graph.edge_sets.keys())
        yield f"messages along {name}", functools.partial(no_edges, graph, both)


def _columns(data: Data) -> Iterator[Spoilt]:
    graph = data.preprocessed
    node_sets = graphs.non_auxiliary(graph.node_sets)
    for node_set in [name for name in node_sets if graphs.has_states(graph.node_sets[name])]:
        nodes = graph.node_sets[node_set]
        named = state_names(graph, dataclasses.replace(data.spec, node_set=node_set))
        codes, names = pd.factorize(
            np.array(named or ["all features"] * graphs.states(nodes).shape[1])
        )
        prefix = f"{node_set}." * (len(node_sets) > 1)
        room = max(MOST_INPUTS // len(node_sets), 3)
        for group in np.array_split(np.arange(len(names)), min(len(names), room)):
            title = " to ".join(dict.fromkeys(names[group[[0, -1]]]))
            yield (
                prefix + title,
                functools.partial(
                    _shuffled, graph, node_set, tfgnn.HIDDEN_STATE, np.isin(codes, group)
                ),
            )
        if NEIGHBOR_LABELS in nodes.features:
            yield (
                "neighbours' labels",
                functools.partial(_shuffled, graph, node_set, NEIGHBOR_LABELS, np.array(True)),
            )


def _shuffled(
    graph: tfgnn.GraphTensor, node_set: str, feature: str, is_spoilt: np.ndarray
) -> tfgnn.GraphTensor:
    nodes = graph.node_sets[node_set]
    x = graphs.states(nodes, feature)
    if isinstance(x, tf.SparseTensor):
        name = graphs.sparse_names(x.shape[1])[1]
        values = tf.where(is_spoilt[x.indices[:, 1]], 0.0, x.values)
        features = {name: nodes[name].with_values(values)}
    else:
        order = np.random.default_rng(0).permutation(len(x))
        features = {feature: tf.where(is_spoilt, tf.gather(x, order), x)}
    return graph.replace_features(node_sets={node_set: {**nodes.features, **features}})


def scores_by_degree(data: Data, objective: tasks.Objective, rows: Rows, part: str) -> pd.DataFrame:
    """The metrics of nodes with 0, 1, 2 to 3, 4 to 7, ... edges, and how many such there are.

    Args:
      data: Of a node task.
      objective: The model's.
      rows: Its outputs for `part`.
      part: Of the split.
    """
    graph = data.preprocessed
    node_set = data.spec.node_set
    degrees = np.zeros(int(graph.node_sets[node_set].total_size), int)
    for name in graphs.non_auxiliary(graph.edge_sets):
        if graphs.ends(graph, name)[1] == node_set:
            degrees += np.bincount(graph.edge_sets[name].adjacency.target, minlength=len(degrees))
    octaves = np.ceil(np.log2(degrees[getattr(data.split, part)] + 1)).astype(int)
    scorer = RowScorer(objective)
    table = {}
    for octave in np.unique(octaves):
        some = np.flatnonzero(octaves == octave)
        ends = dict.fromkeys(f"{end:,}" for end in (2**octave // 2, 2**octave - 1))
        table[" to ".join(ends)] = {"rows": len(some), **scorer(rows.take(some))}
    return pd.DataFrame.from_dict(table, orient="index")
