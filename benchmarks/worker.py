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


def _seconds(work: Work, repeats: int) -> float:
    start = time.perf_counter()
    work(repeats)
    return time.perf_counter() - start


def _megabytes(field: str) -> float:
    # Unlike getrusage, these do not start from the parent's peak.
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024


def main(suite: str, name: str, library: str, mode: str, arrays_file: str) -> None:
    rows = importlib.import_module(f"benchmarks.suites.{suite}").ROWS
    row = next(row for row in rows if row.name == name)
    contender = importlib.import_module(f"benchmarks.suites.{suite}.on_{library}")
    imported = _megabytes("VmRSS")
    work = getattr(contender, row.function)(dict(np.load(arrays_file)), mode, **row.options)
    first = _seconds(work, 1)
    work(1)
    # What a call costs whatever its length (making an iterator, say) cancels out.
    fixed = min(_seconds(work, 1) for _ in range(2))
    longer = statistics.median(_seconds(work, 1 + row.repeats) for _ in range(ROUNDS))
    result = {
        "ms": 1000 * (longer - fixed) / row.repeats,
        "first_s": first,
        "peak_mb": _megabytes("VmHWM"),
        "imported_mb": imported,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
