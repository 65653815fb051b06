"""The files that METR-LA and PEMS-BAY come in (Li et al. 2018)."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from tfzoo.data.formats.pickles import read_pickle
from tfzoo.data.problems.forecast.series import MAX_READINGS
from tfzoo.errors import InputError


def read_hdf(path: Path) -> pd.DataFrame:
    """The one DataFrame of numbers, indexed by time, that pandas saved in its "fixed" format.

    pandas's own reader would unpickle the file's attributes, and so run any code in them.

    Args:
      path: The .h5 file.
    """
    try:
        with h5py.File(path, "r") as file:
            (frame,) = file.values()
            rows = len(frame["axis1"])
            columns = len(frame["axis0"])
            if rows * columns > MAX_READINGS:
                raise ValueError(f"it has more than {MAX_READINGS:,} readings")
            blocks = [
                pd.DataFrame(
                    frame[f"block{k}_values"][:].astype(np.float32),
                    columns=_names(frame[f"block{k}_items"][:]),
                )
                for k in range(frame.attrs["nblocks"])
            ]
            times = pd.Index(frame["axis1"][:])
            kind = _names([frame["axis1"].attrs["kind"]])[0]
            if dated := re.fullmatch(r"datetime64(?:\[(\w+).*)?", kind):
                times = pd.DatetimeIndex(times.to_numpy().astype(f"M8[{dated[1] or 'ns'}]"))
            table = pd.concat(blocks, axis=1)[_names(frame["axis0"][:])]
            return table.set_axis(times.rename("time"))
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read {path} as one pandas table of numbers in the 'fixed' format: {error}"
        ) from error


def read_adjacency(path: Path) -> pd.DataFrame:
    """The "source", "target" and "weight" in a pickle of `[ids, positions, matrix]`, by id.

    Args:
      path: The .pkl file.
    """
    try:
        ids, _, matrix = read_pickle(path)
        return matrix_edges(np.asarray(matrix, np.float32), _names(ids))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is no pickle of [ids, positions, matrix]: {error}") from error


def matrix_edges(matrix: np.ndarray, ids: Sequence[str]) -> pd.DataFrame:
    """An edge from `ids[i]` to `ids[j]` for each `matrix[i, j]` but the zeros.

    Args:
      matrix: `[sensors, sensors]`.
      ids: The sensors' names.
    """
    if matrix.shape != (len(ids), len(ids)):
        raise InputError(f"The adjacency of {len(ids)} sensors has the shape {matrix.shape}.")
    source, target = np.nonzero(matrix)
    names = np.array(ids, object)
    return pd.DataFrame(
        {"source": names[source], "target": names[target], "weight": matrix[source, target]}
    )


def _names(values: Any) -> list[str]:
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]
