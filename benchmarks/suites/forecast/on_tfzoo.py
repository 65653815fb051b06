"""tfzoo, through `fit` and `predict`."""

from typing import Any

import tfzoo
from benchmarks.keras_tools import fitting_steps
from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.forecast import BATCH, GRAPH_UNITS, HOPS, HORIZON, STEPS, UNITS
from tfzoo.data.problems.forecast.data import forecast_data


def _build(arrays: Arrays, model: str) -> tuple[Any, Any]:
    given = (arrays[name] for name in ("readings", "source", "target", "weight"))
    data = forecast_data(*given, steps=STEPS, horizon=HORIZON, batch_size=BATCH)
    own = {"dcrnn": {"sampling_decay": 0}, "stgcn": {"graph_units": GRAPH_UNITS}}[model]
    return data, tfzoo.create_model(model, data, units=UNITS, hops=HOPS, embedding_units=0, **own)


def step(arrays: Arrays, mode: str, model: str) -> Work:
    data, network = _build(arrays, model)
    return fitting_steps(network, data.train)


def predict(arrays: Arrays, mode: str, model: str) -> Work:
    data, network = _build(arrays, model)
    batch, *_ = next(iter(data.test))
    return looped(lambda: network.predict(batch))
