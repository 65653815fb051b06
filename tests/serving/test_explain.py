import dataclasses

import numpy as np
import pytest

import tfzoo
from tests.problems.nodes import communities, node_problem
from tests.problems.tables import shape_tables
from tests.serving.shops import shop_tables, street_tables
from tests.support import assert_close
from tfzoo import graphs, plots


@pytest.mark.parametrize("name", ["gcn", "gat", "gatv2", "sage_pool"])
def test_importance_is_the_change_in_the_score(name):
    data = node_problem()
    model, (x, source, target, _) = tfzoo.create_model(name, data, units=8), communities()
    explained = tfzoo.explain(model, data, 5, output="bee")

    def score(x=x, gate=1.0):
        features = {graphs.GATE: np.float32(gate * np.ones(len(source)))}
        graph = tfzoo.graph(x, source, target).replace_features(edge_sets={"edges": features})
        return model(graph).numpy()[5] @ [-0.5, 1, -0.5]

    assert_close(score(), model.predict(data.graph)[5] @ [-0.5, 1, -0.5])
    edge, feature, step = explained.edges.iloc[0], explained.features.iloc[0], 1e-3
    at_edge = step * ((source == edge["source"]) & (target == edge["target"]))
    at_feature = step * x * (np.arange(5) == feature["feature"])
    assert_close(
        edge["importance"], (score(gate=1 + at_edge) - score(gate=1 - at_edge)) / 2 / step, 0.01
    )
    assert_close(
        feature["importance"], (score(x + at_feature) - score(x - at_feature)) / 2 / step, 0.01
    )
    # GCN also feels an edge that changes a sender's degree.
    assert name == "gcn" or set(explained.edges["target"]) <= {5, *source[target == 5]}
    totals = explained.attention.query("target == 5").groupby("layer")["attention"].sum()
    assert_close(totals, [1, 1] if "gat" in name else [])
    assert len(explained.plot().axes) == 2 + ("gat" in name)


def test_a_whole_graph_is_explained_by_its_own_edges():
    nodes, edges = shape_tables()
    model = tfzoo.create_model("gin", tfzoo.from_tables(nodes, edges, "shape", verbose=False))
    explained = tfzoo.explain(model, node="g1", nodes=nodes, edges=edges)
    pairs = set(zip(explained.edges["source"], explained.edges["target"], strict=True))
    assert pairs == {pair for k in "1234" for pair in (("0", k), (k, "0"))}
    with pytest.raises(tfzoo.InputError, match="no graph 'g99'"):
        tfzoo.explain(model, node="g99", nodes=nodes, edges=edges)


def test_a_virtual_node_is_not_named_after_a_node_of_the_next_graph():
    nodes, edges = shape_tables()
    data = tfzoo.from_tables(nodes, edges, "shape", verbose=False)
    steps = [*data.spec.transforms, {"name": "virtual_node"}]
    model = tfzoo.create_model("gin", dataclasses.replace(data.spec, transforms=steps))
    explained = tfzoo.explain(model, node="g1", nodes=nodes, edges=edges)
    assert set(explained.edges["source"]) == {*"01234", "added 0"}


def test_pictures_show_their_data(tmp_path):
    data, names = node_problem(), ["$a$", "_b", r"\c"]
    matrix = plots.confusion_matrix([0, 0, 1, -1], [0, 1, 1, 2], names)
    assert [text.get_text() for text in matrix.axes[0].texts] == list("110010000")
    network = plots.graph(data.graph, np.array(names)[data.labels], range(60))
    assert len(network.axes[0].collections[0].get_segments()) == len(communities()[1])
    line = plots.embeddings(np.outer(range(9), [3, 4]), np.arange(9.0))
    assert_close(np.ptp(line.axes[0].collections[0].get_offsets(), axis=0), [40, 0])
    for figure in (matrix, network, line):
        figure.savefig(tmp_path / "picture.png")


@pytest.mark.parametrize("name", ["rgcn", "hgt"])
def test_several_types_of_node(name):
    nodes, edges = shop_tables()
    data = tfzoo.from_tables(nodes, edges, "churn", verbose=False)
    model = tfzoo.create_model(name, data, units=8)
    node = edges["customer:buys:product"]["source"].mode()[0]
    explained = tfzoo.explain(model, node=node, nodes=nodes, edges=edges, output="yes")
    assert explained.node == f"customer:{node}"
    assert {"customer.age", "product.price"} <= set(explained.features["feature"])
    assert explained.plot().axes

    graph = graphs.preprocess(data.graph, data.spec.transforms)
    edge = explained.edges[explained.edges["edge_set"] == "buys_reversed"].iloc[0]
    links = graph.edge_sets["buys_reversed"]
    ends = links.adjacency.source.numpy(), links.adjacency.target.numpy()
    is_it = ("product:" + nodes["product"]["id"].to_numpy()[ends[0]] == edge["source"]) & (
        "customer:" + nodes["customer"]["id"].to_numpy()[ends[1]] == edge["target"]
    )

    def score(kept=slice(None), weight=1.0):
        features = {"weight": np.float32(np.where(is_it, weight, 1)[kept])}
        changed = graphs.edge_set(("product", ends[0][kept]), ("customer", ends[1][kept]), features)
        logits = model(graphs.with_sets(graph, edge_sets={"buys_reversed": changed})).numpy()
        return logits[int(node[1:])] @ [-1, 1]

    slope = (score(weight=1.01) - score(weight=0.99)) / 0.02
    assert_close(edge["importance"], slope if name == "rgcn" else score() - score(~is_it), 2e-3)


@pytest.mark.parametrize("label", [None, "toll"])
def test_a_pair(label, tmp_path):
    nodes, edges = street_tables()
    edges = edges.assign(length=np.arange(len(edges)) % 9 / 2, toll=np.arange(len(edges)) / 7)
    data = tfzoo.from_tables(nodes, edges, label, verbose=False)
    model = tfzoo.create_model("gcn", data, units=8)
    pair = tuple(edges.iloc[0, :2])
    explained = tfzoo.explain(model, data, ", ".join(pair))
    offline = tfzoo.predict(tfzoo.export(model, tmp_path), nodes=nodes, edges=edges)
    assert explained.node == pair
    assert_close(explained.value, offline.iloc[0, -1])
    assert set(pair) <= set(explained.edges["target"])
    assert explained.features["feature"].str.startswith("edge").any() == bool(label)
    with pytest.raises(tfzoo.InputError, match="two ids"):
        tfzoo.explain(model, data, "n1")
