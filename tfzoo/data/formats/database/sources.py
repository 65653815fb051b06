"""A database's tables and declared keys, from files or a server. Nothing is ever written there."""

import dataclasses
import os
import sqlite3
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeAlias

import duckdb
import pandas as pd
import sqlalchemy

from tfzoo.data.formats.database import addresses
from tfzoo.data.formats.tables.files import MAX_ROWS
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.errors import InputError, check_choice

DatabaseSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Source]"

_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".xlsx")
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip", ".zst")
# A file is data: its views may reach no other file, and nothing is downloaded for it.
_DUCKDB_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
}
_READ_ONLY = {
    "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
    "mysql": "SET TRANSACTION READ ONLY",
    "mariadb": "SET TRANSACTION READ ONLY",
}


@dataclasses.dataclass
class Contents:
    """What was read.

    Args:
      tables: By name.
      ids: By table, the columns of its declared primary key.
      keys: Each declared foreign key: its table and columns, and those that it refers to.
    """

    tables: dict[str, Table] = dataclasses.field(default_factory=dict)
    ids: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    keys: list[tuple[str, list[str], str, list[str]]] = dataclasses.field(default_factory=list)


def read_database(
    source: DatabaseSource, names: Collection[str] | None = None, skip: Collection[object] = ()
) -> Contents:
    """The tables of any kind of database.

    Args:
      source: A folder, a SQLite or DuckDB file, a SQLAlchemy URL, or tables by name.
      names: The tables to read, which must be there; by default all.
      skip: Files that are no tables of a folder, even if they lie in it.
    """
    if isinstance(source, Mapping):
        return Contents({name: read_table(source[name], name) for name in _chosen(source, names)})
    if addresses.is_url(source):
        scheme, _, rest = str(source).partition("://")
        if scheme.partition("+")[0] not in ("sqlite", "duckdb"):
            return _read_server(addresses.with_password(str(source)), names)
        source = rest.removeprefix("/").partition("?")[0]
    path = Path(source).expanduser()
    if path.is_dir():
        return _read_folder(path, names, skip)
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    with path.open("rb") as file:
        start = file.read(16)
    try:
        if start.startswith(b"SQLite format 3"):
            address = f"{path.resolve().as_uri()}?mode=ro"
            engine = sqlalchemy.create_engine(
                "sqlite://", creator=lambda: sqlite3.connect(address, uri=True)
            )
            return _read_engine(engine, names)
        if start[8:12] == b"DUCK":
            return _read_duckdb(path, names)
    except (sqlalchemy.exc.SQLAlchemyError, duckdb.Error) as error:
        raise InputError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error
    raise InputError(f"{path} is no SQLite or DuckDB file. For CSV or Parquet, name their folder.")


def _chosen(found: Collection[str], names: Collection[str] | None) -> list[str]:
    for name in names or ():
        check_choice("table", name, found)
    if not found:
        raise InputError("The database has no tables.")
    return sorted(found if names is None else names)


def _check_rows(name: str, count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"The table {name} has {count:,} rows; the limit is {MAX_ROWS:,}.")


def _read_folder(folder: Path, names: Collection[str] | None, skip: Collection[object]) -> Contents:
    others = {Path(s).expanduser().resolve() for s in skip if isinstance(s, str | os.PathLike)}
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        plain = path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path
        is_table = plain.suffix.lower() in _SUFFIXES
        if path.is_dir():
            is_table = any(path.glob("*.parquet")) or any(path.glob("*=*"))
            is_table &= not (path / "config.json").exists()
        if is_table and path.name[0] not in "._~" and path.resolve() not in others:
            if plain.stem in files:
                raise InputError(f"{files[plain.stem]} and {path.name} are one table: keep one.")
            files[plain.stem] = path
    return Contents({name: read_table(files[name]) for name in _chosen(files, names)})


def _read_server(url: str, names: Collection[str] | None) -> Contents:
    try:
        return _read_engine(sqlalchemy.create_engine(url), names)
    except InputError:
        raise
    except ImportError as error:
        problem = f"its driver is not installed ({error})."
    except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError, OSError) as error:
        problem = addresses.scrubbed(str(error).partition("\n")[0], url)
    # Outside the handler, so that no traceback holds the driver's own message.
    raise InputError(f"Cannot read {addresses.without_password(url)}: {problem}")


def _read_engine(engine: sqlalchemy.Engine, names: Collection[str] | None) -> Contents:
    contents = Contents()
    try:
        with engine.connect() as connection:
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.execute(sqlalchemy.text(statement))
            inspector = sqlalchemy.inspect(connection)
            for name in _chosen(inspector.get_table_names(), names):
                # Without their types, so that a cell that breaks SQLite's loose ones is still read.
                columns: list[sqlalchemy.ColumnClause] = [
                    sqlalchemy.column(column["name"])
                    for column in inspector.get_columns(name)
                    if not isinstance(column["type"], sqlalchemy.LargeBinary)
                ]
                table = sqlalchemy.table(name, *columns)
                count = sqlalchemy.select(sqlalchemy.func.count()).select_from(table)
                _check_rows(name, connection.scalar(count) or 0)
                ids = contents.ids[name] = inspector.get_pk_constraint(name)["constrained_columns"]
                query = sqlalchemy.select(table).order_by(*map(sqlalchemy.column, ids))
                frame = pd.read_sql(query, connection, dtype_backend="numpy_nullable")
                contents.tables[name] = read_table(frame, name)
                contents.keys += [
                    (
                        name,
                        key["constrained_columns"],
                        key["referred_table"],
                        key["referred_columns"],
                    )
                    for key in inspector.get_foreign_keys(name)
                ]
    finally:
        engine.dispose()
    return contents


def _read_duckdb(path: Path, names: Collection[str] | None) -> Contents:
    contents = Contents()
    where = "database_name = current_database() AND schema_name = 'main'"
    with duckdb.connect(str(path), read_only=True, config=dict(_DUCKDB_SETTINGS)) as connection:
        listing = f"SELECT table_name, estimated_size FROM duckdb_tables() WHERE {where}"
        sizes = dict(connection.execute(listing).fetchall())
        for name in _chosen(sizes, names):
            _check_rows(name, sizes[name])
            quoted = name.replace('"', '""')
            frame = connection.execute(f'SELECT * FROM "{quoted}"').df()
            contents.tables[name] = read_table(frame, name)
        constraints = connection.execute(
            "SELECT constraint_type, table_name, constraint_column_names, referenced_table, "
            f"referenced_column_names FROM duckdb_constraints() WHERE {where}"
        ).fetchall()
    for kind, name, columns, parent, referred in constraints:
        if kind == "PRIMARY KEY":
            contents.ids[name] = columns
        elif kind == "FOREIGN KEY":
            contents.keys.append((name, columns, parent, referred))
    return contents
