"""`from_database`: a learning problem from a whole database."""

import datetime
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tfzoo.data.base import Data
from tfzoo.data.formats.database import dating
from tfzoo.data.formats.database.building import Question, dated_data
from tfzoo.data.formats.database.database import Database
from tfzoo.data.formats.database.keys import find_keys
from tfzoo.data.formats.database.schema import IGNORE, ROWS, TableSchema, read_schema
from tfzoo.data.formats.database.sources import DatabaseSource, read_database
from tfzoo.data.formats.tables.building import listed
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.tables.targets import is_split_column
from tfzoo.errors import InputError


def from_database(
    database: DatabaseSource,
    rows: "Source | None" = None,
    label: str | Sequence[str] | None = None,
    *,
    time: dating.Times = None,
    known_after: str | float | datetime.timedelta | None = None,
    schema: "Source | None" = None,
    ignore: str | Sequence[str] = (),
    split: str | None = None,
    kind: str | None = None,
    unlabelled: str | int | None = None,
    sample_weight: Any = None,
    estimate: str | None = None,
    seed: int = 0,
    verbose: bool = True,
    **options: Any,
) -> Data:
    """Examples that each see only the rows strictly before their own time.

    Rows are nodes and keys are edges, as in Fey et al. 2024, "Relational deep learning".

    Args:
      database: A folder of CSV or Parquet files, a SQLite or DuckDB file, a SQLAlchemy URL, or
        DataFrames by name. It is only read.
      rows: What to predict: an entity's key, a time, the label, and perhaps a split. Without it
        the label is a column of one table, and a row's time is its example's.
      label: The column to predict, or several; "table.column" if several tables have it.
      time: When rows came to be: `{table: column}`, or "table.column" with commas. Other rows take
        the time of the latest row that their keys point to. "none" says that no date is that.
      known_after: How long after its row's time a label is known, such as "0s" or "30d". Earlier
        labels are then inputs. Without it none is.
      schema: A run's `schema.csv`, corrected, in place of what would be guessed.
      ignore: Columns or whole tables to leave out.
      split: A column of "train", "validation" and "test". By default such a column; else the
        latest 15 % of the examples are the test, and the 15 % before them the validation.
      kind: Of the label: "class", "labels" or "values".
      unlabelled: What marks a row without a label besides an empty cell, such as -1.
      sample_weight: The column, beside the label, of each row's weight; or an array.
      estimate: For values, "mean" or "median"; by default the median if their tail is heavy.
      seed: For the split of a database without times.
      verbose: Whether to print the schema that was understood.
      **options: `class_weight`, and a `sampler` with `fanouts` and `batch_size`.

    Example:
      >>> days = pd.date_range("2024-01-01", periods=12)
      >>> orders = pd.DataFrame({"customer_id": [1, 2] * 6, "day": days, "late": [0, 1, 1] * 4})
      >>> shop = {"customers": pd.DataFrame({"id": [1, 2]}), "orders": orders}
      >>> data = tfzoo.from_database(shop, label="late", time={"orders": "day"}, verbose=False)
      >>> data.split.test.tolist()
      [10, 11]
    """
    if not listed(label):
        raise InputError("Name the column to predict with --label.")
    contents = read_database(database, skip=[rows, schema])
    tables = contents.tables
    left_out = [name for name in listed(ignore) if name in tables]
    for name in left_out:
        del tables[name]
    contents.keys = [key for key in contents.keys if not {key[0], key[2]} & {*left_out}]
    if rows is not None:
        tables[ROWS] = read_table(rows, "the rows")
    home, columns = _find_label(tables, listed(label))
    times = dating.named_times(tables, time)
    ignored: dict[str, list[str]] = {name: [] for name in tables}
    for name in [name for name in listed(ignore) if name not in left_out]:
        for key, column in dating.find_columns(tables, name).items():
            ignored[key].append(column)
    remarks: list[str] = []
    if schema is None:
        taken = {name: [*ignored[name], times.get(name, "")] for name in tables}
        taken[home] += columns
        found, remarks = find_keys(contents, taken)
    else:
        found = read_schema(schema, tables)
        _leave_out_unlisted(found, tables, home)
    for name, own in found.items():
        own.time = times.get(name, own.time)
        own.uses.pop(own.time or "", None)
        for column in ignored[name]:
            own.keys.pop(column, None)
            own.uses[column] = IGNORE
    found[home].uses.update(dict.fromkeys(columns, "label"))
    has_times = any(own.time for name, own in found.items() if name != ROWS)
    if time != dating.NONE and not has_times and schema is None:
        dating.check_undated(tables, found)
    if home == ROWS:
        _check_entity(tables[ROWS], found[ROWS])
        if not found[ROWS].time and time != dating.NONE:
            dating.date_rows(tables[ROWS], found[ROWS])
    opened = Database(tables, found)
    if has_times and schema is None:
        remarks += dating.date_further_tables(opened)
    question = Question(
        home, columns, kind, unlabelled, split, known_after, sample_weight, estimate, seed
    )
    data = dated_data(opened, question, remarks, **options)
    if verbose:
        print(data)
    return data


def _find_label(tables: Mapping[str, Table], names: Sequence[str]) -> tuple[str, list[str]]:
    if ROWS in tables:
        return ROWS, [tables[ROWS].column(name) for name in names]
    found = dating.find_columns(tables, names[0])
    if len(found) > 1:
        first = next(iter(found))
        raise InputError(f"{list(found)} all have {names[0]!r}: write it as {first}.{names[0]}.")
    (home,) = found
    return home, [dating.find_columns({home: tables[home]}, name)[home] for name in names]


def _leave_out_unlisted(
    schema: Mapping[str, TableSchema], tables: Mapping[str, Table], home: str
) -> None:
    if home not in schema:
        raise InputError(f"The schema lists no column of {tables[home].name}, which has the label.")
    for name, own in schema.items():
        spare = own.spare(tables[name])
        # The split's column is still to be found.
        kept = [
            column for column in spare if name == home and is_split_column(tables[name], column)
        ]
        own.uses.update(dict.fromkeys([own for own in spare if own not in kept], IGNORE))


def _check_entity(rows: Table, schema: TableSchema) -> None:
    if not schema.keys:
        raise InputError(
            f"No column of {rows.name} is a key of the database. Name it after its table, as "
            "customer_id is after customers, and write the ids as that table does."
        )


read_quietly = functools.partial(from_database, verbose=False)
