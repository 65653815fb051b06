"""An export with its graph answers as `predict` does on the tables, through the C++ loader."""

import dataclasses
import json
import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import tfzoo
from tests.problems.nodes import node_problem
from tests.problems.tables import shape_tables
from tests.serving.doubles import batched, rest_server, warm_up
from tests.serving.loading import meta_graph
from tests.serving.shops import shop_tables, street_tables
from tests.support import ROOT, assert_close, launch
from tfzoo import serving


def ask(folder, signature, **inputs):
    """Under the rules of a batching server. A list input that is left out is empty."""
    rows = len(next(iter(inputs.values())))
    blank = dict.fromkeys(meta_graph(folder).signature_def[signature].inputs, [""] * rows)
    arrays = {name: np.asarray(value) for name, value in (blank | inputs).items()}
    texts = {k: v.astype(bytes).astype(object) for k, v in arrays.items() if v.dtype.kind in "UO"}
    return batched(folder, signature, arrays | texts)


def exported(folder, tables, name, label="y", steps=(), **reading):
    data = tfzoo.from_tables(*tables, label, verbose=False, **reading)
    spec = dataclasses.replace(data.spec, transforms=(*data.spec.transforms, *steps))
    model = tfzoo.create_model(name, spec, units=8)
    model.set_weights(
        [w + np.linspace(0, 0.1, w.size).reshape(w.shape) for w in model.get_weights()]
    )
    folder = tfzoo.export(model, folder, with_graph=data)
    assert {"by_id", "new_node"} <= set(warm_up(folder, batching=True))
    return folder


def with_rows(table, **columns):
    return pd.concat([table, pd.DataFrame(columns)], ignore_index=True)


def edge_inputs(folder, leaving, arriving, weights=""):
    """The inputs for a new node's edges, whether or not the model tells the directions apart."""
    if "neighbors" in meta_graph(folder).signature_def["new_node"].inputs:
        both = [",".join(filter(None, pair)) for pair in zip(leaving, arriving, strict=True)]
        return {"neighbors": both} | ({"neighbors_weight": weights} if weights else {})
    return {"targets": leaving, "sources": arriving} | (
        {"targets_weight": weights} if weights else {}
    )


@pytest.mark.parametrize(
    ("name", "steps", "directed"),
    [
        ("tabular", [], False),
        ("gcn", [], False),
        ("gat", [{"name": "degree"}, {"name": "clustering"}], True),
        ("sage", [{"name": "pagerank"}, {"name": "virtual_node"}], False),
    ],
)
def test_nodes_by_id_and_new_nodes(name, steps, directed, tmp_path):
    nodes, edges = street_tables()
    folder = exported(
        tmp_path,
        (nodes, edges),
        name,
        steps=steps,
        directed=directed,
        known_labels=name == "tabular",
    )
    local = serving.LocalPredictor(folder)
    assert (local.hops is None) == (name == "sage")
    offline = tfzoo.predict(local, nodes=nodes, edges=edges)
    answer = ask(folder, "by_id", ids=["nobody", *nodes["id"], ""])
    assert list(answer["known"]) == [False, *[True] * len(nodes), False]
    assert_close(answer["probabilities"][1:-1], offline.iloc[:, -2:])
    assert list(answer["classes"].astype(str)) == ["", *offline["prediction"], ""]

    lists = edge_inputs(
        folder, ["n20, n60,ghost", "", ""], ["", "n21,n22", ""], ["3,0.5,1", "", ""]
    )
    answer = ask(folder, "new_node", x=[0.5, np.nan, 1], **lists)
    assert list(answer["unknown_neighbors"]) == [1, 0, 0]
    added = [
        {"source": ["new"] * 2, "target": ["n20", "n60"], "weight": [3, 0.5]},
        {"source": ["n21", "n22"], "target": ["new"] * 2, "weight": [1, 1]},
        {},
    ]
    for row, (x, own) in enumerate(zip([0.5, np.nan, 1], added, strict=True)):
        tables = {"nodes": with_rows(nodes, id=["new"], x=[x]), "edges": with_rows(edges, **own)}
        assert_close(answer["probabilities"][row], tfzoo.predict(local, **tables).iloc[-1, -2:])


