"""A run's folder. It belongs to one config, seed and data, and to one process at a time."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from tfzoo import _versions
from tfzoo.errors import InputError, check_format, local_path
from tfzoo.training import migrations
from tfzoo.training.config import TRAIN_DEFAULTS, overridden, plain, read_json_file

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 2
CONFIG = "config.json"
METRICS = "metrics.json"
BASELINE = "metrics_without_edges.json"
COMPARISON = "comparison.json"
REPORT = "report.html"
SEARCH = "search"
SPLIT = "split.parquet"
SCHEMA = "graph_schema.pbtxt"
CURVE = "learning_curve.png"
EXPORT = "export"
CHECKPOINTS = "checkpoints"
# A search's log, its ranked trials, and its best config.
SEARCH_LOG = "trials.json"
TRIALS = "trials.csv"
BEST = "best.json"
# What every run writes, beside its task's own outputs and its `_RESULTS`.
RUN_FILES = (BASELINE, COMPARISON, REPORT, SPLIT, SCHEMA, CURVE, "models.config")
# What a run, a search or a run of all folds would lose to another.
_RESULTS = (METRICS, EXPORT, CHECKPOINTS, BEST, f"fold_*/{CHECKPOINTS}", f"{SEARCH}/{BEST}")
# These follow from the rest of a record, and from the release that wrote it.
_NOT_COMPARED = ("format_version", "chosen_model")


def write_json(path: Path, values: Any) -> None:
    """Replaces the file in one step."""
    _versions.write_text(path, json.dumps(values, indent=2) + "\n")


def read_json(path: Path) -> Any:
    """The file's values, or None if it is not there."""
    return read_json_file(path) if path.is_file() else None


def read_run(workdir: PathLike) -> dict[str, Any]:
    """The `config`, `seed` and `data_fingerprint` that a workdir was started with.

    The config is given as this release needs it in order to do what that run did.
    """
    record = read_json(local_path(workdir) / CONFIG)
    if not record or "format_version" not in record:
        raise InputError(f"{workdir} holds no run of tfzoo.")
    check_format(workdir, record["format_version"], FORMAT_VERSION)
    return {**record, "config": migrations.upgraded(record["config"], record["format_version"])}


def earlier_run(workdir: Path) -> dict[str, Any] | None:
    """`read_run`, if the workdir holds results."""
    return read_run(workdir) if any(any(workdir.glob(name)) for name in _RESULTS) else None


def run_of(export: Path) -> Path | None:
    """The workdir that holds this version of an export, if one does."""
    workdir = export.resolve().parents[1]
    is_inside = export.resolve().parent.name == EXPORT and (workdir / CONFIG).is_file()
    return workdir if is_inside else None


def continued_config(workdir: Path, config: ConfigDict) -> ConfigDict:
    """`config`, or the stored one if the same command made that under an earlier release."""
    stored = earlier_run(workdir)
    if not stored or stored["format_version"] == FORMAT_VERSION:
        return overridden(config, {})
    return overridden(
        migrations.as_in_format_1(plain(config), stored["config"], TRAIN_DEFAULTS), {}
    )


@contextlib.contextmanager
def claimed(workdir: Path, record: Mapping[str, Any], writes: Sequence[str] = ()) -> Iterator[None]:
    """Holds `workdir` for the run that `record` describes, unless it is another's.

    Args:
      workdir: It is made if need be.
      record: What tells this run from others.
      writes: The names of further files that the run will write.
    """
    workdir.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(workdir / ".lock", timeout=0))
        except filelock.Timeout:
            raise InputError(f"Another run is using {workdir} now.") from None
        if earlier_run(workdir):
            check_same(workdir, record)
        else:
            _check_unused(workdir, record, writes)
            write_json(workdir / CONFIG, {"format_version": FORMAT_VERSION, **record})
        yield


def _check_unused(workdir: Path, record: Mapping[str, Any], writes: Sequence[str]) -> None:
    """An earlier try that left no results may be replaced; a stranger's file may not."""
    is_retry = (workdir / CONFIG).exists() and read_run(workdir)
    inputs = set(input_files(record["config"]["data"]))
    # A try that left no results got no further than these.
    own = (SPLIT, SEARCH_LOG, TRIALS) if is_retry else ()
    for path in (workdir / name for name in writes):
        if path.exists() and (path.name not in own or path.resolve() in inputs):
            raise InputError(f"The run would replace {path}. Choose another --workdir.")


def input_files(options: Any) -> Iterator[Path]:
    """The files and folders that a config's data options name."""
    if isinstance(options, Mapping | list | tuple):
        for value in options.values() if isinstance(options, Mapping) else options:
            yield from input_files(value)
    elif isinstance(options, str) and os.path.exists(Path(options).expanduser()):  # noqa: PTH110
        yield Path(options).expanduser().resolve()


def check_same(workdir: Path, record: Mapping[str, Any]) -> None:
    """Raises unless the run in `workdir` is the one that `record` describes."""
    stored = read_run(workdir)
    # A key that an earlier release did not have was at its default.
    stored["config"] = plain(overridden(stored["config"], {}))
    before = _flat({key: stored[key] for key in stored if key not in _NOT_COMPARED})
    now = _flat({key: record[key] for key in record if key not in _NOT_COMPARED})
    changed = [key for key in {**now, **before} if before.get(key) != now.get(key)]
    if changed:
        key = changed[0]
        change = f"{key} was {before.get(key)!r}, and is now {now.get(key)!r}"
        change = "its data was different" if key == "data_fingerprint" else change
        raise InputError(f"{workdir} holds another run: {change}. Choose a new --workdir.")


def _flat(values: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(values, Mapping):
        return {prefix.rstrip(".").removeprefix("config."): values}
    return {
        k: v for key, value in values.items() for k, v in _flat(value, f"{prefix}{key}.").items()
    }
