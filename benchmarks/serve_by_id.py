"""How fast an export with its graph answers for one id and for one new node.

  python -m benchmarks.serve_by_id [NODES]

The graph has a million nodes by default, five random edges a node, and eight numeric columns. The
model is the default for tables, untrained. Requests go through the C++ loader that TF Serving uses,
in another process, and the times include the pipe to it but no HTTP.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tensorflow as tf

import tfzoo
from tests.serving.loading import meta_graph, serve
from tfzoo.serving import wire
from tfzoo.training import fitting, sources

_REQUESTS = 500
_MOST_SECONDS = 20
_WARM_UP = 5
_NEIGHBORS = 10


def _export(count: int, base: str, rng: np.random.Generator) -> Path:
    ids = "user_" + pd.Series(range(count)).astype("str")
    nodes = pd.DataFrame(rng.normal(size=(count, 8))).add_prefix("x")
    nodes = nodes.assign(id=ids, y=rng.choice(["yes", "no"], count))
    edges = pd.DataFrame(
        {end: ids.array[rng.integers(count, size=5 * count)] for end in ("source", "target")}
    )
    data = tfzoo.from_tables(nodes, edges, "y", sampler="auto", verbose=False)
    model = fitting.build_model(sources.own_data_config("tables", {}, None), data)
    return tfzoo.export(model, base, with_graph=data)


def _request(folder: Path, signature: str, count: int, rng: np.random.Generator) -> dict:
    specs = meta_graph(folder).signature_def[signature].inputs
    lists = [name for name, spec in specs.items() if spec.dtype == tf.string]
    size = 1 if signature == "by_id" else _NEIGHBORS // len(lists)
    request = {name: rng.normal(size=1) for name in specs}
    for name in lists:
        line = ",".join(f"user_{node}" for node in rng.integers(count, size=size))
        request[name] = np.array([line.encode()], object)
    return request


def main(count: int) -> None:
    """Prints the figures as JSON.

    Args:
      count: How many nodes the graph has.
    """
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as base:
        folder = _export(count, base, rng)
        manifest = tfzoo.serving.read_manifest(folder)
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        found = {"nodes": count, "model": manifest["model"]["model"], "hops": manifest["hops"]}
        found["export_mb"] = round(size / 1e6, 1)
        for signature in ("by_id", "new_node"):
            times: list[float] = []
            while len(times) < _WARM_UP + _REQUESTS and sum(times[_WARM_UP:]) < 1e3 * _MOST_SECONDS:
                request = _request(folder, signature, count, rng)
                start = time.perf_counter()
                serve(folder, signature, request)
                times.append(1000 * (time.perf_counter() - start))
            median, tail = np.percentile(times[_WARM_UP:], [50, 99]).round(2)
            body = wire.rest_request(signature, tf.nest.map_structure(tf.constant, request))
            found[signature] = {"median_ms": median, "p99_ms": tail, "request_bytes": len(body)}
    print(json.dumps(found))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
