"""Working out from tables what the task, the labels, the split and the features are."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tfzoo import tasks
from tfzoo.data.base import Data
from tfzoo.data.formats.tables import features, targets
from tfzoo.data.formats.tables.assembling import raw_graph
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS
from tfzoo.data.formats.tables.layout import Tables, ends_of
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.problems.edge import edge_data
from tfzoo.data.problems.graph import graph_data
from tfzoo.data.problems.link import link_data
from tfzoo.data.problems.node import node_data
from tfzoo.data.problems.unsupervised import unsupervised_data
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, check_choice

# Each task's builder, and whether it works with a label, without one, or both.
_BUILDERS: dict[str, tuple[Callable[..., Data], tuple[bool, ...]]] = {
    "node": (node_data, (True,)),
    "graph": (graph_data, (True,)),
    "edge": (edge_data, (True,)),
    "link": (link_data, (False,)),
    "unsupervised": (unsupervised_data, (True, False)),
}
TASKS = tuple(_BUILDERS)
# One column, several, or none.
Names = str | Sequence[str] | None


class ProblemBuilder:
    """Gathers the task, labels, split and features of some tables, and builds their `Data`.

    Attributes:
      home: The table with the label.
      taken: By table, what the columns that are no features are for.
    """

    def __init__(
        self, tables: Tables, graph_table: "Source | None", label: Names, task: str | None
    ) -> None:
        label = _listed(label)
        self.tables, self.all = tables, {**tables.nodes, **tables.edges}
        if graph_table is not None:
            self.all["graphs"] = read_table(graph_table, "the graph table")
        self.home: str
        self.home, self.columns = (
            _find_label(self.all, label) if label else (next(iter(tables.nodes)), [])
        )
        self.task = task = task or _default_task(tables, self.home, self.columns)
        self.rows = tasks.TASKS[task].rows
        if bool(label) not in _BUILDERS[task][1]:
            raise InputError(f"A {task} task {'takes no' if label else 'needs a'} label column.")
        if label and (self.rows == "pair") != (self.home in tables.edges):
            raise InputError(f"A {task} task cannot have its label in {self.all[self.home].name}.")
        self.taken: dict[str, dict[str, str]] = {key: {} for key in self.all}
        self.forced: dict[str, dict[str, str]] = {key: {} for key in self.all}
        self.labels: targets.Labels | None = None
        self.split: Split | None = None

    def overrule(self, ignore: Names, roles: Mapping[str, str]) -> None:
        """Notes the columns that the user has left out, or given a role."""
        for name in _listed(ignore):
            for key, column in _find_column(self.all, name).items():
                self.taken[key][column] = "left out (as asked)"
        for name, role in roles.items():
            check_choice("role", role, COLUMN_KINDS.keys() - {"id"})
            for key, column in _find_column(self.all, name).items():
                self.forced[key][column] = role

    def read_labels(self, kind: str | None, split: str | None, seed: int) -> None:
        """Also the split. Neither one's columns become features."""
        if not self.columns:
            return
        table, taken = self.all[self.home], self.taken[self.home]
        spare = (name for name in table.columns if name not in (*self.columns, *taken))
        found = (name for name in spare if targets.is_split_column(table, name))
        split = table.column(split) if split else next(found, None)
        if self.rows == "graph":
            table = targets.row_for_each_graph(self.tables, table, self.columns + _listed(split))
        self.labels = targets.read_labels(table, self.columns, kind)
        # An edge task draws its own split, which keeps a pair's edges together.
        if split or self.rows != "pair":
            self.split = targets.read_split(table, split, self.labels, seed)
        taken.update(dict.fromkeys(_listed(split), "split"))
        taken.update(dict.fromkeys(self.columns, f"label ({self.labels.describe()})"))

    def choose_features(self, node_ids: bool | None, edge_features: bool) -> list[str]:
        """Gives each layout its roles, and returns the lines that report them."""
        lines = []
        for key, layout in self.tables.layouts.items():
            table, taken = self.all[key], self.taken[key]
            if layout.keys.get("weight") in taken:
                del layout.keys["weight"]
            for role, column in layout.keys.items():
                if key == self.home and column in self.columns:
                    raise InputError(f"{table.name}: the label {column!r} is also the {role}.")
            if key in self.tables.edges and not edge_features:
                spare = set(table.columns) - {*layout.keys.values(), *taken}
                taken.update(dict.fromkeys(spare, "left out (edge features are off)"))
            labels = self._labels_of_rows(key)
            lines += features.choose_columns(table, layout, taken, self.forced[key], labels)
            is_bare = not layout.roles and "graph" not in layout.keys
            if key in self.tables.nodes and (is_bare if node_ids is None else node_ids):
                layout.roles[layout.keys["id"]] = "id"
                lines.append("  each id gets a learned vector")
        if self.labels and not self.labels.known.all():
            unknown = (~self.labels.known).sum()
            lines.append(f"{unknown:,} rows have no label, and are left to predict.")
        return lines

    def _labels_of_rows(self, key: str) -> targets.Labels | None:
        """For a table whose columns could repeat them. A node has its graph's."""
        if self.labels and self.rows == "graph" and key in self.tables.nodes:
            owner, _ = self.tables.graph_numbers(key)
            return dataclasses.replace(self.labels, values=self.labels.values[owner])
        return self.labels if key == self.home else None

    def build(self, directed: bool, edge_features: bool, seed: int) -> Data:
        """The data, once labels and features are chosen."""
        tables, task, labels = self.tables, self.task, self.labels
        graph, _ = raw_graph(tables, separate=self.rows == "graph")
        fitted_on = self.split.train if self.split and self.rows == "graph" else None
        encoded = {k: v for k, v in tables.layouts.items() if k in tables.nodes or edge_features}
        steps = [features.encoding_step(graph, *named, fitted_on) for named in encoded.items()]
        steps += [] if directed else [{"name": "undirected"}]
        layouts = {key: dataclasses.asdict(layout) for key, layout in tables.layouts.items()}
        given: dict[str, Any] = {"transforms": tuple(steps), "seed": seed}
        given["details"] = {"tables": layouts, "label": self.columns}
        if labels:
            given.update(labels=labels.values, kind=labels.kind, names=labels.names)
            given["split"] = self.split
        if task == "node":
            given["node_set"] = self.home
        elif self.rows == "pair":
            source, name, target = ends_of(self.home if labels else next(iter(tables.edges)))
            given.update(edge_set=name, undirected=not directed and source == target)
        data = _BUILDERS[task][0](graph, **given)
        kind = data.spec.node_set
        ids = {"ids": tables.graph_numbers(kind)[1] if self.rows == "graph" else tables.ids(kind)}
        ids.update({"target_ids": tables.ids(target)} if task == "link" else {})
        arrays: dict[str, Any] = {key: np.asarray(own, object) for key, own in ids.items()}
        return dataclasses.replace(data, **arrays)


def _listed(names: Names) -> list[str]:
    if isinstance(names, list | tuple):
        return [str(name) for name in names]
    return [] if names is None else [str(names)]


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
