"""Text with commas, semicolons, tabs, bars or spaces between its cells."""

import collections
import csv
import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

SAMPLE_BYTES = 2**18

_OPTIONS: dict[str, Any] = {
    "header": None,
    "dtype": "str",
    "na_filter": False,
    "skip_blank_lines": False,
    "skipinitialspace": True,
    "encoding": "utf-8-sig",
    "chunksize": 2**20,
}
_COMMENT_LINES = r"(%([ %].*)?\r?\n)*"


def read_text(
    source: Path | io.StringIO, sample: str, is_csv: bool, header: bool
) -> tuple[pd.DataFrame, str]:
    """The stripped cells under their row numbers, and the delimiter.

    Args:
      source: The whole text.
      sample: Its start.
      is_csv: Whether it is named so. Other files may have comments, and quotes that are text.
      header: Whether the first row names the columns.
    """
    comments = 0 if is_csv else re.match(_COMMENT_LINES, sample)[0].count("\n")  # type: ignore[index]
    sample = "\n" * comments + sample.split("\n", comments)[-1]
    delimiters = ",;\t|" if is_csv else "\t,;| "
    try:
        frame, delimiter = _cells(source, sample, delimiters, header, csv.QUOTE_MINIMAL)
        _check_quotes(frame, delimiter)
    except ValueError as error:
        is_quote = "quotation mark" in str(error) or "EOF inside string" in str(error)
        if not is_quote or _layout(sample, delimiters, header, csv.QUOTE_NONE)[0] not in "\t ":
            raise
        frame, delimiter = _cells(source, sample, delimiters, header, csv.QUOTE_NONE)
    is_filled = frame != ""
    frame = frame.loc[is_filled.any(axis=1), is_filled.any(axis=0)]
    if not header:
        return frame.set_axis(range(frame.shape[1]), axis=1), delimiter
    # A spreadsheet's line of sums: the word, and then only numbers.
    last = frame.iloc[-1].str.lower()
    if last.iloc[0] in ("total", "totals", "grand total") and len(frame) > 1:
        frame = frame if last[1:].str.contains("[a-z]").any() else frame.iloc[:-1]
    names = [cell or f"unnamed {number + 1}" for number, cell in enumerate(frame.iloc[0])]
    return frame.iloc[1:].set_axis(names, axis=1), delimiter


def _cells(
    source: Path | io.StringIO, sample: str, delimiters: str, header: bool, quoting: Any
) -> tuple[pd.DataFrame, str]:
    delimiter, skipped, width = _layout(sample, delimiters, header, quoting)
    options = {"sep": delimiter, "skiprows": skipped, "names": range(width), "quoting": quoting}
    with pd.read_csv(source, **options, **_OPTIONS) as chunks:
        frame = pd.concat([chunk.apply(lambda cells: cells.str.strip()) for chunk in chunks])
    frame.index += skipped + 1
    return frame, delimiter


def _check_quotes(frame: pd.DataFrame, delimiter: str) -> None:
    """Raises if a cell holds what are rows of the table, as after a lone quotation mark."""
    rest = f"[^\n{delimiter}]*"
    whole_row = f"({rest}[{delimiter}]){{{frame.shape[1] - 1}}}{rest}\n"
    swallowed = "\t.*\n|\n.*\t" if delimiter == "\t" else f"\n({whole_row}){{3}}"
    for _, cells in frame.items() if frame.shape[1] > 1 else ():
        for row, cell in cells[cells.str.contains("\n", regex=False)].items():
            if re.search(swallowed, cell):
                raise ValueError(f"a lone quotation mark in row {row} takes in the rows below it.")


def _layout(sample: str, delimiters: str, header: bool, quoting: Any) -> tuple[str, int, int]:
    """The delimiter that splits rows most evenly, the rows above the table, and its width."""

    def split(delimiter: str) -> tuple[tuple[float, int], str, list[list[str]]]:
        lines = io.StringIO(sample, None)
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting))
        filled = [len(row) for row in rows if any(map(str.strip, row))] or [1]
        width, count = collections.Counter(reversed(filled)).most_common(1)[0]
        # Decimal commas split the rows of a semicolon file evenly too, but not its header.
        evenness = count / len(filled) if width > 1 else 0
        return (min(evenness, 0.6) if delimiter == " " else evenness, width), delimiter, rows

    csv.field_size_limit(max(csv.field_size_limit(), SAMPLE_BYTES))
    (evenness, width), delimiter, rows = max(map(split, delimiters), key=lambda found: found[0])
    if evenness < 0.5:
        (_, width), delimiter, rows = split(delimiters[0])
    rows = [[cell.strip() for cell in row] for row in rows]
    fullest = max((sum(map(bool, row)) for row in rows if len(row) == width), default=0)
    # A title fills a cell or two. A header fills most, but not the one above a saved index.
    needed = min(fullest, fullest // 2 + 2) if header else 1
    for number, row in enumerate(rows):
        if not any(row) or (
            row[0][:1] == "#" and (len(row) != width or row[0] + delimiter == "# ")
        ):
            continue
        if sum(map(bool, row)) + (row[0] == "") >= needed and len(row) >= fullest:
            return delimiter, number, max(width, len(row))
    raise ValueError("it is empty.")
