"""Going back to a run: scoring its export, or exporting its checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from tfzoo import evaluation, graphs, serving
from tfzoo.data import Data
from tfzoo.errors import InputError
from tfzoo.evaluation.scoring import Scores
from tfzoo.training import fitting
from tfzoo.training import workdir as files
from tfzoo.training.checkpoints import Checkpoints
from tfzoo.training.config import overridden
from tfzoo.training.workdir import PathLike


def data_of(
    path: PathLike,
    config: ConfigDict | None = None,
    overrides: Mapping[str, Any] | None = None,
    data_dir: PathLike | None = None,
) -> Data:
    """The data that trained an export, or that of `config`, as the export's model reads it."""
    manifest = serving.read_manifest(path)
    values = config or manifest["recipe"]
    if not values:
        raise InputError(f"{path} does not say what data it was trained on.")
    config = overridden(values, overrides or {})
    # The export has the encoders, so whatever it was fine-tuned from need not be there.
    if config.data.name == "tables" or config.train.pretrained:
        config = overridden(config, {"train.pretrained": str(path)})
    loaded = fitting.load_data(config, data_dir)
    return loaded.for_model(graphs.DataSpec.from_json(manifest["model"]["spec"]))


def evaluate(path: PathLike, *args: Any, **kwargs: Any) -> Scores:
    """The scores of an export on `data_of(path, ...)`."""
    return evaluation.scores(data_of(path, *args, **kwargs), serving.load_model(path))


def export_run(
    workdir: PathLike, output: PathLike | None = None, data_dir: PathLike | None = None
) -> Path:
    """Exports the best epoch in a run's checkpoint, whether or not the run finished."""
    folder, record = Path(workdir).expanduser(), files.read_run(workdir)
    config = overridden(record["config"], {})
    data = fitting.load_data(config, data_dir)
    files.check_same(folder, {**record, "data_fingerprint": data.fingerprint()})
    model, stopping = fitting.build_model(config, data), fitting.early_stopping(config, data)
    if not Checkpoints(folder / files.CHECKPOINTS, model, stopping, 0).restore():
        raise InputError(f"{folder} holds no checkpoint yet.")
    stopping.restore()
    scores = evaluation.scores(data, model)
    base = output or folder / files.EXPORT
    return serving.export(model, base, recipe=record["config"], metrics=scores)
