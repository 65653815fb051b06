"""Going back to a run: scoring its export, or exporting its checkpoint."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from tfzoo import serving
from tfzoo.errors import InputError
from tfzoo.training import fitting
from tfzoo.training import workdir as files
from tfzoo.training.checkpoints import Checkpoints
from tfzoo.training.config import overridden

PathLike = str | os.PathLike[str]


def evaluate(
    path: PathLike,
    config: ConfigDict | None = None,
    overrides: Mapping[str, Any] | None = None,
    data_dir: PathLike | None = None,
) -> fitting.Scores:
    """The scores of an export on the data of `config`, by default the one that trained it."""
    values = config or serving.read_manifest(path)["recipe"]
    if not values:
        raise InputError(f"{path} does not say what data it was trained on: give --config.")
    model = serving.load_model(path)
    data = fitting.load_data(overridden(values, overrides or {}), data_dir)
    return fitting.scores(data.for_model(model.spec), model)


def export_run(
    workdir: PathLike, output: PathLike | None = None, data_dir: PathLike | None = None
) -> Path:
    """Exports the best epoch in a run's checkpoint, whether or not the run finished."""
    folder, record = Path(workdir).expanduser(), files.read_run(workdir)
    config = overridden(record["config"], {})
    data = fitting.load_data(config, data_dir)
    files.check_same(folder, {**record, "data_fingerprint": data.fingerprint()})
    model, stopping = fitting.build_model(config, data), fitting.early_stopping(config)
    if not Checkpoints(folder / files.CHECKPOINTS, model, stopping, 0).restore():
        raise InputError(f"{folder} holds no checkpoint yet.")
    stopping.restore()
    scores = fitting.scores(data, model)
    base = output or folder / files.EXPORT
    return serving.export(model, base, recipe=record["config"], metrics=scores)
