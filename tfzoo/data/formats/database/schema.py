"""What each column of a database is for, and the small file in which a user corrects that."""

import dataclasses
from collections.abc import Mapping

import pandas as pd

from tfzoo.data.formats.tables.kinds import COLUMN_KINDS
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.errors import choose

# What the table of examples is called beside those of the database.
ROWS = "--rows"
IGNORE = "ignore"
# The flags settle these, so a schema file only shows them.
_SHOWN = ("label", "split", "weight")
_HEADER = ("table", "column", "use", "references")


@dataclasses.dataclass
class TableSchema:
    """One table's columns by what they are for.

    Args:
      id: The column that tells its rows apart.
      time: The column that says when a row came to be.
      keys: By column, the table and the column that it points to.
      uses: Of the other columns: a kind of column, "ignore", "label", "split" or "weight".
      by_day: Whether `time` has only days. A row is then known once its day is over.
    """

    id: str | None = None
    time: str | None = None
    keys: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    uses: dict[str, str] = dataclasses.field(default_factory=dict)
    by_day: bool = False

    @property
    def features(self) -> dict[str, str]:
        """The kind of each column that is an input."""
        return {column: use for column, use in self.uses.items() if use in COLUMN_KINDS}

    def spare(self, table: Table) -> list[str]:
        """The columns that have no use yet.

        Args:
          table: Whose schema it is.
        """
        return [c for c in table.columns if c not in (self.id, self.time, *self.keys, *self.uses)]


def schema_frame(schema: Mapping[str, TableSchema]) -> pd.DataFrame:
    """A row for each use of a column, as `read_schema` takes it.

    Args:
      schema: By table.
    """
    rows = []
    for name, own in schema.items():
        name = "(rows)" if name == ROWS else name
        rows += [(name, getattr(own, use), use, "") for use in ("id", "time") if getattr(own, use)]
        rows += [(name, column, "key", ".".join(end)) for column, end in own.keys.items()]
        rows += [(name, column, use, "") for column, use in own.uses.items()]
    return pd.DataFrame(rows, columns=_HEADER)


def read_schema(source: Source, tables: Mapping[str, Table]) -> dict[str, TableSchema]:
    """The schemas in a file. A table or a column that it does not list is left out.

    Args:
      source: As `schema_frame` gives it.
      tables: The database's.
    """
    file = read_table(source, "the schema")
    schema: dict[str, TableSchema] = {}
    cells = [file.text(file.column(column)) for column in _HEADER]
    for at, (name, column, use, references) in enumerate(zip(*cells, strict=True)):
        name = ROWS if name == "(rows)" else name
        if name == ROWS and ROWS not in tables:
            continue
        column = choose("table", name, tables).column(column)
        own = schema.setdefault(name, TableSchema())
        if (use == "key") != bool(references):
            file.fail(file.column("use"), at, "must be key where, and only where, it references.")
        if use in ("id", "time"):
            if getattr(own, use):
                file.fail(file.column("use"), at, f"is given for two columns of {name}.")
            setattr(own, use, column)
        elif use == "key":
            parent, _, referred = references.rpartition(".")
            parent = parent or references
            own.keys[column] = [parent, choose("table", parent, tables).column(referred)]
        elif use in (IGNORE, *COLUMN_KINDS):
            own.uses[column] = use
        elif use not in _SHOWN:
            known = ", ".join(["id", "time", "key", IGNORE, *sorted(COLUMN_KINDS.keys() - {"id"})])
            file.fail(file.column("use"), at, f"is none of {known}.")
    for own in list(schema.values()):
        for parent, _ in own.keys.values():
            choose("table of the schema", parent, schema)
    return schema
