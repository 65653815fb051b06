"""A search over config values that survives a kill. It never looks at the test data."""

import dataclasses
import gc
import itertools
import json
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
import tensorflow as tf
from ml_collections import ConfigDict

from tfzoo import data as datasets
from tfzoo import tasks
from tfzoo.data.formats.tables.writing import write_table
from tfzoo.errors import InputError, check_at_least, check_choice, local_path, plain_message
from tfzoo.tasks import objectives
from tfzoo.training import fitting, reporting
from tfzoo.training import workdir as files
from tfzoo.training.config import overridden, plain
from tfzoo.training.space import Dimension, Space
from tfzoo.training.workdir import PathLike

# A launcher sets these before TensorFlow starts, so one process cannot compare them.
_PROCESS_KEYS = ("train.threads", "train.onednn")
# A trial that is cut off this often is taken to be the cause, as when it runs out of memory.
_ATTEMPTS = 3
# After this many failures and no result, the mistake is in the config and not in a choice.
_HOPELESS = 8
# How often to ask Optuna for a point that has not been tried.
_REDRAWS = 20

# JSON: "params" as Optuna sees them, "validation" metrics, a "score" to maximise, or an "error".
Trial = dict[str, Any]


def sweep(
    config: ConfigDict,
    space: Mapping[str, str | Dimension],
    workdir: PathLike,
    *,
    trials: int = 20,
    runs: int = 1,
    metric: str | None = None,
    seed: int = 0,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Searches, or continues the search in `workdir`. Returns the trials, the best first.

    After each trial `workdir` holds that table as trials.csv, and the best config as best.json.

    Args:
      config: What the trials change.
      space: By dotted key, a list of choices, a `Range`, or text that `space.dimension` reads.
      workdir: For this search alone.
      trials: How many in all. A space with no more points than that is tried once through;
        a larger one is searched by Optuna's TPE.
      runs: A trial's score is the mean over this many of the data's folds, or else seeds.
      metric: On the validation data; by default the task's main one.
      seed: For the search and for training.
      data_dir: See `load_dataset`.
    """
    check_at_least(1, trials=trials, runs=runs)
    return search(config, space, workdir, Judge(runs, metric, seed, data_dir), trials=trials)


def search(
    config: ConfigDict,
    space: Mapping[str, str | Dimension],
    workdir: PathLike,
    judge: "Judge",
    *,
    trials: int | None = None,
    seconds: float = math.inf,
    portfolio: Sequence[Mapping[str, Any]] = (),
) -> pd.DataFrame:
    """`sweep`, until there are so many trials or the time is spent.

    Args:
      config: What the trials change.
      space: As for `sweep`.
      workdir: For this search alone.
      judge: Trains and scores the trials.
      trials: How many in all; None for no limit.
      seconds: For all trials, over restarts. Each but the first ends at its best epoch so far once
        they are spent.
      portfolio: Points of `space` to try first, in order.
    """
    folder = local_path(workdir)
    points = Space(space)
    config = files.continued_config(folder, config)
    overridden(config, points.first())
    for key in set(_PROCESS_KEYS) & space.keys():
        raise InputError(f"{key} holds for a whole process, so a sweep cannot vary it.")
    record = {"config": plain(config), "space": points.to_json(), "runs": judge.runs}
    earlier = files.earlier_run(folder)
    fingerprint = fitting.fingerprint(judge.data(config, 0), earlier)
    record.update(metric=judge.metric, seed=judge.seed, data_fingerprint=fingerprint)
    firsts = [{key: json.dumps(value) for key, value in point.items()} for point in portfolio]
    with files.claimed(folder, record, (files.SEARCH_LOG, files.TRIALS)):
        log = files.read_json(folder / files.SEARCH_LOG)
        # Only a search without one result gives way to a corrected command.
        if not log or (log["search"] != record and not earlier):
            log = {"format_version": files.FORMAT_VERSION, "search": record}
            log.update(trials=[], attempts=0)
        done = log["trials"]
        began = time.monotonic() - log.get("seconds", 0)
        while len(done) < (trials or math.inf) and not _is_hopeless(done):
            deadline = began + seconds if done else math.inf
            tried = [trial["params"] for trial in done]
            params = next((point for point in firsts if point not in tried), None)
            params = params or _proposal(points, done, trials or len(done) + 1, judge.seed)
            if params is None or time.monotonic() >= deadline:
                break
            files.write_json(folder / files.SEARCH_LOG, {**log, "attempts": log["attempts"] + 1})
            repeated = next((trial for trial in done if trial["params"] == params), None)
            if log["attempts"] >= _ATTEMPTS:
                outcome = _failure(f"The process ended in it {_ATTEMPTS} times.")
            elif repeated and trials:
                outcome = repeated
            else:
                outcome = judge.outcome(config, points.overrides(params), len(done) + 1, deadline)
            done.append({**outcome, "params": params})
            log.update(attempts=0, seconds=time.monotonic() - began)
            files.write_json(folder / files.SEARCH_LOG, log)
            shown = outcome.get("error") or reporting.describe(outcome["validation"])
            number = f"{len(done)}/{trials}" if trials else len(done)
            print(f"trial {number} {points.overrides(params)}: {shown}", flush=True)
            _write_results(folder, config, points, done)
        if all(trial["score"] is None for trial in done):
            (folder / files.SEARCH_LOG).unlink()
            raise InputError(f"Every trial failed. The first: {done[0]['error']}")
        return _write_results(folder, config, points, done)


def _is_hopeless(done: Sequence[Trial]) -> bool:
    return len(done) >= _HOPELESS and all(trial["score"] is None for trial in done)


def _failure(reason: str) -> Trial:
    return {"score": None, "validation": {}, "error": reason}


def _proposal(points: Space, done: Sequence[Trial], trials: int, seed: int) -> Trial | None:
    """The next parameters. They follow from the finished trials, so a kill changes nothing."""
    axes = points.axes()
    tried = [trial["params"] for trial in done]
    if axes and math.prod(map(len, axes.values())) <= trials:
        grid = (dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values()))
        return next((params for params in grid if params not in tried), None)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=(seed * 100_003 + len(done)) % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in done:
        # Optuna ignores failed trials, and would suggest their like again.
        score = -math.inf if trial["score"] is None else trial["score"]
        study.add_trial(
            optuna.create_trial(
                params=trial["params"], distributions=points.distributions, value=score
            )
        )
    for _ in range(_REDRAWS):
        params = study.ask(points.distributions).params
        if params not in tried:
            break
    return params


@dataclasses.dataclass
class Judge:
    """Trains and scores trials. It keeps the data for as long as they do not change it.

    Args:
      runs: As for `sweep`.
      metric: Likewise.
      seed: Likewise.
      data_dir: Likewise.
      given: The data of all trials, if none may change it.
      keep: Gets each trial's number, model and logs. Trials then differ in their seeds too.
    """

    runs: int = 1
    metric: str | None = None
    seed: int = 0
    data_dir: PathLike | None = None
    given: datasets.Data | None = None
    keep: Callable[[int, tasks.GraphModel, list[dict[str, float]]], None] | None = None
    _loaded: dict[int, tuple[Any, datasets.Data]] = dataclasses.field(default_factory=dict)

    def data(self, config: ConfigDict, run: int) -> datasets.Data:
        if self.given is not None:
            return self.given
        folds = self.data(config, 0).folds if run else 1
        if run and folds == 1:
            return self.data(config, 0)
        if run:
            config = overridden(config, {"data.fold": (config.data.get("fold", 0) + run) % folds})
        # The model's depth decides how far a sampler goes, and XLA whether batches are padded.
        key = fitting.data_options(config), config.train.xla, config.train.pretrained
        if run not in self._loaded or self._loaded[run][0] != key:
            self._loaded[run] = key, fitting.load_data(config, self.data_dir)
        # A copy has datasets of its own, so that no trial continues another's random draws.
        return dataclasses.replace(self._loaded[run][1])

    def outcome(
        self, config: ConfigDict, overrides: Mapping[str, Any], number: int, deadline: float
    ) -> Trial:
        """One trial's result; `deadline` is on the clock of `time.monotonic`."""
        scores = []
        watch = _Deadline(deadline)
        try:
            config = overridden(config, overrides)
            for run in range(self.runs):
                data = self.data(config, run)
                model = fitting.fit_model(
                    config,
                    data,
                    (self.seed + run + (number - 1) * bool(self.keep)) % 2**31,
                    [watch],
                )
                scores.append(data.score(model, "validation"))
        except (InputError, tf.errors.ResourceExhaustedError) as error:
            return _failure(" ".join(plain_message(error).split()))
        finally:
            # Each model's traces would otherwise stay until the process ends.
            gc.collect()
        means = {name: statistics.fmean(each[name] for each in scores) for name in scores[0]}
        metric = self.metric or _main_metric(model, data)
        check_choice("metric", metric, means)
        if not math.isfinite(means[metric]):
            return _failure(f"Its validation {metric} is {means[metric]}.")
        if self.keep:
            self.keep(number, model, watch.epochs)
        sign = -1 if tasks.lower_is_better(metric) else 1
        return {"score": sign * means[metric], "validation": {metric: means[metric], **means}}


class _Deadline(tf.keras.callbacks.Callback):
    """Ends training at the first validation past a time, and keeps each epoch's logs."""

    def __init__(self, deadline: float) -> None:
        super().__init__()
        self._deadline = deadline
        self.epochs: list[dict[str, float]] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epochs.append({name: float(value) for name, value in logs.items()})
        if "val_loss" in logs and time.monotonic() >= self._deadline:
            self.model.stop_training = True


def _main_metric(model: tasks.GraphModel, data: datasets.Data) -> str:
    if tasks.TASKS[data.spec.task].has_labels:
        return model.head.objective.monitor
    # The loss changes meaning with the number of negatives.
    probe = getattr(data, "probe", None)
    return objectives.for_target(probe).monitor if probe else "auc"


def _write_results(
    folder: Path, config: ConfigDict, points: Space, done: Sequence[Trial]
) -> pd.DataFrame:
    def order(numbered: tuple[int, Trial]) -> tuple[float, float]:
        trial = numbered[1]
        score = -math.inf if trial["score"] is None else trial["score"]
        return -score, trial["validation"].get("loss", 0.0)

    ranked = sorted(enumerate(done, 1), key=order)
    rows = []
    for rank, (number, trial) in enumerate(ranked, 1):
        values = points.overrides(trial["params"])
        rows.append(
            {
                "rank": rank,
                "trial": number,
                **{k: v if isinstance(v, int | float | str) else str(v) for k, v in values.items()},
                **{f"val_{name}": value for name, value in trial["validation"].items()},
                "error": trial.get("error", ""),
            }
        )
    table = pd.DataFrame(rows)
    best = ranked[0][1]
    write_table(table, folder / files.TRIALS)
    if best["score"] is not None:
        chosen = plain(overridden(config, points.overrides(best["params"])))
        stored = {"config": chosen, "validation": best["validation"]}
        files.write_json(folder / files.BEST, {"format_version": files.FORMAT_VERSION, **stored})
    return table
