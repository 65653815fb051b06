"""Calling an export the way a server does."""

import atexit
import functools
import pickle
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tensorflow.core.protobuf import saved_model_pb2


class Refused(Exception):
    """The model answered with an error, and the process lives."""


@functools.cache
def _loader() -> Any:
    script = Path(__file__).with_name("cpp_loader.py")
    process = subprocess.Popen(
        [sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    atexit.register(process.communicate)
    return process


@functools.cache
def meta_graph(folder: str | Path) -> Any:
    stored = (Path(folder) / "saved_model.pb").read_bytes()
    return saved_model_pb2.SavedModel.FromString(stored).meta_graphs[0]


def serve(folder: str | Path, signature: str, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The named outputs, from a process that has only TensorFlow's C++ library."""
    definition, loader = meta_graph(folder).signature_def[signature], _loader()
    assert inputs.keys() == set(definition.inputs)
    feeds = {definition.inputs[name].name: np.asarray(value) for name, value in inputs.items()}
    outputs = {name: tensor.name for name, tensor in definition.outputs.items()}
    pickle.dump((str(Path(folder).resolve()), feeds, list(outputs.values())), loader.stdin)
    loader.stdin.flush()
    answer = pickle.load(loader.stdout)
    if isinstance(answer, str):
        raise Refused(answer)
    return dict(zip(outputs, answer, strict=True))
