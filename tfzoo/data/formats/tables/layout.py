"""Which columns of which tables make a graph. Training finds out, and prediction repeats it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.errors import InputError, check_choice, choose

Sources: TypeAlias = "Source | Mapping[Any, Source]"

MAX_NODES, MAX_EDGES = 20_000_000, 100_000_000
# With more numeric columns than this, they travel as one matrix and not as an input each.
_SEPARATE_NUMBERS = 32
_MATRIX = "numbers"

_ID = ("id", "node_id", "node", "vertex", "key")
_SOURCE = ("source", "src", "from", "source_id", "src_id", "from_id", "head", "start")
_TARGET = ("target", "dst", "to", "target_id", "dst_id", "to_id", "tail", "end", "dest")


@dataclasses.dataclass
class SetLayout:
    """One table's columns by what they are for.

    Attributes:
      keys: The column for each of "id", "source", "target", "weight" and "graph" that it has.
      roles: Of its feature columns.
    """

    keys: dict[str, str]
    roles: dict[str, str] = dataclasses.field(default_factory=dict)

    def feature_columns(self) -> dict[str, list[str]]:
        """The raw graph's features, each with the columns that it holds."""
        numbers = [name for name, role in self.roles.items() if role == "number"]
        joined = numbers if len(numbers) > _SEPARATE_NUMBERS else []
        features = {_MATRIX: joined} if joined else {}
        for name in [name for name in self.roles if name not in joined]:
            feature = name.replace(".", "_").lstrip("#")
            while feature in (*features, tfgnn.HIDDEN_STATE, graphs.WEIGHT, ""):
                feature += "_"
            features[feature] = [name]
        return features

    def features(self, table: Table) -> dict[str, tf.Tensor]:
        """The raw values of this table, or of a later one like it."""
        features = {}
        for feature, names in self.feature_columns().items():
            kind = choose("kind of column", self.roles[names[0]], COLUMN_KINDS)
            values = [kind.raw_values(table, table.column(name)) for name in names]
            features[feature] = values[0] if len(names) == 1 else tf.stack(values, axis=1)
        if "weight" in self.keys:
            column = table.column(self.keys["weight"])
            weight = table.numbers(column, required=True)
            if (weight < 0).any():
                table.fail(column, weight < 0, "is negative, and weights cannot be.")
            features[graphs.WEIGHT] = tf.constant(weight, tf.float32)
        return features


def ends_of(edge_key: str) -> tuple[str, str, str]:
    """The source type, name and target type in "author:writes:paper"."""
    parts = edge_key.split(":")
    if len(parts) != 3:
        raise InputError(f"Name an edge table source_type:name:target_type, not {edge_key!r}.")
    return parts[0], parts[1], parts[2]


