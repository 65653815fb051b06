"""Going back to a run: scoring its export, or exporting its checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from tfzoo import evaluation, graphs, serving, tasks
from tfzoo.data import Data
from tfzoo.errors import InputError, local_path
from tfzoo.evaluation.scoring import Scores
from tfzoo.serving.privacy import lacks_paths
from tfzoo.tasks.heads.link import is_recommendation
from tfzoo.training import fitting, last_fit, migrations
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
    _check_paths(path, config.data.to_dict())
    spec = graphs.DataSpec.from_json(serving.read_manifest(path)["model"]["spec"])
    # The export has the encoders, so whatever it was fine-tuned from need not be there.
    if "tables" in spec.details or config.train.pretrained:
        config = overridden(config, {"train.pretrained": str(path)})
    return fitting.load_data(config, data_dir).for_model(spec)


def graph_of(
    path: PathLike, tables: Mapping[str, Any] | None = None, data_dir: PathLike | None = None
) -> Data | dict[str, Any]:
    """The graph to ask an export about: tables as `predict` reads them, or else its `data_of`.

    Args:
      path: An export, or a run's folder.
      tables: "nodes", "edges" and names of columns. A table that is left out is that of training.
      data_dir: See `load_dataset`.
    """
    details = serving.read_manifest(path)["model"]["spec"]["details"]
    chosen = _tables(path, details, stored_config(path), tables)
    return chosen or data_of(path, data_dir=data_dir)


def _tables(
    path: PathLike,
    details: Mapping[str, Any],
    config: Mapping[str, Any] | None,
    given: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """The tables that are given, and for those left out the ones of training, if it had any."""
    options = config["data"] if config and "tables" in details else {}
    trained_on = {key: options[key] for key in ("nodes", "edges") if options.get(key)}
    chosen = {**(trained_on if "edges" in trained_on else {}), **(given or {})}
    _check_paths(path, chosen)
    return chosen


def _check_paths(path: PathLike, options: Mapping[str, Any]) -> None:
    if lost := [key for key, value in options.items() if lacks_paths(value)]:
        raise InputError(
            f"{path} does not say where its training files are ({', '.join(lost)}); only its run's "
            "folder does. Name that folder, or the files."
        )


def evaluate(
    path: PathLike,
    config: ConfigDict | None = None,
    overrides: Mapping[str, Any] | None = None,
    data_dir: PathLike | None = None,
    *,
    correct_and_smooth: bool = False,
) -> Scores:
    """The validation and test scores of an export. Rows keep the part that they had in its run.

    A recommender is scored as it was before its last fit.

    Args:
      path: An export, or a run's folder.
      config: Whose data and split to use instead.
      overrides: New values for the config's `data` section, by dotted key.
      data_dir: See `load_dataset`.
      correct_and_smooth: Scores a node model after `evaluation.correct_and_smooth`.
    """
    data = data_of(path, config, overrides, data_dir)
    workdir = files.run_of(serving.locate(path))
    is_split_anew = config or _SPLIT_KEYS & (overrides or {}).keys()
    if workdir and not is_split_anew:
        record = files.read_run(workdir)
        if fitting.fingerprint(data, record) != record["data_fingerprint"]:
            data = with_stored_split(data, workdir / files.SPLIT)
    model = serving.load_model(path)
    if is_recommendation(data.spec) and not config:
        if not workdir:
            raise InputError(
                f"{path} has learned every link in a last fit, so none is left to score it on. "
                "Name its run's folder, or new data with --config."
            )
        model, _ = _best_epoch(workdir, data)
    if correct_and_smooth:
        return evaluation.correct_and_smooth(data, model).scores
    return evaluation.scores(data, model)


def _best_epoch(folder: Path, data: Data) -> tuple[tasks.GraphModel, list[dict[str, float]]]:
    """The model in a run's checkpoint, and each epoch's logs."""
    record = files.read_run(folder)
    config = overridden(record["config"], {})
    model = fitting.build_model(config, data, chosen=fitting.chosen_model(config, data, record))
    stopping = fitting.early_stopping(config, data, record)
    saver = Checkpoints(folder / files.CHECKPOINTS, model, stopping, 0)
    if not saver.restore():
        raise InputError(f"{folder} holds no checkpoint yet.")
    stopping.restore()
    return model, saver.history


def export_run(
    workdir: PathLike,
    output: PathLike | None = None,
    data_dir: PathLike | None = None,
    *,
    with_graph: bool | None = None,
    tables: Mapping[str, Any] | None = None,
    top_k: int | None = None,
) -> Path:
    """Exports the best epoch in a run's checkpoint, whether or not the run finished.

    Args:
      workdir: The run's folder.
      output: The model's base path; by default the run's own.
      data_dir: See `load_dataset`.
      with_graph: Whether the export holds the graph, and so answers for ids.
      tables: That graph, as for `graph_of`; by default the one of training.
      top_k: See `tfzoo.export`.

    Returns:
      The new version's folder.
    """
    _check_graph_is_held(with_graph, tables)
    folder = local_path(workdir)
    base = local_path(output or folder / files.EXPORT)
    record = files.read_run(folder)
    config = overridden(record["config"], {})
    data = fitting.load_data(config, data_dir)
    files.check_same(folder, {**record, "data_fingerprint": fitting.fingerprint(data, record)})
    model, history = _best_epoch(folder, data)
    model = fitting.calibrated(config, data, model)
    scores = evaluation.scores(data, model)
    model = last_fit.model_to_export(config, data, model, folder, history, saves=False)
    recipe = record["config"]
    graph = (_tables(folder, data.spec.details, recipe, tables) or data) if with_graph else None
    return serving.export(model, base, with_graph=graph, top_k=top_k, recipe=recipe, metrics=scores)


def export_again(
    path: PathLike,
    output: PathLike | None = None,
    data_dir: PathLike | None = None,
    *,
    with_graph: bool | None = None,
    tables: Mapping[str, Any] | None = None,
    top_k: int | None = None,
) -> Path:
    """Exports an export's model as the next version, with no training: for new tables, say.

    Args:
      path: An export, or a run's folder.
      output: The model's base path; by default the export's own.
      data_dir: See `load_dataset`.
      with_graph: Whether the new version holds a graph; by default if the old one does.
      tables: That graph, as for `graph_of`.
      top_k: See `tfzoo.export`; by default as it was.

    Returns:
      The new version's folder.
    """
    folder = serving.locate(path)
    if not (output or folder.name.isdecimal()):
        raise InputError(f"{folder} is not in a folder of versions: name one as the output.")
    manifest = serving.read_manifest(folder)
    with_graph = "graph" in manifest if with_graph is None else with_graph
    _check_graph_is_held(with_graph, tables)
    if with_graph:
        top_k = top_k or manifest.get("graph", {}).get("top_k")
    return serving.export(
        serving.load_model(folder),
        output or folder.parent,
        with_graph=graph_of(folder, tables, data_dir) if with_graph else None,
        top_k=top_k,
        recipe=stored_config(folder),
        metrics=manifest["metrics"],
    )


def _check_graph_is_held(with_graph: bool | None, tables: Mapping[str, Any] | None) -> None:
    if tables and not with_graph:
        raise InputError(f"Only an export with_graph reads {' and '.join(tables)}: ask for one.")
