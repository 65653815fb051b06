"""Errors that the user can mend. Launchers print them as one line."""

import contextlib
import contextvars
import difflib
import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """A mistake in a name, an option or the data."""


def check_choice(what: str, name: object, choices: Collection[Any]) -> None:
    """Raises with the nearest spelling and the valid choices, unless `name` is one of them."""
    if name in choices:
        return
    names = {str(choice).lower(): str(choice) for choice in choices}
    near = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {names[near[0]]!r}?" if near else ""
    listed = ", ".join(sorted(names.values())[:40]) or "none"
    raise InputError(f"Unknown {what} {name!r}.{hint} Choices: {listed}.")


def choose(what: str, name: Any, choices: Mapping[Any, T]) -> T:
    """`choices[name]`, with a helpful error."""
    check_choice(what, name, choices)
    return choices[name]


def parameter_names(function: Callable[..., Any]) -> set[str]:
    """The named parameters of a function, or of a class's constructor."""
    target = function.__init__ if inspect.isclass(function) else function
    parameters = inspect.signature(target).parameters.values()
    return {p.name for p in parameters if p.kind != p.VAR_KEYWORD} - {"self"}


def check_options(what: str, options: Iterable[str], known: Collection[str]) -> None:
    """Raises for the first mistyped option."""
    for option in options:
        check_choice(f"{what} option", option, known)


def check_at_least(minimum: int, **values: object) -> None:
    """Raises unless every value is a whole number of at least `minimum`."""
    for name, value in values.items():
        if not hasattr(value, "__index__") or value.__index__() < minimum:
            raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def check_rate(**values: object) -> None:
    """Raises unless every value is in [0, 1)."""
    for name, value in values.items():
        if not isinstance(value, int | float) or not 0 <= value < 1:
            raise InputError(f"{name} must be at least 0 and below 1, not {value!r}.")


def check_format(what: object, found: int, newest: int) -> None:
    """Raises for something stored by a later release."""
    if found > newest:
        raise InputError(
            f"{what} has format version {found}, and this tfzoo reads up to {newest}: upgrade it."
        )


_IGNORES_UNUSED = contextvars.ContextVar("ignores_unused", default=False)


def refuse_unused(message: str) -> None:
    """Raises for an option that would change nothing, except under `ignoring_unused`."""
    if not _IGNORES_UNUSED.get():
        raise InputError(message)


@contextlib.contextmanager
def ignoring_unused(is_on: bool) -> Iterator[None]:
    """For stored runs of format 1, whose configs may hold such options."""
    token = _IGNORES_UNUSED.set(is_on)
    try:
        yield
    finally:
        _IGNORES_UNUSED.reset(token)


def local_path(path: str | os.PathLike[str]) -> Path:
    """`path` with `~` expanded. An address is refused: it would become a folder named "gs:"."""
    # pathlib has made one slash of the two, if this is a Path already.
    if re.match(r"[a-zA-Z][\w+.-]+:/", os.fspath(path)):
        raise InputError(
            f"{path} is a remote address, and tfzoo reads and writes local paths only. "
            "Mount the bucket, or use a local path and copy it."
        )
    return Path(path).expanduser()


def plain_message(error: BaseException) -> str:
    """Without the notes that Keras wraps round an error on its way out of a layer."""
    inner = re.sub(r"(?s)^.*Exception encountered when calling layer[^\n]*\n\n", "", str(error))
    return inner.partition("\n\nCall arguments received")[0]
