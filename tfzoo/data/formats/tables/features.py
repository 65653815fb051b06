"""Choosing a table's feature columns, and the steps that turn them into states."""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables import encoders
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS, guess_kind
from tfzoo.data.formats.tables.layout import SetLayout, ends_of
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.formats.tables.targets import Labels, listing


def gives_away(table: Table, column: str, labels: Labels) -> bool:
    """Whether a column is the label over again: its double, and blank wherever the label is."""
    text, known = table.text(column), labels.known
    if (text[~known] != "").any() or (text[known] == "").any():
        return False
    if labels.kind == "class":
        cells = pd.factorize(text[known])[0]
        pairs = len(np.unique(cells * len(labels.names) + labels.values[known]))
        is_double = pairs == cells.max() + 1 == len(labels.names)
    else:
        values, _ = table.try_numbers(column)
        is_double = any(np.array_equal(values, own, equal_nan=True) for own in labels.values.T)
    # With every row labelled, blanks tell nothing, and a perfect feature may be a fair one.
    is_namesake = any(len(name) > 2 and name.lower() in column.lower() for name in labels.columns)
    return is_double and (is_namesake or not known.all())


def choose_columns(
    table: Table,
    layout: SetLayout,
    taken: Mapping[str, str],
    forced: Mapping[str, str],
    labels: Labels | None,
) -> list[str]:
    """Fills `layout.roles`, and returns lines that say what each column is for.

    Args:
      table: Of nodes or edges.
      layout: Its keys.
      taken: What the columns that are no features are for.
      forced: Roles that the user chose.
      labels: Of these rows.
    """
    said = {column: role for role, column in layout.keys.items()} | dict(taken)
    for column in [column for column in table.columns if column not in said]:
        role = forced.get(column) or guess_kind(table, column)
        if column not in forced and role in ("number", "category") and labels:
            role = "repeats the label" if gives_away(table, column, labels) else role
        if role in COLUMN_KINDS:
            layout.roles[column] = role
        said[column] = role if role in COLUMN_KINDS else f"left out ({role})"
    by_role = collections.defaultdict(list)
    for column in table.columns:
        by_role[said[column]].append(column)
    return [f"{table.name}: {len(table):,} rows"] + [
        f"  {role}: {listing(names)}" for role, names in by_role.items()
    ]


def encoding_step(
    graph: tfgnn.GraphTensor, key: str, layout: SetLayout, fitted_on: np.ndarray | None
) -> dict[str, Any]:
    """The "encode_columns" step for a set of the raw graph, fitted on these graphs or on all."""
    which, own = ("edge_set", ends_of(key)[1]) if ":" in key else ("node_set", key)
    piece = getattr(graph, f"{which}s")[own]
    kinds = {name: layout.roles[columns[0]] for name, columns in layout.feature_columns().items()}
    features = {name: piece[name] for name in kinds}
    if fitted_on is not None:
        rows = np.flatnonzero(np.isin(graphs.graph_ids(piece), fitted_on))
        features = {name: tf.gather(values, rows) for name, values in features.items()}
    options = encoders.fit_step(features, {k: COLUMN_KINDS[v].encoding for k, v in kinds.items()})
    if [encoder["kind"] for encoder in options["encoders"]] == ["id"]:
        options["encoders"][0]["required"] = True
    return {"name": "encode_columns", which: own, **options}


def state_names(graph: tfgnn.GraphTensor, spec: graphs.DataSpec) -> list[str] | None:
    """The table column behind each column of the node states; None unless that is all they are."""
    steps = [s for s in spec.transforms if s.get("node_set") == spec.node_set and "encoders" in s]
    if not steps or "tables" not in spec.details:
        return None
    columns, names = SetLayout(**spec.details["tables"][spec.node_set]).feature_columns(), []
    for encoder in steps[0]["encoders"]:
        own = [name for feature in encoder["features"] for name in columns[feature]]
        if len(own) == 1:
            names += own * encoder["width"]
        else:
            names += own + [own[number] for number in encoder["flagged"]]
    return names if len(names) == graphs.states(graph.node_sets[spec.node_set]).shape[1] else None
