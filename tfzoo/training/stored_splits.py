"""Each row's part of the split, kept with a run so that it outlasts re-sorting the file."""

from pathlib import Path

import numpy as np
import pandas as pd

from tfzoo.data import Data, Split, write_table
from tfzoo.errors import InputError


def write_split(data: Data, path: Path) -> None:
    """Writes each row's key and the place of its part in `PARTS`, if rows have keys."""
    keys = data.row_keys()
    if keys is not None:
        parts = data.split.numbers(len(keys)).astype(np.int8)
        write_table(pd.DataFrame({"key": keys, "part": parts})[parts >= 0], path)


def with_stored_split(data: Data, path: Path) -> Data:
    """`data`, with each row that the run knew in the part that it had there."""
    keys = data.row_keys()
    if keys is None or not path.is_file():
        raise InputError(
            f"The data has changed since the run in {path.parent}, and nothing tells which of its "
            "rows were trained on. If it is all new, name its config with --config."
        )
    try:
        stored = pd.read_parquet(path)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    # A key that stands for several rows counts as trained on if any of them was.
    before = stored.groupby("key")["part"].min().reindex(keys).to_numpy()
    now = data.split.numbers(len(keys))
    return data.with_split(Split.from_numbers(np.where(np.isnan(before) | (now < 0), now, before)))
