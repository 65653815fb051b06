import numpy as np
import pandas as pd

import tfzoo
from tests.problems import Problem
from tests.problems.nodes import communities, seed_row
from tfzoo import graphs

CLASSES = np.array(["ant", "bee", "=cat"])


def member_tables():
    """Sixty nodes with a column of every kind, of which nine have no label."""
    x, source, target, group = communities()
    rng, ids = np.random.default_rng(0), np.array([f"{k:03}" for k in range(60)])
    nodes = pd.DataFrame(
        {
            "id": ids,
            "account_id": rng.permutation(60) + 10**12,
            "height": np.where(rng.random(60) < 0.1, np.nan, x[:, 0]).round(2),
            "followers": (10 ** rng.uniform(0, 6, 60)).astype(int),
            "city": rng.choice(["Oslo", "Lima", ""], 60),
            "About me": [
                f"{('北京大学', 'likes tea', 'big river')[g]} no. {k}" for k, g in enumerate(group)
            ],
            "joined": pd.date_range("2020-01-01", periods=60).astype(str),
            "kind": np.where(np.arange(60) % 6 == 5 - np.arange(60) // 20, "", CLASSES[group]),
        }
    )
    once = source < target
    edges = pd.DataFrame({"from": ids[source[once]], "to": ids[target[once]]})
    return nodes, edges.assign(weight=1 + np.arange(len(edges)) % 3)


def shape_tables(count=40):
    """Rings and stars, whose node ids repeat from graph to graph, in shuffled rows."""
    nodes, edges = [], []
    for graph in range(count):
        size, shape = 4 + graph % 5, ("ring", "star")[graph % 2]
        nodes += [(f"g{graph}", k, shape) for k in range(size)]
        ends = [(k, (k + 1) % size if shape == "ring" else 0) for k in range(shape == "star", size)]
        edges += [(f"g{graph}", *pair) for pair in ends]
    nodes = pd.DataFrame(nodes, columns=["graph_id", "id", "shape"])
    edges = pd.DataFrame(edges, columns=["graph_id", "source", "target"])
    return nodes.sample(frac=1, random_state=0), edges.sample(frac=1, random_state=0)


def written(folder, nodes, edges):
    """The flags that name these tables, saved in `folder`."""
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    return [f"--{name}={folder / name}.csv" for name in ("nodes", "edges")]


def _members(columns=slice(None), **options):
    nodes, edges = member_tables()
    return tfzoo.from_tables(nodes.loc[:, columns], edges, "kind", verbose=False, **options)


PROBLEMS = {
    "tables": Problem(
        _members,
        {
            "sage": {"units": 8},
            "ensemble": {"members": [{"name": "gcn", "units": 4}, {"name": "tabular", "units": 4}]},
        },
        row=seed_row,
    ),
    "tables_with_labels": Problem(
        lambda: _members(known_labels=True), {"tabular": {"units": 8, "depth": 2}}, row=seed_row
    ),
    "tables_of_ids": Problem(lambda: _members(["id", "kind"]), {"gcn": {"units": 8}}, row=seed_row),
    "tables_of_graphs": Problem(
        lambda: tfzoo.from_tables(*shape_tables(), "shape", verbose=False),
        {"gin": {"units": 8}, "tabular": {"units": 8, "depth": 1}},
        row=lambda data: graphs.first_graph(data.graph),
    ),
}
