"""The edges between sensors, from a table of weights or of distances."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tfzoo.data.formats.readings.dcrnn_files import matrix_edges, read_adjacency
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.errors import InputError, check_choice, local_path

_ENDS = {
    "source": ("source", "from", "src", "origin", "from_id", "source_id"),
    "target": ("target", "to", "dst", "destination", "to_id", "target_id"),
}
_THRESHOLD = 0.1
_DISTANCES = ("distance", "cost", "dist", "length")


def sensor_edges(
    path: Source,
    ids: Sequence[str],
    *,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    distance: str | None = None,
    sigma: float | None = None,
    threshold: float = _THRESHOLD,
    directed: bool = True,
    drop_unknown: bool = False,
    matrix: str | None = None,
    is_ordered: bool = True,
) -> dict[str, np.ndarray]:
    """Each edge's "source", "target" and "weight"; of repeats, the strongest.

    `from_readings` explains the options. `is_ordered` says whether a matrix may follow `ids`.
    """
    check_choice("matrix", matrix, (None, "weights", "distances"))
    if matrix:
        if source or target or weight or distance:
            raise InputError("A matrix has no source, target, weight or distance column to name.")
        table = _from_matrix(path, ids, is_ordered)
        distance = "weight" if matrix == "distances" else None
    elif isinstance(path, str | Path) and Path(path).suffix == ".pkl":
        table = read_table(read_adjacency(local_path(path)), str(path))
    else:
        if not (source and target):
            _check_header(path, ids)
        table = read_table(path, "the edges")
    named = [column for column in table.columns if not column.startswith("unnamed ")]
    if len(named) < 2:
        raise InputError(f"{table.name} needs a source and a target column.")
    given = zip((source, target), _ENDS.values(), strict=True)
    ends = [table.column(name) if name else table.find(*usual) for name, usual in given]
    spare = (column for column in named if column not in ends)
    first, second = (end or next(spare) for end in ends)
    sensors = pd.Index(ids)
    if drop_unknown:
        is_known = table.text(first).isin(sensors) & table.text(second).isin(sensors)
        if len(table) and not is_known.any():
            raise InputError(f"No edge of {table.name} joins two sensors of the readings.")
        table = Table(table.name, table.frame[is_known], table.delimiter)
    what = "the readings; --drop_unknown drops its edges"
    edges = pd.DataFrame(
        {
            "source": table.positions(first, sensors, what),
            "target": table.positions(second, sensors, what),
        }
    )
    others = [column for column in named if column not in (first, second)]
    column, is_distance = _strength(table, others, weight, distance)
    edges["weight"] = table.numbers(column, required=True) if column else 1.0
    if column and (edges["weight"] < 0).any():
        table.fail(column, edges["weight"] < 0, "is negative.")
    if not is_distance and (sigma is not None or threshold != _THRESHOLD):
        raise InputError(
            f"sigma and threshold turn distances into weights, and {table.name} has none. Name "
            "their column with --distance."
        )
    if is_distance:
        edges["weight"] = gaussian_kernel(edges, sigma)
        edges = edges[edges["weight"] >= threshold]
    if not directed:
        edges = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    edges = edges[edges["weight"] > 0].groupby(["target", "source"], as_index=False).max()
    return {name: edges[name].to_numpy() for name in ("source", "target", "weight")}


def _cells(path: Source) -> tuple[Table, list[str] | None]:
    """All rows of a text file; or any other table, and its columns' names."""
    table = read_table(pd.DataFrame(path) if isinstance(path, np.ndarray) else path, header=False)
    return table, None if table.delimiter else table.columns


def _check_header(path: Source, ids: Sequence[str]) -> None:
    table, names = _cells(path)
    first = names or [table.text(column).iloc[0] for column in table.columns]
    is_square = len(first) - len(ids) in (0, 1) and len(table) - len(ids) in (0, 1)
    are_numbers = len(first) > 2 and pd.to_numeric(pd.Series(first), "coerce").notna().all()
    if set(first[:2]) <= set(ids) or (is_square and (are_numbers or set(ids) <= set(first))):
        raise InputError(
            f"{table.name} starts with {', '.join(first[:4])}. A list of edges needs a header row, "
            "such as source,target,weight or source,target,distance. For a square matrix, give "
            "--matrix=weights or --matrix=distances."
        )


def _from_matrix(path: Source, ids: Sequence[str], is_ordered: bool) -> Table:
    """The edges of a square matrix, in which zero and an empty cell mean none."""
    table, names = _cells(path)
    frame = table.frame
    if names is None and len(frame) and set(ids) <= set(frame.iloc[0]):
        names = list(frame.iloc[0])
        frame = frame.iloc[1:]
    row_names = None
    if frame.shape[1] == len(frame) + 1:
        row_names = list(Table(table.name, frame, table.delimiter).text(frame.columns[0]))
        frame = frame.iloc[:, 1:]
        names = names and names[1:]
    elif isinstance(path, pd.DataFrame) and set(path.index.astype(str)) == set(names or ()):
        row_names = list(path.index.astype(str))
    if not (names and set(ids) <= set(names)):
        if not (is_ordered or row_names):
            raise InputError(
                f"Give the matrix {table.name} a header of the sensors' names: a long table of "
                "readings does not say their order."
            )
        names = row_names if row_names and set(ids) <= set(row_names) else list(ids)
    cells = Table(table.name, frame, table.delimiter)
    values = np.nan_to_num(np.stack([cells.numbers(column) for column in cells.columns], axis=1))
    if row_names and set(row_names) == set(names):
        values = values[pd.Index(row_names).get_indexer(names)]
    return Table(table.name, matrix_edges(values, names))


def _strength(
    table: Table, others: Sequence[str], weight: str | None, distance: str | None
) -> tuple[str | None, bool]:
    """The column that says how strong an edge is, and whether it holds distances."""
    if weight and distance:
        raise InputError("Name a weight column or a distance column, not both.")
    if weight or distance:
        return table.column(weight or distance or ""), bool(distance)
    lengths = [column for column in others if column.lower().startswith(_DISTANCES)]
    found = table.find("weight") or next(iter(lengths), None)
    numeric = [column for column in others if not table.try_numbers(column)[1].any()]
    if not found and numeric:
        raise InputError(
            f"Does the column {numeric[0]!r} of {table.name} hold weights or distances? "
            "Name it with --weight or --distance, or remove it."
        )
    return found, found in lengths


def gaussian_kernel(edges: pd.DataFrame, sigma: float | None = None) -> np.ndarray:
    """`exp(-(d / sigma)^2)` for the distances `d` in the "weight" column (Li et al. 2018).

    Their `sigma` is the distances' standard deviation. Where the table lists only neighbours,
    that would leave no edge, so it is at least the usual distance to the nearest sensor.

    Args:
      edges: With "source" and "weight".
      sigma: The kernel's width.
    """
    distances = edges["weight"].to_numpy(np.float64)
    if sigma is None:
        nearest = edges[distances > 0].groupby("source")["weight"].min()
        sigma = max(distances.std(), nearest.median()) if len(nearest) else 1.0
    if not sigma > 0:
        raise InputError(f"sigma must be above zero, not {sigma!r}.")
    return np.exp(-np.square(distances / sigma))
