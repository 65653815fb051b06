"""`from_tables`: a learning problem from the tables that users have."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tfzoo.data.base import Data
from tfzoo.data.formats.tables.inference import TASKS, ProblemBuilder
from tfzoo.data.formats.tables.layout import Sources, Tables
from tfzoo.data.formats.tables.reading import Source
from tfzoo.data.registry import adapt
from tfzoo.errors import InputError, check_choice


def from_tables(
    nodes: "Sources | None",
    edges: Sources,
    label: str | Sequence[str] | None = None,
    *,
    task: str | None = None,
    id: str | None = None,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    graph_id: str | None = None,
    graph_table: "Source | None" = None,
    directed: bool = False,
    ignore: str | Sequence[str] = (),
    split: str | None = None,
    kind: str | None = None,
    roles: Mapping[str, str] | None = None,
    node_ids: bool | None = None,
    edge_features: bool | None = None,
    seed: int = 0,
    verbose: bool = True,
    **options: Any,
) -> Data:
    """Data from DataFrames, or CSV, TSV or Parquet files. Columns match in any letter case.

    Args:
      nodes: A row a node; several tables as `{type: table}`; or None for the ids that edges name.
      edges: A row an edge; several tables as `{"source_type:name:target_type": table}`.
      label: The column to predict, or several. Rows where it is empty are left to predict.
      task: One of `TASKS`. By default it is where the label is, and "link" without one.
      id: The nodes' id column. Like the next four, it is found by its usual names or its place.
      source: The edges' column of senders.
      target: The edges' column of receivers.
      weight: The edges' column of weights.
      graph_id: The nodes' column that tells separate graphs apart.
      graph_table: A row a graph, with its id and label, unless each node row repeats the label.
      directed: Messages flow from source to target only.
      ignore: Columns to leave out.
      split: A column of "train", "validation" and "test"; by default 60 / 20 / 20 % by `seed`.
      kind: Of the label: "class", "labels" or "values".
      roles: Overrules what a column is taken for: one of `ROLES` by column.
      node_ids: Whether to learn a vector for each id; by default only if there is no feature.
      edge_features: Whether to encode the edges' other columns, for models that read them. By
        default an edge task does.
      seed: For the split.
      verbose: Whether to print what was builder.
      **options: Those of every data set, such as `sampler` and `augment`.
    """
    check_choice("task", task, (None, *TASKS))
    tables = Tables(
        nodes, edges, None, id=id, source=source, target=target, weight=weight, graph=graph_id
    )
    if not any(map(len, tables.edges.values())):
        raise InputError(f"{next(iter(tables.edges.values())).name} has no rows.")
    builder = ProblemBuilder(tables, graph_table, label, task)
    builder.overrule(ignore, roles or {})
    builder.read_labels(kind, split, seed)
    edge_features = builder.task == "edge" if edge_features is None else edge_features
    notes = builder.choose_features(node_ids, edge_features)
    notes.append(f"Edges are {'directed' if directed else 'undirected'}.")
    data = builder.build(directed, edge_features, seed)
    data = adapt(dataclasses.replace(data, notes=tuple(notes)), **options)
    if verbose:
        print(data)
    return data


read_quietly = functools.partial(from_tables, nodes=None, verbose=False)
