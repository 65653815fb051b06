"""Time and peak memory at the largest sizes that the manual states, on generated data.

python -m benchmarks.scale tables | products [--shrink=10]
"""

import argparse
import contextlib
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import tfzoo


@contextlib.contextmanager
def _timed(what: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{what}: {time.perf_counter() - start:.1f} s; peak so far {peak:.1f} GB", flush=True)


def _write_tables(folder: Path, shrink: int) -> None:
    rng = np.random.default_rng(0)
    count = 1_000_000 // shrink
    ids = pd.Series(rng.permutation(count)).astype("str").radd("user")
    columns = {f"x{k}": rng.lognormal(size=count).round(3) for k in range(4)}
    columns.update(
        city=rng.choice([f"city {k}" for k in range(50)], count), label=rng.choice([*"abc"], count)
    )
    pd.DataFrame({"id": ids, **columns}).to_csv(folder / "nodes.csv", index=False)
    ends = {
        end: ids.array.take(rng.integers(count, size=10 * count)) for end in ("source", "target")
    }
    pd.DataFrame(ends).to_csv(folder / "edges.csv", index=False)


def tables(folder: Path, shrink: int) -> None:
    """1 M nodes and 10 M edges with text ids, from CSV."""
    with _timed("importing"):
        load = tfzoo.from_tables
    with _timed("reading"):
        data = load(folder / "nodes.csv", folder / "edges.csv", "label", verbose=False)
    with _timed("encoding, and making edges undirected"):
        print(int(data.preprocessed.edge_sets["edges"].total_size), "directed edges")


def _write_products(folder: Path, shrink: int) -> None:
    rng = np.random.default_rng(0)
    nodes = 2_449_029 // shrink
    pairs = 61_859_140 // shrink
    popular = rng.permutation(nodes)[(nodes * rng.random(pairs) ** 2).astype(np.int32)]
    keys = np.empty(2 * pairs, np.int64)
    keys[:pairs] = popular << 32 | rng.integers(nodes, size=pairs)
    keys[pairs:] = keys[:pairs] << 32 | popular
    keys.sort()
    np.save(folder / "source.npy", keys.astype(np.int32))
    np.save(folder / "target.npy", (keys >> 32).astype(np.int32))
    np.save(folder / "x.npy", rng.standard_normal((nodes, 100), np.float32))


def products(folder: Path, shrink: int) -> None:
    """ogbn-products' size: an epoch of GraphSAGE, and exact inference for all nodes."""
    with _timed("loading"):
        source, target = (np.load(folder / f"{end}.npy", "r") for end in ("source", "target"))
        nodes = 2_449_029 // shrink
        seeds = 196_615 // shrink
        rows = np.random.default_rng(0).permutation(nodes)
        split = tfzoo.data.Split(rows[:seeds], rows[seeds : seeds + 1], rows[:0])
        data = tfzoo.data.stored_node_data(
            folder / "x.npy", source, target, rows % 47, split, sampler={"fanouts": [15, 10, 5]}
        )
        model = tfzoo.create_model("sage", data, units=256, depth=3)
        train = data.train
        model.fit(train, steps_per_epoch=4, verbose=0)
    with _timed(f"an epoch of {len(train)} steps"):
        model.fit(train, verbose=0)
    with _timed("inference"):
        print(data.infer(model).shape)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("job", choices=["tables", "products"])
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes")
    options = parser.parse_args()
    write, run = {"tables": (_write_tables, tables), "products": (_write_products, products)}[
        options.job
    ]
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, so that its memory does not count.
        writer = multiprocessing.Process(target=write, args=(Path(folder), options.shrink))
        writer.start()
        writer.join()
        run(Path(folder), options.shrink)


if __name__ == "__main__":
    main()
