"""Which column dates each table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from tfzoo.data.formats.database import clock
from tfzoo.data.formats.database.database import Database
from tfzoo.data.formats.database.schema import ROWS, TableSchema
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.formats.tables.targets import listing
from tfzoo.errors import InputError, check_choice

# "table.column" or a column of any table, several with commas or in a list, or columns by table.
Times: TypeAlias = str | Sequence[str] | Mapping[str, str] | None

NONE = "none"
_USUAL = ("time", "timestamp", "date", "as_of", "cutoff")


def find_columns(tables: Mapping[str, Table], name: str) -> dict[str, str]:
    """The tables that have a column, with its spelling there.

    Args:
      tables: By name.
      name: "table.column", or a column of any.
    """
    by_name = {("rows" if key == ROWS and "rows" not in tables else key): key for key in tables}
    for prefix, key in by_name.items():
        if name.lower().startswith(f"{prefix.lower()}."):
            return {key: tables[key].column(name[len(prefix) + 1 :])}
    found = {key: column for key, table in tables.items() if (column := table.find(name))}
    if not found:
        known = [f"{own}.{c}" for own, key in by_name.items() for c in tables[key].columns]
        check_choice("column", name, known)
    return found


def named_times(tables: Mapping[str, Table], time: Times) -> dict[str, str]:
    """By table, the column that the user has named.

    Args:
      tables: By name.
      time: The user's choice.
    """
    if hasattr(time, "items"):
        time = [f"{table}.{column}" for table, column in time.items()]  # type: ignore[union-attr]
    names = time.split(",") if isinstance(time, str) else time or ()
    chosen: dict[str, str] = {}
    for name in names if time != NONE else ():
        for table, column in find_columns(tables, name.strip().replace("=", ".")).items():
            if chosen.setdefault(table, column) != column:
                raise InputError(f"time names two columns of {tables[table].name}: choose one.")
    return chosen


def date_columns(table: Table, schema: TableSchema) -> list[str]:
    """Those of a table's columns without a use that hold dates.

    Args:
      table: Of the database.
      schema: Its own.
    """
    return [column for column in schema.spare(table) if clock.holds_dates(table, column)]


def check_undated(tables: Mapping[str, Table], schema: Mapping[str, TableSchema]) -> None:
    """Asks for the time, if there are dates.

    Args:
      tables: By name.
      schema: In which no table has a time.
    """
    names = [name for name in schema if name != ROWS]
    found = [f"{name}.{c}" for name in names for c in date_columns(tables[name], schema[name])]
    if found:
        raise InputError(
            f"The database has dates: {listing(found)}. Say when rows came to be, as in "
            f"--time={found[0]} (several with commas), so that no example sees its future; or "
            f"give --time={NONE} if none of them says that."
        )


def date_rows(rows: Table, schema: TableSchema) -> None:
    """Finds the column of times in the table of examples.

    Args:
      rows: That table.
      schema: Its own, which gets the `time`.
    """
    found = date_columns(rows, schema)
    if len(found) != 1:
        found = [own for own in [rows.find(*_USUAL)] if own in schema.spare(rows)] or found
    if len(found) == 1:
        schema.time = found[0]
    elif found:
        raise InputError(
            f"{rows.name} needs one column that says as of when each row is predicted. Name it "
            "in --time too, as rows.COLUMN."
        )


def date_further_tables(database: Database) -> Iterator[str]:
    """Gives a time to each table of events that has dates and that the user did not name.

    Its rows would otherwise be visible before they happened. It yields a remark for each.

    Args:
      database: Its `moments` and its schema are changed, so its `times` must not have been read.
    """
    before = database.inherited(database.moments)
    for name, schema in database.schema.items():
        table = database.tables[name]
        if schema.time or not schema.keys or name == ROWS or not database.are_dates:
            continue
        found = {c: database.read_moments(table, c) for c in date_columns(table, schema)}
        # A date before a row's parent, such as a birthday, or one that few rows have, is no origin.
        origins = {
            column: moments
            for column, moments in found.items()
            if np.mean(moments + clock.DAY > before[name]) > 0.5
        }
        if origins:
            schema.time = min(origins, key=lambda column: np.nanmedian(origins[column]))
            database.moments[name] = origins[schema.time]
            yield f"{name} is dated by {schema.time}, or else its future would be visible."
