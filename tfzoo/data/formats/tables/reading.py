"""Reading a table as people save them, so that every complaint can name a file, column and row."""

import collections
import csv
import dataclasses
import io
import os
import re
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from tfzoo.data.formats.tables import numerals
from tfzoo.errors import InputError, check_choice

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Table"

PARQUET, SPREADSHEETS = (".parquet", ".pq"), (".xls", ".xlsx", ".ods")
MAX_BYTES = 4 * 2**30
_SAMPLE_CHARACTERS = 2**18
_CSV: dict[str, Any] = {"header": None, "dtype": "str", "na_filter": False, "chunksize": 2**20}
_CSV |= {"skip_blank_lines": False, "skipinitialspace": True, "encoding": "utf-8-sig"}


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
        return list(self.frame.columns)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is there, in any letter case."""
        by_key = {_key(column): column for column in reversed(self.columns)}
        found = (name if name in self.frame else by_key.get(_key(name)) for name in names)
        return next((column for column in found if column is not None), None)

    def column(self, name: str, *others: str) -> str:
        """Like `find`, with an error that lists the columns."""
        found = self.find(name, *others)
        if found is None:
            try:
                check_choice("column", name, self.columns)
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from None
        return str(found)

    def fail(self, column: str, rows: Any, problem: str) -> NoReturn:
        """Raises for a cell: the one at position `rows`, or the first that a mask marks."""
        at = int(np.argmax(rows)) if np.ndim(rows) else int(rows)
        value = str(self.text(column).iloc[at])[:60]
        place = f"{self.name}, column {column!r}, row {self.frame.index[at]}"
        raise InputError(
            f"{place}: {value!r} {problem}" if value else f"{place}: the cell is empty."
        )

    def text(self, column: str) -> pd.Series:
        """The cells as text, with "" for an empty one. The number 7.0 is "7"."""
        cells = self.frame[column]
        if self.delimiter:
            return cells
        if pd.api.types.is_float_dtype(cells):
            return cells.astype("str").fillna("").str.removesuffix(".0")
        return cells.astype("str").fillna("").str.strip()

    def try_numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Float64 values with NaN where there is none, and which cells hold something else."""
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells), bool)
        try:
            return numerals.parse(self.text(column), self.delimiter)
        except numerals.Ambiguous as error:
            self.fail(column, *error.args)

    def numbers(self, column: str, required: bool = False) -> np.ndarray:
        """Finite float64 values, with NaN for an empty cell unless values are `required`."""
        values, is_other = self.try_numbers(column)
        is_other = is_other | np.isnan(values) if required else is_other
        if is_other.any():
            self.fail(column, is_other, "is not a number.")
        is_huge = abs(values) > np.finfo(np.float32).max
        if is_huge.any():
            self.fail(column, is_huge, "is infinite, or too large for float32.")
        return values

    def unique_ids(self, column: str) -> pd.Index:
        """The column's text, which must be there and different in each row."""
        ids = pd.Index(self.text(column))
        if (ids == "").any():
            self.fail(column, ids == "", "")
        if not ids.is_unique:
            at = int(ids.duplicated().argmax())
            first = self.frame.index[int((ids == ids[at]).argmax())]
            self.fail(column, at, f"is repeated; row {first} has that id already.")
        return ids

    def positions(self, column: str, ids: pd.Index, what: str) -> np.ndarray:
        """Where each cell's text is in `ids`, which are those of `what`."""
        codes, distinct = pd.factorize(self.text(column))
        found = ids.get_indexer(distinct).astype(np.int32)
        # pandas saves whole numbers as 7.0 once a column has had a gap.
        found[found < 0] = ids.get_indexer(
            distinct[found < 0].str.replace(r"^(\d+)\.0$", r"\1", regex=True)
        )
        found = found[codes]
        if (found < 0).any():
            self.fail(
                column, found < 0, f"is not an id of {what} ({(found < 0).sum():,} such rows)."
            )
        return found


