"""Trains on a history of links with no config, and scores `tfzoo recommend` on later ones."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

_TOP = 10


def ndcg(offered: pd.DataFrame, later: pd.DataFrame) -> float:
    """The mean NDCG@10 over the users of `later`.

    Args:
      offered: The output of `tfzoo recommend`.
      later: Its first two columns are a user and an item.
    """
    links = later.iloc[:, :2].set_axis(["source", "target"], axis=1).drop_duplicates()
    hits = offered.merge(links)
    gains = 1 / np.log2(np.arange(_TOP) + 2)
    found = pd.Series(gains[hits["rank"].astype(int) - 1]).groupby(hits["source"]).sum()
    counts = links.groupby("source").size()
    best = gains.cumsum()[counts.clip(upper=_TOP) - 1]
    return float((found.reindex(counts.index, fill_value=0) / best).mean())


def measure(folder: Path, flags: list[str]) -> dict[str, float]:
    """The score, and the seconds that both commands took.

    Args:
      folder: With history.csv and later.csv.
      flags: For `tfzoo train`.
    """
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as work:
        train = [f"--edges={folder}/history.csv", "--task=link", f"--workdir={work}/run", *flags]
        recommend = [f"--model={work}/run", f"--k={_TOP}", f"--output={work}/offered.csv"]
        for command in (["train", *train], ["recommend", *recommend]):
            subprocess.run([sys.executable, "-m", "tfzoo.launch", *command], check=True)
        offered = pd.read_csv(f"{work}/offered.csv", dtype=str)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "ndcg_at_10": ndcg(offered, pd.read_csv(folder / "later.csv", dtype=str)),
        "seconds": round(time.perf_counter() - start),
        "cpu_seconds": round(used.ru_utime + used.ru_stime),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.recommend",
        description=f"{__doc__} Other flags, such as --time=timestamp, go to `tfzoo train`.",
    )
    parser.add_argument("--problem", default="movielens", help="in TFZOO_DATA_DIR/problems")
    options, flags = parser.parse_known_args()
    folder = Path(os.environ["TFZOO_DATA_DIR"], "problems", options.problem)
    print(json.dumps(measure(folder, flags)))


if __name__ == "__main__":
    main()
