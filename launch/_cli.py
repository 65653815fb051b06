"""What launchers share: flags parsing, a quiet TensorFlow, and errors as one line."""

import gc
import importlib
import io
import os
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from absl import flags, logging

from tfzoo.errors import InputError, check_choice, local_path, plain_message
from tfzoo.training import process
from tfzoo.training.config import parse_value

# The values of `--config.section.key=value`, by dotted key.
OVERRIDES: dict[str, Any] = {}
_PATH_FLAGS = {"workdir", "output", "model", "pretrained", "base", "data_dir"}


def define_data_dir() -> flags.FlagHolder:
    """The flag of every command that loads a named data set."""
    text = "A folder of raw data files, only read; default TFZOO_DATA_DIR. The rest is downloaded."
    return flags.DEFINE_string("data_dir", None, text)


def refuse_both(first: flags.FlagHolder, second: flags.FlagHolder) -> None:
    """Raises if two flags are given, of which only one can be obeyed."""
    if first.value and second.value:
        raise InputError(f"Give --{first.name} or --{second.name}, not both.")


def required(flag: flags.FlagHolder) -> Any:
    """The flag's value."""
    if not flag.value:
        raise InputError(f"--{flag.name} is required: {flags.FLAGS[flag.name].help}")
    return flag.value


def start_tensorflow(train: Mapping[str, Any] | None = None) -> None:
    """Imports TensorFlow without its start-up messages, set up as `config.train` asks."""
    process.configure(train or {})
    # Modules are never garbage. Searching them, now and on exit, takes a fifth of a short command.
    is_first_import = "tensorflow" not in sys.modules
    gc.disable()
    try:
        _import_quietly()
        importlib.import_module("tfzoo.serving")
    finally:
        if is_first_import:
            gc.freeze()
        gc.enable()


def _import_quietly() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # The C++ side prints some lines whatever its log level.
    stderr = os.dup(2)
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 2)
    try:
        tensorflow = importlib.import_module("tensorflow")
        for gpu in tensorflow.config.list_physical_devices("GPU"):
            tensorflow.config.experimental.set_memory_growth(gpu, True)
        importlib.import_module("tensorflow_gnn")
    finally:
        os.dup2(stderr, 2)
    tensorflow.get_logger().setLevel("ERROR")
    logging.set_verbosity(logging.ERROR)
    warnings.filterwarnings("ignore", "Glyph .* missing from")


def _parse(argv: list[str], own: Mapping[str, flags.Flag]) -> None:
    rest = []
    arguments = iter(argv)
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if key.startswith("--config.") and "config" in own:
            value = value if equals else next(arguments, "")
            OVERRIDES[key.removeprefix("--config.")] = parse_value(value)
        else:
            rest.append(argument)
    try:
        _, *stray = flags.FLAGS(rest)
    except flags.UnrecognizedFlagError as error:
        check_choice("flag", f"--{error.flagname}", [f"--{name}" for name in own])
        raise
    except flags.Error as error:
        raise InputError(str(error)) from error
    for name in own.keys() & _PATH_FLAGS:
        local_path(own[name].value or "")
    if stray:
        raise InputError(f"Unexpected argument {stray[0]!r}; flags look like --name=value.")


def _help(text: str, own: Mapping[str, flags.Flag]) -> str:
    lines = [text.strip(), ""]
    for name, flag in own.items():
        default = f" Default: {flag.default}." if flag.default not in (None, False, []) else ""
        lines.append(
            textwrap.fill(f"  --{name:<13} {flag.help}{default}", 100, subsequent_indent=" " * 18)
        )
    return "\n".join(lines)


def flag_holders(module: Any) -> list[flags.FlagHolder]:
    """A launcher's flags: its constants that are one, or a dict of them."""
    named = [value for name, value in vars(module).items() if name.isupper()]
    values = [item for v in named for item in (v.values() if isinstance(v, dict) else [v])]
    return [value for value in values if isinstance(value, flags.FlagHolder)]


def launch(main: Callable[[], None]) -> None:
    """Runs a launcher. A mistake that the user can mend ends it with one line and status 1."""
    module = sys.modules[main.__module__]
    own = {holder.name: flags.FLAGS[holder.name] for holder in flag_holders(module)}
    if {"-h", "--help", "--helpshort"} & set(sys.argv):
        print(_help(module.__doc__ or "", own))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _parse(sys.argv, own)
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        cause = _cause(error)
        if cause is None:
            raise
        sys.exit(f"error: {' '.join(cause.split())}")


def _cause(error: BaseException) -> str | None:
    """What to tell the user, or None for a fault of the program, whose traceback is wanted."""
    if isinstance(error, InputError | OSError):
        return plain_message(error)
    if type(error).__module__.endswith("errors_impl"):
        failed = re.search(r"assertion failed: (.*)|(No space left on device)", str(error))
        return failed and (failed[1] or failed[2])
    return None