def test_several_tables(tmp_path):
    nodes, edges = shop_tables()
    folder = exported(tmp_path, (nodes, edges), "rgcn", "churn")
    local = serving.LocalPredictor(folder)
    offline = tfzoo.predict(local, nodes=nodes, edges=edges)
    assert_close(ask(folder, "by_id", ids=offline["id"])["probabilities"], offline.iloc[:, -2:])

    is_joint = "knows_neighbors" in meta_graph(folder).signature_def["new_node"].inputs
    knows = {"knows_neighbors" if is_joint else "knows_targets": ["c3"]}
    bought = ['"p,""7""", "p,""9"""']
    answer = ask(folder, "new_node", customer_age=[30.0], buys_targets=bought, **knows)
    nodes["customer"] = with_rows(nodes["customer"], id=["new"], age=[30])
    for key, targets in zip(edges, (['p,"7"', 'p,"9"'], ["c3"]), strict=True):
        edges[key] = with_rows(edges[key], source="new", target=targets)
    offline = tfzoo.predict(local, nodes=nodes, edges=edges)
    assert_close(answer["probabilities"][0], offline.iloc[-1, -2:])


def test_edges_by_the_ids_of_their_ends(tmp_path):
    nodes, edges = street_tables()
    edges = edges.rename(columns={"weight": "length"}).assign(toll=np.arange(len(edges)) / 7)
    folder = exported(tmp_path, (nodes, edges), "gcn", "toll")
    local = serving.LocalPredictor(folder)
    pairs = with_rows(
        edges[:30], source=[*edges["target"][30:40], "n0"], target=[*edges["source"][30:40], "n99"]
    )
    pairs = pairs[["source", "target"]].drop_duplicates()
    offline = tfzoo.predict(local, nodes=nodes, edges=edges, pairs=pairs)
    answer = ask(folder, "by_id", source_ids=pairs["source"], target_ids=pairs["target"])
    assert_close(answer["values"][:, 0], offline["prediction"])
    assert not ask(folder, "by_id", source_ids=["n0"], target_ids=["ghost"])["known"][0]

    lists = edge_inputs(folder, ["n5,n70"], [""])
    lengths = {f"{next(iter(lists))}_length": ["1.5,"]}
    answer = ask(folder, "new_node", x=[1.0], y=["a"], target_ids=["n5"], **lists, **lengths)
    nodes = with_rows(nodes, id=["new"], x=[1], y=["a"])
    edges = with_rows(edges, source="new", target=["n5", "n70"], length=[1.5, np.nan])
    offline = tfzoo.predict(local, nodes=nodes, edges=edges)
    assert_close(answer["values"][0, 0], offline["prediction"].iloc[-2])


def test_recommendations_for_known_and_new_users(tmp_path):
    buys = shop_tables()[1]["customer:buys:product"]
    edges = {
        "user:buys:item": buys.assign(target=buys["target"].str.replace(r'[,"]', "", regex=True))
    }
    folder = exported(tmp_path, (None, edges), "rgcn", None)
    offline = tfzoo.training.recommend(folder, tables={"edges": edges})
    users = list(offline["source"].unique())
    answer = ask(folder, "recommend_by_id", ids=[*users, "ghost"])
    assert list(answer["target_ids"].astype(str).ravel()) == [*offline["target"], *[""] * 10]
    assert_close(answer["probabilities"][:-1].ravel(), offline["probability"])
    scored = ask(folder, "by_id", source_ids=offline["source"], target_ids=offline["target"])
    assert_close(scored["probabilities"][:, 0], offline["probability"])

    # The new user's embedding is that of the larger graph, and the items keep theirs.
    model = tfzoo.load_model(folder)
    before = serving.NamedGraph.of(model.spec, {"edges": edges})
    items = list(before.ids["item"][:3])
    later = {key: with_rows(table, source="new", target=items) for key, table in edges.items()}
    after = serving.NamedGraph.of(model.spec, {"edges": later})
    u = tfzoo.tasks.link_embeddings(model, after.graph)[0][after.rows("user", ["new"])]
    scores = model.head.decoder.all_pairs(u, tfzoo.tasks.link_embeddings(model, before.graph)[1])[0]
    best = [k for k in np.argsort(-scores, kind="stable") if k >= 3][:10]
    answer = ask(folder, "recommend_new", neighbors=[",".join(items)])
    assert list(answer["target_ids"][0].astype(str)) == list(before.ids["item"][best])
    assert_close(answer["probabilities"][0], 1 / (1 + np.exp(-scores.numpy()[best])))


