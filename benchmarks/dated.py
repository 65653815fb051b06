"""The dated sampler beside the undated one, and a database of 10 million rows, on generated data.

python -m benchmarks.dated speed | scale [--shrink=10]
"""

import argparse
import collections
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import tfzoo

_START = pd.Timestamp("2022-01-01")
_SECONDS = 730 * 86_400


def shop(orders: int, examples: int) -> dict[str, pd.DataFrame]:
    """Customers with 20 orders each on average, products, and the "rows" to predict."""
    rng = np.random.default_rng(0)
    customers = orders // 20
    products = max(orders // 200, 2000)
    spending = rng.normal(size=customers)
    buyer = rng.integers(customers, size=orders)
    asked = rng.choice(customers, examples)
    tables: dict[str, dict[str, Any]] = {
        "customers": {"id": np.arange(customers), "age": rng.integers(18, 80, customers)},
        "products": {"id": np.arange(products), "price": rng.lognormal(size=products)},
        "orders": {
            "customer_id": buyer,
            "product_id": (products * rng.random(orders) ** 2).astype(int),
            "placed": _START + pd.to_timedelta(rng.integers(_SECONDS, size=orders), "s"),
            "total": rng.lognormal(spending[buyer]),
            "channel": pd.Categorical.from_codes(rng.integers(3, size=orders), ["a", "b", "c"]),
        },
        "rows": {
            "customer_id": asked,
            "as_of": _START + pd.to_timedelta(30 * rng.integers(6, 24, examples), "D"),
            "spends": (spending[asked] + rng.normal(size=examples) > 0).astype(int),
        },
    }
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


def _measured(what: str, function: Callable[[], Any]) -> Any:
    start = time.process_time()
    result = function()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{what}: {time.process_time() - start:.2f} CPU s; peak so far {peak:.1f} GB", flush=True)
    return result


def _epochs(name: str, data: Any) -> None:
    model = tfzoo.create_model("tabular", data, depth=2)
    examples = data.train
    collections.deque(examples.take(1), 0)
    _measured(f"{name}, sampling", lambda: collections.deque(examples, 0))
    model.fit(examples, verbose=0)
    _measured(f"{name}, an epoch", lambda: model.fit(examples, verbose=0))


def speed(shrink: int) -> None:
    """The same examples, tables, model and batches; each reaches 6 orders and their products."""
    tables = shop(1_000_000 // shrink, 20_000 // shrink)
    rows = tables.pop("rows").drop_duplicates("customer_id")
    sampler = {"fanouts": [6], "batch_size": 1024}
    options: dict[str, Any] = {"time": "placed", "sampler": sampler, "verbose": False}
    dated = tfzoo.from_database(tables, rows, "spends", **options)
    with mock.patch("tfzoo.data.formats.database.data._KEPT_BYTES", 0):
        _epochs("dated, drawn anew", dated.with_split(dated.split))
    _epochs("dated, kept", dated)

    parts = np.array(["train", "validation", "test"])[dated.split.numbers(len(rows))]
    labels = rows.assign(split=parts).set_index("customer_id")[["spends", "split"]]
    orders = tables["orders"].drop(columns="placed").rename_axis("id").reset_index()
    undated = tfzoo.from_tables(
        {
            "customer": tables["customers"].join(labels, "id"),
            "order": orders[["id", "total", "channel"]],
            "product": tables["products"],
        },
        {
            f"order:{name}:{kind}": orders[["id", f"{kind}_id"]].set_axis(
                ["source", "target"], axis=1
            )
            for name, kind in (("by", "customer"), ("of", "product"))
        },
        "spends",
        sampler={**sampler, "fanouts": [6, 1]},
        verbose=False,
    )
    _epochs("undated", undated)


def _write(folder: Path, shrink: int) -> None:
    for name, frame in shop(10_000_000 // shrink, 200_000 // shrink).items():
        frame.to_parquet(folder / f"{name}.parquet")


def scale(shrink: int) -> None:
    """Reading, an epoch and predictions for 10 million orders and 200,000 examples."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, so that the peak is tfzoo's.
        writer = multiprocessing.Process(target=_write, args=(folder, shrink))
        writer.start()
        writer.join()
        rows = folder / "rows.parquet"
        load = tfzoo.from_database
        data = _measured(
            "reading", lambda: load(folder, rows, "spends", time="placed", verbose=False)
        )
        model = tfzoo.create_model("tabular", data, depth=2)
        _measured("an epoch", lambda: model.fit(data.train, verbose=0))
        print("validation:", data.score(model, "validation"))
        export = tfzoo.export(model, folder / "model")
        found = _measured("predicting", lambda: tfzoo.predict(export, database=folder, rows=rows))
        print(f"{len(found):,} predictions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["speed", "scale"])
    parser.add_argument("--shrink", type=int, default=1)
    arguments = parser.parse_args()
    {"speed": speed, "scale": scale}[arguments.check](arguments.shrink)
