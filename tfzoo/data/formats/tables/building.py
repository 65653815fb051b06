"""Working out from tables what the task, the labels, the split and the features are."""

import collections
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfzoo import tasks
from tfzoo.data.base import Data
from tfzoo.data.formats.tables import edge_steps, features, leaks, targets
from tfzoo.data.formats.tables.assembling import node_index, raw_graph, row_hashes
from tfzoo.data.formats.tables.ends import name_two_kinds
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS, guess_kind
from tfzoo.data.formats.tables.layout import SetLayout, Tables, ends_of
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.tables.times import time_numbers
from tfzoo.data.problems.edge import edge_data
from tfzoo.data.problems.graph import graph_data
from tfzoo.data.problems.link import link_data
from tfzoo.data.problems.node import node_data
from tfzoo.data.problems.unsupervised import unsupervised_data
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, check_choice

# One column, several, or none.
Names = str | Sequence[str] | None


class _Problem(NamedTuple):
    build: Callable[..., Data]
    takes_label: bool = True
    needs_label: bool = True
    takes_time: bool = False


_PROBLEMS = {
    "node": _Problem(node_data),
    "graph": _Problem(graph_data),
    "edge": _Problem(edge_data),
    "link": _Problem(link_data, takes_label=False, needs_label=False, takes_time=True),
    "unsupervised": _Problem(unsupervised_data, needs_label=False),
}
TASKS = tuple(_PROBLEMS)
_GRAPHS = "graphs"


