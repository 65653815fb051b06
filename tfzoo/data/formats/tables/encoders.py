"""Fitting the encoders of one node set or edge set. No label is read here."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo.graphs.transforms.columns import ENCODERS

# Wider states than this stay sparse, if they are mostly zero.
_DENSE_WIDTH = 128


def fit_step(features: Mapping[str, tf.Tensor], kinds: Mapping[str, str]) -> dict[str, Any]:
    """The options of "encode_columns" for these raw features.

    Args:
      features: `[rows, ...]` each.
      kinds: The key in `ENCODERS` for each feature that is not plain numbers.
    """
    kind = {k: kinds[k] if kinds.get(k) in ENCODERS else "numbers" for k in features}
    scalars = {k: x for k, x in features.items() if kind[k] == "numbers" and x.shape.rank == 1}
    groups = [(list(scalars), np.stack(list(scalars.values()), 1))] if scalars else []
    groups += [([name], x) for name, x in features.items() if name not in scalars]
    fitted = [{"kind": kind[k[0]], "features": k, **ENCODERS[kind[k[0]]].fit(x)} for k, x in groups]
    encoders = [encoder for encoder in fitted if encoder["width"]]
    width = sum(encoder["width"] for encoder in encoders)
    filled = sum(encoder.pop("filled", encoder["width"]) for encoder in encoders)
    return {"encoders": encoders, "sparse": bool(width > _DENSE_WIDTH and filled < width / 5)}
