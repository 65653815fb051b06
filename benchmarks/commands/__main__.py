"""Times `tfzoo train` and `tfzoo predict`, and the peers' scripts, as whole processes.

Training is the recipe gcn_cora, from prepared data. tfzoo also writes logs, a picture and an
export, where a peer saves its weights. Predicting is a GCN on two CSV files of Cora's size.
"""

import argparse
import compileall
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import tfzoo
from benchmarks import graphs, peers

_TFZOO = "tfzoo.launch"
_TRAIN = ["train", "--config=gcn_cora", "--workdir=run"]
_TABLES = ["--nodes=nodes.csv", "--edges=edges.csv"]
_PREDICT = ["predict", "--model=tables", *_TABLES, "--output=predictions.csv"]


def _run(folder: Path, library: str, module: str, arguments: Sequence[str]) -> tuple[float, str]:
    """The seconds that a new process takes, and what it prints."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    command = [str(peers.interpreter(library)), "-m", module, *arguments]
    environment = {**peers.environment(library, "default"), "PYTHONPATH": str(peers.ROOT)}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return time.perf_counter() - start, done.stdout


def _prepare_training(folder: Path) -> None:
    data = tfzoo.load_dataset("cora")
    edges = data.graph.edge_sets[tfzoo.graphs.EDGES].adjacency
    x = tfzoo.ops.to_dense(tfzoo.graphs.states(data.graph.node_sets[tfzoo.graphs.NODES])).numpy()
    arrays = {"source": edges.source, "target": edges.target, "labels": data.labels}
    numbers = {k: np.asarray(v, np.int64) for k, v in (arrays | vars(data.split)).items()}
    x /= x.sum(axis=1, keepdims=True)
    np.savez(folder / "cora.npz", allow_pickle=False, x=x, **numbers)


def _prepare_predicting(folder: Path) -> None:
    rng = np.random.default_rng(0)
    ids = np.char.add("n", np.arange(2708).astype(str))
    nodes = pd.DataFrame(rng.standard_normal((len(ids), 32)).round(4)).add_prefix("x")
    nodes = nodes.assign(id=ids, topic=rng.choice(list("abcdefg"), len(ids)))
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges = pd.DataFrame(graphs.power_law(len(ids), 5278)).query("source < target")
    edges.map(ids.__getitem__).to_csv(folder / "edges.csv", index=False)
    briefly = ["--config.train.epochs=1", "--config.train.baseline=false"]
    training = ["train", *_TABLES, "--label=topic", "--model=gcn", "--workdir=tables", *briefly]
    _run(folder, "tfzoo", _TFZOO, training)
    _run(folder, "pyg", "benchmarks.commands.predict_on_pyg", ["--save"])


_COMMANDS = {
    "train": (_prepare_training, _TRAIN, ("pyg", "dgl"), "benchmarks.commands.train_on_torch"),
    "predict": (_prepare_predicting, _PREDICT, ("pyg",), "benchmarks.commands.predict_on_pyg"),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("--command", choices=_COMMANDS, help="by default both")
    parser.add_argument("--rounds", type=int, default=3, help="the least of so many runs counts")
    options = parser.parse_args()
    # As installing does, and as the peers have it.
    for package in ("tfzoo", "launch", "benchmarks"):
        compileall.compile_dir(peers.ROOT / package, quiet=1)
    print("| Command | Library | Seconds | Imports | Tracing | The rest | Result |")
    print("| --- " * 7 + "|")
    for name in [options.command] if options.command else _COMMANDS:
        prepare, ours, libraries, script = _COMMANDS[name]
        with tempfile.TemporaryDirectory() as path:
            prepare(folder := Path(path))
            contenders = {"tfzoo": (_TFZOO, ours)} | {k: (script, [k]) for k in libraries}
            for library, (module, arguments) in contenders.items():
                runs = (_run(folder, library, module, arguments) for _ in range(options.rounds))
                seconds, printed = min(runs)
                watched, _ = _run(
                    folder, library, "benchmarks.commands.phases", [module, *arguments]
                )
                spent = json.loads((folder / "phases.json").read_text())
                parts = [spent[phase] * seconds / watched for phase in ("imports", "tracing")]
                times = " | ".join(f"{t:.1f}" for t in (seconds, *parts, seconds - sum(parts)))
                result = next(k for k in printed.splitlines() if k.startswith(("test", "Wrote")))
                print(f"| {name} | {peers.TITLES[library]} | {times} | {result} |", flush=True)


if __name__ == "__main__":
    main()
