"""`from_tables`: a learning problem from the tables that users have."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfzoo.data.base import Data
from tfzoo.data.collection import graph_data
from tfzoo.data.edges import edge_data
from tfzoo.data.links import LinkData, link_data
from tfzoo.data.nodes import node_data
from tfzoo.data.registry import DATASETS, adapt
from tfzoo.data.splits import Split
from tfzoo.data.tables import features, targets
from tfzoo.data.tables.layout import Sources, Tables, ends_of
from tfzoo.data.tables.reading import Source, Table, read_table
from tfzoo.data.tables.roles import ROLES
from tfzoo.data.unsupervised import unsupervised_data
from tfzoo.errors import InputError, check_choice

TASKS = ("node", "graph", "edge", "link", "unsupervised")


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
      verbose: Whether to print what was understood.
      **options: Those of every data set, such as `sampler` and `augment`.
    """
    check_choice("task", task, (None, *TASKS))
    tables = Tables(
        nodes, edges, id=id, source=source, target=target, weight=weight, graph=graph_id
    )
    everything = {**tables.nodes, **tables.edges}
    if graph_table is not None:
        everything["graphs"] = read_table(graph_table, "the graph table")
    if not any(map(len, tables.edges.values())):
        raise InputError(f"{next(iter(tables.edges.values())).name} has no rows.")
    wanted = _listed(label)
    home, columns = _find_label(everything, wanted) if wanted else (next(iter(tables.nodes)), [])
    task = task or _default_task(tables, home, columns)
    if task in ("node", "graph", "edge") and not columns:
        raise InputError(f"A {task} task needs the label's column.")
    if columns and task == "link":
        raise InputError("A link task takes no label: the edges themselves are what it predicts.")
    if columns and (task == "edge") != (home in tables.edges):
        raise InputError(
            f"The label is in {everything[home].name}, which does not fit a {task} task."
        )

    edge_features = task == "edge" if edge_features is None else edge_features
    taken: dict[str, dict[str, str]] = {key: {} for key in everything}
    for name in _listed(ignore):
        for key, column in _find_column(everything, name).items():
            taken[key][column] = "left out (as asked)"
    forced: dict[str, dict[str, str]] = {key: {} for key in everything}
    for name, role in (roles or {}).items():
        check_choice("role", role, ROLES)
        for key, column in _find_column(everything, name).items():
            forced[key][column] = role

    labels = parts = None
    if columns:
        labelled = everything[home]
        found = [name for name in labelled.columns if name not in (*columns, *taken[home])]
        found = [name for name in found if targets.is_split_column(labelled, name)]
        split = labelled.column(split) if split else next(iter(found), None)
        taken[home].update({split: "split"} if split else {})
        if task == "graph":
            labelled = targets.row_for_each_graph(
                tables, labelled, [*columns, *filter(None, [split])]
            )
        labels = targets.read_labels(labelled, columns, kind)
        parts = targets.read_split(labelled, split, labels, seed)
        taken[home].update(dict.fromkeys(columns, f"label ({labels.describe()})"))

    lines = []
    for key, layout in tables.layouts.items():
        table = everything[key]
        for role, column in list(layout.keys.items()):
            if column in taken[key] and role == "weight":
                del layout.keys[role]
            elif column in columns and key == home:
                raise InputError(
                    f"{table.name}: {column!r} cannot be both the label and the {role}."
                )
        if key in tables.edges and not edge_features:
            spare = set(table.columns) - {*layout.keys.values(), *taken[key]}
            taken[key].update(dict.fromkeys(spare, "left out (edge features are off)"))
        own_labels = labels if key == home and task != "graph" else None
        lines += features.choose_columns(table, layout, taken[key], forced[key], own_labels)
        wants_ids = (
            not layout.roles and "graph" not in layout.keys if node_ids is None else node_ids
        )
        if key in tables.nodes and wants_ids:
            layout.roles[layout.keys["id"]] = "id"
            lines.append("  each id gets a learned vector")

    graph, _ = tables.graph(separate=task == "graph")
    steps = _steps(tables, graph, parts if task == "graph" else None, directed, edge_features)
    layouts = {key: dataclasses.asdict(layout) for key, layout in tables.layouts.items()}
    spec: dict[str, Any] = {
        "transforms": tuple(steps),
        "details": {"tables": layouts, "label": columns},
    }
    node_set = home if home in tables.nodes else ends_of(next(iter(tables.edges)))[0]
    if labels:
        given = {"kind": labels.kind, "names": labels.names, **spec}
        if task == "edge":
            data = edge_data(
                graph,
                labels.values,
                parts if split else None,
                edge_set=ends_of(home)[1],
                undirected=not directed,
                seed=seed,
                **given,
            )
        else:
            build: Any = {"graph": graph_data, "unsupervised": unsupervised_data}.get(
                task, node_data
            )
            given.update({"node_set": node_set} if task == "node" else {})
            data = build(graph, labels.values, parts, **given)
        lines.append(f"{(~labels.known).sum():,} rows have no label, and are left to predict.")
    elif task == "link":
        data = link_data(
            graph,
            edge_set=ends_of(next(iter(tables.edges)))[1],
            undirected=not directed,
            seed=seed,
            **spec,
        )
    else:
        data = unsupervised_data(graph, seed=seed, **spec)
    ids = tables.graph_numbers(node_set)[1] if task == "graph" else tables.ids(data.spec.node_set)
    if isinstance(data, LinkData):
        target_ids = np.asarray(tables.ids(data.relation.target), object)
        data = dataclasses.replace(data, target_ids=target_ids)
    lines.append(f"Edges are {'directed' if directed else 'undirected'}.")
    data = adapt(
        dataclasses.replace(data, ids=np.asarray(ids, object), notes=tuple(lines)), **options
    )
    if verbose:
        print(data)
    return data


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return (
        [str(name) for name in names]
        if isinstance(names, list | tuple)
        else [str(names)][: names is not None]
    )


