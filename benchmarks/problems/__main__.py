"""Runs `tfzoo train` with no config, and LightGBM, on the problems in TFZOO_DATA_DIR."""

import argparse
import json
import os
from pathlib import Path

from benchmarks import tables
from benchmarks.accuracy import launched
from benchmarks.problems import PROBLEMS, Problem, on_lightgbm


def on_tfzoo(folder: Path, problem: Problem, seed: int, *flags: str) -> dict[str, float]:
    """The whole command: it also trains without edges, exports, and writes its report."""
    files = [f"--{name}={folder / name}.csv" for name in ("nodes", "edges")]
    run = launched(*files, f"--label={problem.label}", f"--seed={seed}", *flags)
    return {**{name: run["test"][name] for name in problem.metrics}, "seconds": run["cpu_seconds"]}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.problems", description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--budget", type=int, help="run only tfzoo, with this --budget")
    options = parser.parse_args()
    file = tables.RESULTS / "problems.json"
    for name in options.problems:
        folder = Path(os.environ["TFZOO_DATA_DIR"], "problems", name)
        problem = PROBLEMS[name]
        seeds = range(options.seeds)
        if options.budget:
            flag = f"--budget={options.budget}"
            found = {f"tfzoo {flag}": [on_tfzoo(folder, problem, seed, flag) for seed in seeds]}
        else:
            found = {
                "LightGBM": [on_lightgbm.measure(folder, problem, False, seed) for seed in seeds],
                "LightGBM with graph features": [
                    on_lightgbm.measure(folder, problem, True, seed) for seed in seeds
                ],
                "tfzoo": [on_tfzoo(folder, problem, seed) for seed in seeds],
            }
        results = json.loads(file.read_text()) if file.exists() else {}
        results[name] = {**results.get(name, {}), **found}
        file.write_text(json.dumps(results, indent=1, default=float) + "\n")
        print(tables.problems({name: results[name]}), flush=True)


if __name__ == "__main__":
    main()
