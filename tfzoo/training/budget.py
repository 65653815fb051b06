"""Spending a number of seconds on a better model: good configs first, then a search."""

import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from ml_collections import ConfigDict

from tfzoo import _versions, evaluation, models, tasks
from tfzoo import data as datasets
from tfzoo.errors import InputError
from tfzoo.evaluation.row_metrics import Rows, RowScorer
from tfzoo.training import fitting, sweeping
from tfzoo.training import workdir as files
from tfzoo.training.checkpoints import Checkpoints
from tfzoo.training.config import overridden, plain

_CHOICES: Mapping[str, list[Any]] = {
    "depth": [1, 2, 3, 4, 6, 8, 12, 16],
    "units": [32, 48, 64, 128],
    "dropout": [0.0, 0.1, 0.2, 0.3, 0.5],
    "learning_rate": [0.001, 0.003, 0.01],
    "weight_decay": [0.0, 1e-5, 1e-4, 1e-3],
}
# Serving an average costs as much as serving all of its members.
_MOST_MEMBERS = 6
_CANDIDATES = 12


def best_model(
    config: ConfigDict, data: datasets.Data, folder: Path, record: Mapping[str, Any]
) -> tasks.GraphModel:
    """Searches in `folder/search`, and leaves the result as the run's checkpoint.

    The result is the best trial on validation or, for a node task, the average of the trials that
    together are best there. The first trial is the config itself, and is never cut short.

    Args:
      config: With `train.budget`. What it sets itself is not searched.
      data: The config's.
      folder: The run's workdir.
      record: The run's, whose "chosen_model" this replaces.
    """
    if _versions.versions(folder / files.CHECKPOINTS):
        return fitting.build_model(config, data, chosen=record["chosen_model"])
    first = _searchable(config, fitting.build_model(config, data))
    start = fitting.chosen_model(config, data)
    # The train section's rates would overrule the model's.
    config = overridden(
        config, {f"train.{key}": None for key in first.keys() & config.train.keys()}
    )
    if not first:
        raise InputError(f"The config sets all that a budget would search: {', '.join(_CHOICES)}.")
    search = folder / files.SEARCH
    deepest = _deepest(data)
    choices = {key: [v for v in _CHOICES[key] if key != "depth" or v <= deepest] for key in first}
    portfolio = [{key: changed[key] for key in first} for changed in _portfolio(first, deepest)]
    space = {f"model.{key}": [*choices[key], *(point[key] for point in portfolio)] for key in first}

    def keep(number: int, model: tasks.GraphModel, epochs: list[dict[str, float]]) -> None:
        arrays = {name: weight.numpy() for name, weight in model.named_weights().items()}
        np.savez(search / f"trial_{number}.npz", **arrays)
        files.write_json(search / f"trial_{number}.json", {"epochs": epochs})

    table = sweeping.search(
        overridden({**plain(config), "model": start}, {"train.budget": None}),
        space,
        search,
        sweeping.Judge(seed=record["seed"], given=data, keep=keep),
        seconds=config.train.budget,
        portfolio=[{f"model.{key}": value for key, value in point.items()} for point in portfolio],
    )
    trials = json.loads((search / files.SEARCH_LOG).read_text())["trials"]
    numbers = table["trial"][table["error"] == ""].tolist()[:_CANDIDATES]
    options = {
        number: {
            **start,
            **{
                k.removeprefix("model."): json.loads(v)
                for k, v in trials[number - 1]["params"].items()
            },
        }
        for number in numbers
    }

    def trained(number: int) -> tasks.GraphModel:
        model = fitting.build_model(config, data, chosen=options[number])
        with np.load(search / f"trial_{number}.npz") as arrays:
            for name, weight in model.named_weights().items():
                weight.assign(arrays[name])
        return model

    can_average = (
        data.spec.task in (models.entries()["ensemble"].tasks or ()) and not config.train.pretrained
    )
    members = {number: trained(number) for number in (numbers if can_average else numbers[:1])}
    chosen = _best_together(data, members) if can_average else numbers[:1]
    if len(chosen) == 1:
        result = options[chosen[0]]
        model = members[chosen[0]]
    else:
        result, model = _average(config, data, [members[number] for number in chosen])
    kept = "the average of trials" if len(chosen) > 1 else "trial"
    print(f"Keeping {kept} {', '.join(map(str, chosen))}.")
    stored = {"format_version": files.FORMAT_VERSION, **record, "chosen_model": result}
    files.write_json(folder / files.CONFIG, stored)
    saver = Checkpoints(folder / files.CHECKPOINTS, model, tasks.EarlyStopping(), 0)
    saver.history = files.read_json(search / f"trial_{chosen[0]}.json")["epochs"]
    saver.save()
    for file in search.glob("trial_*"):
        file.unlink()
    return model


