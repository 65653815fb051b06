"""tfzoo, through `fit` and `predict`."""

from typing import Any

import numpy as np
import scipy.sparse

import tfzoo
from benchmarks.keras_tools import fitting_steps
from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.nodes import RECIPE_EPOCHS, Shape, is_sparse
from tfzoo.data import Split, node_data


def _build(arrays: Arrays, model: str, shape: Shape) -> tuple[Any, Any]:
    x = scipy.sparse.csr_array(arrays["x"]) if is_sparse(arrays["x"]) else arrays["x"]
    graph = tfzoo.graph(x, arrays["source"], arrays["target"])
    data = node_data(
        graph, arrays["labels"], Split(arrays["train"], arrays["validation"], np.zeros(0))
    )
    attention = {"heads": shape.heads, "attention_dropout": shape.attention_dropout}
    options = {"dropout": shape.dropout, "input_dropout": shape.input_dropout}
    options.update(attention if model.startswith("gat") else {})
    options.update({"aggregator_units": shape.units} if model.startswith("sage_") else {})
    return data, tfzoo.create_model(model, data, units=shape.units, depth=shape.layers, **options)


def step(arrays: Arrays, mode: str, **options: Any) -> Work:
    data, model = _build(arrays, **options)
    return fitting_steps(model, data.train)


def predict(arrays: Arrays, mode: str, **options: Any) -> Work:
    data, model = _build(arrays, **options)
    return looped(lambda: model.predict(data.graph))


def training(arrays: Arrays, mode: str, **options: Any) -> Work:
    data, model = _build(arrays, **options)
    fit = {"validation_data": data.validation, "epochs": RECIPE_EPOCHS, "verbose": 0}
    return looped(lambda: model.fit(data.train, **fit))
