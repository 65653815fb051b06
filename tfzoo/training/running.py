"""A run: training that leaves a workdir with scores and an export."""

import os
import statistics
from pathlib import Path

import tensorflow as tf
import tensorflow_gnn as tfgnn
from ml_collections import ConfigDict

from tfzoo import _versions, plots, serving, tasks
from tfzoo import data as datasets
from tfzoo.errors import InputError
from tfzoo.training import fitting, reporting
from tfzoo.training import workdir as files
from tfzoo.training.checkpoints import Checkpoints
from tfzoo.training.config import overridden, plain
from tfzoo.training.fitting import Scores

PathLike = str | os.PathLike[str]


def run(
    config: ConfigDict, workdir: PathLike, *, seed: int = 0, data_dir: PathLike | None = None
) -> Scores:
    """Trains, scores and exports into `workdir`, or continues the run there. Returns the scores."""
    folder, config = Path(workdir).expanduser(), overridden(config, {})
    data = fitting.load_data(config, data_dir)
    print(data, flush=True)
    model = fitting.build_model(config, data, seed)
    record = {"config": plain(config), "seed": seed, "data_fingerprint": data.fingerprint()}
    with files.claimed(folder, record):
        scores = files.read_json(folder / files.METRICS)
        if scores:
            print(f"{folder} holds this run already, finished.")
        else:
            tfgnn.write_schema(data.spec.schema, str(folder / "graph_schema.pbtxt"))
            _train(config, data, model, folder, seed)
            scores = fitting.scores(data, model)
            data.write_outputs(model, folder)
            if not _versions.versions(folder / files.EXPORT):
                serving.export(model, folder / files.EXPORT, recipe=plain(config), metrics=scores)
            serving.write_deployment(folder)
            if config.train.baseline and data.spec.task in ("node", "graph"):
                bare = data.without_edges()
                baseline = fitting.scores(bare, fitting.fit_model(config, bare, seed))
                files.write_json(folder / files.BASELINE, baseline)
            # Written last, it marks the run as finished.
            files.write_json(folder / files.METRICS, scores)
    baseline = files.read_json(folder / files.BASELINE) or {}
    for part, values in scores.items():
        beside = f" (without edges: {reporting.describe(baseline[part])})" if baseline else ""
        print(f"{part}: {reporting.describe(values)}{beside}")
    print(f"export: {serving.locate(folder)}")
    return scores


def _train(
    config: ConfigDict, data: datasets.Data, model: tasks.GraphModel, folder: Path, seed: int
) -> None:
    stopping = fitting.early_stopping(config, data)
    saver = Checkpoints(
        folder / files.CHECKPOINTS, model, stopping, config.train.checkpoint_seconds
    )
    if saver.restore():
        print(f"Resuming after epoch {len(saver.history)}.", flush=True)
        # Not the first epochs' dropout and shuffling over again.
        tf.keras.utils.set_random_seed(seed + len(saver.history))
    done = len(saver.history)
    if done < config.train.epochs and not (done and stopping.is_out_of_patience(done - 1)):
        shown = [reporting.Progress(done), reporting.Scalars(folder / "logs")]
        with saver.saving_on_signals():
            fitting.fit(config, data, model, [stopping, saver, *shown], done)
    stopping.restore()
    print(
        f"Keeping epoch {stopping.best_epoch + 1} of {len(saver.history)}, the best on validation."
    )
    plots.learning_curves(saver.history).savefig(folder / "learning_curve.png")


def run_folds(
    config: ConfigDict, workdir: PathLike, *, seed: int = 0, data_dir: PathLike | None = None
) -> Scores:
    """A run for each of the data's splits, in `workdir/fold_<k>`. Returns the mean scores."""
    folder, folds = Path(workdir).expanduser(), fitting.load_data(config, data_dir).folds
    if folds < 2:
        raise InputError(f"{config.data.name} has one split, so there are no folds to run.")
    with files.claimed(folder, {"config": plain(config), "seed": seed, "folds": folds}):
        each = [
            run(
                overridden(config, {"data.fold": k}),
                folder / f"fold_{k}",
                seed=seed,
                data_dir=data_dir,
            )
            for k in range(folds)
        ]
        means: Scores = {part: {} for part in each[0]}
        for part, names in each[0].items():
            for name in names:
                values = [scores[part][name] for scores in each]
                means[part][name] = statistics.mean(values)
                means[part][f"{name}_std"] = statistics.stdev(values)
        files.write_json(folder / files.METRICS, means)
    print(f"test, mean of {folds} folds: {reporting.describe(means['test'])}")
    return means