def read_table(source: Source, name: str = "the table", *, header: bool = True) -> Table:
    """A DataFrame, a Parquet file, or UTF-8 text with commas, semicolons, tabs or bars.

    Args:
      source: The table, or its path.
      name: What messages call a DataFrame.
      header: If false, a text file's columns are named "0", "1", ...
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        frame, delimiter = source, ""
    else:
        path = Path(source).expanduser()
        name, (frame, delimiter) = str(path), _read_file(path, header)
    if not delimiter:
        frame = frame.reset_index(drop=frame.index.name in (None, *frame.columns))
    names = [str(column).strip() for column in frame.columns]
    for column, count in collections.Counter(names).items():
        if count > 1:
            raise InputError(f"{name} has {count} columns named {column!r}.")
    return Table(name, frame.set_axis(names, axis=1), delimiter)


def _read_file(path: Path, header: bool) -> tuple[pd.DataFrame, str]:
    """The cells, and the delimiter if the file is text."""
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB a table.")
    if path.suffix.lower() in SPREADSHEETS:
        raise InputError(f"{path} is a spreadsheet: save it as CSV UTF-8.")
    try:
        if path.suffix.lower() in PARQUET:
            return pd.read_parquet(path), ""
        return _read_text(path, header)
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8.") from error
    except (ValueError, csv.Error, EOFError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _read_text(path: Path, header: bool) -> tuple[pd.DataFrame, str]:
    with get_handle(path, "r", encoding="utf-8-sig", compression="infer") as file:
        sample = file.handle.read(_SAMPLE_CHARACTERS)
    if "\0" in sample:
        raise UnicodeError
    delimiters = ",;\t|" if ".csv" in map(str.lower, path.suffixes) else "\t,;| "
    delimiter, skipped, width = _layout(sample, delimiters, header)
    with pd.read_csv(path, sep=delimiter, skiprows=skipped, names=range(width), **_CSV) as chunks:
        frame = pd.concat([chunk.apply(lambda cells: cells.str.strip()) for chunk in chunks])
    frame.index += skipped + 1
    is_filled = frame != ""
    frame = frame.loc[is_filled.any(axis=1), is_filled.any(axis=0)]
    last = frame.iloc[-1].str.lower()
    # A spreadsheet's line of sums: the word, and then only numbers.
    if (
        last.iloc[0] in ("total", "totals", "grand total")
        and header
        and not last[1:].str.contains("[a-z]").any()
    ):
        frame = frame.iloc[:-1]
    if not header:
        return frame.set_axis(range(frame.shape[1]), axis=1), delimiter
    names = [cell or f"unnamed {number + 1}" for number, cell in enumerate(frame.iloc[0])]
    return frame.iloc[1:].set_axis(names, axis=1), delimiter


def _layout(sample: str, delimiters: str, header: bool) -> tuple[str, int, int]:
    """The delimiter that splits rows most evenly, the rows above the table, and its width."""

    def split(delimiter: str) -> tuple[tuple[float, int], str, list[list[str]]]:
        rows = list(
            csv.reader(io.StringIO(sample, None), delimiter=delimiter, skipinitialspace=True)
        )
        filled = [len(row) for row in rows if any(map(str.strip, row))] or [1]
        width, count = collections.Counter(reversed(filled)).most_common(1)[0]
        # Decimal commas split the rows of a semicolon file evenly too, but not its header.
        evenness = count / len(filled) if width > 1 else 0
        return (min(evenness, 0.6) if delimiter == " " else evenness, width), delimiter, rows

    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARACTERS))
    (evenness, width), delimiter, rows = max(map(split, delimiters), key=lambda found: found[0])
    if evenness < 0.5:
        (_, width), delimiter, rows = split(delimiters[0])
    rows = [[cell.strip() for cell in row] for row in rows]
    fullest = max((sum(map(bool, row)) for row in rows if len(row) == width), default=0)
    # A title fills a cell or two. A header fills most, but not the one above a saved index.
    needed = min(fullest, fullest // 2 + 2) if header else 1
    for number, row in enumerate(rows):
        named = sum(map(bool, row)) + (row[:1] == [""])
        if (
            any(row)
            and named >= needed
            and len(row) >= fullest
            and not (len(row) != width and row[0][:1] == "#")
        ):
            return delimiter, number, max(width, len(row))
    raise ValueError("it is empty.")
