"""What an export holds for tfzoo itself, and how a trainable model is rebuilt from that."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn
from google.protobuf import message, text_format
from tensorflow.core.protobuf import saved_model_pb2

from tfzoo import _versions, tasks
from tfzoo.errors import InputError, check_format, local_path

FORMAT_VERSION = 2
# Where a bare name is looked for, from the current folder.
MODEL_BASE = Path("saved_models")
PROGRAM = "saved_model.pb"
VARIABLES = "variables/variables"
EXTRA = "assets.extra"
SCHEMA = f"{EXTRA}/graph_schema.pbtxt"
MANIFEST = f"{EXTRA}/tfzoo.json"
WARMUP = f"{EXTRA}/tf_serving_warmup_requests"

_MANIFEST_KEYS = ("model", "readout", "recipe", "metrics")
_READING_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    AssertionError,
    message.DecodeError,
    text_format.ParseError,
    tf.errors.OpError,
)


def weights_of(model: tasks.GraphModel) -> tf.train.Checkpoint:
    """The root of the SavedModel. Weights go by name, which no change to Keras's layers moves.

    Args:
      model: A built model.
    """
    return tf.train.Checkpoint(weights=model.named_weights())


def locate(path: str | os.PathLike[str]) -> Path:
    """The SavedModel that `path` means: itself, its newest version, or a workdir's.

    Args:
      path: As for `load_model`.
    """
    given = local_path(path)
    for base in (given, given / "export", *[MODEL_BASE / given][: not given.exists()]):
        found = (_versions.versions(base) or [base])[-1]
        if (found / MANIFEST).is_file():
            return found
        if (found / PROGRAM).is_file():
            raise InputError(
                f"{found / MANIFEST} is missing: the export is damaged, or tfzoo did not write it."
            )
    problem = "holds no model that tfzoo exported" if given.exists() else "does not exist"
    raise InputError(f"{given} {problem}.")


def read_manifest(path: str | os.PathLike[str]) -> dict[str, Any]:
    """An export's `format_version`, `model` (name, options, `DataSpec`), `recipe` and `metrics`.

    Args:
      path: As for `load_model`.
    """
    file = locate(path) / MANIFEST
    with _reading(file):
        manifest = json.loads(file.read_text(encoding="utf-8"))
        version = int(manifest["format_version"])
    check_format(file, version, FORMAT_VERSION)
    with _reading(file):
        assert all(key in manifest for key in _MANIFEST_KEYS)
    return manifest


def checksums(folder: Path) -> dict[str, int]:
    """Of the files of an export that have no checksum of their own.

    Args:
      folder: One version of an export.
    """
    return {name: zlib.crc32((folder / name).read_bytes()) for name in (PROGRAM, SCHEMA)}


def read_program(folder: Path) -> Any:
    """The `MetaGraphDef` of an export, which lists its signatures.

    Args:
      folder: One version of an export.
    """
    with _reading(folder / PROGRAM):
        return saved_model_pb2.SavedModel.FromString((folder / PROGRAM).read_bytes()).meta_graphs[0]


def read_schema(folder: Path) -> tfgnn.GraphSchema:
    """The schema of the graphs that an export takes.

    Args:
      folder: One version of an export.
    """
    with _reading(folder / SCHEMA):
        schema = tfgnn.parse_schema((folder / SCHEMA).read_text(encoding="utf-8"))
        assert schema.node_sets
    return schema


def check_export(path: str | os.PathLike[str]) -> None:
    """Reads all that a server or tfzoo would, and raises `InputError` for the first damaged file.

    Args:
      path: As for `load_model`.
    """
    folder = locate(path)
    expected = read_manifest(folder).get("checksums", {})
    read_program(folder)
    read_schema(folder)
    for name, found in checksums(folder).items():
        with _reading(folder / name):
            assert found == expected.get(name, found)
    _check_variables(folder)
    # A server does without warm-up requests, but fails on broken ones.
    if (folder / WARMUP).exists():
        with _reading(folder / WARMUP):
            list(tf.data.TFRecordDataset(str(folder / WARMUP)))


def _check_variables(folder: Path) -> None:
    with _reading(folder / f"{VARIABLES}.index"):
        reader = tf.train.load_checkpoint(str(folder / VARIABLES))
        names = list(reader.get_variable_to_shape_map())
        assert names
    with _reading(folder / f"{VARIABLES}.data-00000-of-00001"):
        for name in names:
            reader.get_tensor(name)


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except _READING_ERRORS as error:
        problem = "damaged" if file.exists() else "missing"
        raise InputError(f"{file} is {problem}. Copy or export the model again.") from error


def load_model(path: str | os.PathLike[str]) -> tasks.GraphModel:
    """The Keras model of an export, ready to predict or to train on.

    Args:
      path: A numbered version, the folder of versions (for the newest), a run's workdir, or the
        name of a model in `saved_models/`.

    Example:
      >>> model = tfzoo.create_model("gcn", tfzoo.load_dataset("karate"))
      >>> tfzoo.load_model(tfzoo.export(model, "karate")).name
      'gcn'
    """
    folder = locate(path)
    model = tasks.GraphModel.from_config(read_manifest(folder)["model"])
    try:
        status = weights_of(model).read(str(folder / VARIABLES))
        status.expect_partial().assert_existing_objects_matched()
    except _READING_ERRORS as error:
        _check_variables(folder)
        raise InputError(f"The weights in {folder} do not fit {folder / MANIFEST}.") from error
    return model
