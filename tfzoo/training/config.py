"""Configs: the `data` to load, the `model` to make, and how to `train` it."""

import ast
import importlib
import json
import pkgutil
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from tfzoo.data.formats.database.addresses import without_password
from tfzoo.errors import InputError, check_at_least, check_choice, local_path
from tfzoo.training import migrations

# docs/training.md explains each. None leaves the choice to the task, or to TensorFlow.
TRAIN_DEFAULTS: Mapping[str, Any] = {
    "epochs": 200,
    "patience": None,
    "monitor": None,
    "validate_every": 1,
    "optimizer": "adam",
    "learning_rate": None,
    "schedule": "constant",
    "weight_decay": None,
    "clip_norm": None,
    "steps_per_execution": None,
    "xla": False,
    "precision": "float32",
    "threads": None,
    "onednn": None,
    "checkpoint_seconds": 60,
    "baseline": False,
    "calibrate": None,
    "budget": None,
    "pretrained": None,
}
_SECTIONS = ("data", "model", "train")


def recipe(
    *, data: Mapping[str, Any], model: Mapping[str, Any], train: Mapping[str, Any] | None = None
) -> ConfigDict:
    """A whole config. `data` and `model` hold a `name`, and options that are checked on use.

    Args:
      data: The arguments of `load_dataset`.
      model: Those of `create_model`.
      train: Keys of `TRAIN_DEFAULTS`, which docs/training.md explains.
    """
    for section, values in {"data": data, "model": model}.items():
        if not isinstance(values.get("name"), str):
            raise InputError(f"The config needs {section}.name.")
    for key in train or {}:
        check_choice("config key", f"train.{key}", [f"train.{key}" for key in TRAIN_DEFAULTS])
    train = {**TRAIN_DEFAULTS, **(train or {})}
    counts = ("epochs", "validate_every", "patience", "steps_per_execution", "threads")
    given = [key for key in counts if train[key] is not None or key == "epochs"]
    check_at_least(1, **{f"train.{key}": train[key] for key in given})
    for key in ("learning_rate", "clip_norm", "checkpoint_seconds", "budget"):
        if train[key] is not None and not (isinstance(train[key], int | float) and train[key] >= 0):
            raise InputError(f"train.{key} must be a number of at least 0, not {train[key]!r}.")
    check_choice("train.schedule", train["schedule"], ("constant", "cosine", "plateau"))
    check_choice("train.optimizer", train["optimizer"], ("adam", "rmsprop", "sgd"))
    check_choice("train.precision", train["precision"], ("float32", "float16", "bfloat16"))
    # A config is stored, printed and passed on.
    data = {key: without_password(value) for key, value in data.items()}
    config = ConfigDict(type_safe=False, allow_dotted_keys=True)
    for section, values in zip(_SECTIONS, (data, model, train), strict=True):
        config[section] = ConfigDict(dict(values), type_safe=False, allow_dotted_keys=True)
    return config


def plain(config: ConfigDict | Mapping[str, Any]) -> dict[str, Any]:
    """A config as it reads back from JSON."""

    def simpler(value: Any) -> Any:
        if not isinstance(value, ConfigDict | Path):
            raise InputError(f"A config holds numbers, text, lists and dicts, not {value!r}.")
        return str(value) if isinstance(value, Path) else dict(value.items())

    return json.loads(json.dumps(config, default=simpler))


def recipe_names() -> list[str]:
    """The recipes that ship with tfzoo."""
    folder = importlib.import_module("tfzoo.configs").__path__
    return sorted(m.name for m in pkgutil.iter_modules(folder) if not m.name.startswith("_"))


def load_config(source: str, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """A config by recipe name, or from a Python file with `get_config()` or a run's config.json.

    Args:
      source: The name or the path.
      overrides: New values by dotted key, such as `{"train.epochs": 50}`.
    """
    path = local_path(source)
    if path.suffix not in (".py", ".json"):
        check_choice("recipe", source, recipe_names())
        values = importlib.import_module(f"tfzoo.configs.{source}").get_config()
    elif not path.is_file():
        raise InputError(f"The config file {path} does not exist.")
    elif path.suffix == ".json":
        values = read_json_file(path)
        if "config" in values:
            values = migrations.upgraded(values["config"], values.get("format_version", 1))
    else:
        names = runpy.run_path(str(path))
        if "get_config" not in names:
            raise InputError(f"The config file {path} defines no get_config().")
        values = names["get_config"]()
    return overridden(values, overrides or {})


def read_json_file(path: Path) -> dict[str, Any]:
    """The object in a file that a user may have edited."""
    try:
        values = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} holds a {type(values).__name__}, not a JSON object.")
    return values


def overridden(config: ConfigDict | Mapping[str, Any], overrides: Mapping[str, Any]) -> ConfigDict:
    """A checked copy with new values by dotted key."""
    values = {"data": {}, "model": {}, **plain(config)}
    for dotted, value in overrides.items():
        *parents, key = dotted.split(".")
        if not parents:
            keys = [
                f"{section}.{name}" for section in _SECTIONS for name in values.get(section, ())
            ]
            check_choice("config key", dotted, keys)
        place = values
        for parent in parents:
            if not isinstance(given := place.get(parent), dict):
                place[parent] = {"name": given} if isinstance(given, str) else {}
            place = place[parent]
        is_named = (
            isinstance(value, str) and isinstance(place.get(key), dict) and "name" in place[key]
        )
        place[key] = {**place[key], "name": value} if is_named else value
    for section in values:
        check_choice("config section", section, _SECTIONS)
    return recipe(**values)


def parse_value(text: str) -> Any:
    """A Python or JSON literal from a command line; anything else is text."""
    words = {"true": True, "false": False, "none": None, "null": None}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
