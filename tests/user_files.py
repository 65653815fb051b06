"""Small files of every kind that users bring, under the names that the manual gives them."""

import networkx as nx
import numpy as np
import pandas as pd

from tests.problems.heterogeneous import facts
from tests.problems.tables import member_tables, shape_tables
from tests.problems.temporal import ring_readings


def _members(rng):
    nodes, edges = member_tables()
    nodes = nodes.rename(columns={"kind": "COLUMN"}).assign(
        spent=rng.lognormal(size=len(nodes)).round(2)
    )
    edges["rating"] = rng.integers(0, 2, len(edges))
    names = dict(zip(nodes["id"], ["ann", "bob", *nodes["id"][2:]], strict=True))
    friends = edges[["from", "to"]].replace(names)
    return {
        "nodes": nodes,
        "edges": edges,
        "new_nodes": nodes,
        "new_edges": edges[5:],
        "people": nodes[["id", "height"]].replace(names),
        "friends": friends,
        "friends_today": friends[5:],
        "pairs": friends[:5],
    }


def _library(rng):
    papers = pd.DataFrame({"id": [f"p{k}" for k in range(40)], "pages": rng.normal(size=40)})
    authors = pd.DataFrame({"id": [f"a{k}" for k in range(9)], "age": rng.normal(size=9)})

    def edges(source, target):
        ends = {"source": rng.choice(source["id"], 80), "target": rng.choice(target["id"], 80)}
        return pd.DataFrame(ends)

    return {
        "papers": papers.assign(topic=["ants", "bees"] * 20),
        "authors": authors,
        "writes": edges(authors, papers),
        "cites": edges(papers, papers),
    }


def _sensors():
    readings, source, target = ring_readings(200)
    ids = np.array(list("abcde"))
    speeds = pd.DataFrame(readings.round(2), columns=ids)
    speeds.insert(0, "time", pd.date_range("2024-01-01", periods=len(speeds), freq="5min"))
    roads = pd.DataFrame({"from": ids[source], "to": ids[target], "distance": [9, 10, 11, 12, 30]})
    return {"speeds": speeds, "latest": speeds[-30:], "roads": roads}


def write(folder):
    rng = np.random.default_rng(0)
    triples = pd.DataFrame(facts(), columns=["head", "relation", "tail"])
    rings = ["c1ccccc1", "C1CCCC1", "c1ccncc1", "C1CCOC1", "C1CC1", "c1ccsc1", "C1CCNCC1", "C1CCC1"]
    smiles = [chain + ring for ring in rings for chain in ("C", "OC", "N[C@H](C)", "ClCC", "CCC")]
    shape_nodes, shape_edges = shape_tables()
    tables = {
        **_members(rng),
        **_library(rng),
        **_sensors(),
        "facts": triples[["head", "tail", "relation"]],
        "questions": triples[:3].assign(tail=""),
        "molecules": pd.DataFrame({"smiles": smiles, "solubility": rng.normal(size=len(smiles))}),
        "shape_nodes": shape_nodes,
        "shape_edges": shape_edges,
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    nx.write_graphml(nx.karate_club_graph(), folder / "club.graphml")