class Tables:
    """A graph's node tables by type, and its edge tables by "source type:name:target type".

    Args:
      nodes: A table, several by type, or None. A type without one has the ids that edges name.
      edges: A table, or several.
      known: The `layouts` from training.
      **chosen: Columns for "id", "source", "target", "weight" and "graph"; None to find them.
    """

    def __init__(
        self,
        nodes: "Sources | None",
        edges: Sources,
        known: Mapping[str, Mapping[str, Any]] | None = None,
        /,
        **chosen: str | None,
    ) -> None:
        if not isinstance(nodes, Mapping):
            nodes = {} if nodes is None else {graphs.NODES: nodes}
        if not isinstance(edges, Mapping):
            kind = next(iter(nodes), graphs.NODES)
            edges = {f"{kind}:{graphs.EDGES}:{kind}": edges}
        self._known = {key: SetLayout(**layout) for key, layout in (known or {}).items()}
        self._chosen = {role: column for role, column in chosen.items() if column is not None}
        self.nodes = {kind: read_table(table, f"the {kind} table") for kind, table in nodes.items()}
        self.layouts = {kind: self._node_layout(kind, table) for kind, table in self.nodes.items()}
        self.edges: dict[str, Table] = {}
        for key, source in edges.items():
            key = key if isinstance(key, str) else ":".join(key)
            self.edges[key], self.layouts[key] = self._edge_table(key, source)
        for kind in self.nodes if "id" not in self._chosen and not self._known else ():
            self._follow_edges(kind)
        types = {kind for key in self.edges for kind in ends_of(key)[::2]}
        for kind in sorted(types - self.nodes.keys()):
            self.nodes[kind] = self._named_by_edges(kind)
            self.layouts[kind] = self._node_layout(kind, self.nodes[kind])
        self._check()

    def _check(self) -> None:
        for key in self._known if self._known.keys() != self.layouts.keys() else ():
            check_choice("table", key, self.layouts)
        for key in self.layouts if self._known else ():
            check_choice("table", key, self._known)
        names = [ends_of(key)[1] for key in self.edges]
        if len(set(names)) < len(names):
            raise InputError(f"Edge tables need names of their own, not {names}.")
        for key, table in (self.nodes | self.edges).items():
            if len(table) > (limit := MAX_NODES if key in self.nodes else MAX_EDGES):
                raise InputError(f"{table.name} has {len(table):,} rows; the limit is {limit:,}.")
            if key in self.nodes and not len(table):
                raise InputError(f"{table.name} has no rows.")

    def _column(self, key: str, table: Table, role: str, *usual: str) -> str | None:
        """What the user chose, or else training had, or else has a usual name."""
        if role in self._chosen:
            is_optional = role in ("weight", "graph") and ":" in key
            name = self._chosen[role]
            return table.find(name) if is_optional else table.column(name)
        if key in self._known:
            before = self._known[key].keys.get(role)
            return before and table.column(before, *usual)
        return table.find(*usual)

    def _layout(self, key: str, keys: Mapping[str, str | None]) -> SetLayout:
        known = self._known.get(key, SetLayout({}))
        return SetLayout({role: name for role, name in keys.items() if name}, dict(known.roles))

    def _node_layout(self, kind: str, table: Table) -> SetLayout:
        graph = self._column(kind, table, "graph", "graph_id", "graph")
        others = [name for name in table.columns if name != graph]
        others.sort(key=lambda name: name.startswith("unnamed") and len(others) > 2)
        name = self._column(kind, table, "id", *_ID, f"{kind}_id", kind)
        return self._layout(kind, {"id": name or next(iter(others), None), "graph": graph})

    def _edge_table(self, key: str, source: Source) -> tuple[Table, SetLayout]:
        table = read_table(source, f"the {ends_of(key)[1]} table")
        is_named = {"source", "target"} & self._chosen.keys()
        if table.delimiter and not is_named and self._starts_with_an_edge(key, table):
            table = read_table(source, header=False)
            usual = ("source", "target", "weight")
            table.frame.columns = [*usual, *table.columns[3:]][: len(table.columns)]
        graph_names = [
            layout.keys["graph"] for layout in self.layouts.values() if "graph" in layout.keys
        ]
        keys = {
            "source": self._column(key, table, "source", *_SOURCE),
            "target": self._column(key, table, "target", *_TARGET),
            "weight": self._column(key, table, "weight", "weight", "weights"),
            "graph": table.find(*graph_names),
        }
        if "weight" in self._chosen and not (keys["weight"] or ends_of(key)[1] != graphs.EDGES):
            table.column(self._chosen["weight"])
        unused = [name for name in table.columns if name not in keys.values()]
        spare = iter(
            [n for n in unused if n != table.find("unnamed 1", "Unnamed: 0", "id", "edge_id")]
            if len(unused) > 2
            else unused
        )
        for end in ("source", "target"):
            keys[end] = keys[end] or next(spare, None)
            if not keys[end]:
                raise InputError(f"{table.name} needs a {end} column; it has {table.columns}.")
        return table, self._layout(key, keys)

    def _starts_with_an_edge(self, key: str, table: Table) -> bool:
        first = table.columns[:2]
        if first == ["0", "1"] and table.delimiter == ",":
            raise InputError(
                f"{table.name} starts with 0,1, which may be an edge or a header. Put the line "
                "source,target above an edge, or for a header give --source=0 --target=1."
            )
        for kind, name, column in zip(ends_of(key)[::2], first, table.columns, strict=False):
            if kind in self.nodes:
                cells = self.nodes[kind].text(self.layouts[kind].keys["id"])
            else:
                cells = pd.concat([table.text(column) for column in first])
            if not (name.isdecimal() or (cells == name).any()):
                return False
        return len(first) == 2

    def _ends_in(self, kind: str) -> list[pd.Series]:
        """The edges' columns that name nodes of this type."""
        return [
            table.text(self.layouts[key].keys[end])
            for key, table in self.edges.items()
            for end, own in zip(("source", "target"), ends_of(key)[::2], strict=True)
            if own == kind
        ]

    def _follow_edges(self, kind: str) -> None:
        """If the edges name hardly any of the ids, takes the column that has all they name."""
        table, keys = self.nodes[kind], self.layouts[kind].keys
        named = {cell for cells in self._ends_in(kind) for cell in cells[:100]}
        if "id" in keys and table.text(keys["id"]).isin(named).sum() < len(named) / 2:
            fitting = (c for c in table.columns if table.text(c).isin(named).sum() == len(named))
            keys["id"] = next((c for c in fitting if table.text(c).is_unique), keys["id"])

    def _named_by_edges(self, kind: str) -> Table:
        ids = pd.Series(pd.concat(self._ends_in(kind)).unique(), name=self._chosen.get("id", "id"))
        return Table(f"the {kind} that the edges name", ids[ids != ""].to_frame())

    @property
    def has_ids_by_graph(self) -> bool:
        """Whether every table names the graph, so that ids need be unique only within each."""
        return all("graph" in layout.keys for layout in self.layouts.values())

    def ids(self, kind: str = graphs.NODES) -> pd.Series:
        """As the user wrote them."""
        return self.nodes[kind].text(self.layouts[kind].keys["id"])

    def graph_numbers(self, kind: str) -> tuple[np.ndarray, pd.Index]:
        """Each row's graph, and the graphs' ids."""
        table = self.nodes[kind]
        if len(self.nodes) > 1:
            raise InputError("A task on whole graphs takes one node table.")
        column = self.layouts[kind].keys.get("graph") or table.column("graph_id")
        if (table.text(column) == "").any():
            table.fail(column, table.text(column) == "", "")
        return pd.factorize(table.text(column))
