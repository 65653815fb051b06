"""Data sets by name."""

import dataclasses
import os
from collections.abc import Callable
from typing import Any

from tfzoo.data.base import Data
from tfzoo.errors import check_choice, check_options, parameter_names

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


def load_dataset(name: str, data_dir: str | os.PathLike[str] | None = None, **options: Any) -> Data:
    """A data set of `tfzoo list`, prepared on first use.

    Args:
      name: Such as "cora".
      data_dir: Raw files, in a folder for each set; `TFZOO_DATA_DIR` by default. It is only read.
        What it lacks is downloaded.
      **options: The set's own, such as `fold`, and those of `ADAPTERS`.
    """
    in_family = (family(name, data_dir) for family in FAMILIES)
    loader = DATASETS.get(name.lower()) or next(filter(None, in_family), None)
    if loader is None:
        check_choice("data set", name, DATASETS)
    assert loader
    own = parameter_names(loader) - {"data_dir"}
    check_options(name, options, own | ADAPTERS.keys())
    data = loader(data_dir, **{key: options.pop(key) for key in own & options.keys()})
    return adapt(data, **options)


def adapt(data: Data, **options: Any) -> Data:
    """Applies the options of `ADAPTERS` to any data. None leaves one out."""
    check_options("data", options, ADAPTERS)
    for key in sorted(options, key=lambda key: ADAPTERS[key].stage):
        if options[key] is not None:
            data = ADAPTERS[key].apply(data, options[key])
    return data
