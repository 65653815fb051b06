"""Reading a table as people save them, so that every complaint can name a file, column and row."""

import collections
import dataclasses
import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables import numerals
from tfzoo.data.formats.tables.files import MAX_ROWS, read_file
from tfzoo.data.formats.tables.ids import has_lost_digits, one_spelling
from tfzoo.errors import InputError, check_choice, local_path

HEADER_ADVICE = "If its first line is data, put a header above it."
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def _key(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A file's cells as stripped text, or a DataFrame's or Parquet file's in their own types.

    Attributes:
      name: For messages.
      frame: Without blank rows. Its index is each row's number as the user counts it.
      delimiter: Of a text file.
    """

    name: str
    frame: pd.DataFrame
    delimiter: str = ""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        """Their names."""
        return list(self.frame.columns)

    @functools.cached_property
    def _by_key(self) -> dict[str, str]:
        return {_key(column): column for column in reversed(self.columns)}

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is there, in any letter case.

        Args:
          *names: Spaces, dashes and underscores in them make no difference.
        """
        found = (name if name in self.frame else self._by_key.get(_key(name)) for name in names)
        return next((column for column in found if column is not None), None)

    def column(self, name: str, *others: str) -> str:
        """Like `find`, with an error that lists the columns.

        Args:
          name: The one that the error names.
          *others: Further names to try.
        """
        found = self.find(name, *others)
        if found is None:
            try:
                check_choice("column", name, self.columns)
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from None
        return str(found)

    def fail(self, column: str, rows: Any, problem: str) -> NoReturn:
        """Raises for a cell, with its file, column, row and text.

        Args:
          column: The cell's.
          rows: Its position, or a mask whose first marked cell it is.
          problem: What follows its text in the message.
        """
        at = int(np.argmax(rows)) if np.ndim(rows) else int(rows)
        value = str(self.text(column).iloc[at])[:60]
        place = f"{self.name}, column {column!r}, row {self.frame.index[at]}"
        raise InputError(
            f"{place}: {value!r} {problem}" if value else f"{place}: the cell is empty."
        )

    def text(self, column: str) -> pd.Series:
        """The cells as text, with "" for an empty one. The number 7.0 is "7".

        Args:
          column: Its exact name.
        """
        cells = self.frame[column]
        if self.delimiter:
            return cells
        if pd.api.types.is_float_dtype(cells):
            return cells.astype("str").fillna("").str.removesuffix(".0")
        return cells.astype("str").fillna("").str.strip()

    def try_numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Float64 values with NaN where there is none, and which cells hold something else.

        Args:
          column: Its exact name.
        """
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells), bool)
        try:
            return numerals.parse(self.text(column), self.delimiter)
        except numerals.Ambiguous as error:
            self.fail(column, *error.args)

    def numbers(self, column: str, required: bool = False) -> np.ndarray:
        """Finite float64 values, with NaN for an empty cell.

        Args:
          column: Its exact name.
          required: Whether an empty cell is an error.
        """
        values, is_other = self.try_numbers(column)
        is_other = is_other | np.isnan(values) if required else is_other
        if is_other.any():
            self.fail(column, is_other, "is not a number.")
        is_huge = abs(values) > np.finfo(np.float32).max
        if is_huge.any():
            self.fail(column, is_huge, "is infinite, or too large for float32.")
        return values

    def unique_ids(self, column: str) -> pd.Index:
        """The column's text, which must be there and different in each row.

        Args:
          column: Of ids.
        """
        ids = pd.Index(self.text(column))
        if (ids == "").any():
            self.fail(column, ids == "", "")
        self._check_digits(column, has_lost_digits(ids))
        if not ids.is_unique:
            at = int(ids.duplicated().argmax())
            first = self.frame.index[int((ids == ids[at]).argmax())]
            self.fail(column, at, f"is repeated; row {first} has that id already.")
        return ids

    def positions(self, column: str, ids: pd.Index, what: str) -> np.ndarray:
        """Where each cell is in `ids`. A whole number matches in any spelling, as 7.0 does 7.

        Args:
          column: Whose cells must all be among them.
          ids: Distinct texts.
          what: Whose ids they are, for the message.
        """
        codes, distinct = pd.factorize(self.text(column))
        self._check_digits(column, has_lost_digits(distinct)[codes])
        found = ids.get_indexer(distinct).astype(np.int32)
        if (found < 0).any():
            plain = one_spelling(ids.astype("str"))
            known = plain if plain.is_unique else ids
            found[found < 0] = known.get_indexer(one_spelling(distinct[found < 0]))
        is_unknown = (found < 0)[codes]
        if is_unknown.any():
            problem = f"is not an id of {what} ({is_unknown.sum():,} such rows)."
            self.fail(column, is_unknown, problem)
        return found[codes]

    def _check_digits(self, column: str, is_rounded: np.ndarray) -> None:
        cells = self.frame[column]
        if pd.api.types.is_float_dtype(cells):
            exact = 2.0 ** (24 if cells.dtype.itemsize == 4 else 53)
            is_rounded = abs(cells.to_numpy(float, na_value=0)) >= exact
        if is_rounded.any():
            self.fail(
                column, is_rounded, "has lost digits as a float: save ids as text or integers."
            )


def with_truth_as_numbers(table: Table, columns: Sequence[str]) -> Table:
    """A table of these columns alone, in which true and yes are 1, and false and no are 0.

    Args:
      table: Whose columns they are.
      columns: Their exact names.
    """
    cells = {column: table.frame[column] for column in columns}
    for column in [name for name in columns if not pd.api.types.is_numeric_dtype(cells[name])]:
        text = table.text(column).str.lower()
        if text.isin(list(_TRUTH)).any():
            cells[column] = text.replace(_TRUTH)
    return Table(table.name, pd.DataFrame(cells), table.delimiter)


Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Table


def read_table(
    source: Source, name: str = "the table", *, header: bool = True, max_rows: int = MAX_ROWS
) -> Table:
    """A table from a DataFrame or a file.

    Args:
      source: A DataFrame; Parquet, as a file or a folder of parts; an .xlsx file; MatrixMarket; or
        UTF-8 text with commas, semicolons, tabs, bars or spaces, compressed or not.
      name: What messages call a DataFrame.
      header: If false, a text file's columns are named "0", "1", ...
      max_rows: A longer file is refused before it is read.

    Example:
      >>> table = tfzoo.data.read_table(pd.DataFrame({"Price": ["$1,200.50", "NA"]}))
      >>> table.numbers(table.column("price")).tolist()
      [1200.5, nan]
    """
    if isinstance(source, Table):
        return source
    frame = source
    delimiter = ""
    if not isinstance(frame, pd.DataFrame):
        name = str(local_path(frame))
        frame, delimiter = read_file(Path(name), header, max_rows)
    if not delimiter:
        frame = frame.reset_index(drop=frame.index.name in (None, *frame.columns))
        frame = _without_structs(frame)
    names = [str(column).strip() for column in frame.columns]
    for column, count in collections.Counter(names).items():
        if count > 1:
            advice = f" {HEADER_ADVICE}" if delimiter else ""
            raise InputError(f"{name} has {count} columns named {column!r}.{advice}")
    return Table(name, frame.set_axis(names, axis=1), delimiter)


def _without_structs(frame: pd.DataFrame) -> pd.DataFrame:
    """A column for each field of a struct, and an array for each of Spark's vectors."""
    for at in np.flatnonzero(frame.dtypes == "object")[::-1]:
        cells = frame.iloc[:, at]
        first = next(iter(cells.dropna()), None)
        if not isinstance(first, dict):
            continue
        if {"type", "values"} <= first.keys() <= {"type", "values", "size", "indices"}:
            fields = cells.map(_spark_vector, na_action="ignore").to_frame()
        else:
            structs = [cell if isinstance(cell, dict) else {} for cell in cells]
            fields = pd.json_normalize(structs).add_prefix(f"{cells.name}.")
        frame = pd.concat([frame.iloc[:, :at], fields, frame.iloc[:, at + 1 :]], axis=1)
    return frame


def _spark_vector(cell: dict[str, Any]) -> np.ndarray:
    if cell.get("indices") is None:
        return np.asarray(cell["values"])
    return np.bincount(np.asarray(cell["indices"], int), cell["values"], int(cell["size"]))
