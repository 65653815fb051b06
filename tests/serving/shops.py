"""Tables of several types, and a sparse graph whose neighbourhoods are not all of it."""

import numpy as np
import pandas as pd


def shop_tables():
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"id": [f"c{k}" for k in range(40)], "age": rng.normal(40, 9, 40)})
    products = pd.DataFrame({"id": [f'p,"{k}"' for k in range(50)], "price": rng.normal(size=50)})
    pairs = rng.choice(40 * 50, 70, replace=False)
    buys = pd.DataFrame(
        {"source": customers["id"].array[pairs // 50], "target": products["id"].array[pairs % 50]}
    )
    knows = pd.DataFrame(rng.choice(customers["id"], (15, 2)), columns=["source", "target"])
    nodes = {"customer": customers.assign(churn=["yes", "no"] * 20), "product": products}
    return nodes, {"customer:buys:product": buys, "customer:knows:customer": knows}


def street_tables(count=200):
    """Short edges along a line, some repeated or turned round, and a hub."""
    rng = np.random.default_rng(0)
    ids = np.array([f"n{k}" for k in range(count)])
    nodes = pd.DataFrame(
        {"id": ids, "x": rng.normal(size=count), "y": rng.choice(["a", "b"], count)}
    )
    source = np.r_[rng.integers(count, size=2 * count), np.full(80, 20)]
    target = np.r_[(source[:-80] + rng.integers(-3, 4, 2 * count)) % count, 100 + np.arange(80)]
    edges = pd.DataFrame({"source": ids[source], "target": ids[target]})
    return nodes, edges.assign(weight=rng.uniform(0.5, 2, len(edges)).round(2))
