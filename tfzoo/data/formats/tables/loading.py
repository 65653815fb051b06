"""`from_tables`: a learning problem from the tables that users have."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tfzoo.data.base import Data
from tfzoo.data.formats.database.building import Question
from tfzoo.data.formats.database.edge_tables import from_dated_tables
from tfzoo.data.formats.tables import FORMAT_VERSION
from tfzoo.data.formats.tables.building import TASKS, ProblemBuilder, listed
from tfzoo.data.formats.tables.edge_steps import with_known_labels
from tfzoo.data.formats.tables.layout import Choice, Sources, Tables
from tfzoo.data.formats.tables.reading import Source
from tfzoo.data.formats.tables.two_kinds import name_kinds
from tfzoo.data.registry import adapt
from tfzoo.errors import InputError, check_choice


def from_tables(
    nodes: Sources | None,
    edges: Sources,
    label: str | Sequence[str] | None = None,
    *,
    task: str | None = None,
    id: Choice = None,
    source: Choice = None,
    target: Choice = None,
    weight: Choice = None,
    graph_id: str | None = None,
    graph_table: Source | None = None,
    directed: bool | None = None,
    ignore: str | Sequence[str] = (),
    split: str | None = None,
    time: str | None = None,
    known_after: str | float | None = None,
    kind: str | None = None,
    unlabelled: str | int | None = None,
    sample_weight: Any = None,
    roles: Mapping[str, str] | None = None,
    node_ids: bool | None = None,
    edge_features: bool | None = None,
    known_labels: bool | str = False,
    estimate: str | None = None,
    seed: int = 0,
    verbose: bool = True,
    format_version: int = FORMAT_VERSION,
    **options: Any,
) -> Data:
    """Data from DataFrames, or from the files that `read_table` takes.

    Columns match in any letter case. An option that the task cannot obey is refused.

    Args:
      nodes: A row a node; several tables as `{type: table}`; or None for the ids that edges name.
      edges: A row an edge; several tables as `{"source_type:name:target_type": table}`.
      label: The column to predict, or several. Rows where it is empty are left to predict.
      task: One of `TASKS`. By default it is where the label is, and "link" without one.
      id: The nodes' id column. By default it has a usual name, or holds the ids that edges name.
        Like the next three, it may be given for each table, as `{table: column}`.
      source: The edges' column of senders. By default it has a usual name, is named after its
        node type, holds that type's ids, or comes first.
      target: The edges' column of receivers.
      weight: The edges' column of weights.
      graph_id: The nodes' column that tells separate graphs apart.
      graph_table: A row a graph, with its id and label, unless each node row repeats the label.
      directed: True sends messages from source to target only. By default they go both ways, but
        incoming and outgoing edges are counted apart if the list has a direction; False says
        that it has none.
      ignore: Columns to leave out.
      split: A column of "train", "validation" and "test". By default such a column, or masks such
        as `train_mask`; else the split is drawn by `seed` from the rows' ids.
      time: The column of dates or numbers that says when rows came to be. The latest are then held
        out. In a node or edge task each example sees only the rows strictly before its own time.
      known_after: With `time`: how long after its row's time a label is known, such as "0s" or
        "30d". Earlier labels are then inputs.
      kind: Of the label: "class", "labels" or "values".
      unlabelled: What marks a row without a label besides an empty cell, such as -1.
      sample_weight: The column, beside the label, of each row's weight in the loss and the scores;
        or an array.
      roles: Overrules what columns are taken for, as `{column: kind}`: "number", "category",
        "text", "date", "vector", "list", or a kind given to `column_kind`.
      node_ids: Whether to learn a vector for each id; by default only if there is no feature.
      edge_features: By default a node, edge or graph task gives each node a summary of its
        edges' other columns. True also keeps them on the edges, for a model that reads them
        there; False leaves them out.
      known_labels: Whether the model "tabular" may read the labels of a node's neighbours. "auto",
        the default of `tfzoo train`, does so where that is safe and of use.
      estimate: For values, "mean" or "median"; by default the median if their tail is heavy.
      seed: For the split.
      verbose: Whether to print what each column is used for.
      format_version: 1 reads, splits and encodes as for workdirs of stored format 1.
      **options: Those of every data set, such as `sampler` and `augment`.

    Example:
      >>> nodes = pd.DataFrame({"id": range(8), "age": [31, 45] * 4, "team": list("aaaabbbb")})
      >>> edges = pd.DataFrame({"source": [0, 1, 4, 5], "target": [2, 3, 6, 7]})
      >>> tfzoo.from_tables(nodes, edges, "team", verbose=False).spec.target.names
      ('a', 'b')
    """
    check_choice("task", task, (None, *TASKS))
    check_choice("format_version", format_version, range(1, FORMAT_VERSION + 1))
    keys = {"id": id, "source": source, "target": target, "weight": weight, "graph": graph_id}
    reserved = [*listed(label), *listed(ignore), *listed(split), *listed(time)]
    reserved += [own.strip().rpartition(".")[2] for name in listed(time) for own in name.split(",")]
    reserved += [sample_weight] if isinstance(sample_weight, str) else []
    if format_version > 1 and not label and task in (None, "link") and not graph_id:
        nodes, edges = name_kinds(nodes, edges, keys, reserved)
    tables = Tables(nodes, edges, None, format_version, reserved, **keys)
    if not any(map(len, tables.edges.values())):
        raise InputError(f"{next(iter(tables.edges.values())).name} has no rows.")
    builder = ProblemBuilder(tables, graph_table, label, task)
    builder.overrule(ignore, roles or {})
    if time is not None and builder.columns:
        question = Question(
            builder.home,
            builder.columns,
            kind,
            unlabelled,
            split,
            known_after,
            sample_weight,
            estimate,
            seed,
        )
        settings = {"directed": directed, "node_ids": node_ids, "known_labels": known_labels}
        data = from_dated_tables(builder, time, question, edge_features, **settings, **options)
        if verbose:
            print(data)
        return data
    if known_after is not None:
        raise InputError("known_after needs a label, and its rows' times: name them with --time.")
    if isinstance(sample_weight, str):
        sample_weight = builder.read_sample_weights(sample_weight)
    if time is not None:
        builder.read_time(time)
    builder.read_labels(kind, unlabelled, split, seed)
    notes = builder.choose_features(node_ids, edge_features)
    notes.append(f"Edges are {'directed' if directed else 'undirected'}.")
    data = builder.build(directed, edge_features, seed)
    data = dataclasses.replace(data, notes=(*notes, *data.notes))
    check_choice("known_labels", known_labels, (False, True, "auto"))
    if known_labels:
        data = with_known_labels(data, is_required=known_labels is True)
    estimate = estimate or ("auto" if builder.summarizes else None)
    data = adapt(data, sample_weight=sample_weight, estimate=estimate, **options)
    if verbose:
        print(data)
    return data


read_quietly = functools.partial(from_tables, nodes=None, verbose=False)
