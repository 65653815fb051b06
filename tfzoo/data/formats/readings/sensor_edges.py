"""The edges between sensors, from a table of weights or of distances."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tfzoo.data.formats.readings.dcrnn_files import read_adjacency
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.errors import InputError

_ENDS = {
    "source": ("source", "from", "src", "origin", "from_id", "source_id"),
    "target": ("target", "to", "dst", "destination", "to_id", "target_id"),
}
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
    threshold: float = 0.1,
    directed: bool = True,
    drop_unknown: bool = False,
) -> dict[str, np.ndarray]:
    """Each edge's "source", "target" and "weight"; of repeats, the strongest.

    `from_readings` explains the options.
    """
    if isinstance(path, str | Path) and Path(path).suffix == ".pkl":
        table = read_table(read_adjacency(Path(path).expanduser()), str(path))
    else:
        table = read_table(path, "the edges")
    named = [column for column in table.columns if not column.startswith("unnamed ")]
    if len(named) < 2:
        raise InputError(f"{table.name} needs a source and a target column.")
    given = zip((source, target), _ENDS.values(), strict=True)
    ends = [table.column(name) if name else table.find(*usual) for name, usual in given]
    spare = (column for column in named if column not in ends)
    first, second = (end or next(spare) for end in ends)
    sensors = pd.Index(ids)
    if {first, second} <= set(ids):
        raise InputError(f"{table.name} needs a header row, such as source,target,weight.")
    if drop_unknown:
        is_known = table.text(first).isin(sensors) & table.text(second).isin(sensors)
        if len(table) and not is_known.any():
            raise InputError(f"No edge of {table.name} joins two sensors of the readings.")
        table = Table(table.name, table.frame[is_known], table.delimiter)
    what = "the readings; drop_unknown=True drops its edges"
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
    if is_distance:
        edges["weight"] = gaussian_kernel(edges, sigma)
        edges = edges[edges["weight"] >= threshold]
    if not directed:
        edges = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    edges = edges[edges["weight"] > 0].groupby(["target", "source"], as_index=False).max()
    return {name: edges[name].to_numpy() for name in ("source", "target", "weight")}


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
            "Name it with the option weight or distance, or remove it."
        )
    return found, found in lengths


def gaussian_kernel(edges: pd.DataFrame, sigma: float | None = None) -> np.ndarray:
    """`exp(-(d / sigma)^2)` for the distances `d` in the "weight" column (Li et al. 2018).

    Their `sigma` is the distances' standard deviation. Where the table lists only neighbours,
    that would leave no edge, so it is at least the usual distance to the nearest sensor.
    """
    distances = edges["weight"].to_numpy(np.float64)
    if sigma is None:
        nearest = edges[distances > 0].groupby("source")["weight"].min()
        sigma = max(distances.std(), nearest.median()) if len(nearest) else 1.0
    if not sigma > 0:
        raise InputError(f"sigma must be above zero, not {sigma!r}.")
    return np.exp(-np.square(distances / sigma))
