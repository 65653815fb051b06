"""Results as tables."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables.files import PARQUET, SPREADSHEETS
from tfzoo.errors import InputError, local_path
from tfzoo.graphs import Target
from tfzoo.tasks.objectives import OneClass

# What a spreadsheet would run as a formula. A signed number is harmless.
_FORMULA = r"(?s)[=+\-@\t\r].*"
_NUMBER = r"[-+]\d*\.?\d+([eE][-+]?\d+)?"


def prediction_frame(
    target: Target, outputs: Mapping[str, np.ndarray], ids: Mapping[str, Any]
) -> pd.DataFrame:
    """The `ids` columns, then the prediction and its probabilities, from an export's outputs.

    Args:
      target: The model's.
      outputs: Its "probabilities" or "values", `[rows, outputs]`.
      ids: `[rows]` values by column name.
    """
    columns = {}
    if target.kind == "class":
        probabilities = outputs["probabilities"]
        # A rare class is decided at a threshold of its own.
        decided = (
            OneClass(target)
            .decision_scores(np.log(np.maximum(probabilities, 1e-38)))
            .argmax(axis=1)
        )
        columns["prediction"] = np.array(target.names, object)[decided]
        columns["probability"] = probabilities[np.arange(len(decided)), decided]
    prefix = "prediction" if target.kind == "values" else "probability"
    values = outputs["values" if target.kind == "values" else "probabilities"]
    for name, column in zip(target.names, values.reshape(-1, len(target.names)).T, strict=True):
        columns[prefix if len(target.names) == 1 else f"{prefix}_{name}"] = column
    own = {f"{name}_id" if name in columns else name: np.asarray(v) for name, v in ids.items()}
    return pd.DataFrame({**own, **columns})


def embedding_frame(ids: Any, embeddings: np.ndarray) -> pd.DataFrame:
    """The columns "id", "embedding_0", "embedding_1", ...

    Args:
      ids: `[rows]`.
      embeddings: `[rows, width]`.
    """
    if len(ids) != len(embeddings):
        raise InputError(f"There are {len(ids)} ids for {len(embeddings)} embeddings.")
    frame = pd.DataFrame(embeddings).add_prefix("embedding_")
    frame.insert(0, "id", np.asarray(ids))
    return frame


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Parquet, TSV or CSV by the suffix, whole or not at all.

    In a text file, an apostrophe goes before each cell that a spreadsheet would run.

    Args:
      frame: Its index is left out.
      path: Missing folders are made.

    Example:
      >>> tfzoo.data.write_table(pd.DataFrame({"id": ["007", "=1+1"]}), "ids.csv")
      >>> open("ids.csv").read().split()
      ['id', '007', "'=1+1"]
    """
    path = local_path(path)
    if path.suffix.lower() in SPREADSHEETS:
        raise InputError(f"Cannot write {path}: end its name with .csv, .tsv or .parquet.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{path.name}")
    try:
        if path.suffix.lower() in PARQUET:
            frame.to_parquet(draft, index=False)
        else:
            texts = frame.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
            frame = frame.assign(**{name: _defused(cells) for name, cells in texts.items()})
            header = list(_defused(pd.Series(frame.columns)))
            separator = "\t" if ".tsv" in path.suffixes else ","
            frame.to_csv(draft, sep=separator, header=header, index=False)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _defused(cells: pd.Series) -> pd.Series:
    text = cells.astype("str").fillna("")
    return text.mask(text.str.fullmatch(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)
