"""`Format`: all that the launchers, `load_dataset` and `predict` know of a kind of input."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, Literal

from tfzoo._discovery import Function
from tfzoo.errors import InputError


@dataclasses.dataclass(frozen=True)
class Flag:
    """A command-line flag, whose value reaches a format's functions under the same name.

    Args:
      name: Without the dashes.
      help: One sentence for `--help`.
      kind: A "file" is made absolute, and may be several as `name=FILE,name=FILE`. A "list" has
        commas between its items. An "address" is a file or a URL.
    """

    name: str
    help: str
    kind: Literal["text", "file", "address", "list", "bool", "int", "float"] = "text"


@dataclasses.dataclass(frozen=True)
class Format:
    """A kind of input file. Its entry in `FORMATS` gives it flags, and a name for `load_dataset`.

    Functions are best given as "module:function", so that `--help` need not import TensorFlow.

    Args:
      file: The flag that names the input, and so chooses this format.
      reader: `(path, **options) -> Data`.
      predictor: `(spec, answer, path, **options) -> DataFrame`, where `answer` takes a raw graph
        and gives an export's named outputs.
      flags: For both functions.
      training_flags: For the reader alone.
      prediction_flags: For the predictor alone.
      defaults: The "data", "model" and "train" sections that `tfzoo train` starts from.
      path_argument: What the reader calls its input.
      format_1_defaults: The sections of `defaults` that were others in stored format 1.
      format_1_options: Those that make the reader encode as it did for runs of stored format 1.

    Example:
      >>> from tfzoo.data import Flag, Format
      >>> Format(Flag("pajek", "A Pajek file.", "file"), reader="my_package:read_pajek").file.name
      'pajek'
    """

    file: Flag
    reader: Function
    predictor: Function | None = None
    flags: tuple[Flag, ...] = ()
    training_flags: tuple[Flag, ...] = ()
    prediction_flags: tuple[Flag, ...] = ()
    defaults: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    path_argument: str = "path"
    format_1_defaults: Mapping[str, Mapping[str, Any]] | None = None
    format_1_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)


FORMATS: dict[str, Format] = {}


def format_of(given: Collection[str]) -> str | None:
    """The name of the format that these flags choose, if any."""
    named = {name: form for name, form in FORMATS.items() if form.file.name in given}
    # Readings, say, come with --edges, which alone would mean tables.
    further = {flag.name for form in named.values() for flag in form.flags}
    chosen = [name for name, form in named.items() if form.file.name not in further]
    if len(chosen) > 1:
        raise InputError(f"Give one kind of input, not {' and '.join(chosen)}.")
    return chosen[0] if chosen else None


def file_flags(kind: str = "file") -> set[str]:
    """The names of all flags that name files.

    Args:
      kind: "address" gives those that may be a URL instead.
    """
    return {
        flag.name
        for form in FORMATS.values()
        for flag in (form.file, *form.flags, *form.training_flags, *form.prediction_flags)
        if flag.kind == kind
    }
