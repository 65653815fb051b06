"""Times tfzoo beside its peers, one process at a time, and prints the table of ratios."""

import argparse
import contextlib
import json
import math
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import numpy as np

from benchmarks import peers, suites, tables
from benchmarks.row import Row

# A row gets up to so many more turns until it has taken so long, for peers so close to the fastest.
TURNS = 4
ROW_SECONDS = 20
CLOSE = 1.5


class Workers(contextlib.ExitStack):
    """The worker processes of one suite. Only one of them runs at a time."""

    def __init__(self, suite: str) -> None:
        super().__init__()
        self._suite = suite
        self._started: dict[tuple, Any] = {}

    def _ask(self, library: str, mode: str, question: list) -> dict:
        environment = peers.environment(library, mode)
        key = (library, *environment.items())
        if key not in self._started:
            command = [
                str(peers.interpreter(library)),
                "-m",
                "benchmarks.worker",
                self._suite,
                library,
            ]
            pipes: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, "text": True}
            self._started[key] = self.enter_context(
                Popen(command, cwd=peers.ROOT, env=environment, **pipes)
            )
        worker = self._started[key]
        print(json.dumps(question), file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline() or '{"error": "the library does not import"}')

    def _fastest(
        self, row: Row, library: str, modes: Sequence[str], arrays: Path, best: dict
    ) -> dict:
        """The fastest of `best` and a measurement in each of `modes`."""
        for mode in modes:
            result = {
                **self._ask(library, mode, [row.name, mode, str(arrays), best["ms"]]),
                "mode": mode,
            }
            outcome = result.get("error") or f"{result['ms']:.2f} ms"
            print(f"{row.name} {library} {mode}: {outcome}", file=sys.stderr, flush=True)
            best = min(best, result, key=lambda measured: measured.get("ms", math.inf))
        return best

    def measure(self, row: Row, libraries: Sequence[str], arrays: Path) -> dict[str, dict]:
        """Each library's fastest mode, for those that have one that runs."""
        end = time.monotonic() + ROW_SECONDS
        tried = {
            k: self._fastest(row, k, row.modes[k], arrays, {"ms": math.inf}) for k in libraries
        }
        best = {library: result for library, result in tried.items() if "mode" in result}
        # A busy spell outlasts a short measurement, so those that decide the ratio take turns.
        for _ in range(TURNS):
            if time.monotonic() > end:
                break
            others = [result["ms"] for library, result in best.items() if library != "tfzoo"]
            for library, result in best.items():
                if library == "tfzoo" or result["ms"] < CLOSE * min(others):
                    best[library] = self._fastest(row, library, [result["mode"]], arrays, result)
        return best


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--rows", default="", help="a regular expression for the rows' names")
    parser.add_argument("--libraries", default="", help="such as tfzoo,pyg; by default all")
    parser.add_argument("--output", type=Path, help="a JSON file; --rows keeps its other rows")
    options = parser.parse_args()
    results: dict[str, dict] = {}
    keeps_others = options.rows and options.output and options.output.exists()
    earlier = json.loads(options.output.read_text()) if keeps_others else {}
    for suite, rows in suites.rows_by_suite().items():
        with tempfile.TemporaryDirectory() as folder, Workers(suite) as workers:
            for row in (row for row in rows if re.search(options.rows, row.name)):
                arrays = Path(folder) / f"{row.arrays.__name__}.npz"
                if not arrays.exists():
                    np.savez(arrays, allow_pickle=False, **row.arrays())
                chosen = options.libraries.split(",") if options.libraries else row.modes
                results[row.name] = workers.measure(
                    row, [k for k in row.modes if k in chosen], arrays
                )
                if options.output:
                    options.output.write_text(json.dumps(earlier | results, indent=1) + "\n")
    print(tables.speed(results))


if __name__ == "__main__":
    main()
