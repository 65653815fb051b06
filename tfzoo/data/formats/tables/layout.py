"""Which columns of which tables make a graph. Training finds out, and prediction repeats it."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables import FORMAT_VERSION
from tfzoo.data.formats.tables.edge_lists import has_no_end, read_edges
from tfzoo.data.formats.tables.ends import ENDS, USUAL_NAMES, End, by_position, find_ends
from tfzoo.data.formats.tables.files import MAX_ROWS
from tfzoo.data.formats.tables.ids import has_lost_digits, one_spelling
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.tables.times import time_numbers
from tfzoo.errors import InputError, check_choice, choose
from tfzoo.graphs.transforms.history import TIME

Sources: TypeAlias = Source | Mapping[Any, Source]

# A key column's name: for all tables, or by table as a mapping or as "table=column,...".
Choice: TypeAlias = "str | Mapping[Any, str] | None"

MAX_NODES = 20_000_000
# With more numeric columns than this, they travel as one matrix and not as an input each.
_SEPARATE_NUMBERS = 32
_MATRIX = "numbers"

_ID = ("id", "node_id", "node", "vertex", "key")
# What a DataFrame's unnamed index is called, if it holds the ids.
_INDEX = "index"


@dataclasses.dataclass
class SetLayout:
    """One table's columns by what they are for.

    Attributes:
      keys: The column for each of "id", "source", "target", "weight", "time" and "graph" it has.
      roles: Of its feature columns.
    """

    keys: dict[str, str]
    roles: dict[str, str] = dataclasses.field(default_factory=dict)

    def feature_columns(self) -> dict[str, list[str]]:
        """The raw graph's features, each with the columns that it holds."""
        numbers = [name for name, role in self.roles.items() if role == "number"]
        joined = numbers if len(numbers) > _SEPARATE_NUMBERS else []
        features = {_MATRIX: joined} if joined else {}
        is_joined = set(joined)
        for name in [name for name in self.roles if name not in is_joined]:
            feature = name.replace(".", "_").lstrip("#")
            while feature in features or feature in (tfgnn.HIDDEN_STATE, graphs.WEIGHT, ""):
                feature += "_"
            features[feature] = [name]
        return features

    def features(self, table: Table) -> dict[str, tf.Tensor]:
        """The raw values of this table, or of a later one like it.

        Args:
          table: With all the columns of `roles`.
        """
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
        if "time" in self.keys:
            features[TIME] = tf.constant(time_numbers(table, table.column(self.keys["time"])))
        return features


