"""Reruns recipes over their stored folds, or else over seeds, and records the scores.

A recipe's `REPORT` gives its `metric`, `protocol` and `published` figure, and `runs` if not 10.
With --set it only prints validation scores, so that tuning never sees the test data.
"""

import argparse
import importlib
import json
import statistics
import time
from typing import Any

from benchmarks.tables import RESULTS, accuracy
from tfzoo import evaluation, training
from tfzoo.training import config as configs
from tfzoo.training import process


def measure(name: str, overrides: dict[str, Any] | None, runs: int | None) -> dict[str, Any]:
    """One result file's content. Without `overrides`, it has test scores too."""
    config = training.load_config(name, overrides)
    process.configure(config.train)
    report = importlib.import_module(f"tfzoo.configs.{name}").REPORT
    data = training.load_data(config)
    by_fold, results, trivial = data.folds > 1, [], []
    for number in range(runs or report.get("runs", data.folds if by_fold else 10)):
        if by_fold and number:
            data = training.load_data(configs.overridden(config, {"data.fold": number}))
        start = time.process_time()
        model = training.fit_model(config, data, seed=number)
        parts = ("validation", "test") if overrides is None else ("validation",)
        scores = {part: data.score(model, part) for part in parts}
        results.append({**scores, "cpu_seconds": round(time.process_time() - start, 1)})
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
            runs, metric = result["runs"], result["metric"]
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
