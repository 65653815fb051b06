"""Measures rows for one library. It imports that once, and forks for each row on standard input."""

import importlib
import json
import multiprocessing
import os
import re
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.row import Row, Work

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
    # Whatever else runs on the machine only ever adds time, so the least is the best estimate.
    longer = min(_seconds(work, 1 + repeats) for _ in range(ROUNDS))
    return (longer - min(once, _seconds(work, 1))) / repeats


def _measure(contender: Any, row: Row, mode: str, arrays: str, to_beat_ms: float) -> dict:
    imported = _megabytes("RssAnon")
    start = time.perf_counter()
    work = getattr(contender, row.function)(dict(np.load(arrays)), mode, **row.options)
    work(1)
    first = time.perf_counter() - start
    seconds = _marginal_seconds(work, row.repeats, to_beat_ms / 1000)
    # The libraries' own code is no part of the work.
    peak = _megabytes("VmHWM") - _megabytes("RssFile") - imported
    return {"ms": 1000 * seconds, "first_s": first, "peak_mb": peak}


def main(suite: str, library: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    rows = {row.name: row for row in importlib.import_module(f"benchmarks.suites.{suite}").ROWS}
    contender = importlib.import_module(f"benchmarks.suites.{suite}.on_{library}")
    if library == "tfzoo":
        # It loads lazily, and the peers' imports do not count either.
        importlib.import_module("tfzoo.serving")
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        if child := os.fork():
            if status := os.waitpid(child, 0)[1]:
                print(json.dumps({"error": f"status {status}"}), file=answers)
            continue
        try:
            result = _measure(contender, rows[name], *arguments)
        except Exception:
            result = {"error": traceback.format_exc()[-1500:]}
        print(json.dumps(result), file=answers)
        for process in multiprocessing.active_children():
            process.kill()
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
