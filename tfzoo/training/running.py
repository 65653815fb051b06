"""A run: training that leaves a workdir with scores and an export."""

import contextlib
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from ml_collections import ConfigDict

from tfzoo import data as datasets
from tfzoo import tasks
from tfzoo.errors import InputError, local_path
from tfzoo.evaluation.scoring import Scores
from tfzoo.training import budget, fitting, reporting, results, strategies
from tfzoo.training import workdir as files
from tfzoo.training.checkpoints import Checkpoints
from tfzoo.training.config import overridden, plain
from tfzoo.training.stored_splits import write_split
from tfzoo.training.workdir import PathLike


def run(
    config: ConfigDict,
    workdir: PathLike,
    *,
    seed: int = 0,
    data_dir: PathLike | None = None,
    strategy: str = "auto",
) -> Scores:
    """Trains, scores and exports into `workdir`, or continues the run there. Returns the scores.

    Args:
      config: From `recipe` or `load_config`.
      workdir: A local folder for this run alone.
      seed: For the weights, dropout and shuffling.
      data_dir: See `load_dataset`.
      strategy: "auto", "mirrored" or "multi_worker". Of several workers, only the chief gets the
        scores.
    """
    folder = local_path(workdir)
    cluster = strategies.join_cluster(strategy)
    config = files.continued_config(folder, config)
    earlier = files.earlier_run(folder)
    data = fitting.load_data(config, data_dir)
    print(data, flush=True)
    is_streamed = isinstance(data, datasets.StreamedData)
    if config.train.baseline and (is_streamed or tasks.TASKS[data.spec.task].without_edges is None):
        raise InputError("This data cannot be trained on without edges: set train.baseline=false.")
    chosen = strategies.for_data(strategy, cluster, data)
    if chosen.num_replicas_in_sync > 1:
        if config.train.budget:
            raise InputError(
                "A budget is spent on one device. Drop --budget, or --workers and --strategy."
            )
        print(f"Training on {chosen.num_replicas_in_sync} replicas, with a batch each.")
    record: dict[str, Any] = {
        "config": plain(config),
        "seed": seed,
        "data_fingerprint": fitting.fingerprint(data, earlier),
        "chosen_model": fitting.chosen_model(config, data, earlier),
    }
    is_chief = strategies.is_chief(chosen)
    if earlier:
        files.check_same(folder, record)
    if strategies.highest(chosen, is_chief and _is_finished(folder)):
        print(f"{folder} holds this run already, finished.")
    else:
        with chosen.scope():
            model = fitting.build_model(config, data, seed, record["chosen_model"])
        writes = (*files.RUN_FILES, *tasks.TASKS[data.spec.task].output_files)
        with files.claimed(folder, record, writes) if is_chief else contextlib.nullcontext():
            if is_chief:
                write_split(data, folder / files.SPLIT)
            if config.train.budget:
                model = budget.best_model(config, data, folder, record)
            history = _train(config, data, model, folder, seed, earlier)
            if is_chief:
                results.write(config, data, model, folder, seed, history)
            # A worker that left early would take the chief down with it.
            strategies.highest(chosen, 0)
    if not is_chief:
        return {}
    print(results.summary(folder))
    return files.read_json(folder / files.METRICS)


def _is_finished(folder: Path) -> bool:
    """A run whose export was lost or damaged is finished again, from its checkpoint."""
    if not (folder / files.METRICS).exists():
        return False
    if problem := results.export_problem(folder):
        print(f"{problem} Exporting again from the checkpoint.", flush=True)
    return not problem


def _train(
    config: ConfigDict,
    data: datasets.Data,
    model: tasks.GraphModel,
    folder: Path,
    seed: int,
    earlier: Mapping[str, Any] | None,
) -> list[dict[str, float]]:
    stopping = fitting.early_stopping(config, data, earlier)
    saver = Checkpoints(
        folder / files.CHECKPOINTS, model, stopping, config.train.checkpoint_seconds
    )
    is_resumed = saver.restore()
    done = len(saver.history)
    steps = int(tasks.local_value(model.optimizer.iterations))
    if strategies.highest(model.distribute_strategy, steps) != steps:
        raise InputError(
            f"This worker does not see the chief's checkpoint: all must share {folder}."
        )
    if is_resumed and not config.train.budget:
        print(f"Resuming after epoch {done}.", flush=True)
        # Not the first epochs' dropout and shuffling over again.
        tf.keras.utils.set_random_seed((seed + steps) % 2**31)
    shown = [reporting.Progress(done), reporting.Scalars(folder / "logs")] if saver.is_chief else []
    is_done = done >= config.train.epochs or (done and stopping.is_out_of_patience(done - 1))
    # A search has trained its model.
    if not (is_done or config.train.budget):
        with saver.saving_on_signals():
            fitting.fit(config, data, model, [stopping, saver, *shown], saver.history)
    stopping.restore()
    if saver.is_chief and not config.train.budget:
        epochs = len(saver.history)
        print(f"Keeping the best epoch on validation: {stopping.best_epoch + 1} of {epochs}.")
    return saver.history


def run_folds(
    config: ConfigDict,
    workdir: PathLike,
    *,
    seed: int = 0,
    data_dir: PathLike | None = None,
    strategy: str = "auto",
) -> Scores:
    """A run for each of the data's splits, in `workdir/fold_<k>`. Returns the mean scores.

    Args:
      config: As for `run`, without `data.fold`.
      workdir: For these runs alone.
      seed: Of each run.
      data_dir: See `load_dataset`.
      strategy: "auto" or "mirrored".
    """
    if config.data.get("fold"):
        raise InputError(f"All folds are run, so data.fold={config.data.fold} cannot be obeyed.")
    if strategies.join_cluster(strategy):
        raise InputError("Several workers train one fold at a time: set data.fold.")
    folder = local_path(workdir)
    config = files.continued_config(folder, config)
    folds = fitting.load_data(config, data_dir).folds
    if folds < 2:
        raise InputError(f"{config.data.name} has one split, so there are no folds to run.")
    with files.claimed(folder, {"config": plain(config), "seed": seed, "folds": folds}):
        each = [
            run(
                overridden(config, {"data.fold": k}),
                folder / f"fold_{k}",
                seed=seed,
                data_dir=data_dir,
                strategy=strategy,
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
