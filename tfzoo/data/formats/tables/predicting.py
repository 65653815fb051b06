"""Predictions for tables like those that a model was trained on."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs, tasks
from tfzoo._discovery import resolve
from tfzoo.data.formats.tables.assembling import node_index, pair_positions, raw_graph
from tfzoo.data.formats.tables.edge_lists import read_edges
from tfzoo.data.formats.tables.ends import ENDS, find_ends
from tfzoo.data.formats.tables.features import known_shares
from tfzoo.data.formats.tables.layout import Choice, Sources, Tables, ends_of
from tfzoo.data.formats.tables.reading import Source
from tfzoo.data.formats.tables.targets import known_labels, unlabelled, without_marker
from tfzoo.data.formats.tables.writing import embedding_frame, prediction_frame
from tfzoo.data.problems.node import showing_labels
from tfzoo.errors import InputError
from tfzoo.tasks.heads.pairs import Relation

Answer = Callable[[tfgnn.GraphTensor], Mapping[str, np.ndarray]]


# A column counts as lost if it is known a tenth as often as in training, where it was known this
# often, and so many known rows were to be expected.
_USUALLY_KNOWN = 0.2
_EXPECTED_ROWS = 8


def read_like(
    spec: graphs.DataSpec,
    nodes: "Sources | None",
    edges: Sources,
    allow_unknown: bool = False,
    **columns: Choice,
) -> tuple[Tables, tfgnn.GraphTensor]:
    """New tables, and their raw graph as a model takes it.

    Args:
      spec: The model's.
      nodes: As for `from_tables`.
      edges: Likewise.
      allow_unknown: Whether to go on if a column that training knew is now nearly all unknown.
      **columns: "id", "source", "target", "weight" or "graph_id", if they have other names now.
    """
    columns["graph"] = columns.pop("graph_id", None)
    if "tables" not in spec.details:
        tables = Tables(nodes, edges, None, **columns)
        return tables, _as_given(spec, tables)
    version = spec.details.get("tables_version", 1)
    tables = Tables(nodes, edges, spec.details["tables"], version, **columns)
    graph, _ = raw_graph(tables, separate=tasks.TASKS[spec.task].rows == "graph")
    if not allow_unknown:
        _check_known(spec, tables, graph)
    if any(step["name"] == "neighbor_labels" for step in spec.transforms):
        graph = showing_labels(graph, spec, *known_labels(tables.nodes[spec.node_set], spec))
    return tables, graph


def _check_known(spec: graphs.DataSpec, tables: Tables, graph: tfgnn.GraphTensor) -> None:
    for key, before in spec.details.get("known", {}).items():
        table = (tables.nodes | tables.edges)[key]
        layout = tables.layouts[key]
        for feature, share in known_shares(graph, key, spec.transforms).items():
            usual = before[feature]
            if share < usual / 10 and usual >= max(_USUALLY_KNOWN, _EXPECTED_ROWS / len(table)):
                column = layout.feature_columns()[feature][0]
                if set(layout.roles.values()) == {"id"} and not share:
                    raise InputError(
                        f"{table.name}: the model knows nodes only by their ids, and these are new."
                    )
                raise InputError(
                    f"{table.name}, column {column!r}: the model knows {share:.0%} of the values, "
                    f"and knew {usual:.0%} in training. Write them as they were written then, or "
                    "give `tfzoo predict --allow_unknown`."
                )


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
    allow_unknown: bool = False,
    **columns: Choice,
) -> pd.DataFrame:
    """A row for each node, graph or pair, under the user's ids.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: The edge table.
      nodes: The node table.
      pairs: For edge and link tasks, a table of the pairs to score; by default the edges.
      only_unlabelled: Leaves out the nodes that have a label.
      allow_unknown: Goes on even if a column that training knew is now nearly all unknown.
      **columns: "id", "source", "target", "weight" or "graph_id", if they have other names now.
    """
    if "dated" in spec.details:
        dated = resolve("tfzoo.data.formats.database.predicting:predict_edge_tables")
        return dated(spec, answer, path, nodes, pairs, only_unlabelled, columns)
    rows = tasks.TASKS[spec.task].rows
    if pairs is not None and rows != "pair":
        raise InputError(f"pairs is for edge and link models, and this has a {spec.task} task.")
    if only_unlabelled and not (rows == "node" and spec.details.get("label", True)):
        raise InputError(f"only_unlabelled is for labels on nodes, not for a {spec.task} task.")
    tables, graph = read_like(spec, nodes, path, allow_unknown, **columns)
    kind = spec.node_set
    table = tables.nodes[kind]
    keys = tables.layouts[kind].keys
    ids: dict[str, Any] = {
        keys[role]: table.text(keys[role]) for role in ("graph", "id") if role in keys
    }
    if rows == "graph":
        ids = {keys["graph"]: tables.graph_numbers(kind)[1]}
    elif rows == "pair":
        graph, ids = _with_pairs(graph, tables, Relation.of(spec).edge_set, pairs)
    outputs = answer(graph)
    if "embeddings" in outputs:
        frame = embedding_frame(np.asarray(tables.ids(kind)), outputs["embeddings"])
    else:
        frame = prediction_frame(spec.target, outputs, ids)
    if only_unlabelled:
        labels = list(filter(None, map(table.find, spec.details.get("label", ()))))
        table = without_marker(table, labels, spec.details.get("unlabelled"))
        frame = frame[unlabelled(table, labels, spec.target)]
    return frame


def _with_pairs(
    graph: tfgnn.GraphTensor, tables: Tables, edge_set: str, pairs: "Source | None"
) -> tuple[tfgnn.GraphTensor, dict[str, Any]]:
    """Asks for the rows of `pairs`, or of the edge set's own table, and gives their ids."""
    key = next((key for key in tables.edges if ends_of(key)[1] == edge_set), None)
    key = key or next(iter(tables.edges))
    known = tables.layouts[key].keys
    kinds = ends_of(key)[::2]
    table = tables.edges[key]
    if pairs is not None:
        header = [known[end] for end in ENDS]
        table = read_edges(pairs, "the pairs", tables.ends(key), header, ask=True)
    ids = {kind: pd.Index(tables.ids(kind)) for kind in kinds}
    keys = {}
    if not all(own.is_unique for own in ids.values()):
        ids = {kind: node_index(tables, kind) for kind in kinds}
        keys["graph"] = table.column(known["graph"])
    given = {end: name for end in ENDS if (name := table.find(known[end], end))}
    found = find_ends(table, tables.ends(key), given, keys.values())
    keys |= {end: found[end] for end in ENDS}
    rows = pair_positions(tables, key, table, keys, ids)
    readout = dict(zip(ENDS, zip(kinds, rows, strict=True), strict=True))
    return graphs.with_readout(graph, readout), {name: table.text(name) for name in keys.values()}
