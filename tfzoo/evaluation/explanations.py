"""Why a model gave one prediction."""

import dataclasses
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tfzoo import data as datasets
from tfzoo import graphs, layers, ops, tasks
from tfzoo.data.formats.tables.features import state_names
from tfzoo.data.formats.tables.predicting import read_like
from tfzoo.errors import InputError, check_choice
from tfzoo.serving.stored import load_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Explanation:
    """An importance is how much the score would fall, to first order, without that edge or feature.

    The score of a class is its logit less the mean of the others'.

    Attributes:
      node: The node explained; None for a whole graph.
      output: The class or output column explained.
      value: Its probability, or in regression its value.
      edges: `source`, `target` and `importance`, the largest in size first.
      features: `feature` and `importance`, summed over all nodes, in the same order.
      attention: `layer`, `source`, `target` and the heads' mean `attention`, for the receivers
        that matter; empty for models without attention.
    """

    node: Any
    output: str
    value: float
    edges: pd.DataFrame
    features: pd.DataFrame
    attention: pd.DataFrame

    def title(self) -> str:
        subject = "The graph" if self.node is None else f"Node {self.node}"
        return f"{subject}: {self.output} ({self.value:.3g})"

    def plot(self) -> "Figure":
        return tfzoo.evaluation.plots.explanation(self)

    def __str__(self) -> str:
        tables = (self.edges, self.features, self.attention[self.attention["target"] == self.node])
        shown = [table.head(10).to_string(index=False) for table in tables if len(table)]
        return "\n\n".join([self.title(), *shown])


def explain(
    model: tasks.GraphModel | str | os.PathLike[str],
    data: datasets.Data | tfgnn.GraphTensor | None = None,
    node: Any = 0,
    *,
    output: str | None = None,
    **tables: Any,
) -> Explanation:
    """Attention weights, and gradient x input for edges and features, for one prediction.

    Args:
      model: Or the path of an export. Its task must be on the nodes or graphs of one edge set.
      data: Or a raw graph; None to read `tables`.
      node: Its id, or number if there are no ids. In a graph task, the graph's.
      output: A class or output column; by default the one with the highest output.
      **tables: `nodes`, `edges` and their columns, as for `predict`.
    """
    model = model if isinstance(model, tasks.GraphModel) else load_model(model)
    spec = model.spec
    if spec.task not in ("node", "graph"):
        raise InputError(f"Explanations are for node and graph tasks, not for {spec.task}.")
    graph, ids, node_names = _graph_and_ids(spec, data, tables)
    row = int(ids.get_indexer([str(node)])[0])
    if row < 0:
        raise InputError(f"There is no {spec.task} {str(node)!r}; the first are {list(ids[:3])}.")
    if spec.task == "graph":
        starts = np.r_[0, np.cumsum(graph.node_sets[spec.node_set].sizes)]
        node_names = node_names[starts[row] : starts[row + 1]]
        graph = graphs.GraphCollection(graph).take(tf.constant([row]))
    graph = graphs.preprocess(graph, spec.transforms)
    if spec.task == "node":
        graph = graphs.with_readout(graph, {graphs.SEED: (spec.node_set, tf.constant([row]))})
    _, edge_set = graphs.only_sets(graph, "An explanation")
    nodes, edges = graph.node_sets[spec.node_set], graph.edge_sets[edge_set]
    # A transform may add nodes, such as a virtual one.
    added = [f"added {k}" for k in range(int(nodes.total_size) - len(node_names))]
    names = np.array([*node_names, *added], object)

    x, gate = graphs.states(nodes), tf.ones(tf.shape(edges.adjacency.source))
    values = x.values if isinstance(x, tf.SparseTensor) else x
    graph = graph.replace_features(edge_sets={edge_set: {**edges.features, graphs.GATE: gate}})
    with tf.GradientTape() as tape, layers.recorded_attention() as attention:
        tape.watch([values, gate])
        outputs = model(graph, training=False)[0]
        column = _column(spec.target.names, output, outputs)
        others = (tf.reduce_sum(outputs) - outputs[column]) / max(len(outputs) - 1, 1)
        score = outputs[column] - others if spec.target.kind == "class" else outputs[column]
    slopes = tape.gradient(score, [values, gate], unconnected_gradients="zero")
    by_value, by_edge = (tf.convert_to_tensor(slope).numpy() for slope in slopes)

    if isinstance(x, tf.SparseTensor):
        by_column = np.bincount(x.indices[:, 1], by_value * values.numpy(), x.shape[1])
    else:
        by_column = (by_value * values.numpy()).sum(axis=0)
    columns = state_names(graph, spec) or range(len(by_column))
    features = pd.DataFrame({"feature": columns, "importance": by_column})
    used = np.flatnonzero(by_edge)
    source, target = (end.numpy()[used] for end in (edges.adjacency.source, edges.adjacency.target))
    decoded = model.head.objective.decode(outputs[None])
    return Explanation(
        node=names[row] if spec.task == "node" else None,
        output=spec.target.names[column],
        value=float(decoded.get("probabilities", outputs[None])[0, column]),
        edges=_ranked(
            pd.DataFrame(
                {"source": names[source], "target": names[target], "importance": by_edge[used]}
            )
        ),
        features=_ranked(features.groupby("feature", as_index=False).sum()),
        attention=_attention_table(attention, names, np.append(target, row)),
    )


def _graph_and_ids(
    spec: graphs.DataSpec, data: Any, tables: dict[str, Any]
) -> tuple[tfgnn.GraphTensor, pd.Index, Sequence[Any]]:
    """The raw graph, the ids of its rows to predict, and its nodes' names."""
    if data is None:
        if "edges" not in tables:
            raise InputError("Give the data to explain, or its nodes and edges tables.")
        read, graph = read_like(spec, tables.pop("nodes", None), tables.pop("edges"), **tables)
        names = read.ids(spec.node_set).to_numpy(object)
        if spec.task == "node":
            return graph, pd.Index(names), names
        owner, ids = read.graph_numbers(spec.node_set)
        return graph, ids, names[np.argsort(owner, kind="stable")]
    graph, ids = getattr(data, "graph", data), getattr(data, "ids", None)
    numbers = range(int(graph.node_sets[spec.node_set].total_size))
    rows = numbers if spec.task == "node" else range(int(graph.num_components))
    names = ids if spec.task == "node" and ids is not None else numbers
    return (
        graph,
        pd.Index(rows if ids is None else ids).astype("str"),
        names,
    )


def _column(names: Sequence[str], output: str | None, outputs: tf.Tensor) -> int:
    if output is None:
        return int(tf.argmax(outputs))
    check_choice("output", output, names)
    return names.index(output)


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    table = table[table["importance"] != 0]
    return table.sort_values("importance", key=abs, ascending=False, ignore_index=True)


def _attention_table(
    recorded: Sequence[layers.Attention], names: np.ndarray, receivers: np.ndarray
) -> pd.DataFrame:
    rows = []
    for layer, (source, target, weights) in enumerate(recorded):
        kept = np.isin(target, receivers)
        ends = (names[end.numpy()[kept]] for end in (source, target))
        means = ops.segment.widened(weights).numpy()[kept].mean(axis=1)
        rows += [(layer, *row) for row in zip(*ends, means, strict=True)]
    table = pd.DataFrame(rows, columns=["layer", "source", "target", "attention"])
    return table.sort_values(["layer", "attention"], ascending=False, ignore_index=True)
