"""Predictions for tables like those that a model was trained on."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs, tasks
from tfzoo.data.formats.tables.assembling import node_index, pair_positions, raw_graph
from tfzoo.data.formats.tables.layout import Sources, Tables, ends_of
from tfzoo.data.formats.tables.reading import Source, read_table
from tfzoo.data.formats.tables.targets import unlabelled
from tfzoo.data.formats.tables.writing import embedding_frame, prediction_frame
from tfzoo.errors import InputError
from tfzoo.tasks.heads.pairs import Relation

Answer = Callable[[tfgnn.GraphTensor], Mapping[str, np.ndarray]]


def read_like(
    spec: graphs.DataSpec, nodes: "Sources | None", edges: Sources, **columns: str | None
) -> tuple[Tables, tfgnn.GraphTensor]:
    """New tables, and their raw graph as the model of `spec` takes it."""
    columns["graph"] = columns.pop("graph_id", None)
    if "tables" in spec.details:
        tables = Tables(nodes, edges, spec.details["tables"], **columns)
        return tables, raw_graph(tables, separate=tasks.TASKS[spec.task].rows == "graph")[0]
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
    graph, rows = raw_graph(tables, separate=tasks.TASKS[spec.task].rows == "graph")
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
    if tasks.TASKS[spec.task].rows == "graph":
        ids = {keys["graph"]: tables.graph_numbers(kind)[1]}
    elif tasks.TASKS[spec.task].rows == "pair":
        graph, ids = _with_pairs(graph, tables, Relation.of(spec).edge_set, pairs)
    outputs = answer(graph)
    if "embeddings" in outputs:
        return embedding_frame(np.asarray(tables.ids(kind)), outputs["embeddings"])
    frame = prediction_frame(spec.target, outputs, ids)
    if only_unlabelled and tasks.TASKS[spec.task].rows == "node":
        labels = filter(None, map(table.find, spec.details.get("label", ())))
        frame = frame[unlabelled(table, labels, spec.target)]
    return frame


def _with_pairs(
    graph: tfgnn.GraphTensor, tables: Tables, edge_set: str, pairs: "Source | None"
) -> tuple[tfgnn.GraphTensor, dict[str, Any]]:
    """Asks for the rows of `pairs`, or of the edge set's own table, and gives their ids."""
    key = next((key for key in tables.edges if ends_of(key)[1] == edge_set), None)
    key = key or next(iter(tables.edges))
    table = tables.edges[key] if pairs is None else read_table(pairs, "the pairs")
    known, kinds, ends = tables.layouts[key].keys, ends_of(key)[::2], ("source", "target")
    ids, keys = {kind: pd.Index(tables.ids(kind)) for kind in kinds}, {}
    if not all(own.is_unique for own in ids.values()):
        ids = {kind: node_index(tables, kind) for kind in kinds}
        keys["graph"] = table.column(known["graph"])
    spare = [column for column in table.columns if column not in keys.values()]
    keys |= {end: table.column(known[end], end, *spare[at : at + 1]) for at, end in enumerate(ends)}
    rows = pair_positions(tables, key, table, keys, ids)
    readout = dict(zip(ends, zip(kinds, rows, strict=True), strict=True))
    return graphs.with_readout(graph, readout), {name: table.text(name) for name in keys.values()}
