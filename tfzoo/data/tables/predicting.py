"""Predictions for tables like those that a model was trained on."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.embeddings import embedding_frame
from tfzoo.data.registry import PREDICTORS
from tfzoo.data.tables.layout import Sources, Tables, ends_of
from tfzoo.data.tables.reading import Source, read_table
from tfzoo.data.tables.writing import prediction_frame
from tfzoo.errors import InputError

Answer = Callable[[tfgnn.GraphTensor], Mapping[str, np.ndarray]]


def read_like(
    spec: graphs.DataSpec, nodes: "Sources | None", edges: Sources, **columns: str | None
) -> tuple[Tables, tfgnn.GraphTensor]:
    """New tables, and their raw graph as the model of `spec` takes it."""
    columns["graph"] = columns.pop("graph_id", None)
    if "tables" in spec.details:
        tables = Tables(nodes, edges, spec.details["tables"], **columns)
        return tables, tables.graph(separate=spec.task == "graph")[0]
    tables = Tables(nodes, edges, None, **columns)
    return tables, _as_given(spec, tables)


def _as_given(spec: graphs.DataSpec, tables: Tables) -> tfgnn.GraphTensor:
    """For a model that was not trained on tables: the other columns are its features, in order."""
    example = graphs.synthetic_graph(spec.schema)
    nodes, edges = graphs.only_sets(example, "A model that was not trained on tables")
    if not graphs.has_states(example.node_sets[nodes]) or len(tables.layouts) != 2:
        raise InputError("This model was not trained on tables, and does not read them.")
    width = graphs.states(example.node_sets[nodes]).shape[1]
    (kind, table), *_ = tables.nodes.items()
    keys = tables.layouts[kind].keys.values()
    names = [name for name in table.columns if name not in keys and name.lower() != "label"]
    if len(names) != width:
        raise InputError(
            f"This model takes {width} numbers a node, and {table.name} has {len(names)} "
            "columns beside its id."
        )
    x = np.stack([table.numbers(name, required=True) for name in names], 1).astype(np.float32)
    graph, rows = tables.graph(separate=spec.task == "graph")
    graph = graphs.with_features(graph, {kind: {tfgnn.HIDDEN_STATE: x[rows[kind]]}})
    return graph if graphs.WEIGHT in graph.edge_sets[edges].features else graphs.undirected(graph)


def predict_tables(
    spec: graphs.DataSpec,
    answer: Answer,
    path: Sources,
    *,
    nodes: "Sources | None" = None,
    pairs: "Source | None" = None,
    only_unlabelled: bool = False,
    **columns: str | None,
) -> pd.DataFrame:
    """A row for each node, graph or pair, under the user's ids.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: The edge table.
      nodes: The node table.
      pairs: For edge and link tasks, a table of the pairs to score; by default the edges.
      only_unlabelled: Leaves out the nodes that have a label.
      **columns: "id", "source", "target", "weight" or "graph_id", if they have other names now.
    """
    tables, graph = read_like(spec, nodes, path, **columns)
    kind = spec.node_set
    table, keys = tables.nodes[kind], tables.layouts[kind].keys
    ids: dict[str, Any] = {
        keys[role]: table.text(keys[role]) for role in ("graph", "id") if role in keys
    }
    if spec.task == "graph":
        ids = {keys["graph"]: tables.graph_numbers(kind)[1]}
    elif spec.task in ("edge", "link"):
        graph, ids = _with_pairs(graph, tables, pairs)
    outputs = answer(graph)
    if "embeddings" in outputs:
        return embedding_frame(np.asarray(tables.ids(kind)), outputs["embeddings"])
    frame = prediction_frame(spec.target, outputs, ids)
    labels = [table.find(name) for name in spec.details.get("label", ())]
    if only_unlabelled and spec.task == "node" and labels and labels[0]:
        frame = frame[table.text(labels[0]).to_numpy() == ""]
    return frame


def _with_pairs(
    graph: tfgnn.GraphTensor, tables: Tables, pairs: "Source | None"
) -> tuple[tfgnn.GraphTensor, dict[str, Any]]:
    key, table = next(iter(tables.edges.items()))
    table = table if pairs is None else read_table(pairs, "the pairs")
    ids, rows = {}, {}
    for number, (end, kind) in enumerate(zip(("source", "target"), ends_of(key)[::2], strict=True)):
        column = table.column(
            tables.layouts[key].keys[end], end, *table.columns[number : number + 1]
        )
        ids[column] = table.text(column)
        rows[end] = (
            kind,
            table.positions(column, pd.Index(tables.ids(kind)), tables.nodes[kind].name),
        )
    return graphs.with_readout(graph, rows), ids


PREDICTORS["edges"] = predict_tables
