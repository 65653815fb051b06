"""Times tfzoo beside its peers, one process at a time, and prints the table of ratios."""

import argparse
import importlib
import json
import math
import pkgutil
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import peers, suites, tables
from benchmarks.row import Row


def all_rows() -> list[tuple[str, Row]]:
    """Each row with the name of its suite."""
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    return [
        (s, row) for s in names for row in importlib.import_module(f"benchmarks.suites.{s}").ROWS
    ]


def best_mode(suite: str, row: Row, library: str, arrays: Path) -> dict | None:
    """The measurement of a library's fastest mode; None if none of them runs."""
    best: dict = {"ms": math.inf}
    for mode in row.modes[library]:
        arguments = [suite, row.name, library, mode, str(arrays), str(best["ms"])]
        command = [str(peers.interpreter(library)), "-m", "benchmarks.worker", *arguments]
        environment = peers.environment(library, mode)
        done = subprocess.run(
            command, cwd=peers.ROOT, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            reason = "\n".join(done.stderr.strip().splitlines()[-8:]) or f"status {done.returncode}"
            print(f"{row.name} {library} {mode}: failed\n{reason}", file=sys.stderr)
            continue
        result = {**json.loads(done.stdout.splitlines()[-1]), "mode": mode}
        print(f"{row.name} {library} {mode}: {result['ms']:.2f} ms", file=sys.stderr)
        best = min(best, result, key=lambda measured: measured["ms"])
    return best if "mode" in best else None


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--rows", default="", help="a regular expression for the rows' names")
    parser.add_argument("--libraries", default="", help="such as tfzoo,pyg; by default all")
    parser.add_argument("--output", type=Path, help="a JSON file for the measurements")
    options = parser.parse_args()
    results: dict[str, dict] = {}
    with tempfile.TemporaryDirectory() as folder:
        for suite, row in all_rows():
            if not re.search(options.rows, row.name):
                continue
            arrays = Path(folder) / f"{suite}.{row.arrays.__name__}.npz"
            if not arrays.exists():
                np.savez(arrays, allow_pickle=False, **row.arrays())
            chosen = options.libraries.split(",") if options.libraries else row.modes
            measured = {k: best_mode(suite, row, k, arrays) for k in row.modes if k in chosen}
            results[row.name] = {library: result for library, result in measured.items() if result}
            if options.output:
                options.output.write_text(json.dumps(results, indent=1) + "\n")
    print(tables.speed(results))


if __name__ == "__main__":
    main()
