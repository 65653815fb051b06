"""`ColumnKind`: what a column is taken for, and how it reaches a model."""

import dataclasses
import functools
import re
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import tensorflow as tf

from tfzoo.data.formats.tables import FORMAT_VERSION, numerals, times
from tfzoo.data.formats.tables.ids import WHOLE_NUMBER
from tfzoo.data.formats.tables.reading import Table, with_truth_as_numbers
from tfzoo.graphs.transforms import columns

_ID_NAME = r"(?i:(^|[\W_])(id|ids|uuid|guid|key|idx|index|code)$|^id[\W_]|^unnamed)|[a-z]I[dD]$"
_SAMPLE = 2000
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_NUMBERS = rf"[\[({{]?\s*{_NUMBER}([\s,;]+{_NUMBER})+\s*[\])}}]?"
_SEQUENCES = list | tuple | np.ndarray


class Column:
    """What a guess may look at.

    Args:
      table: Whose column it is.
      name: The column's.
      format_version: See `from_tables`.

    Attributes:
      cells: Those that are not null, in their own type.
      is_nested: Whether they are lists or arrays. Then `text` is empty.
      distinct: How many different cells there are.
      rows: Positions in the table, in the shuffled order that `text` has.
      values: `text` as numbers, with NaN for the others.
      is_numeric: Whether the sample is numbers, but for a few mistakes.
      is_code: Whether its type, its name or leading zeros say that it holds names, not amounts.
      is_named_id: Whether its name is like `store_id`.
      is_declared: Whether it has pandas's categorical type, or nothing to go by.
      counts_rows: Whether it rises by one from row to row.
      is_few: Whether its values repeat as categories do.
    """

    def __init__(self, table: Table, name: str, format_version: int) -> None:
        self.name = name
        self.format_version = format_version
        self._table = table
        self.cells = cells = table.frame[name].dropna()
        self.is_nested = len(cells) > 0 and isinstance(cells.iloc[0], _SEQUENCES)
        self.distinct = len(cells) if self.is_nested else cells.nunique()
        self.is_few = self.distinct <= max(min(len(cells) // 5, 1000), 2)
        self.rows = np.random.default_rng(0).permutation(len(table))[: 10 * _SAMPLE]
        self.is_named_id = bool(re.search(_ID_NAME, name))
        self.is_declared = False
        self.is_code = False
        self.is_numeric = True
        # Wide tables are mostly typed numbers, which need no look at their text.
        if len(cells) and cells.dtype.kind in "iuf" and not self.is_named_id:
            values = table.try_numbers(name)[0][self.rows]
            self.values = values[~np.isnan(values)][:_SAMPLE]
        else:
            self._read_text()
        is_step = np.diff(self.values - self.rows[: len(self.values)]) == 0
        self.counts_rows = self.is_numeric and self.distinct == len(table) > 4 and is_step.all()

    @functools.cached_property
    def text(self) -> pd.Series:
        """A sample of up to 2,000 cells that are not missing."""
        cells = self._table.frame[self.name].iloc[self.rows[: 0 if self.is_nested else None]]
        text = dataclasses.replace(self._table, frame=cells.to_frame()).text(self.name)
        is_word = (text == "\\N") & (self.format_version == 1)
        return text[~text.str.lower().isin(numerals.MISSING) | is_word][:_SAMPLE]

    def _read_text(self) -> None:
        text = self.text
        self.is_declared = isinstance(self.cells.dtype, pd.CategoricalDtype) or not len(text)
        is_named = self.is_named_id and not text.str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*").any()
        self.is_code = bool(self.is_declared or is_named)
        cells = text[: 0 if self.is_code else None]
        sample = dataclasses.replace(self._table, frame=cells.to_frame())
        self.values, is_other = sample.try_numbers(self.name)
        is_other = is_other | (cells == "\\N").to_numpy()
        # A few stray cells among numbers are mistakes, which `raw_values` names.
        strays = max(0.1 * len(text), is_other.any() and text.nunique() > 3)
        self.is_numeric = not self.is_code and is_other.sum() <= strays
        self.is_code |= bool(self.is_numeric and text.str.fullmatch(r"0\d+").any())


class ColumnKind(columns.Encoder):
    """A kind of column, which guesses, reads, fits and encodes it. `column_kind` registers one.

    A subclass inherits `fit` and `encode` from an encoder, or has its own under a new `encoding`.

    Attributes:
      spellings: Regular expressions and their replacements, which give each value one spelling.
        They are stored with the encoder, and so run in the export too.
    """

    spellings: ClassVar[columns.Spellings] = ()

    def guess(self, column: Column) -> bool:
        """Whether a column is of this kind. By default only `roles` makes it so.

        Args:
          column: One that no kind registered later has taken.
        """
        return False

    def raw_values(self, table: Table, column: str) -> tf.Tensor:
        """The `[rows, ...]` values that a raw graph and a request carry; by default the text.

        Args:
          table: For training or for prediction.
          column: Its column.
        """
        text = table.text(column)
        if self.encoding != "id" and (is_foreign := ~text.str.isascii()).any():
            text = text.mask(is_foreign, text[is_foreign].str.normalize("NFKC"))
        return tf.constant(text.to_numpy(object), tf.string)


COLUMN_KINDS: dict[str, ColumnKind] = {}


def column_kind(name: str, kind: ColumnKind) -> None:
    """Registers a kind of column, which is asked before all earlier ones.

    Args:
      name: What `roles` and exports call it.
      kind: An instance.

    Example:
      >>> from tfzoo.graphs.transforms.columns import Standardized
      >>> class Length(tfzoo.data.ColumnKind, Standardized):
      ...     def raw_values(self, table, column):
      ...         return tf.constant(table.text(column).str.len(), tf.float64)
      >>> tfzoo.data.column_kind("length", Length())
    """
    COLUMN_KINDS[name] = kind
    columns.ENCODERS.setdefault(kind.encoding, kind)


def guess_kind(table: Table, name: str, format_version: int = FORMAT_VERSION) -> str:
    """The name of a column's kind, or why it is left out.

    Args:
      table: Whose column it is.
      name: The column's.
      format_version: See `from_tables`.
    """
    column = Column(table, name, format_version)
    if not column.is_nested and column.distinct + (0 < len(column.cells) < len(table)) < 2:
        return "the same in every row"
    found = next(
        (k for k, kind in reversed(COLUMN_KINDS.items()) if kind.guess(column)), "category"
    )
    return "looks like an id" if found == "id" else found


class Vector(ColumnKind, columns.Standardized):
    """A row of numbers in each cell, as a list or as text such as "0.5, 1.5"; NaN for none."""

    def guess(self, column: Column) -> bool:
        if column.format_version == 1:
            is_even = column.is_nested and column.cells.map(len).nunique() == 1
            return is_even and np.asarray(column.cells.iloc[0]).dtype.kind in "fb"
        if column.is_nested:
            rows = [np.asarray(cell) for cell in column.cells[:_SAMPLE] if np.ndim(cell)]
            if any(row.dtype.kind not in "fbiu" for row in rows):
                return False
        elif column.is_code or column.is_numeric or not column.text.str.fullmatch(_NUMBERS).all():
            return False
        else:
            rows = list(map(_vector, column.text))
        lengths = {row.size for row in rows}
        if any((row % 1).any() for row in rows if row.dtype.kind == "f"):
            return True
        # Whole numbers may be tags, or the parts of a telephone number.
        is_list = column.is_nested or column.text.str.match(r"\W").all() or min(lengths) > 3
        return len(lengths) == 1 and min(lengths) > 0 and is_list and not column.is_named_id

    def raw_values(self, table: Table, column: str) -> tf.Tensor:
        rows = [_vector(cell) for cell in table.frame[column]]
        sizes = np.array([row.size for row in rows], int)
        width = np.bincount(sizes[sizes > 0], minlength=1).argmax()
        if not width:
            table.fail(column, 0, "is no vector.")
        is_wrong = (sizes > 0) & (sizes != width)
        matrix = np.full((len(rows), width), np.nan, np.float32)
        matrix[sizes == width] = [row for row in rows if row.size == width]
        is_wrong |= np.isinf(matrix).any(axis=1)
        if is_wrong.any():
            table.fail(column, is_wrong, "is not a finite vector as long as the others.")
        return tf.constant(matrix)


class List(ColumnKind, columns.TfIdf):
    """A set of tags in each cell."""

    def guess(self, column: Column) -> bool:
        return column.is_nested

    def raw_values(self, table: Table, column: str) -> tf.Tensor:
        if table.frame[column].dtype != object:
            return super().raw_values(table, column)
        tags = [" ".join(map(str, cell)) if np.ndim(cell) else "" for cell in table.frame[column]]
        return tf.constant(tags, tf.string)


class Number(ColumnKind, columns.Standardized):
    """Float64, with NaN for an empty cell."""

    def guess(self, column: Column) -> bool:
        return column.is_numeric and not column.is_code and not column.counts_rows

    def raw_values(self, table: Table, column: str) -> tf.Tensor:
        if table.frame[column].dtype.kind in "iufb":
            return tf.constant(table.numbers(column))
        return tf.constant(with_truth_as_numbers(table, [column]).numbers(column))


class Date(ColumnKind, columns.Standardized):
    """Days since 1970, with NaN for an empty cell."""

    def guess(self, column: Column) -> bool:
        return not column.is_code and column.text.str.fullmatch(times.DATE).mean() > 0.9

    def raw_values(self, table: Table, column: str) -> tf.Tensor:
        text = table.text(column)
        dates = times.parse_dates(table, column, "write it as 2020-12-31")
        is_date = dates.notna() & text.str.fullmatch(times.DATE)
        if (is_other := ~is_date & ~text.str.lower().isin(numerals.MISSING)).any():
            table.fail(column, is_other, "is not a date like 2020-12-31.")
        return tf.constant((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), tf.float64)


class Text(ColumnKind, columns.TfIdf):
    """Several words in each cell, of which some come again."""

    def guess(self, column: Column) -> bool:
        keys = _words(column)
        return len(np.unique(keys)) < len(keys)


class Id(ColumnKind, columns.OneHotIds):
    """A name for each row. Only a table's own id column is encoded so."""

    spellings = (WHOLE_NUMBER,)

    def guess(self, column: Column) -> bool:
        is_unique = column.distinct > 0.9 * len(column.cells) and not column.is_declared
        is_name = is_unique and (column.is_code or not column.is_few)
        return column.counts_rows or is_name or len(_words(column)) > 0


class Category(ColumnKind, columns.OneHot):
    """Whatever is nothing else. 7.0 is 7, true is 1, and NULL is an empty cell."""

    spellings = (
        WHOLE_NUMBER,
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
        (r"(?i)^(\\N|#?n/a|na|nan|null|<na>)$", ""),
    )


def _vector(cell: Any) -> np.ndarray:
    """Empty for a missing cell, and infinite for one that is not numbers."""
    if isinstance(cell, str):
        is_missing = cell.strip().lower() in numerals.MISSING
        cell = [] if is_missing else re.sub(r"[\[\](){},;]", " ", cell).split()
    try:
        return np.asarray(cell, np.float64).ravel() if np.ndim(cell) else np.zeros(0)
    except (TypeError, ValueError):
        return np.array([np.inf])


def _words(column: Column) -> np.ndarray:
    """The sample's hashed words, if its cells hold several each and are no categories."""
    if column.is_code or column.is_numeric or column.is_few:
        return np.zeros(0)
    keys = columns.words(tf.constant(column.text.tolist()))[1].numpy()
    is_spaced = column.text.str.contains(r"[\s,;|]|[^\x00-\x7f]").any()
    return keys if is_spaced and len(keys) >= 1.2 * len(column.text) else keys[:0]


for _kind in (Category, Id, Text, Date, Number, List, Vector):
    column_kind(_kind.__name__.lower(), _kind())
