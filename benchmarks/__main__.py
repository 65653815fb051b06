"""Times tfzoo beside its peers, one process at a time, and prints the table of ratios."""

import argparse
import contextlib
import importlib
import json
import math
import pkgutil
import re
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import numpy as np

from benchmarks import peers, suites, tables
from benchmarks.row import Row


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

    def best_mode(self, row: Row, library: str, arrays: Path) -> dict | None:
        """The measurement of a library's fastest mode; None if none of them runs."""
        best: dict = {"ms": math.inf}
        for mode in row.modes[library]:
            result = {
                **self._ask(library, mode, [row.name, mode, str(arrays), best["ms"]]),
                "mode": mode,
            }
            outcome = result.get("error") or f"{result['ms']:.2f} ms"
            print(f"{row.name} {library} {mode}: {outcome}", file=sys.stderr, flush=True)
            best = min(best, result, key=lambda measured: measured.get("ms", math.inf))
        return best if "mode" in best else None


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--rows", default="", help="a regular expression for the rows' names")
    parser.add_argument("--libraries", default="", help="such as tfzoo,pyg; by default all")
    parser.add_argument("--output", type=Path, help="a JSON file for the measurements")
    options = parser.parse_args()
    results: dict[str, dict] = {}
    for suite in (module.name for module in pkgutil.iter_modules(suites.__path__)):
        rows = importlib.import_module(f"benchmarks.suites.{suite}").ROWS
        with tempfile.TemporaryDirectory() as folder, Workers(suite) as workers:
            for row in (row for row in rows if re.search(options.rows, row.name)):
                arrays = Path(folder) / f"{row.arrays.__name__}.npz"
                if not arrays.exists():
                    np.savez(arrays, allow_pickle=False, **row.arrays())
                chosen = options.libraries.split(",") if options.libraries else row.modes
                measured = {k: workers.best_mode(row, k, arrays) for k in row.modes if k in chosen}
                results[row.name] = {library: own for library, own in measured.items() if own}
                if options.output:
                    options.output.write_text(json.dumps(results, indent=1) + "\n")
    print(tables.speed(results))


if __name__ == "__main__":
    main()
