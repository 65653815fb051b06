"""What an export holds for tfzoo itself, and how a trainable model is rebuilt from that."""

import json
import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfzoo import _versions, tasks
from tfzoo.errors import InputError, check_format

FORMAT_VERSION = 1
# Where a bare name is looked for, from the current folder.
MODEL_BASE = Path("saved_models")
EXTRA = "assets.extra"
SCHEMA = f"{EXTRA}/graph_schema.pbtxt"
MANIFEST = f"{EXTRA}/tfzoo.json"


def weights_of(model: tasks.GraphModel) -> tf.train.Checkpoint:
    """The root of the SavedModel. Weights go by name, which no change to Keras's layers moves."""
    return tf.train.Checkpoint(weights=model.named_weights())


def locate(path: str | os.PathLike[str]) -> Path:
    """The SavedModel that `path` means: itself, its newest version, or a workdir's."""
    given = Path(path).expanduser()
    for base in (given, given / "export", *[MODEL_BASE / given][: not given.exists()]):
        found = (_versions.versions(base) or [base])[-1]
        if (found / MANIFEST).is_file():
            return found
    problem = "holds no model that tfzoo exported" if given.exists() else "does not exist"
    raise InputError(f"{given} {problem}.")


def read_manifest(path: str | os.PathLike[str]) -> dict[str, Any]:
    """An export's `format_version`, `model` (name, options, `DataSpec`), `recipe` and `metrics`."""
    file = locate(path) / MANIFEST
    try:
        manifest = json.loads(file.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError(f"{file} is damaged: {error}.") from error
    check_format(file, manifest["format_version"], FORMAT_VERSION)
    return manifest


def load_model(path: str | os.PathLike[str]) -> tasks.GraphModel:
    """The Keras model of an export, ready to predict or to train on.

    Args:
      path: A numbered version, the folder of versions (for the newest), a run's workdir, or the
        name of a model in `saved_models/`.
    """
    folder = locate(path)
    model = tasks.GraphModel.from_config(read_manifest(folder)["model"])
    try:
        status = weights_of(model).read(str(folder / "variables" / "variables"))
        status.expect_partial().assert_existing_objects_matched()
    except (tf.errors.OpError, AssertionError) as error:
        raise InputError(f"The weights in {folder} are damaged or missing.") from error
    return model
