"""The flags that name a user's own files, and the check that no result replaces one."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import flags

import tfzoo
from tfzoo.data.formats import FORMATS, Flag
from tfzoo.data.formats.base import file_flags
from tfzoo.data.formats.database.addresses import is_url
from tfzoo.errors import InputError, local_path
from tfzoo.training.workdir import input_files

# Of the tables that commands write.
_LAST_COLUMN = r"(prediction|probability)(_|$)|(forecast|score|embedding_\d+)$"

_DEFINITIONS: dict[str, Any] = {
    "text": flags.DEFINE_string,
    "file": flags.DEFINE_string,
    "address": flags.DEFINE_string,
    "list": flags.DEFINE_list,
    "bool": flags.DEFINE_bool,
    "int": flags.DEFINE_integer,
    "float": flags.DEFINE_float,
}


def define(
    *names: str, training: bool = False, prediction: bool = False
) -> dict[str, flags.FlagHolder]:
    """The flags of these formats, or of all, by name."""
    wanted: dict[str, Flag] = {}
    for form in (FORMATS[name] for name in names or FORMATS):
        own = form.training_flags * training + form.prediction_flags * prediction
        if form.predictor or not prediction:
            wanted.update({flag.name: flag for flag in (form.file, *form.flags, *own)})
    return {name: _DEFINITIONS[flag.kind](name, None, flag.help) for name, flag in wanted.items()}


def given(holders: dict[str, flags.FlagHolder]) -> dict[str, Any]:
    """The values of those that are set. Paths are absolute, so a run can be revisited."""
    values = {name: holder.value for name, holder in holders.items() if holder.value is not None}
    files = file_flags() | {name for name in file_flags("address") if not is_url(values.get(name))}
    return {name: _files(value) if name in files else value for name, value in values.items()}


def check_output(output: str, model: str, inputs: Mapping[str, Any]) -> None:
    """Raises unless `output` is new, or an earlier result that nothing here reads.

    Args:
      output: A table or a picture.
      model: The export, whose run's files and inputs are spared too.
      inputs: From `given`.
    """
    goal = local_path(output)
    if not goal.is_file() or not goal.stat().st_size:
        return
    from tfzoo.training.stored_runs import stored_config

    trained_on = (stored_config(model) or {}).get("data")
    for path in input_files([dict(inputs), trained_on]):
        if path.samefile(goal) or path in goal.resolve().parents:
            raise InputError(f"--output={output} would overwrite an input.")
    if not _is_result(goal):
        raise InputError(f"{output} is not a result of tfzoo. Remove it, or name another --output.")


def _is_result(path: Path) -> bool:
    try:
        return bool(re.match(_LAST_COLUMN, tfzoo.data.read_table(path).columns[-1]))
    except InputError:
        return b"matplotlib" in path.read_bytes().lower()


def _files(text: str) -> str | dict[str, str]:
    if "=" not in text or local_path(text).exists():
        return str(local_path(text).absolute())
    pairs = [item.partition("=")[::2] for item in text.split(",")]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"Each file needs a name of its own, unlike in {text}.")
    return {name.strip(): str(local_path(path).absolute()) for name, path in pairs}
