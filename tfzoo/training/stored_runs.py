"""Going back to a run: scoring its export, or exporting its checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from tfzoo import evaluation, graphs, serving
from tfzoo.data import Data
from tfzoo.errors import InputError, local_path
from tfzoo.evaluation.scoring import Scores
from tfzoo.training import fitting, migrations
from tfzoo.training import workdir as files
from tfzoo.training.checkpoints import Checkpoints
from tfzoo.training.config import overridden
from tfzoo.training.stored_splits import with_stored_split
from tfzoo.training.workdir import PathLike

# Whoever sets one of these asks for another split.
_SPLIT_KEYS = {"data.name", "data.split", "data.fold", "data.folds", "data.seed"}


def stored_config(path: PathLike) -> dict[str, Any] | None:
    """The config that trained an export: its workdir's, or else the recipe that it holds."""
    if workdir := files.run_of(serving.locate(path)):
        return files.read_run(workdir)["config"]
    manifest = serving.read_manifest(path)
    return manifest["recipe"] and migrations.upgraded(
        manifest["recipe"], manifest["format_version"]
    )


def data_of(
    path: PathLike,
    config: ConfigDict | None = None,
    overrides: Mapping[str, Any] | None = None,
    data_dir: PathLike | None = None,
) -> Data:
    """The data that trained an export, as the export's model reads it.

    Args:
      path: An export, or a run's folder.
      config: Whose data to load instead.
      overrides: New values for the config's `data` section, by dotted key.
      data_dir: See `load_dataset`.
    """
    values = config or stored_config(path)
    if not values:
        raise InputError(f"{path} does not say what data it was trained on.")
    for key in overrides or ():
        if not key.startswith("data."):
            raise InputError(f"An export is trained already, so {key} can change nothing.")
    config = overridden(values, overrides or {})
    spec = graphs.DataSpec.from_json(serving.read_manifest(path)["model"]["spec"])
    # The export has the encoders, so whatever it was fine-tuned from need not be there.
    if "tables" in spec.details or config.train.pretrained:
        config = overridden(config, {"train.pretrained": str(path)})
    return fitting.load_data(config, data_dir).for_model(spec)


def evaluate(
    path: PathLike,
    config: ConfigDict | None = None,
    overrides: Mapping[str, Any] | None = None,
    data_dir: PathLike | None = None,
) -> Scores:
    """The validation and test scores of an export. Rows keep the part that they had in its run.

    Args:
      path: An export, or a run's folder.
      config: Whose data and split to use instead.
      overrides: New values for the config's `data` section, by dotted key.
      data_dir: See `load_dataset`.
    """
    data = data_of(path, config, overrides, data_dir)
    workdir = files.run_of(serving.locate(path))
    is_split_anew = config or _SPLIT_KEYS & (overrides or {}).keys()
    if workdir and not is_split_anew:
        record = files.read_run(workdir)
        if fitting.fingerprint(data, record) != record["data_fingerprint"]:
            data = with_stored_split(data, workdir / files.SPLIT)
    return evaluation.scores(data, serving.load_model(path))


def export_run(
    workdir: PathLike, output: PathLike | None = None, data_dir: PathLike | None = None
) -> Path:
    """Exports the best epoch in a run's checkpoint, whether or not the run finished.

    Args:
      workdir: The run's folder.
      output: The model's base path; by default the run's own.
      data_dir: See `load_dataset`.

    Returns:
      The new version's folder.
    """
    folder = local_path(workdir)
    base = local_path(output or folder / files.EXPORT)
    record = files.read_run(folder)
    config = overridden(record["config"], {})
    data = fitting.load_data(config, data_dir)
    files.check_same(folder, {**record, "data_fingerprint": fitting.fingerprint(data, record)})
    model = fitting.build_model(config, data, chosen=fitting.chosen_model(config, data, record))
    stopping = fitting.early_stopping(config, data)
    if not Checkpoints(folder / files.CHECKPOINTS, model, stopping, 0).restore():
        raise InputError(f"{folder} holds no checkpoint yet.")
    stopping.restore()
    scores = evaluation.scores(data, model)
    return serving.export(model, base, recipe=record["config"], metrics=scores)