def _find_column(tables: Mapping[str, Table], name: str) -> dict[str, str]:
    """The tables that have a column, with its spelling there. "type.column" picks one."""
    found = {key: table.find(name) for key, table in tables.items()}
    prefix, _, rest = name.partition(".")
    if not any(found.values()) and prefix in tables:
        return {prefix: tables[prefix].column(rest)}
    if not any(found.values()):
        next(iter(tables.values())).column(name)
    return {key: column for key, column in found.items() if column}


def _find_label(tables: Mapping[str, Table], names: Sequence[str]) -> tuple[str, list[str]]:
    found = _find_column(tables, names[0])
    rivals = [key for key in found if ":" not in key and key != "graphs"]
    if len(rivals) > 1:
        raise InputError(f"{rivals} all have {names[0]!r}: write it as {rivals[0]}.{names[0]}.")
    home = "graphs" if "graphs" in found else next(iter(found))
    return home, [found[home], *map(tables[home].column, names[1:])]


def _default_task(tables: Tables, home: str, columns: Sequence[str]) -> str:
    if not columns:
        return "link"
    if home not in tables.nodes:
        return "edge" if home in tables.edges else "graph"
    if "graph" not in tables.layouts[home].keys:
        return "node"
    text, (owner, ids) = tables.nodes[home].text(columns[0]), tables.graph_numbers(home)
    spellings = text[text != ""].groupby(owner[text != ""]).nunique()
    return "graph" if len(ids) > 1 and (spellings > 1).mean() < 0.1 else "node"


def _steps(
    tables: Tables, graph: Any, parts: Split | None, directed: bool, edge_features: bool
) -> list[dict[str, Any]]:
    fitted_on, steps = None if parts is None else parts.train, []
    for key, layout in tables.layouts.items():
        if key in tables.nodes:
            steps.append(
                features.encoding_step(graph.node_sets[key], layout, fitted_on, node_set=key)
            )
        elif edge_features:
            name = ends_of(key)[1]
            steps.append(
                features.encoding_step(graph.edge_sets[name], layout, fitted_on, edge_set=name)
            )
    return steps if directed else [*steps, {"name": "undirected"}]


@functools.wraps(from_tables)
def _load(data_dir: Any, edges: Sources, nodes: "Sources | None" = None, **options: Any) -> Data:
    return from_tables(nodes, edges, verbose=False, **options)


DATASETS["tables"] = _load
