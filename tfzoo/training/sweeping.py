"""A search over config values that survives a kill. It never looks at the test data."""

import dataclasses
import gc
import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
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
    folder = local_path(workdir)
    points = Space(space)
    config = files.continued_config(folder, config)
    overridden(config, points.first())
    for key in set(_PROCESS_KEYS) & space.keys():
        raise InputError(f"{key} holds for a whole process, so a sweep cannot vary it.")
    judge = _Judge(runs, metric, seed, data_dir)
    record = {"config": plain(config), "space": points.to_json(), "runs": runs, "metric": metric}
    earlier = files.earlier_run(folder)
    record.update(seed=seed, data_fingerprint=fitting.fingerprint(judge.data(config, 0), earlier))
    with files.claimed(folder, record, (files.SEARCH_LOG, files.TRIALS)):
        log = files.read_json(folder / files.SEARCH_LOG)
        # Only a search without one result gives way to a corrected command.
        if not log or (log["search"] != record and not earlier):
            log = {"format_version": files.FORMAT_VERSION, "search": record}
            log.update(trials=[], attempts=0)
        done = log["trials"]
        while len(done) < trials and not _is_hopeless(done):
            params = _proposal(points, done, trials, seed)
            if params is None:
                break
            files.write_json(folder / files.SEARCH_LOG, {**log, "attempts": log["attempts"] + 1})
            repeated = next((trial for trial in done if trial["params"] == params), None)
            if log["attempts"] >= _ATTEMPTS:
                outcome = _failure(f"The process ended in it {_ATTEMPTS} times.")
            else:
                outcome = repeated or judge.outcome(config, points.overrides(params))
            done.append({**outcome, "params": params})
            log["attempts"] = 0
            files.write_json(folder / files.SEARCH_LOG, log)
            shown = outcome.get("error") or reporting.describe(outcome["validation"])
            print(f"trial {len(done)}/{trials} {points.overrides(params)}: {shown}", flush=True)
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
    axes, tried = points.axes(), [trial["params"] for trial in done]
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
class _Judge:
    """Trains and scores trials. It keeps the data for as long as they do not change it."""

    runs: int
    metric: str | None
    seed: int
    data_dir: PathLike | None
    _loaded: dict[int, tuple[Any, datasets.Data]] = dataclasses.field(default_factory=dict)

    def data(self, config: ConfigDict, run: int) -> datasets.Data:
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

    def outcome(self, config: ConfigDict, overrides: Mapping[str, Any]) -> Trial:
        scores = []
        try:
            config = overridden(config, overrides)
            for run in range(self.runs):
                data = self.data(config, run)
                model = fitting.fit_model(config, data, self.seed + run)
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
        sign = -1 if tasks.lower_is_better(metric) else 1
        return {"score": sign * means[metric], "validation": {metric: means[metric], **means}}


def _main_metric(model: tasks.GraphModel, data: datasets.Data) -> str:
    if data.spec.task != "unsupervised":
        return model.head.objective.monitor
    # Its loss changes meaning with the number of negatives.
    probe = getattr(data, "probe", None)
    return objectives.for_target(probe).monitor if probe else "auc"


def _write_results(
    folder: Path, config: ConfigDict, points: Space, done: Sequence[Trial]
) -> pd.DataFrame:
    def order(numbered: tuple[int, Trial]) -> tuple[float, float]:
        trial = numbered[1]
        score = -math.inf if trial["score"] is None else trial["score"]
        return -score, trial["validation"].get("loss", 0.0)

    ranked, rows = sorted(enumerate(done, 1), key=order), []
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
    table, best = pd.DataFrame(rows), ranked[0][1]
    write_table(table, folder / files.TRIALS)
    if best["score"] is not None:
        chosen = plain(overridden(config, points.overrides(best["params"])))
        stored = {"config": chosen, "validation": best["validation"]}
        files.write_json(folder / files.BEST, {"format_version": files.FORMAT_VERSION, **stored})
    return table
