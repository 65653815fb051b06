"""Data sets by name."""

import dataclasses
import inspect
import os
from collections.abc import Callable
from typing import Any

from tfzoo.data.base import Data
from tfzoo.errors import InputError, check_options, choose, parameter_names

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

# What `tfzoo predict --NAME=FILE` runs: (spec, answer, path, **options) -> a DataFrame to write.
# `answer` takes a raw graph, and gives the export's named outputs as arrays.
PREDICTORS: dict[str, Callable[..., Any]] = {}


def from_own_files(read: Callable[..., Data]) -> Loader:
    """A loader whose options are the arguments of `read`, which needs no data folder."""

    def load(data_dir: Any, /, **options: Any) -> Data:
        return read(**options)

    folder = inspect.signature(load).parameters["data_dir"]
    parameters = [folder, *inspect.signature(read).parameters.values()]
    vars(load)["__signature__"] = inspect.Signature(parameters)
    return load


def load_dataset(name: str, data_dir: str | os.PathLike[str] | None = None, **options: Any) -> Data:
    """A data set of `tfzoo list`, prepared on first use.

    Args:
      name: Such as "cora".
      data_dir: Raw files, in a folder for each set; `TFZOO_DATA_DIR` by default. It is only read.
        What it lacks is downloaded.
      **options: The set's own, such as `fold`, and those of `ADAPTERS`.
    """
    loader = _loader(name, data_dir)
    own = parameter_names(loader) - {"data_dir"}
    check_options(name, options, own | ADAPTERS.keys())
    chosen = {key: options.pop(key) for key in own & options.keys()}
    try:
        inspect.signature(loader).bind(data_dir, **chosen)
    except TypeError as error:
        raise InputError(f"The data {name!r} is {error}.") from None
    return adapt(loader(data_dir, **chosen), **options)


def _loader(name: str, data_dir: Any) -> Loader:
    listed = DATASETS.get(name) or DATASETS.get(name.lower())
    in_family = (family(name, data_dir) for family in FAMILIES)
    return listed or next(filter(None, in_family), None) or choose("data set", name, DATASETS)


def adapt(data: Data, **options: Any) -> Data:
    """Applies the options of `ADAPTERS` to any data. None leaves one out."""
    check_options("data", options, ADAPTERS)
    for key in sorted(options, key=lambda key: ADAPTERS[key].stage):
        if options[key] is not None:
            data = ADAPTERS[key].apply(data, options[key])
    return data
