"""From a user's files to a table of predictions."""

import os
from typing import Any

import pandas as pd

from tfzoo import data
from tfzoo.errors import InputError, check_options, parameter_names
from tfzoo.serving.client import Client
from tfzoo.serving.predictor import LocalPredictor, Predictor


def predict(
    model: str | os.PathLike[str] | Predictor,
    *,
    server: str | None = None,
    name: str = "model",
    **inputs: Any,
) -> pd.DataFrame:
    """An export's predictions under the user's ids and class names.

    Args:
      model: The export, or a `Predictor` for it.
      server: A TF Serving address to ask, as for `Client`; by default it runs here.
      name: The model's name on that server.
      **inputs: `nodes` and `edges`, or another key of `data.PREDICTORS`, with that one's options.
    """
    inputs = {key: value for key, value in inputs.items() if value is not None}
    kinds = sorted(inputs.keys() & data.PREDICTORS.keys(), key=lambda kind: kind == "edges")
    if not kinds:
        raise InputError(f"Give something to predict for: one of {sorted(data.PREDICTORS)}.")
    predictor, path = data.PREDICTORS[kinds[0]], inputs.pop(kinds[0])
    if kinds[0] != "edges":
        check_options(kinds[0], inputs, parameter_names(predictor) - {"spec", "answer", "path"})
    if not isinstance(model, Predictor):
        model = Client(model, server, name) if server else LocalPredictor(model)
    return predictor(model.spec, model, path, **inputs)
