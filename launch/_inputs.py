"""The flags that name a user's own files, for `train`, `predict` and `explain`."""

from pathlib import Path
from typing import Any

from absl import flags

from tfzoo.data.formats import FORMATS, Flag
from tfzoo.data.formats.base import file_flags
from tfzoo.errors import InputError

_DEFINITIONS: dict[str, Any] = {
    "text": flags.DEFINE_string,
    "file": flags.DEFINE_string,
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
    files = file_flags()
    return {name: _files(value) if name in files else value for name, value in values.items()}


def refuse_overwriting(output: str, inputs: dict[str, Any]) -> None:
    """Raises if `output` is one of the files among these values of `given`, by any path."""
    goal = Path(output).expanduser()
    for value in inputs.values() if goal.exists() else ():
        for text in value.values() if isinstance(value, dict) else [value]:
            path = Path(str(text)).expanduser()
            if path.exists() and path.samefile(goal):
                raise InputError(f"--output={output} would overwrite an input.")


def _files(text: str) -> str | dict[str, str]:
    if "=" not in text or Path(text).expanduser().exists():
        return str(Path(text).expanduser().absolute())
    pairs = (item.partition("=")[::2] for item in text.split(","))
    return {name.strip(): str(Path(path).expanduser().absolute()) for name, path in pairs}