def _searchable(config: ConfigDict, model: tasks.GraphModel) -> dict[str, Any]:
    """The model's values for the options that the user has left open."""
    form = datasets.FORMATS.get(config.data.name)
    given = {**plain(config.train), **plain(config.model)}
    # A recipe's values are a start too; those on a user's own data are the user's, or defaults.
    usual = {k: v for own in form.defaults.values() for k, v in own.items()} if form else given
    parameters = inspect.signature(model.entry.backbone.__init__).parameters
    values = {
        **{k: own.default for k, own in parameters.items()},
        **model.entry.preset,
        **model.options,
    }
    return {
        key: values[key]
        for key in _CHOICES
        if isinstance(values.get(key), int | float)
        and given.get(key) in (None, usual.get(key))
        and not (config.train.pretrained and key in ("depth", "units"))
    }


def _deepest(data: datasets.Data) -> int:
    sampler = getattr(data, "sampler", None)
    return sampler.hops if sampler else max(_CHOICES["depth"])


def _portfolio(first: Mapping[str, Any], deepest: int) -> list[dict[str, Any]]:
    """The config itself; deeper; shallower and more regularised; wider; slower."""
    depth = first.get("depth", 2)
    changes = [
        {},
        {"depth": min(2 * depth, deepest)},
        {"depth": max(depth // 2, 1), "dropout": 0.5, "weight_decay": 1e-4},
        {"units": 2 * first.get("units", 64), "dropout": 0.3},
        {"learning_rate": first.get("learning_rate", 0.01) / 3, "weight_decay": 1e-3},
    ]
    return [{**first, **own} for own in changes]


def _best_together(data: datasets.Data, members: Mapping[int, tasks.GraphModel]) -> list[int]:
    """Adds, while that helps, the trial that most improves the average (Caruana et al. 2004)."""
    objective = next(iter(members.values())).head.objective
    rows = {}
    for number, model in members.items():
        own = evaluation.scorecards(data, model, ["validation"])["validation"].rows
        assert own
        rows[number] = own
    scorer = RowScorer(objective)
    sign = -1 if tasks.lower_is_better(objective.monitor) else 1

    def goodness(numbers: list[int]) -> float:
        labels, _, weights = rows[numbers[0]]
        outputs = np.mean([rows[number].outputs for number in numbers], axis=0)
        if objective.monitor == "loss":
            return -float(
                np.mean(
                    objective.loss(tf.constant(labels), tf.constant(outputs)).numpy().T * weights
                )
            )
        return sign * scorer(Rows(labels, outputs, weights))[objective.monitor]

    chosen = list(members)[:1]
    while len(chosen) < min(len(members), _MOST_MEMBERS):
        larger = max(
            ([*chosen, number] for number in members if number not in chosen), key=goodness
        )
        if goodness(larger) <= goodness(chosen):
            break
        chosen = larger
    return chosen


def _average(
    config: ConfigDict, data: datasets.Data, members: list[tasks.GraphModel]
) -> tuple[dict[str, Any], tasks.GraphModel]:
    described = [
        {
            "name": model.name,
            **{
                k: v
                for k, v in model.options.items()
                if k in model.entry.option_names(model.options)
            },
        }
        for model in members
    ]
    options = {"name": "ensemble", "members": described}
    ensemble = fitting.build_model(config, data, chosen=options)
    weights = ensemble.named_weights()
    for number, model in enumerate(members):
        for name, weight in model.named_weights().items():
            weights[name.replace("backbone.", f"backbone.members.{number}.", 1)].assign(weight)
    return options, ensemble
