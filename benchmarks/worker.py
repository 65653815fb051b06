"""Measures one row for one library in one mode, in a process of its own, and prints JSON."""

import importlib
import json
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.row import Work

ROUNDS = 3
# Past this, what a call costs whatever its length is too small to be worth cancelling.
LONG_SECONDS = 1.5


def _seconds(work: Work, repeats: int) -> float:
    start = time.perf_counter()
    work(repeats)
    return time.perf_counter() - start


def _megabytes(field: str) -> float:
    # Unlike getrusage, these do not start from the parent's peak.
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024


def _marginal_seconds(work: Work, repeats: int, to_beat: float) -> float:
    once = _seconds(work, 1)
    if once > LONG_SECONDS and once > 1.5 * to_beat:
        return once
    once = min(once, _seconds(work, 1))
    if once > LONG_SECONDS:
        return once
    longer = statistics.median(_seconds(work, 1 + repeats) for _ in range(ROUNDS))
    return (longer - once) / repeats


def main(
    suite: str, name: str, library: str, mode: str, arrays_file: str, to_beat_ms: str = "inf"
) -> None:
    rows = importlib.import_module(f"benchmarks.suites.{suite}").ROWS
    row = next(row for row in rows if row.name == name)
    contender = importlib.import_module(f"benchmarks.suites.{suite}.on_{library}")
    imported, start = _megabytes("VmRSS"), time.perf_counter()
    work = getattr(contender, row.function)(dict(np.load(arrays_file)), mode, **row.options)
    work(1)
    first = time.perf_counter() - start
    result = {
        "ms": 1000 * _marginal_seconds(work, row.repeats, float(to_beat_ms) / 1000),
        "first_s": first,
        "peak_mb": _megabytes("VmHWM"),
        "imported_mb": imported,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
