"""From a file to a DataFrame, by the library that reads its format, within the size limits."""

import codecs
import csv
import io
import re
import zipfile
from pathlib import Path

import networkx as nx
import pandas as pd
import pyarrow.dataset
import scipy.io
import scipy.sparse

from tfzoo import _compat
from tfzoo.data.formats.tables import delimited
from tfzoo.errors import InputError

PARQUET = (".parquet", ".pq")
SPREADSHEETS = (".xls", ".xlsx", ".ods")
MAX_BYTES = 4 * 2**30
MAX_ROWS = 100_000_000
# A sheet's XML becomes a Python object for each cell.
_MAX_SHEET_BYTES = 2**29
_NETWORKX_LINE = r"\S+ \S+ \{('.*)?\}"


def read_file(path: Path, header: bool, max_rows: int) -> tuple[pd.DataFrame, str]:
    """The cells, and the delimiter if they are text.

    Args:
      path: A file, or a folder of Parquet parts.
      header: Whether a text file's first row names the columns.
      max_rows: A longer table is refused before it is read.
    """
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]] or [""]
    is_folder = path.is_dir() and any(path.rglob("*.parquet"))
    if not (path.is_file() or is_folder):
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    _check_size(path, path.stat().st_size)
    try:
        if is_folder or suffixes[-1] in PARQUET:
            return _read_parquet(path, max_rows), ""
        if suffixes[-1] in SPREADSHEETS:
            return _read_sheet(path, header)
        sample = _checked_sample(path, max_rows)
        if sample.startswith("%%MatrixMarket"):
            return _read_matrix_market(path, max_rows), ""
        if re.fullmatch(_NETWORKX_LINE, sample.partition("\n")[0].strip()):
            return nx.to_pandas_edgelist(nx.read_edgelist(path, create_using=nx.MultiDiGraph)), ""
        return delimited.read_text(path, sample, ".csv" in suffixes, header)
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8.") from error
    except (ValueError, TypeError, csv.Error, EOFError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _check_size(path: Path, size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 2**30:g} GiB, unpacked.")


def _check_rows(path: Path, rows: int, limit: int) -> None:
    if rows > limit:
        raise InputError(f"{path} has more than the limit of {limit:,} rows.")


def _checked_sample(path: Path, max_rows: int) -> str:
    """The start of a text file, after one pass that measures it and keeps nothing."""
    with _compat.decompressed(path) as file:
        start = block = file.read(delimited.SAMPLE_BYTES)
        size = lines = 0
        while block:
            size += len(block)
            lines += block.count(b"\n")
            _check_size(path, size)
            _check_rows(path, lines - 1, max_rows)
            block = file.read(2**22)
    if b"\0" in start:
        raise UnicodeError
    return codecs.getincrementaldecoder("utf-8-sig")().decode(start)


def _read_parquet(path: Path, max_rows: int) -> pd.DataFrame:
    parts = [part.metadata for part in pyarrow.dataset.dataset(path).get_fragments()]
    groups = [part.row_group(number) for part in parts for number in range(part.num_row_groups)]
    _check_rows(path, sum(group.num_rows for group in groups), max_rows)
    # Repeated values take no room in the file, and do in memory.
    sizes = (max(g.total_byte_size, 4 * g.num_rows * g.num_columns) for g in groups)
    _check_size(path, sum(sizes))
    return pd.read_parquet(path)


def _read_sheet(path: Path, header: bool) -> tuple[pd.DataFrame, str]:
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"{path} is a spreadsheet of a kind that is not read: save it as .xlsx.")
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(entry.file_size for entry in archive.infolist()), _MAX_SHEET_BYTES)
    sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    filled = [name for name, sheet in sheets.items() if not sheet.empty]
    if len(filled) != 1:
        raise InputError(f"{path} has the sheets {filled}: save one table in a file of its own.")
    # As text, a title or a line of sums is treated as in a CSV file.
    text = sheets[filled[0]].to_csv(header=False, index=False)
    return delimited.read_text(io.StringIO(text), text[: delimited.SAMPLE_BYTES], True, header)


def _read_matrix_market(path: Path, max_rows: int) -> pd.DataFrame:
    """An edge for each entry, between nodes that count from 1 as in the file."""
    _, _, entries, _, field, _ = scipy.io.mminfo(path)
    _check_rows(path, entries, max_rows)
    matrix = scipy.sparse.coo_array(scipy.io.mmread(path))
    matrix.eliminate_zeros()
    edges = pd.DataFrame({"source": matrix.row + 1, "target": matrix.col + 1})
    return edges if field == "pattern" else edges.assign(weight=matrix.data)