def ends_of(edge_key: str) -> tuple[str, str, str]:
    """The source type, name and target type of an edge table.

    Args:
      edge_key: Such as "author:writes:paper".
    """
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
      format_version: See `from_tables`.
      reserved: The names of columns that have another use, and so are no edge's end.
      **chosen: Columns for "id", "source", "target", "weight" and "graph"; None to find them.

    Attributes:
      layouts: By node type and by edge key.
      implied: The node types that have no table of their own.
      dropped: By edge key, how many rows lack an end. They are not in `edges`.
    """

    def __init__(
        self,
        nodes: "Sources | None",
        edges: Sources,
        known: Mapping[str, Mapping[str, Any]] | None = None,
        format_version: int = FORMAT_VERSION,
        reserved: Collection[str] = (),
        /,
        **chosen: Choice,
    ) -> None:
        if known:
            nodes, edges = _named_as_before(known, nodes, edges)
        if not isinstance(nodes, Mapping):
            nodes = {} if nodes is None else {graphs.NODES: nodes}
        if not isinstance(edges, Mapping):
            kind = next(iter(nodes), graphs.NODES)
            edges = {f"{kind}:{graphs.EDGES}:{kind}": edges}
        edges = {_joined(key): source for key, source in edges.items()}
        types = {kind for key in edges for kind in ends_of(key)[::2]}
        self.format_version = format_version
        self.implied = sorted(types - nodes.keys())
        self._known = {key: SetLayout(**layout) for key, layout in (known or {}).items()}
        self._reserved = reserved
        node_keys = [*nodes, *self.implied]
        self._chosen = {
            role: _by_table(role, choice, node_keys if role in ("id", "graph") else list(edges))
            for role, choice in chosen.items()
            if choice is not None
        }
        self.nodes = {kind: self._node_table(kind, source) for kind, source in nodes.items()}
        self.layouts = {kind: self._node_layout(kind, table) for kind, table in self.nodes.items()}
        self.edges: dict[str, Table] = {}
        self.dropped: dict[str, int] = {}
        for key, source in edges.items():
            self._add_edges(key, source)
        for kind, source in nodes.items():
            if not (self._known or self.chosen("id", kind)):
                self._follow_edges(kind, source)
        for kind in self.implied:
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
            if len(table) > (limit := MAX_NODES if key in self.nodes else MAX_ROWS):
                raise InputError(f"{table.name} has {len(table):,} rows; the limit is {limit:,}.")
            if key in self.nodes and not len(table):
                raise InputError(f"{table.name} has no rows.")
        weights = self._chosen.get("weight", {})
        # One name for all tables need only be in some.
        is_shared = len(weights) == len(self.edges) and len(set(weights.values())) == 1
        missing = [key for key in weights if "weight" not in self.layouts[key].keys]
        for key in missing if not is_shared or len(missing) == len(weights) else ():
            self.edges[key].column(weights[key])

    def chosen(self, role: str, key: str) -> str | None:
        """The name that the user gave for a key column, if any.

        Args:
          role: "id", "source", "target", "weight" or "graph".
          key: The table's.
        """
        return self._chosen.get(role, {}).get(key)

    def _column(self, key: str, table: Table, role: str, *usual: str) -> str | None:
        """What the user chose, or else training had, or else has a usual name."""
        if name := self.chosen(role, key):
            return table.find(name) if role == "weight" else table.column(name)
        if key in self._known:
            before = self._known[key].keys.get(role)
            return before and table.column(before, *usual)
        return None if role in ENDS else table.find(*usual)

    def _layout(self, key: str, keys: Mapping[str, str | None]) -> SetLayout:
        known = self._known.get(key, SetLayout({}))
        return SetLayout({role: name for role, name in keys.items() if name}, dict(known.roles))

    def _node_table(self, kind: str, source: Source) -> Table:
        table = read_table(source, f"the {kind} table", max_rows=MAX_NODES)
        before = self._known[kind].keys.get("id") if kind in self._known else None
        is_index = (self.chosen("id", kind) or before) == _INDEX
        return _with_index(table, source) if is_index and not table.find(*_ID) else table

    def _node_layout(self, kind: str, table: Table) -> SetLayout:
        graph = self._column(kind, table, "graph", "graph_id", "graph")
        others = [name for name in table.columns if name != graph]
        is_wide = len(others) > 2
        others.sort(key=lambda name: name.startswith("unnamed") and is_wide)
        name = self._column(kind, table, "id", *_ID, f"{kind}_id", kind)
        return self._layout(kind, {"id": name or next(iter(others), None), "graph": graph})

    def ends(self, key: str) -> dict[str, End]:
        """The nodes at an edge table's "source" and "target".

        Args:
          key: The table's.
        """
        kinds = zip(ENDS, ends_of(key)[::2], strict=True)
        return {end: End(k, self.ids(k) if k in self.nodes else None) for end, k in kinds}

    def _add_edges(self, key: str, source: Source) -> None:
        name = f"the {ends_of(key)[1]} table"
        ends = self.ends(key)
        if any(self.chosen(end, key) for end in ENDS):
            table = read_table(source, name)
        else:
            before = self._known[key].keys if key in self._known else {}
            header = [before[end] for end in ENDS if before]
            table = read_edges(source, name, ends, header, ask=self.format_version > 1)
        graph_names = [own.keys["graph"] for own in self.layouts.values() if "graph" in own.keys]
        keys = {end: self._column(key, table, end, *USUAL_NAMES[end]) for end in ENDS}
        keys["weight"] = self._column(key, table, "weight", "weight", "weights")
        keys["graph"] = table.find(*graph_names)
        keys["time"] = self._column(key, table, "time")
        if self.format_version == 1:
            keys |= by_position(table, keys)
        else:
            given = {end: column for end in ENDS if (column := keys[end])}
            reserved = {keys["weight"], keys["graph"], *map(table.find, self._reserved)}
            keys |= find_ends(table, ends, given, set(filter(None, reserved)))
        self.layouts[key] = layout = self._layout(key, keys)
        if layout.keys["source"] == layout.keys["target"]:
            raise InputError(f"{table.name}: {keys['source']!r} cannot be both ends of an edge.")
        nulls = [has_no_end(table, layout.keys[e], ends[e], self.format_version == 1) for e in ENDS]
        is_dropped = nulls[0] | nulls[1]
        self.dropped[key] = int(is_dropped.sum())
        if len(table) and is_dropped.all():
            raise InputError(f"No row of {table.name} has both a source and a target.")
        frame = table.frame[~is_dropped] if is_dropped.any() else table.frame
        self.edges[key] = dataclasses.replace(table, frame=frame)

    def _ends_in(self, kind: str, rows: int | None = None) -> list[pd.Series]:
        """The edges' columns that name nodes of this type."""
        return [
            dataclasses.replace(table, frame=table.frame.iloc[:rows]).text(
                self.layouts[key].keys[end]
            )
            for key, table in self.edges.items()
            for end, own in zip(ENDS, ends_of(key)[::2], strict=True)
            if own == kind
        ]

    def _follow_edges(self, kind: str, source: Source) -> None:
        """If the edges name hardly any of the ids, takes the column that has all they name."""
        table = self.nodes[kind]
        keys = self.layouts[kind].keys
        if "id" not in keys:
            return
        named = {cell for cells in self._ends_in(kind, 100) for cell in one_spelling(cells)}

        def holds(table: Table, column: str) -> int:
            text = one_spelling(table.text(column))
            return text[text.isin(named)].nunique()

        is_guess = not table.find(*_ID, f"{kind}_id", kind)
        if table.delimiter and is_guess and table.columns[:2] != ["0", "1"]:
            first = table.columns[0]
            is_named = any((cells == first).any() for cells in self._ends_in(kind))
            if first.isdecimal() or (is_named and not (table.text(first) == first).any()):
                raise InputError(f"{table.name} starts with a node: put a header above it.")
        is_wrong = is_guess and not table.text(keys["id"]).is_unique and "graph" not in keys
        if holds(table, keys["id"]) < len(named) / 2 or is_wrong:
            indexed = _with_index(table, source)
            fitting = (name for name in indexed.columns if holds(indexed, name) == len(named))
            keys["id"] = next((c for c in fitting if indexed.text(c).is_unique), keys["id"])
            self.nodes[kind] = indexed if keys["id"] == _INDEX else table

    def _named_by_edges(self, kind: str) -> Table:
        ids = pd.Series(
            pd.concat(self._ends_in(kind)).unique(), name=self.chosen("id", kind) or "id"
        )
        if self.format_version > 1:
            ids = ids.where(has_lost_digits(pd.Index(ids)), one_spelling(ids)).drop_duplicates()
        return Table(f"the {kind} that the edges name", ids.to_frame())

    @property
    def has_ids_by_graph(self) -> bool:
        """Whether every table names the graph, so that ids need be unique only within each."""
        return all("graph" in layout.keys for layout in self.layouts.values())

    def ids(self, kind: str = graphs.NODES) -> pd.Series:
        """As the user wrote them.

        Args:
          kind: A node type.
        """
        return self.nodes[kind].text(self.layouts[kind].keys["id"])

    def graph_numbers(self, kind: str) -> tuple[np.ndarray, pd.Index]:
        """Each row's graph, and the graphs' ids.

        Args:
          kind: The only node type.
        """
        table = self.nodes[kind]
        if len(self.nodes) > 1:
            raise InputError("A task on whole graphs takes one node table.")
        column = self.layouts[kind].keys.get("graph") or table.column("graph_id")
        if (table.text(column) == "").any():
            table.fail(column, table.text(column) == "", "")
        return pd.factorize(table.text(column))


