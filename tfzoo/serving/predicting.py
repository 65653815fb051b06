"""From a user's files to a table of predictions."""

import os
from typing import Any

import pandas as pd

from tfzoo._discovery import resolve
from tfzoo.data.formats import FORMATS, format_of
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
      **inputs: `nodes` and `edges`, or the file of another of `data.FORMATS`, and its options.
    """
    inputs = {key: value for key, value in inputs.items() if value is not None}
    chosen = format_of(inputs)
    form = FORMATS[chosen] if chosen else None
    if not (form and form.predictor):
        files = sorted(form.file.name for form in FORMATS.values() if form.predictor)
        raise InputError(f"Give something to predict for: one of {files}.")
    predictor = resolve(form.predictor)
    path = inputs.pop(form.file.name)
    known = parameter_names(predictor) | {flag.name for flag in form.flags}
    check_options(form.file.name, inputs, known - {"spec", "answer", "path"})
    if not isinstance(model, Predictor):
        model = Client(model, server, name) if server else LocalPredictor(model)
    return predictor(model.spec, model, path, **inputs)
