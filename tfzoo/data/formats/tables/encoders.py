"""Fitting the encoders of `graphs.columns`. No label is read here."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo.graphs.transforms import columns

MAX_VOCABULARY = 30_000
# Wider states than this stay sparse, if they are mostly zero.
_DENSE_WIDTH = 128


def fit_step(features: Mapping[str, tf.Tensor], kinds: Mapping[str, str]) -> dict[str, Any]:
    """The options of "encode_columns" for these raw features, by the kind of each."""
    scalars = [name for name, x in features.items() if x.dtype != tf.string and x.shape.rank == 1]
    encoders = [_numbers(scalars, np.stack([features[k] for k in scalars], 1))] if scalars else []
    for name, values in features.items():
        if values.shape.rank == 2:
            encoders.append(_numbers([name], values.numpy()))
        elif name not in scalars:
            encoders.append(_vocabulary(name, values, kinds[name]))
    encoders = [encoder for encoder in encoders if encoder["width"]]
    width, filled = sum(e["width"] for e in encoders), sum(e.pop("filled") for e in encoders)
    return {"encoders": encoders, "sparse": bool(width > _DENSE_WIDTH and filled < width / 5)}


def _numbers(names: list[str], x: np.ndarray) -> dict[str, Any]:
    knee, mean, scale, filled = [], [], [], 0.0
    for column in x.T:
        known = column[~np.isnan(column)].astype(np.float64)
        sizes = abs(known[known != 0])
        typical = float(np.median(sizes)) if len(sizes) else 1.0
        is_heavy = len(sizes) and sizes.max() > 10 * typical
        knee.append(float(np.quantile(sizes, 0.1)) if is_heavy else 0.0)
        known = np.arcsinh(known / knee[-1]) if is_heavy else known
        # Centring a column of flags or rare counts would blow its few values up, and fill it.
        is_rare = len(sizes) <= len(known) / 4 or np.isin(known, (0, 1)).all()
        spread = np.sqrt(np.sum(known**2) / max(len(sizes), 1)) if is_rare else known.std()
        mean.append(0.0 if is_rare else float(known.mean()))
        scale.append(float(spread) or 1.0)
        filled += len(sizes) / len(column) if is_rare else 1
    flagged = np.flatnonzero(np.isnan(x).any(axis=0)).tolist()
    fitted = {"knee": knee, "mean": mean, "scale": scale, "flagged": flagged, "filled": filled}
    return {"kind": "numbers", "features": names, "width": x.shape[1] + len(flagged), **fitted}


def _vocabulary(name: str, cells: tf.Tensor, kind: str) -> dict[str, Any]:
    if kind == "text":
        row, keys = (part.numpy() for part in columns.words(cells))
        order = np.lexsort((keys, row))
        is_first = (np.diff(row[order], prepend=-1) != 0) | (np.diff(keys[order], prepend=-1) != 0)
        keys = keys[order][is_first]
    else:
        keys = columns.hashes(cells, kind).numpy()
    known, counts = np.unique(keys, return_counts=True)
    if kind != "id":
        # What is seen once says nothing about another row.
        kept = np.sort(
            np.argsort(-counts, kind="stable")[: min((counts > 1).sum(), MAX_VOCABULARY)]
        )
        known, counts = known[kept], counts[kept]
    fitted = {"vocabulary": known.tolist(), "filled": counts.sum() / len(cells)}
    if kind == "text":
        fitted["weights"] = np.round(1 + np.log(len(cells) / counts), 3).tolist()
    return {"kind": kind, "features": [name], "width": len(known), **fitted}