class ProblemBuilder:
    """Gathers the task, labels, split and features of some tables, and builds their `Data`.

    Args:
      tables: Of the nodes and edges.
      graph_table: A row a graph, if the label is there.
      label: Its columns.
      task: One of `TASKS`; by default where the label is.

    Attributes:
      home: The key of the table whose rows are predicted.
      taken: By table, what the columns that are no features are for.
      forced: By table, the kinds of column that the user chose.
      times: By dated table, the time of each row.
    """

    def __init__(
        self, tables: Tables, graph_table: "Source | None", label: Names, task: str | None
    ) -> None:
        self.tables = tables
        self.all = tables.nodes | tables.edges
        if graph_table is not None:
            self.all[_GRAPHS] = read_table(graph_table, "the graph table")
        self.home, self.columns = _find_label(self.all, listed(label))
        self.task = task = task or _default_task(tables, self.home, self.columns)
        self.rows = tasks.TASKS[task].rows
        if not self.columns and _PROBLEMS[task].needs_label:
            raise InputError(f"A {task} task needs the label's column.")
        if self.columns and not _PROBLEMS[task].takes_label:
            raise InputError(f"A {task} task takes no label: it predicts the edges themselves.")
        if graph_table is not None and (self.home, self.rows) != (_GRAPHS, "graph"):
            raise InputError("graph_table is for a graph task whose label is in that table.")
        if not self.columns and self.rows == "pair":
            self.home = next(iter(tables.edges))
        if (self.rows == "pair") != (self.home in tables.edges):
            raise InputError(f"A {task} task cannot have its label in {self.all[self.home].name}.")
        self.taken: dict[str, dict[str, str]] = {key: {} for key in self.all}
        self.forced: dict[str, dict[str, str]] = {key: {} for key in self.all}
        self.labels: targets.Labels | None = None
        self.split: Split | None = None
        self.edge_parts: np.ndarray | None = None
        self.unlabelled: str | None = None
        self.times: dict[str, np.ndarray] = {}

    def overrule(self, ignore: Names, roles: Mapping[str, str]) -> None:
        """Notes the columns that the user has left out, or given a kind.

        Args:
          ignore: Columns. A struct's name stands for all its fields.
          roles: The name of a kind by column.
        """
        for name in listed(ignore):
            fields = [c for t in self.all.values() for c in t.columns if c.startswith(f"{name}.")]
            is_struct = fields and not any(table.find(name) for table in self.all.values())
            for own in fields if is_struct else [name]:
                for key, column in _find_column(self.all, own).items():
                    self.taken[key][column] = "left out (as asked)"
        for name, role in roles.items():
            check_choice("role", role, COLUMN_KINDS.keys() - {"id"})
            for key, column in _find_column(self.all, name).items():
                self.forced[key][column] = role

    def read_sample_weights(self, name: str) -> np.ndarray:
        """A weight for each label, from a column that is then no feature.

        Args:
          name: A column of the table with the label.
        """
        table = self.all[self.home]
        column = table.column(name)
        self.taken[self.home][column] = "sample weight"
        if self.rows == "graph":
            table = targets.row_for_each_graph(self.tables, table, [column])
        return table.numbers(column)

    def read_time(self, name: str) -> None:
        """The times of the edges, from a column that is then no feature.

        Args:
          name: A column of the edges to predict. Other edge tables may have it too.
        """
        if not _PROBLEMS[self.task].takes_time:
            raise InputError(f"time is for node, edge and link tasks, not a {self.task} task.")
        for key, table in self.tables.edges.items():
            column = table.column(name) if key == self.home else table.find(name)
            if column:
                self.taken[key][column] = "time"
                self.times[key] = time_numbers(table, column)
                if key == self.home and self.users_and_items:
                    self.tables.layouts[key].keys["time"] = column

    def read_labels(
        self, kind: str | None, unlabelled: object, split: str | None, seed: int
    ) -> None:
        """Also the split. Neither one's columns become features.

        Args:
          kind: Of the label.
          unlabelled: What stands for no label, besides an empty cell.
          split: The column of parts, if the user named one.
          seed: For the parts that no column gives.
        """
        table = self.all[self.home]
        taken = self.taken[self.home]
        version = self.tables.format_version
        unused = {"kind": kind, "unlabelled": unlabelled, "split": split}
        for option, value in unused.items() if not self.columns and version > 1 else ():
            if value is not None and (option, self.rows) != ("split", "pair"):
                raise InputError(f"{option} needs a label, and this {self.task} task has none.")
        if not self.columns and (self.rows != "pair" or version == 1):
            return
        keys = self.tables.layouts[self.home].keys.values() if self.home != _GRAPHS else ()
        parts = targets.split_columns(table, split, {*self.columns, *taken, *keys}, version > 1)
        taken.update(dict.fromkeys(parts, "split"))
        if not self.columns:
            self.edge_parts = targets.read_parts(table, parts) if parts else None
            return
        if self.rows == "graph":
            table = targets.row_for_each_graph(self.tables, table, self.columns + parts)
        self.unlabelled = None if unlabelled is None else str(unlabelled)
        table = targets.without_marker(table, self.columns, self.unlabelled, required=True)
        self.labels = targets.read_labels(table, self.columns, kind, format_version=version)
        taken.update(dict.fromkeys(self.columns, f"label ({self.labels.describe()})"))
        if version > 1:
            is_whole = parts and (targets.read_parts(table, parts)[self.labels.known] == 1).any()
            if seed and is_whole and _PROBLEMS[self.task].needs_label:
                raise InputError(f"seed draws the split, and the column {parts[0]!r} settles that.")
            hashes = row_hashes(self.tables, self.home, self.rows == "graph")
            self.split = targets.read_split(table, parts, self.labels, seed, hashes)
        elif parts or self.rows != "pair":
            self.split = targets.read_split(table, parts, self.labels, seed)

    def choose_features(self, node_ids: bool | None, edge_features: bool | None) -> list[str]:
        """Gives each layout its roles, and returns the lines that report them.

        Args:
          node_ids: Whether each id gets a learned vector; by default if there is no feature.
          edge_features: As for `from_tables`.
        """
        reads_edges = (
            self.summarizes or self.task == "edge" if edge_features is None else edge_features
        )
        lines = []
        for key, layout in self.tables.layouts.items():
            table = self.all[key]
            taken = self.taken[key]
            if layout.keys.get("weight") in taken:
                if self.tables.chosen("weight", key) and self.tables.format_version > 1:
                    name = layout.keys["weight"]
                    raise InputError(f"{table.name}: the weight {name!r} is also {taken[name]}.")
                del layout.keys["weight"]
            for role, column in layout.keys.items():
                if key == self.home and column in self.columns:
                    raise InputError(f"{table.name}: the label {column!r} is also the {role}.")
            if key in self.tables.edges and not reads_edges:
                spare = set(table.columns) - {*layout.keys.values(), *taken}
                taken.update(dict.fromkeys(spare, "left out (edge features are off)"))
            lines += self._choose_columns(key)
            is_bare = not layout.roles and "graph" not in layout.keys
            is_usual = is_bare or key in self.users_and_items
            if key in self.tables.nodes and (is_usual if node_ids is None else node_ids):
                layout.roles[layout.keys["id"]] = "id"
                lines.append("  each id gets a learned vector")
        if self.tables.format_version > 1:
            self._check_obeyed(bool(edge_features))
        if self.labels and not self.labels.known.all():
            unknown = (~self.labels.known).sum()
            lines.append(f"{unknown:,} rows have no label, and are left to predict.")
        return lines

    def _check_obeyed(self, edge_features: bool) -> None:
        layouts = self.tables.layouts
        used = {column for layout in layouts.values() for column in layout.roles}
        for column in [column for own in self.forced.values() for column in own]:
            if column not in used:
                raise InputError(
                    f"roles names {column!r}, which is no feature: it is a key, a label or left "
                    "out, or it is on edges and edge_features is off."
                )
        has_none = not any(layouts[key].roles for key in self.tables.edges)
        if edge_features and has_none and self.task != "edge":
            raise InputError("edge_features is on, and no column of the edges is a feature.")

    def _choose_columns(self, key: str) -> list[str]:
        table = self.all[key]
        layout = self.tables.layouts[key]
        said = {column: role for role, column in layout.keys.items()} | self.taken[key]
        labels = self._labels_of_rows(key)
        remarks = []
        for column in [column for column in table.columns if column not in said]:
            role = self.forced[key].get(column)
            if not role:
                role = guess_kind(table, column, self.tables.format_version)
                leak = labels and self._leak(table, column, role, labels)
                role = "repeats the label" if leak == "copy" else role
                if leak == "decides":
                    remarks.append(
                        f"  {column} alone decides the label. Unless it is known when you "
                        f"predict, give --ignore={column}."
                    )
            if role in COLUMN_KINDS:
                layout.roles[column] = role
            said[column] = role if role in COLUMN_KINDS else f"left out ({role})"
        by_role = collections.defaultdict(list)
        for column in table.columns:
            by_role[said[column]].append(column)
        uses = [f"  {role}: {targets.listing(names)}" for role, names in by_role.items()]
        return [f"{table.name}: {len(table):,} rows", *uses, *remarks, *self._edge_remarks(key)]

    def _leak(self, table: Table, column: str, role: str, labels: targets.Labels) -> str | None:
        if self.tables.format_version == 1:
            is_simple = role in ("number", "category")
            return (
                "copy" if is_simple and leaks.is_copy_in_format_1(table, column, labels) else None
            )
        can_leak = role in ("number", "category", "text", "date")
        return leaks.find_leak(table, column, role == "number", labels) if can_leak else None

    def _edge_remarks(self, key: str) -> list[str]:
        if key not in self.tables.edges:
            return []
        dropped = self.tables.dropped[key]
        lines = [f"  {dropped:,} further rows lack an end, and give no edge"] if dropped else []
        sending, _, receiving = ends_of(key)
        source, target = map(self.tables.layouts[key].keys.get, ("source", "target"))
        is_one_type = sending == receiving and sending in self.tables.implied
        if is_one_type and name_two_kinds(str(source), str(target)):
            lines.append(
                f"  {source} and {target} are taken for one kind of node, so equal ids are "
                f"the same node. For two kinds, give --edges={source}:links:{target}=FILE."
            )
        return lines

    def _labels_of_rows(self, key: str) -> targets.Labels | None:
        """For a table whose columns could repeat them. A node has its graph's."""
        if self.labels and self.rows == "graph" and key in self.tables.nodes:
            owner, _ = self.tables.graph_numbers(key)
            return dataclasses.replace(self.labels, values=self.labels.values[owner])
        return self.labels if key == self.home else None

    def build(self, directed: bool | None, edge_features: bool | None, seed: int) -> Data:
        """The data, once labels and features are chosen.

        Args:
          directed: As for `from_tables`.
          edge_features: Likewise.
          seed: For what the task itself draws.
        """
        tables = self.tables
        version = tables.format_version
        graph, _ = raw_graph(tables, separate=self.rows == "graph")
        fitted_on = self.split.train if self.split and self.rows == "graph" else None
        encoded = {
            k: v
            for k, v in tables.layouts.items()
            if k in tables.nodes or self._is_encoded(v, edge_features)
        }
        steps = [
            features.encoding_step(graph, *own, fitted_on, version, self.summarizes)
            for own in encoded.items()
        ]
        for step in steps if version > 1 else ():
            step.update({"sparse_edges": True} if step["sparse"] and "edge_set" in step else {})
        layouts = {key: dataclasses.asdict(layout) for key, layout in tables.layouts.items()}
        details: dict[str, Any] = {"tables": layouts, "label": self.columns}
        if version > 1:
            known = {key: features.known_shares(graph, key, steps) for key in encoded}
            for users in self.users_and_items[:1]:
                _allow_new_ids(users, steps, known)
            details.update(tables_version=version, known=known, unlabelled=self.unlabelled)
            details["split"] = [
                name for name, use in self.taken[self.home].items() if use == "split"
            ]
        before: list[edge_steps.Step] = []
        after: list[edge_steps.Step] = []
        notes: list[str] = []
        if self.summarizes:
            with_columns = {
                ends_of(key)[1]
                for key in tables.edges
                if tables.layouts[key].roles or "weight" in tables.layouts[key].keys
            }
            classes = {}
            if self.rows == "node" and self.labels and self.split:
                classes[self.home] = edge_steps.training_classes(self.labels, self.split.train)
            before, after, notes = edge_steps.summary_steps(graph, with_columns, directed, classes)
            if not edge_features and encoded.keys() & tables.edges.keys():
                before.append({"name": "drop_edge_states"})
        steps += [*before, *[{"name": "undirected"}] * (not directed), *after]
        given: dict[str, Any] = {"transforms": tuple(steps), "seed": seed, "details": details}
        if self.labels:
            given.update(labels=self.labels.values, kind=self.labels.kind, names=self.labels.names)
            given.update({} if self.split is None else {"split": self.split, "seed": 0})
        ids = {}
        if self.rows == "pair":
            source, name, target = ends_of(self.home)
            is_symmetric = not directed and source == target
            if {"name": "edge_summary", "edge_set": name, "end": "source"} in before:
                is_symmetric = is_symmetric and edge_steps.is_listed_both_ways(graph, name)
            given.update(edge_set=name, undirected=is_symmetric)
            ids["target_ids"] = tables.ids(target)
            if not self.labels and version > 1:
                given["ids"] = [node_index(tables, kind) for kind in (source, target)]
                given["edge_parts"] = self.edge_parts
                given["recommend"] = bool(self.users_and_items)
            if self.times:
                given["times"] = {ends_of(key)[1]: own for key, own in self.times.items()}
        elif self.task == "node":
            given["node_set"] = self.home
        data = _PROBLEMS[self.task].build(graph, **given)
        kind = data.spec.node_set
        ids["ids"] = tables.graph_numbers(kind)[1] if self.rows == "graph" else tables.ids(kind)
        arrays: dict[str, Any] = {key: np.asarray(own, object) for key, own in ids.items()}
        by_type = {name: np.asarray(tables.ids(name), object) for name in tables.nodes}
        spec = data.spec
        if self.summarizes and spec.target.kind == "class" and len(spec.target.names) == 2:
            is_first_rare = np.mean(data.labels[data.split.train] == 0) < 1 / 3
            spec = dataclasses.replace(
                spec, target=dataclasses.replace(spec.target, positive=int(not is_first_rare))
            )
        return dataclasses.replace(
            data,
            spec=spec,
            notes=(*notes, *data.notes, *self._time_remarks()),
            ids_by_type=by_type,
            **arrays,
        )

    @property
    def summarizes(self) -> bool:
        """Whether nodes get the inputs of the table model: quantile bins and edge summaries."""
        return self.tables.format_version > 1 and _PROBLEMS[self.task].needs_label

    @property
    def users_and_items(self) -> tuple[str, ...]:
        """Their two node types if the task is to recommend, and otherwise none."""
        is_link = self.rows == "pair" and not self.columns and self.tables.format_version > 1
        kinds = ends_of(self.home)[::2] if is_link else ()
        return kinds if len(set(kinds)) == 2 else ()

    def _is_encoded(self, layout: SetLayout, edge_features: bool | None) -> bool:
        if edge_features is not None:
            return edge_features
        return self.task == "edge" or (self.summarizes and bool(layout.roles))

    def _time_remarks(self) -> list[str]:
        if self.home == _GRAPHS or {"split", "time"} & {*self.taken[self.home].values()}:
            return []
        table = self.all[self.home]
        roles = self.tables.layouts[self.home].roles
        dated = [name for name in table.columns if roles.get(name) == "date"]
        return [
            f"These rows are dated ({name}) but were split at random, so the model sees their "
            f"future and may score too well. Give --time={name}."
            for name in dated[:1] or filter(None, [table.find("time", "timestamp", "date")])
        ]


