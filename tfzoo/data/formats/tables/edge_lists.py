"""Reading an edge table, which may lack a header and have rows without an end."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables.ends import ENDS, USUAL_NAMES, End
from tfzoo.data.formats.tables.reading import HEADER_ADVICE, Source, Table, read_table
from tfzoo.errors import InputError

_NULL = ("", "\\N", "NULL", "NaN", "<NA>", "#N/A")
# These can be names too.
_NULL_AMONG_NUMBERS = ("NA", "N/A", "null", "nan", "None")
_WHOLE_NUMBER = r"\d+(\.0+(e\+\d+)?)?|\d\.\d+e\+\d+"


def read_edges(
    source: Source, name: str, ends: Mapping[str, End], header: Sequence[str], ask: bool
) -> Table:
    """An edge table whose ends nobody has named. Without a header it gets the usual one.

    Args:
      source: The table, or its path.
      name: What messages call a DataFrame.
      ends: The nodes at the "source" and the "target".
      header: The names that the ends had in training, if this is a later table.
      ask: Whether to refuse a first line that may be an edge or a header. If not, it is a header.
    """
    try:
        table = read_table(source, name)
    except InputError as error:
        if not str(error).endswith(HEADER_ADVICE):
            raise
        table = _without_header(source)
        _check_no_matrix(table)
        below = dataclasses.replace(table, frame=table.frame.iloc[1:])
        if not _is_edge(list(table.frame.iloc[0, :2]), below, ends, ask):
            raise
        return table
    is_as_before = header and all(map(table.find, header))
    if is_as_before or all(table.find(*names) for names in USUAL_NAMES.values()):
        return table
    _check_no_matrix(table)
    if not table.delimiter or isinstance(source, Table) or len(table.columns) < 2:
        return table
    if table.columns[:2] == ["0", "1"] and table.delimiter == ",":
        raise InputError(
            f"{table.name} starts with 0,1, which may be an edge or a header. Put the line "
            "source,target above an edge, or for a header give --source=0 --target=1."
        )
    return _without_header(source) if _is_edge(table.columns[:2], table, ends, ask) else table


def _without_header(source: Source) -> Table:
    table = read_table(source, header=False)
    names = [*ENDS, "weight", *table.columns[3:]][: len(table.columns)]
    return dataclasses.replace(table, frame=table.frame.set_axis(names, axis=1))


def _is_edge(first: Sequence[str], below: Table, ends: Mapping[str, End], ask: bool) -> bool:
    """Whether the first two cells of a file's first line are ids."""
    own = pd.concat([below.text(column) for column in below.columns[:2]])
    pools = [own if end.ids is None else end.ids for end in ends.values()]
    cells = list(zip(first, pools, strict=True))
    is_id = [re.fullmatch(_WHOLE_NUMBER, cell) or (ids == cell).any() for cell, ids in cells]
    if all(is_id) or not ask:
        return all(is_id)
    # "page99" looks like "page3".
    shapes = [(re.sub(r"\d+", r"\\d+", re.escape(cell)), ids[:1000]) for cell, ids in cells]
    is_alike = all(ids.str.fullmatch(shape).mean() > 0.5 for shape, ids in shapes)
    if any(is_id) != is_alike:
        raise InputError(
            f"{below.name} starts with {first[0]} and {first[1]}, which may be an edge or a "
            f"header. Put a header above, or give --source={first[0]} --target={first[1]}."
        )
    return is_alike


def _check_no_matrix(table: Table) -> None:
    width = len(table.columns)
    is_square = width > 3 and len(table) in (width - 1, width)
    if is_square and not any(table.try_numbers(name)[1].any() for name in table.columns[1:20]):
        raise InputError(
            f"{table.name} looks like an adjacency matrix. Save it with a row an edge or as "
            "MatrixMarket, or use from_scipy. If rows are edges, give --source and --target."
        )


def has_no_end(table: Table, column: str, end: End, only_empty: bool) -> np.ndarray:
    """Which rows have a null in place of an id, as an optional foreign key has.

    Args:
      table: Of edges.
      column: One of its ends.
      end: The nodes there. What is an id of theirs is no null.
      only_empty: Whether words such as NULL are ids, if there is no node table.
    """
    if pd.api.types.is_numeric_dtype(table.frame[column]):
        return table.frame[column].isna().to_numpy()
    text = table.text(column)
    nulls = {*_NULL, *_NULL_AMONG_NUMBERS}
    if end.ids is not None:
        nulls -= set(end.ids[end.ids.isin(nulls)])
    elif only_empty:
        nulls = {""}
    elif not text[:1000][~text[:1000].isin(nulls)].str.fullmatch(_WHOLE_NUMBER).all():
        nulls = set(_NULL)
    return text.isin(nulls).to_numpy()
