"""Data sets by name."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

from tfzoo._discovery import import_submodules, resolve
from tfzoo.data.base import Data
from tfzoo.data.formats import FORMATS
from tfzoo.errors import InputError, check_choice, check_options, parameter_names

# (data_dir, **options) -> data
Loader = Callable[..., Data]

DATASETS: dict[str, Loader] = {}

# Each gives the loader for a name of an open-ended family, or None: (name, data_dir) -> loader.
FAMILIES: list[Callable[[str, Any], Loader | None]] = []


@dataclasses.dataclass(frozen=True)
class Adapter:
    """An option of every source of data: `apply(data, value) -> data`, lowest `stage` first."""

    apply: Callable[[Any, Any], Data]
    stage: int


ADAPTERS: dict[str, Adapter] = {}


def load_dataset(name: str, data_dir: str | os.PathLike[str] | None = None, **options: Any) -> Data:
    """A data set of `tfzoo list`, prepared on first use.

    Args:
      name: Such as "cora".
      data_dir: Raw files, in a folder for each set; `TFZOO_DATA_DIR` by default. It is only read.
        What it lacks is downloaded.
      **options: The set's own, such as `fold`, and those of `ADAPTERS`.

    Example:
      >>> tfzoo.load_dataset("karate").spec.task
      'node'
    """
    loader = _loader(name, data_dir)
    own = parameter_names(loader)
    check_options(name, options, own | _adapters().keys())
    chosen = {key: options.pop(key) for key in own & options.keys()}
    try:
        inspect.signature(loader).bind(**chosen)
    except TypeError as error:
        raise InputError(f"The data {name!r} is {error}.") from None
    return adapt(loader(**chosen), **options)


def dataset_names() -> list[str]:
    """The names that `load_dataset` takes, less those of open-ended families such as TU's."""
    import_submodules("tfzoo.data.builders")
    return sorted([*DATASETS, *FORMATS])


def _loader(name: str, data_dir: Any) -> Callable[..., Data]:
    if name in FORMATS:
        if data_dir:
            raise InputError(f"data_dir is for named data sets; {name} are read from their path.")
        return resolve(FORMATS[name].reader)
    names = dataset_names()
    in_family = (family(name, data_dir) for family in FAMILIES)
    loader = DATASETS.get(name) or DATASETS.get(name.lower()) or next(filter(None, in_family), None)
    if loader is None:
        check_choice("data set", name, names)
    return functools.partial(loader or DATASETS[name], data_dir)


@functools.cache
def _adapters() -> dict[str, Adapter]:
    for package in ("adapters", "problems", "sampling"):
        import_submodules(f"tfzoo.data.{package}")
    return ADAPTERS


def adapt(data: Data, **options: Any) -> Data:
    """Applies the options of `ADAPTERS` to any data. None leaves one out.

    Args:
      data: For any task.
      **options: Such as `sampler`, `augment` or `class_weight`.

    Example:
      >>> tfzoo.data.adapt(tfzoo.load_dataset("karate"), link=True).spec.task
      'link'
    """
    check_options("data", options, _adapters())
    for key in sorted(options, key=lambda key: ADAPTERS[key].stage):
        if options[key] is not None:
            data = ADAPTERS[key].apply(data, options[key])
    return data