def _allow_new_ids(
    users: str, steps: Sequence[Mapping[str, Any]], known: Mapping[str, dict[str, float]]
) -> None:
    """A user is known by their links, so later tables may have none of today's."""
    encoders = [e for step in steps if step.get("node_set") == users for e in step["encoders"]]
    for encoder in [encoder for encoder in encoders if encoder["kind"] == "id"]:
        encoder.pop("required", None)
        known[users][encoder["features"][0]] = 0.0


def listed(names: Names) -> list[str]:
    """As a list of texts.

    Args:
      names: One column, several, or None.
    """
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
    if not names:
        return next(iter(tables)), []
    found = _find_column(tables, names[0])
    rivals = [key for key in found if ":" not in key and key != _GRAPHS]
    if len(rivals) > 1:
        raise InputError(f"{rivals} all have {names[0]!r}: write it as {rivals[0]}.{names[0]}.")
    home = _GRAPHS if _GRAPHS in found else next(iter(found))
    return home, [found[home], *map(tables[home].column, names[1:])]


def _default_task(tables: Tables, home: str, columns: Sequence[str]) -> str:
    if not columns:
        return "link"
    if home not in tables.nodes:
        return "edge" if home in tables.edges else "graph"
    if "graph" not in tables.layouts[home].keys:
        return "node"
    text = tables.nodes[home].text(columns[0])
    owner, ids = tables.graph_numbers(home)
    spellings = text[text != ""].groupby(owner[text != ""]).nunique()
    return "graph" if len(ids) > 1 and (spellings > 1).mean() < 0.1 else "node"
