"""A run's folder. It belongs to one config, seed and data, and to one process at a time."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from tfzoo import _versions
from tfzoo.errors import InputError, check_format
from tfzoo.training.config import overridden, plain, read_json_file

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1
CONFIG, METRICS, EXPORT, CHECKPOINTS = "config.json", "metrics.json", "export", "checkpoints"
BASELINE = "metrics_without_edges.json"
# A search's ranked trials, and its best config.
TRIALS, BEST = "trials.csv", "best.json"
# What a run, a search or a run of all folds would lose to another.
_RESULTS = (METRICS, EXPORT, CHECKPOINTS, BEST, f"fold_*/{CHECKPOINTS}")


def write_json(path: Path, values: Any) -> None:
    """Replaces the file in one step."""
    _versions.write_text(path, json.dumps(values, indent=2) + "\n")


def read_json(path: Path) -> Any:
    """The file's values, or None if it is not there."""
    return read_json_file(path) if path.is_file() else None


def read_run(workdir: PathLike) -> dict[str, Any]:
    """The `config`, `seed` and `data_fingerprint` that a workdir was started with."""
    record = read_json(Path(workdir).expanduser() / CONFIG)
    if not record or "format_version" not in record:
        raise InputError(f"{workdir} holds no run of tfzoo.")
    check_format(workdir, record["format_version"], FORMAT_VERSION)
    return record


@contextlib.contextmanager
def claimed(workdir: Path, record: Mapping[str, Any]) -> Iterator[None]:
    """Holds `workdir` for the run that `record` describes, unless it is another's."""
    workdir.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(workdir / ".lock", timeout=0))
        except filelock.Timeout:
            raise InputError(f"Another run is using {workdir} now.") from None
        record = {"format_version": FORMAT_VERSION, **record}
        if any(any(workdir.glob(pattern)) for pattern in _RESULTS):
            check_same(workdir, record)
        elif (workdir / CONFIG).exists():
            # An earlier try left no results, so it may be replaced; a stranger's file may not.
            read_run(workdir)
        write_json(workdir / CONFIG, record)
        yield


def check_same(workdir: Path, record: Mapping[str, Any]) -> None:
    """Raises unless the run in `workdir` is the one that `record` describes."""
    stored = read_run(workdir)
    # A key that an earlier release did not have was at its default.
    stored["config"] = plain(overridden(stored["config"], {}))
    before, now = _flat(stored), _flat({"format_version": FORMAT_VERSION, **record})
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
