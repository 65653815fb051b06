"""From a user's files or ids to a table of predictions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfzoo import graphs, tasks
from tfzoo._discovery import resolve
from tfzoo.data.formats import FORMATS, format_of
from tfzoo.data.formats.tables.writing import embedding_frame, prediction_frame
from tfzoo.errors import InputError, check_options, parameter_names
from tfzoo.serving import dated
from tfzoo.serving.client import Client
from tfzoo.serving.named_graphs import NamedGraph
from tfzoo.serving.predictor import LocalPredictor, Predictor


def predict(
    model: str | os.PathLike[str] | Predictor,
    *,
    ids: Sequence[Any] | None = None,
    server: str | None = None,
    name: str | None = None,
    batching: bool | None = None,
    **inputs: Any,
) -> pd.DataFrame:
    """An export's predictions under the user's ids and class names.

    Args:
      model: The export, or a `Predictor` for it.
      ids: Only these nodes, in this order. A server is sent only their neighbourhoods. Without
        tables they are looked up in an export that holds its graph.
      server: A TF Serving address to ask, as for `Client`; by default it runs here.
      name: The model's name on that server; by default "model".
      batching: Whether that server runs with `--enable_batching`.
      **inputs: `nodes` and `edges`, or the file of another of `data.FORMATS`, and its options.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> folder = tfzoo.export(tfzoo.create_model("gcn", data), "karate", with_graph=data)
      >>> list(tfzoo.predict(folder, ids=[33, 0])["id"])
      ['33', '0']
    """
    inputs = {key: value for key, value in inputs.items() if value is not None}
    options = {"name": name, "batching": batching}
    options = {key: value for key, value in options.items() if value is not None}
    if isinstance(model, Predictor) and (server or options):
        raise InputError("A Predictor says where it runs: give it no server, name or batching.")
    if options and not server:
        raise InputError(f"{next(iter(options))} is about a server: give its address as server.")
    if ids is not None:
        return _for_ids(_predictor(model, server, options), ids, inputs)
    chosen = format_of(inputs)
    form = FORMATS[chosen] if chosen else None
    if not (form and form.predictor):
        files = sorted(form.file.name for form in FORMATS.values() if form.predictor)
        raise InputError(f"Give something to predict for: ids, or one of {files}.")
    function = resolve(form.predictor)
    path = inputs.pop(form.file.name)
    known = parameter_names(function) | {flag.name for flag in form.flags}
    check_options(form.file.name, inputs, known - {"spec", "answer", "path"})
    predictor = _predictor(model, server, options)
    return function(predictor.spec, predictor, path, **inputs)


def _predictor(model: Any, server: str | None, options: Mapping[str, Any]) -> Predictor:
    if isinstance(model, Predictor):
        return model
    return Client(model, server, **options) if server else LocalPredictor(model)


def _for_ids(predictor: Predictor, ids: Sequence[Any], tables: Mapping[str, Any]) -> pd.DataFrame:
    spec = predictor.spec
    is_dated = "dated" in spec.details
    if is_dated and tables:
        raise InputError("A dated model takes ids only from its own export: else give --rows.")
    if tasks.TASKS[spec.task].rows != "node" and not is_dated:
        raise InputError(f"ids name nodes, and the rows of a {spec.task} task are not nodes.")
    texts = np.array([str(one) for one in ([ids] if isinstance(ids, str) else ids)], object)
    if tables:
        named = NamedGraph.of(spec, tables)
        seeds = {graphs.SEED: (spec.node_set, named.rows(spec.node_set, list(texts)))}
        outputs = predictor(graphs.with_readout(named.graph, seeds))
    else:
        outputs = predictor.by_id(list(texts))
        if not outputs["known"].all():
            unknown = texts[outputs["known"].argmin()]
            raise InputError(f"There is no node {unknown!r} in the graph of {predictor.folder}.")
    if "embeddings" in outputs:
        return embedding_frame(texts, outputs["embeddings"])
    layout = spec.details.get("tables", {}).get(spec.node_set)
    column = dated.id_column(spec) if is_dated else layout["keys"]["id"] if layout else "id"
    return prediction_frame(spec.target, outputs, {column: texts})
