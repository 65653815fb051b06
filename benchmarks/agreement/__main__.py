"""Shows that tfzoo's layers give PyG's values and gradients, and fails if one does not."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import tfzoo
from benchmarks import agreement, graphs, peers
from benchmarks.agreement import EDGE_WIDTH, SIZES, WIDTH
from benchmarks.row import Arrays
from tfzoo import layers
from tfzoo.graphs import EDGES, NODES, cut_into_graphs

# TensorFlow keeps a leaky ReLU's slope in float32, which shows in the eighth digit.
TOLERANCE = 1e-6


def _inputs() -> Arrays:
    """A batch of undirected graphs, with a node that has no edges."""
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, *SIZES])
    ends = [
        start + rng.integers(size - 1, size=(2, 2 * size))
        for start, size in zip(starts, SIZES, strict=False)
    ]
    first, second = np.hstack(ends)
    edges = graphs.undirected(first, second, starts[-1])
    return {
        **edges,
        "graph": np.repeat(range(len(SIZES)), SIZES),
        "x": rng.normal(size=(starts[-1], WIDTH)),
        "e": rng.normal(size=(len(edges["source"]), EDGE_WIDTH)),
        "guess": rng.dirichlet(np.ones(3), starts[-1]),
        "labels": np.eye(3)[rng.integers(3, size=starts[-1])],
        "is_known": rng.random(starts[-1]) < 0.5,
    }


def _graph(inputs: Arrays, x: tf.Tensor, e: tf.Tensor) -> Any:
    whole = tfzoo.graph(inputs["x"], inputs["source"], inputs["target"])
    return cut_into_graphs(whole, np.array(SIZES)).replace_features(
        node_sets={NODES: {"hidden_state": x}}, edge_sets={EDGES: {"hidden_state": e}}
    )


def _convolved(inputs: Arrays, conv: str, options: dict) -> tuple[dict, dict]:
    """Random weights by their paths; and the result in training, with the gradients of a loss."""
    layer = layers.CONVS[conv].create(WIDTH, dtype="float64", **options)
    x = tf.constant(inputs["x"])
    e = tf.constant(inputs["e"])
    layer(_graph(inputs, x, e))
    rng = np.random.default_rng(1)
    holder = tf.keras.Model()
    holder.layer = layer
    paths = holder.get_weight_paths().items()
    weights = {path.removeprefix("layer."): weight for path, weight in paths if weight.trainable}
    for weight in weights.values():
        weight.assign(rng.normal(0, 0.5, weight.shape))
    with tf.GradientTape() as tape:
        tape.watch([x, e])
        result = layer(_graph(inputs, x, e), training=True)
        loss = tf.reduce_sum(tf.sin(result))
    gradients = tape.gradient(loss, {"x": x, "e": e, **weights}, unconnected_gradients="zero")
    found = {"result": result, **gradients}
    return _listed(weights), _listed(found)


def _propagated(inputs: Arrays) -> dict[str, dict]:
    graph = _graph(inputs, tf.constant(inputs["x"]), tf.constant(inputs["e"]))
    known = [inputs["labels"], inputs["is_known"]]
    shared: dict[str, Any] = {"steps": agreement.STEPS, "dtype": "float64"}
    results = {
        "LabelPropagation": layers.LabelPropagation(alpha=agreement.ALPHA, **shared)(graph, *known)
    }
    shared.update(correction_alpha=agreement.ALPHA, smoothing_alpha=agreement.ALPHA)
    for name, scale in {"CorrectAndSmooth": None, "CorrectAndSmooth, fixed scale": 1.5}.items():
        results[name] = layers.CorrectAndSmooth(scale=scale, **shared)(
            graph, inputs["guess"], *known
        )
    return {name: _listed({"result": result}) for name, result in results.items()}


def _listed(tensors: Any) -> dict[str, list]:
    return {name: np.asarray(tf.convert_to_tensor(t)).tolist() for name, t in tensors.items()}


def main() -> None:
    inputs = _inputs()
    weights = {}
    ours = {}
    for name, (conv, options) in agreement.CASES.items():
        weights[name], ours[name] = _convolved(inputs, conv, options)
    ours.update(_propagated(inputs))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange.json")
        file.write_text(json.dumps({"inputs": _listed(inputs), "weights": weights}))
        command = [str(peers.interpreter("pyg")), "-m", "benchmarks.agreement.on_pyg", str(file)]
        subprocess.run(command, cwd=peers.ROOT, check=True)
        theirs = json.loads(file.read_text())
    print("| Layer | Largest difference of values | Of gradients |\n| --- | --- | --- |")
    differences: list[float] = []
    for name, own in ours.items():
        found = {key: np.abs(np.subtract(own[key], theirs[name][key])).max() for key in own}
        differences += found.values()
        values = found.pop("result")
        print(f"| {name} | {values:.0e} | {f'{max(found.values()):.0e}' if found else ''} |")
    if not np.max(differences) < TOLERANCE:
        sys.exit(f"A difference is over {TOLERANCE}.")


if __name__ == "__main__":
    main()
