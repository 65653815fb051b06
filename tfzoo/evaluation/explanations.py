"""Why a model gave one prediction."""

import csv
import dataclasses
import os
from collections.abc import Mapping, Sequence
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
from tfzoo.errors import InputError
from tfzoo.evaluation.attribution import Attribution, attribute
from tfzoo.evaluation.dated import one_example
from tfzoo.serving import NamedGraph, load_model, request_hops
from tfzoo.serving.neighborhoods import EdgeIndex, readout_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# By node set, what each node is called.
Names = Mapping[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Explanation:
    """An importance is how much the score would fall, to first order, without that edge or feature.

    The score of a class is its logit less the mean of the others'. Where there are several types
    of node, a node is called "type:id" and a feature "type.column".

    Args:
      node: The node explained; a tuple of two for a pair, and None for a whole graph.
      output: The class or output column explained.
      value: Its probability, or in regression its value.
      edges: `source`, `target` and `importance`, the largest in size first; and `edge_set` if
        there are several.
      features: `feature` and `importance`, summed over all nodes, in the same order.
      attention: `layer`, `source`, `target` and the heads' mean `attention`, for the receivers
        that matter; empty for models without attention, and for several types of edge.
    """

    node: Any
    output: str
    value: float
    edges: pd.DataFrame
    features: pd.DataFrame
    attention: pd.DataFrame

    @property
    def nodes(self) -> list[Any]:
        """The nodes explained: none, one or two."""
        if isinstance(self.node, tuple):
            return list(self.node)
        return [] if self.node is None else [self.node]

    def title(self) -> str:
        """What is explained, with its value."""
        subject = ("The graph", "Node {}", "The pair {}, {}")[len(self.nodes)].format(*self.nodes)
        return f"{subject}: {self.output} ({self.value:.3g})"

    def plot(self) -> "Figure":
        """A picture of the edges and the features that matter most."""
        return tfzoo.evaluation.plots.explanation(self)

    def __str__(self) -> str:
        attention = self.attention[self.attention["target"].isin(self.nodes)]
        tables = (self.edges, self.features, attention)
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
    """Gradient x input for edges and features, and attention weights, for one prediction.

    It reads only the neighbourhood that the prediction depends on. A model whose messages have no
    gradient by edge, such as `hgt`, is run without each of the 500 nearest edges in turn.

    Args:
      model: Or the path of an export. Its task must be on nodes, edges, links or graphs.
      data: Or a raw graph; None to read `tables`.
      node: Its id, or its number if there are no ids. In a graph task, the graph's. In an edge or
        link task, the two ids of a pair, or one text with a comma between them. For a dated model,
        the example's id or keys, and perhaps its time.
      output: A class or output column; by default the one with the highest output.
      **tables: `nodes`, `edges` and their columns, as for `predict`.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> list(tfzoo.explain(tfzoo.create_model("gcn", data), data, node=5).edges.columns)
      ['source', 'target', 'importance']
    """
    model = model if isinstance(model, tasks.GraphModel) else load_model(model)
    task = tasks.TASKS[model.spec.task]
    if not task.explainable:
        served = ", ".join(name for name, own in sorted(tasks.TASKS.items()) if own.explainable)
        raise InputError(f"Explanations are for the tasks {served}, not for {model.spec.task}.")
    if data is None and "edges" not in tables:
        raise InputError("Give the data to explain, or its nodes and edges tables.")
    if data is not None and tables:
        raise InputError(f"Give the data or tables, not both: leave out {', '.join(tables)}.")
    source = tables if data is None else data
    if "dated" in model.spec.details:
        graph, names = one_example(model.spec, source, node)
    elif task.rows == "graph":
        graph, names = _one_graph(model.spec, source, node)
    else:
        graph, names = _neighborhood(model, source, node)
    asked = [
        names[node_set][int(nodes[0])]
        for node_set, nodes in readout_of(graph, model.head.readout_sets()).values()
    ]
    graph = graphs.preprocess(graph, model.spec.transforms)
    # A transform may add nodes, such as a virtual one.
    names = {
        k: _with_added(names[k], graph.node_sets[k]) for k in graphs.non_auxiliary(graph.node_sets)
    }
    found = attribute(model, graph, output)
    edges = _edge_table(graph, found, names)
    return Explanation(
        node=tuple(asked) if len(asked) > 1 else next(iter(asked), None),
        output=found.output,
        value=found.value,
        edges=edges,
        features=_feature_table(model.spec, graph, found),
        attention=_attention_table(graph, found.attention, names, [*edges["target"], *asked]),
    )


def _neighborhood(
    model: tasks.GraphModel, source: Any, node: Any
) -> tuple[tfgnn.GraphTensor, Names]:
    """The raw graph that asks for one node or pair, and its nodes' names."""
    named = NamedGraph.of(model.spec, source)
    sets = model.head.readout_sets()
    ids = list(node) if isinstance(node, list | tuple | np.ndarray) else [node]
    if len(sets) > 1 and isinstance(node, str):
        ids = next(csv.reader([node], skipinitialspace=True))
    if len(ids) != len(sets):
        wanted = "one id" if len(sets) == 1 else "two ids, such as ann,bob"
        raise InputError(f"A row of a {model.spec.task} task is named by {wanted}, not {node!r}.")
    readout = {
        key: (node_set, named.rows(node_set, [one]))
        for (key, node_set), one in zip(sets.items(), ids, strict=True)
    }
    hops = request_hops(model)
    if hops is None:
        graph = graphs.with_readout(named.graph, readout)
        names = dict(named.ids)
    else:
        graph, part = EdgeIndex.of(named.graph).around(readout, hops)
        names = {name: named.ids[name][rows.numpy()] for name, rows in part.nodes.items()}
    if len(names) > 1:
        return graph, {name: f"{name}:" + own for name, own in names.items()}
    has_ids = isinstance(source, Mapping) or getattr(source, "ids", None) is not None
    has_ids |= graphs.ID in named.graph.node_sets[model.spec.node_set].features
    return graph, names if has_ids else {name: _numbers(own) for name, own in names.items()}


def _numbers(texts: np.ndarray) -> np.ndarray:
    return texts.astype(int).astype(object) if all(map(str.isdecimal, texts)) else texts


def _one_graph(spec: graphs.DataSpec, source: Any, name: Any) -> tuple[tfgnn.GraphTensor, Names]:
    """The raw graph of this name among merged ones, and its nodes' names."""
    if isinstance(source, Mapping):
        columns = {key: value for key, value in source.items() if key not in ("nodes", "edges")}
        tables, merged = read_like(spec, source.get("nodes"), source["edges"], **columns)
        ids = tables.graph_numbers(spec.node_set)[1]
    else:
        merged = getattr(source, "graph", source)
        ids = getattr(source, "ids", None)
    ids = pd.Index(range(int(merged.num_components)) if ids is None else ids).astype("str")
    rows = np.flatnonzero(ids == str(name))
    if not len(rows):
        raise InputError(f"There is no graph {str(name)!r}; the first are {list(ids[:3])}.")
    graph = graphs.GraphCollection(merged).take(tf.constant(rows[:1], tf.int32))
    names = {}
    for node_set in graphs.non_auxiliary(graph.node_sets):
        if isinstance(source, Mapping):
            owner, _ = tables.graph_numbers(node_set)
            names[node_set] = np.asarray(tables.ids(node_set), object)[owner == rows[0]]
        else:
            owner = graphs.graph_ids(merged.node_sets[node_set]).numpy()
            names[node_set] = np.flatnonzero(owner == rows[0]).astype(object)
    if len(names) > 1:
        names = {k: f"{k}:" + own.astype(str).astype(object) for k, own in names.items()}
    return graph, names


def _with_added(names: np.ndarray, nodes: tfgnn.NodeSet) -> np.ndarray:
    added = [f"added {k}" for k in range(int(nodes.total_size) - len(names))]
    return np.concatenate([names, np.array(added, object)])


def _edge_table(graph: tfgnn.GraphTensor, found: Attribution, names: Names) -> pd.DataFrame:
    tables = []
    for name, importance in found.edges.items():
        used = np.flatnonzero(importance)
        adjacency = graph.edge_sets[name].adjacency
        columns = {
            "edge_set": np.full(len(used), name, object),
            "source": names[adjacency.source_name][adjacency.source.numpy()[used]],
            "target": names[adjacency.target_name][adjacency.target.numpy()[used]],
            "importance": importance[used],
        }
        tables.append(pd.DataFrame(columns))
    empty = pd.DataFrame(columns=["edge_set", "source", "target", "importance"], dtype=float)
    return _ranked(pd.concat(tables or [empty]).iloc[:, int(len(tables) == 1) :])


def _feature_table(
    spec: graphs.DataSpec, graph: tfgnn.GraphTensor, found: Attribution
) -> pd.DataFrame:
    rows: list[tuple[Any, float]] = []
    for (node_set, feature), importance in found.features.items():
        labels: Sequence[Any] = range(len(importance))
        if node_set == graphs.READOUT:
            labels = [f"edge feature {number}" for number in labels]
        elif "dated" in spec.details:
            labels = spec.details["dated"]["node_sets"][node_set]["names"]
        elif feature == tfgnn.HIDDEN_STATE:
            labels = state_names(graph, dataclasses.replace(spec, node_set=node_set)) or labels
        else:
            labels = [feature] * len(importance)
        if len(found.features) > 1:
            is_typed = len(graphs.non_auxiliary(graph.node_sets)) > 1 and node_set != graphs.READOUT
            labels = [f"{node_set}.{label}" if is_typed else str(label) for label in labels]
        rows += zip(labels, importance, strict=True)
    table = pd.DataFrame(rows, columns=["feature", "importance"])
    return _ranked(table.groupby("feature", as_index=False).sum())


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    table = table[table["importance"] != 0]
    return table.sort_values("importance", key=abs, ascending=False, ignore_index=True)


def _attention_table(
    graph: tfgnn.GraphTensor,
    recorded: Sequence[layers.Attention],
    names: Names,
    receivers: Sequence[Any],
) -> pd.DataFrame:
    rows = []
    # A record does not say which edge set it is of.
    is_homogeneous = len(names) == len(graphs.non_auxiliary(graph.edge_sets)) == 1
    for layer, (source, target, weights) in enumerate(recorded if is_homogeneous else ()):
        (own,) = names.values()
        kept = pd.Index(own[target]).isin(receivers)
        ends = (own[np.asarray(end)[kept]] for end in (source, target))
        means = ops.segment.widened(weights).numpy()[kept].mean(axis=1)
        rows += [(layer, *row) for row in zip(*ends, means, strict=True)]
    table = pd.DataFrame(rows, columns=["layer", "source", "target", "attention"])
    return table.sort_values(["layer", "attention"], ascending=False, ignore_index=True)
