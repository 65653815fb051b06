"""Fitting the encoders of one node set or edge set. No label is read here."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo.graphs.transforms.columns import ENCODERS, Spellings, quantile_bins, respelled

# Wider states than this stay sparse, if they are mostly zero.
_DENSE_WIDTH = 128
_BINS = 8
_ROWS_A_BIN = 100
# More columns than these are an embedding or the like, in which no single one has a shape to learn.
_BINNED_COLUMNS = 48


def fit_step(
    features: Mapping[str, tf.Tensor],
    kinds: Mapping[str, str],
    spellings: Mapping[str, Spellings] | None = None,
    bins: bool = False,
) -> dict[str, Any]:
    """The options of "encode_columns" for these raw features.

    Args:
      features: `[rows, ...]` each.
      kinds: The key in `ENCODERS` for each feature that is not plain numbers.
      spellings: By feature, the replacements to make in its text before it is encoded.
      bins: Whether numbers get quantile bins too, where there are few columns and many rows.
    """
    spellings = spellings or {}
    kind = {k: kinds[k] if kinds.get(k) in ENCODERS else "numbers" for k in features}
    scalars = {k: x for k, x in features.items() if kind[k] == "numbers" and x.shape.rank == 1}
    groups = [(list(scalars), np.stack(list(scalars.values()), 1))] if scalars else []
    groups += [([name], x) for name, x in features.items() if name not in scalars]
    encoders = []
    for names, values in groups:
        rules = [list(rule) for rule in spellings.get(names[0], ())]
        fitted = ENCODERS[kind[names[0]]].fit(respelled(values, rules))
        count = min(len(values) // _ROWS_A_BIN, _BINS)
        if bins and kind[names[0]] == "numbers" and values.shape[1] <= _BINNED_COLUMNS:
            fitted["bins"] = quantile_bins(np.asarray(values), count) if count > 1 else []
            for size in ("width", "filled"):
                fitted[size] += len(fitted["bins"])
        fitted |= {"spellings": rules} if rules else {}
        encoders += [{"kind": kind[names[0]], "features": names, **fitted}] * bool(fitted["width"])
    width = sum(encoder["width"] for encoder in encoders)
    filled = sum(encoder.pop("filled", encoder["width"]) for encoder in encoders)
    return {"encoders": encoders, "sparse": bool(width > _DENSE_WIDTH and filled < width / 5)}
