import numpy as np
import pandas as pd

import tfzoo
from tests.problems import Problem
from tfzoo import graphs

START = pd.Timestamp("2023-01-01")


def shop(seed=0, customers=30, orders=400):
    """Tables by name. Items have no time of their own, and some keys are empty."""
    rng = np.random.default_rng(seed)

    def moments(count, days):
        return START + pd.to_timedelta(rng.integers(0, 4 * days, count) * 6, "h")

    buyer = rng.integers(0, customers, orders)
    placed = moments(orders, 100)
    return {
        "customers": pd.DataFrame(
            {
                "id": 100 + np.arange(customers),
                "joined": moments(customers, 40),
                "plan": rng.choice(["free", "paid"], customers),
            }
        ),
        "products": pd.DataFrame({"id": [f"p{k}" for k in range(8)], "price": rng.gamma(2, 9, 8)}),
        "orders": pd.DataFrame(
            {
                "order_id": rng.permutation(orders),
                "customer_id": pd.array(100 + buyer, "Int64"),
                "placed": placed,
                "shipped": placed + pd.to_timedelta(rng.integers(1, 200, orders), "h"),
                "total": rng.gamma(2, 20, orders).round(2),
                "late": (rng.random(orders) < 0.2 + 0.6 * (buyer % 2)).astype(int),
            }
        ).assign(customer_id=lambda frame: frame["customer_id"].mask(rng.random(orders) < 0.03)),
        "items": pd.DataFrame(
            {
                "order_id": rng.integers(0, orders, 2 * orders),
                "product_id": [f"p{k}" for k in rng.integers(0, 8, 2 * orders)],
                "quantity": rng.integers(1, 9, 2 * orders),
            }
        ),
    }


TIMES = {"orders": "placed", "customers": "joined"}


def label_rows(tables, seed=0, count=200):
    rng = np.random.default_rng(seed)
    who = rng.choice(tables["customers"]["id"], count)
    when = START + pd.to_timedelta(rng.integers(40, 400, count) * 6, "h")
    return pd.DataFrame({"customer_id": who, "as_of": when, "churn": rng.integers(0, 2, count)})


def _churn():
    tables = shop(orders=120)
    return tfzoo.from_database(
        tables, label_rows(tables, count=60), "churn", time=TIMES, verbose=False
    )


PROBLEMS = {
    "dated": Problem(
        _churn,
        {"tabular": {"units": 8, "depth": 2}},
        request=lambda data: data.sample(np.arange(6)),
        row=lambda data: graphs.with_readout(data.sample([5]), {graphs.SEED: ("examples", [0])}),
    )
}

# With keys that no name gives away.
DEFINITIONS = {
    "customers": "CREATE TABLE customers (id INTEGER PRIMARY KEY, joined TIMESTAMP, plan TEXT)",
    "products": "CREATE TABLE products (id TEXT PRIMARY KEY, price NUMERIC(12, 4))",
    "orders": """CREATE TABLE orders (order_id INTEGER PRIMARY KEY,
        buyer INTEGER REFERENCES customers (id), placed TIMESTAMP, shipped TIMESTAMP,
        total FLOAT8, late INTEGER)""",
    "items": """CREATE TABLE items (basket INTEGER REFERENCES orders (order_id),
        product_id TEXT REFERENCES products (id), quantity INTEGER)""",
}


def renamed_keys(tables):
    return {
        **tables,
        "orders": tables["orders"].rename(columns={"customer_id": "buyer"}),
        "items": tables["items"].rename(columns={"order_id": "basket"}),
    }
