"""tfzoo, through `fit`, and through the signatures of a loaded export."""

import tempfile
from typing import Any

import numpy as np
import tensorflow as tf

import tfzoo
from benchmarks.keras_tools import fitting_epochs
from benchmarks.row import Arrays, Work, looped
from benchmarks.suites import whole_graphs as suite
from tfzoo import graphs
from tfzoo.data import Split, graph_data
from tfzoo.graphs.batching import cut_into_graphs

_OPTIONS: dict[str, dict[str, Any]] = {
    "gin": {"depth": suite.DEPTH},
    "diffpool": {"depth": suite.DIFFPOOL_DEPTH, "clusters": suite.CLUSTERS},
    "sagpool": {"depth": suite.DEPTH, "ratio": suite.RATIO},
}


def _build(arrays: Arrays, model: str) -> tuple[Any, Any]:
    whole = tfzoo.graph(arrays["x"], arrays["source"], arrays["target"])
    merged = cut_into_graphs(whole, arrays["sizes"])
    split = Split(*np.split(np.arange(len(arrays["sizes"])), [1, 2]))
    data = graph_data(merged, arrays["labels"], split, batch_size=suite.BATCH_SIZE)
    return data, tfzoo.create_model(model, data, units=suite.UNITS, **_OPTIONS[model])


def epoch(arrays: Arrays, mode: str, model: str) -> Work:
    data, built = _build(arrays, model)
    examples = data.examples(np.arange(len(data.labels)), training=True)
    if mode != "default":
        built.compile(steps_per_execution=len(examples))
    return fitting_epochs(built, examples)


def served(arrays: Arrays, mode: str, count: int) -> Work:
    data, model = _build(arrays, "gin")
    # Biases start at zero, and TensorFlow would fold those out of the export.
    for weight in model.trainable_weights:
        weight.assign_add(tf.fill(weight.shape, 0.01))
    with tempfile.TemporaryDirectory() as folder:
        loaded = tf.saved_model.load(str(tfzoo.export(model, folder)))
    name = "serving_default" if count == 1 else "batch"
    graph = graphs.GraphCollection(data.graph).take(tf.range(count))
    inputs = tfzoo.serving.requests(model)[name].from_graph(graph)
    return looped(lambda: loaded.signatures[name](**inputs)["probabilities"].numpy())
