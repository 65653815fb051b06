"""Node and edge tables with a column of times, as a database: each edge is a row with two keys."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import pandas as pd

from tfzoo.data.base import Data
from tfzoo.data.formats.database import dating
from tfzoo.data.formats.database.building import Question, dated_data
from tfzoo.data.formats.database.database import Database
from tfzoo.data.formats.database.schema import IGNORE, TableSchema
from tfzoo.data.formats.tables.building import ProblemBuilder
from tfzoo.data.formats.tables.ends import ENDS
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.layout import Tables, ends_of
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.formats.tables.targets import is_split_column
from tfzoo.errors import InputError


def table_name(key: str) -> str:
    """What a node or edge table is called as part of a database.

    Args:
      key: A node type, or "source type:name:target type".
    """
    return ends_of(key)[1] if ":" in key else key


def as_database(tables: Tables, asked: Mapping[str, pd.Series] | None = None) -> dict[str, Table]:
    """The tables by their names.

    Args:
      tables: Of nodes and edges.
      asked: By node type, further ids, which exist from now on if the type has no table.
    """
    found = {table_name(key): table for key, table in (tables.nodes | tables.edges).items()}
    if len(found) < len(tables.layouts):
        raise InputError("With --time, no edge table may have the name of a node type.")
    for kind in {*tables.implied} & {*(asked or ())}:
        table = found[kind]
        ids = pd.concat([table.frame.iloc[:, 0], one_spelling((asked or {})[kind])])
        frame = ids[ids != ""].drop_duplicates().to_frame(table.columns[0])
        found[kind] = dataclasses.replace(table, frame=frame)
    return found


def from_dated_tables(
    builder: ProblemBuilder,
    time: dating.Times,
    question: Question,
    edge_features: bool | None,
    **options: Any,
) -> Data:
    """A node or edge task whose examples each see only their own past.

    Args:
      builder: Which has found the label, and the columns that the user has overruled.
      time: The column of times, in the table with the label and in any others.
      question: What to predict, with the key of the label's table as its `home`.
      edge_features: False leaves out the edges' other columns.
      **options: The others of `from_tables`.
    """
    tables = builder.tables
    if builder.task not in ("node", "edge"):
        raise InputError(f"time is for node, edge and link tasks, not for a {builder.task} task.")
    if any("graph" in layout.keys for layout in tables.layouts.values()):
        raise InputError("time is for one graph: leave out the column that tells graphs apart.")
    # The two ends of an edge always have histories of their own, in both directions.
    refused = {"directed": False, "node_ids": True, "known_labels": True}
    for name, value in refused.items():
        if options.pop(name) is value:
            advice = "; give known_after instead" * (name == "known_labels")
            raise InputError(f"{name}={value} cannot be obeyed with time{advice}.")
    reads_edges = edge_features is not False
    named = as_database(tables)
    times = dating.named_times(named, time)
    schema = {}
    for key, layout in tables.layouts.items():
        name = table_name(key)
        own = schema[name] = TableSchema(layout.keys.get("id"), times.get(name))
        own.uses = builder.forced[key] | dict.fromkeys(builder.taken[key], IGNORE)
        for end, kind in zip(ENDS, ends_of(key)[::2], strict=True) if ":" in key else ():
            own.keys[layout.keys[end]] = [kind, tables.layouts[kind].keys["id"]]
        if ":" in key and not reads_edges:
            spare = [c for c in own.spare(named[name]) if not is_split_column(named[name], c)]
            own.uses.update(dict.fromkeys(spare, IGNORE))
    home = table_name(builder.home)
    schema[home].uses.update(dict.fromkeys(builder.columns, "label"))
    database = Database(named, schema)
    remarks = list(dating.date_further_tables(database))
    layouts = {key: dataclasses.asdict(layout) for key, layout in tables.layouts.items()}
    asked = dataclasses.replace(question, home=home)
    return dated_data(database, asked, remarks, layouts, **options)