def test_embeddings_of_a_graph_without_tables(tmp_path):
    data = tfzoo.data.unsupervised_data(node_problem(sparse=True).graph)
    model = tfzoo.create_model("gcn", data, units=8, embedding_units=4)
    folder = tfzoo.export(model, tmp_path, with_graph=data)
    assert_close(
        ask(folder, "by_id", ids=["7.0", " 0"])["embeddings"], model(data.graph).numpy()[[7, 0]]
    )
    x = tfzoo.ops.to_dense(tfzoo.graphs.states(data.graph.node_sets["nodes"])).numpy()
    ends = data.graph.edge_sets["edges"].adjacency
    larger = tfzoo.graph(np.r_[x, x[:1]], np.r_[ends.source, 60, 4], np.r_[ends.target, 4, 60])
    answer = ask(folder, "new_node", features=x[:1], neighbors=["4"])
    assert_close(answer["embeddings"], model(larger)[-1:])


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_manual_leads_from_train_to_curl_and_to_the_next_version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/serving.md").read_text().partition("## Signatures")[0]
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {})
    train, export, deploy, refresh, predict = map(shlex.split, re.findall(r"(?m)^tfzoo (.*)", page))
    launch(*train, "--config.train.epochs=2", "--config.train.baseline=false")
    launch(*export)
    launch(*deploy)
    assert 'name: "churn"' in (tmp_path / "models/models.config").read_text()
    with rest_server(tmp_path / "models/churn/1", batching=True) as address:
        commands = re.findall(r"(?m)^curl .*", page.replace("localhost:8501", address))
        known, new = (
            json.loads(subprocess.check_output([*shlex.split(c), "-s", "--noproxy", "*"]))[
                "outputs"
            ]
            for c in commands
        )

    local = serving.LocalPredictor("runs/churn")
    assert not local.holds_graph
    offline = tfzoo.predict(local, nodes="customers.csv", edges="calls.csv")
    assert_close(known["probabilities"], offline.iloc[[7], -2:])
    nodes = with_rows(pd.read_csv("customers.csv"), id=["new"], age=[31])
    edges = with_rows(pd.read_csv("calls.csv"), source="new", target=["c7", "c12"])
    offline = tfzoo.predict(local, nodes=nodes, edges=edges)
    assert_close(new["probabilities"], offline.iloc[-1:, -2:])

    nodes.to_csv("customers.csv", index=False)
    edges.to_csv("calls.csv", index=False)
    launch(*refresh)
    launch(*predict)
    assert list(pd.read_csv("two.csv")["id"]) == ["c7", "c12"]
    assert_close(pd.read_csv("two.csv").iloc[:, -2:], offline.iloc[[7, 12], -2:])
    assert "holds the graph itself: 201 nodes" in serving.contents("models/churn")[-1]
    with pytest.raises(tfzoo.InputError, match="no node 'new'"):
        tfzoo.predict("models/churn/1", ids=["new"])
    with pytest.raises(tfzoo.InputError, match="holds no graph"):
        tfzoo.predict(local, ids=["c7"])


def test_options_that_would_change_nothing_are_refused(tmp_path):
    shapes = tfzoo.from_tables(*shape_tables(), "shape", verbose=False)
    with pytest.raises(tfzoo.InputError, match="not a graph task"):
        tfzoo.export(tfzoo.create_model("gin", shapes), tmp_path, with_graph=shapes)
    data = node_problem()
    model = tfzoo.create_model("gcn", data)
    with pytest.raises(tfzoo.InputError, match="top_k is for a link model"):
        tfzoo.export(model, tmp_path, with_graph=data, top_k=3)
    with pytest.raises(tfzoo.InputError, match="as a GraphTensor"):
        tfzoo.export(model, tmp_path, with_graph=True)