def _named_as_before(
    layouts: Mapping[str, Mapping[str, Any]], nodes: "Sources | None", edges: Sources
) -> tuple["Sources | None", Sources]:
    """Later tables without names, under those that two kinds of node had in training."""
    keys = [key for key in layouts if ":" in key]
    kinds = ends_of(keys[0])[::2]
    if len(keys) > 1 or kinds[0] == kinds[1]:
        return nodes, edges
    if nodes is not None and not isinstance(nodes, Mapping):
        table = read_table(nodes)
        own = {k: [layouts[k]["keys"]["id"], *layouts[k]["roles"]] for k in kinds}
        fitting = [k for k in kinds if {*own[k]} != {"id"} and all(map(table.find, own[k]))]
        if len(fitting) != 1:
            raise InputError(f"Say whose table {table.name} is, as in --nodes={kinds[1]}=FILE.")
        nodes = {fitting[0]: nodes}
    return nodes, edges if isinstance(edges, Mapping) else {keys[0]: edges}


def _joined(key: Any) -> str:
    return key if isinstance(key, str) else ":".join(key)


def _by_table(role: str, choice: Any, keys: list[str]) -> dict[str, str]:
    """A `Choice` by table. An edge table goes by its key, or by the name in the middle of it."""
    names = {ends_of(key)[1] if ":" in key else key: key for key in keys} | {k: k for k in keys}
    if (
        isinstance(choice, str)
        and "=" in choice
        and (len(keys) > 1 or choice.split("=")[0] in names)
    ):
        choice = dict(item.partition("=")[::2] for item in choice.split(","))
    if not hasattr(choice, "items"):
        return dict.fromkeys(keys, str(choice))
    return {
        choose(f"table for {role}", _joined(k).strip(), names): str(v) for k, v in choice.items()
    }


def _with_index(table: Table, source: Source) -> Table:
    """With a DataFrame's unnamed index as its last column."""
    if not isinstance(source, pd.DataFrame) or table.find(_INDEX):
        return table
    return dataclasses.replace(
        table, frame=table.frame.assign(**{_INDEX: source.index.to_flat_index()})
    )
