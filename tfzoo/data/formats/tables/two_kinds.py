"""Whether a table of links joins two kinds of node, such as users and items, without saying so."""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from tfzoo import graphs
from tfzoo.data.formats.tables import numerals
from tfzoo.data.formats.tables.edge_lists import read_edges
from tfzoo.data.formats.tables.ends import ENDS, End, find_ends, name_two_kinds
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.layout import Choice, Sources
from tfzoo.data.formats.tables.reading import Table, read_table
from tfzoo.errors import InputError

_USERS = "u|user|customer|client|member|visitor|session|account|reader|reviewer|student|listener"
# What one node of a kind is to another.
_ROLES = (
    "friend|follow|contact|neighbo|partner|peer|sender|receiver|recipient|parent|child|manager"
    "|reply|mention|other|related|similar|winner|loser"
)
# Fewer rows may have no id at both ends by chance.
_TELLING_ROWS = 100


def name_kinds(
    nodes: "Sources | None", edges: Sources, chosen: dict[str, Choice], reserved: Collection[str]
) -> tuple["Sources | None", Sources]:
    """The tables of a link task, under the names of two node types if the ends are of two kinds.

    Args:
      nodes: As for `from_tables`.
      edges: Likewise. Tables that have names stay as they are.
      chosen: The "source" and "target" columns, or None. Those of two kinds are written here.
      reserved: The names of columns that are no edge's end.

    Raises:
      InputError: If the same numbers at both ends may or may not be the same nodes.
    """
    is_typed = isinstance(nodes, Mapping)
    given = nodes if isinstance(nodes, Mapping) else {} if nodes is None else {graphs.NODES: nodes}
    named = {end: name for end in ENDS if (name := chosen[end])}
    if isinstance(edges, Mapping) or len(given) > 2:
        return nodes, edges
    if not all(isinstance(name, str) and "=" not in name for name in named.values()):
        return nodes, edges
    ends = dict.fromkeys(ENDS, End(graphs.NODES, None))
    try:
        name = f"the {graphs.EDGES} table"
        table = read_table(edges, name) if named else read_edges(edges, name, ends, [], ask=True)
        taken = set(filter(None, map(table.find, [*reserved, "weight", "weights"])))
        found = find_ends(table, ends, {k: table.column(str(v)) for k, v in named.items()}, taken)
    except InputError:
        # The ids in a node table may settle it. If not, reading the tables raises this again.
        return nodes, edges
    columns = [found[end] for end in ENDS]
    if not named and _is_user(columns[1]) and not _is_user(columns[0]):
        columns.reverse()
    tables = {kind: read_table(source, f"the {kind} table") for kind, source in given.items()}
    kinds = [_stem(column) for column in columns]
    owners = {kind: _end_of(kind, own, table, columns) for kind, own in tables.items()}
    is_shared = len(tables) == 1 and None in owners.values() and not _is_user(columns[0])
    if len(tables) < 2 and not _are_two(table, columns, is_shared):
        # A node table's ids may choose other columns, or show that the first line is an edge.
        return nodes, edges if tables else table
    if len({*owners.values()} - {None}) < len(tables):
        raise InputError(
            f"{table.name}: nothing tells which nodes {columns[0]!r} and {columns[1]!r} name. Give "
            "each table its type, as in --nodes=item=FILE --edges=user:buys:item=FILE."
        )
    if len({*kinds} - {""}) < 2:
        kinds = list(ENDS)
    for kind, end in owners.items() if is_typed else ():
        kinds[end or 0] = kind
    chosen.update(zip(ENDS, columns, strict=True))
    typed = {kinds[owners[kind] or 0]: source for kind, source in given.items()}
    return typed, {f"{kinds[0]}:{graphs.EDGES}:{kinds[1]}": table}


def _stem(column: str) -> str:
    words = re.sub(r"[\W_]+", "_", column).strip("_")
    return re.sub(r"(?i:_id)$|(?<=[a-z])I[dD]$|(?<=^[ui])id$|(?<=user|item)id$", "", words).lower()


def _is_user(column: str) -> bool:
    return bool(re.fullmatch(rf"({_USERS})s?_?(id|key|no|name)?", _stem(column)))


def _ids(table: Table, column: str) -> pd.Index:
    ids = pd.Index(table.text(column).unique())
    return one_spelling(ids[~ids.str.lower().isin(numerals.MISSING)]).unique()


def _end_of(kind: str, nodes: Table, edges: Table, columns: list[str]) -> int | None:
    """The end whose nodes a table lists: by the names, or else by the ids in its first column."""
    is_named = [bool(nodes.find(c)) or End(kind, None).is_named_by(c) for c in columns]
    if sum(is_named) != 1:
        known = _ids(nodes, nodes.find("id") or nodes.columns[0])
        is_named = [_ids(edges, column).isin(known).all() for column in columns]
    return is_named.index(True) if sum(is_named) == 1 else None


def _are_two(table: Table, columns: list[str], is_shared: bool) -> bool:
    """`is_shared` says that one node table serves both ends."""
    first, second = (_ids(table, column) for column in columns)
    has_role = any(re.search(_ROLES, column.lower()) for column in columns)
    is_named_apart = not has_role and (
        name_two_kinds(*columns) or [*map(_stem, columns)] == ["u", "i"]
    )
    if is_shared or has_role or not (len(first) and len(second)):
        return False
    if not first.isin(second).any():
        return is_named_apart or len(table) >= _TELLING_ROWS
    is_numbered = all(ids.str.fullmatch(r"\d{1,18}").all() for ids in (first, second))
    is_user = [_is_user(column) for column in columns]
    if is_named_apart and is_user == [True, False]:
        return is_numbered or first.isin(second).mean() < 0.1
    if is_numbered and (is_named_apart or _are_counted_apart(first, second)):
        raise InputError(
            f"{table.name}: {columns[0]!r} and {columns[1]!r} have numbers in common, which may "
            "or may not be the same nodes. For two kinds of node give --edges=user:links:item=FILE"
            ", and for one kind --edges=nodes:edges:nodes=FILE."
        )
    return False


def _are_counted_apart(first: pd.Index, second: pd.Index) -> bool:
    """Whether each end has every number up to its own last one, and those are far apart."""
    fewer, more = sorted((len(first), len(second)))
    is_whole = all(ids.astype("int64").max() <= len(ids) for ids in (first, second))
    return is_whole and fewer >= _TELLING_ROWS and more > 1.3 * fewer
