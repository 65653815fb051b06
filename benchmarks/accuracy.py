"""Reruns recipes through `tfzoo train`, over their stored folds, or else over seeds.

A recipe's `REPORT` gives its `metric`, `protocol` and `published` figure, and `runs` if not 10.
With --set it only prints validation scores, so that tuning never sees the test data.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.tables import RESULTS, accuracy
from tfzoo import evaluation, training
from tfzoo.training import config as configs


def report_of(name: str) -> dict[str, Any]:
    """A recipe's `REPORT`."""
    return importlib.import_module(f"tfzoo.configs.{name}").REPORT


def launched(*flags: str) -> dict[str, Any]:
    """The `metrics.json` of `tfzoo train` with these flags, and the seconds that it took."""
    with tempfile.TemporaryDirectory() as workdir:
        command = [sys.executable, "-m", "tfzoo.launch", "train", f"--workdir={workdir}", *flags]
        before = os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
        scores = json.loads(Path(workdir, "metrics.json").read_text())
    return {**scores, "cpu_seconds": round(sum(after[2:4]) - sum(before[2:4]), 1)}


def measure(name: str, overrides: dict[str, Any] | None, runs: int | None) -> dict[str, Any]:
    """One result file's content."""
    config = training.load_config(name, overrides)
    report = report_of(name)
    data = training.load_data(config)
    by_fold = data.folds > 1
    results = []
    trivial = []
    for number in range(runs or report.get("runs", data.folds if by_fold else 10)):
        changes = {**(overrides or {}), **({"data.fold": number} if by_fold else {})}
        flags = [f"--config.{key}={value!r}" for key, value in changes.items()]
        results.append(launched(f"--config={name}", f"--seed={number}", *flags))
        data = training.load_data(training.load_config(name, changes)) if by_fold else data
        trivial.append(evaluation.baseline_scores(data))
    return {
        **report,
        "varied": "fold" if by_fold else "seed",
        "config": configs.plain(config),
        "trivial": {
            guess: {key: statistics.mean(each[guess][key] for each in trivial) for key in scores}
            for guess, scores in trivial[0].items()
        },
        "runs": results,
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--runs", type=int, help="fewer seeds or folds, for tuning")
    parser.add_argument(
        "--set",
        action="append",
        nargs="*",
        metavar="KEY=VALUE",
        help="one trial; repeat it for more",
    )
    options = parser.parse_args()
    for name in options.recipes:
        for trial in options.set or ():
            pairs = (item.split("=", 1) for item in trial)
            result = measure(name, {key: configs.parse_value(v) for key, v in pairs}, options.runs)
            runs = result["runs"]
            metric = result["metric"]
            mean = statistics.mean(run["validation"][metric] for run in runs)
            seconds = statistics.mean(run["cpu_seconds"] for run in runs)
            print(
                f"{name} {trial}: validation {metric} {mean:.4f}, {seconds:.0f} CPU s", flush=True
            )
        if not options.set:
            result = measure(name, None, options.runs)
            (RESULTS / "recipes").mkdir(parents=True, exist_ok=True)
            text = json.dumps(result, indent=1, ensure_ascii=False, default=float)
            (RESULTS / "recipes" / f"{name}.json").write_text(text + "\n")
            print(accuracy({name: result}), flush=True)


if __name__ == "__main__":
    main()
