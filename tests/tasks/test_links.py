"""Decoders, link metrics and recommendations."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfzoo
from tests.problems.design import community_graph
from tests.serving.loading import serve
from tests.support import assert_close, launch
from tfzoo import InputError, serving
from tfzoo.data.adapters.augment import augment
from tfzoo.data.problems.link import link_data
from tfzoo.data.problems.pairs import edge_pairs
from tfzoo.data.problems.unsupervised import unsupervised_data
from tfzoo.layers.decoders import PairDecoder
from tfzoo.ops.pairs import pair_dots
from tfzoo.tasks.heads import link
from tfzoo.tasks.link_metrics import LinkRanks
from tfzoo.tasks.recommending import link_embeddings, recommend, with_pairs


@pytest.mark.parametrize("pairs", [0, 40])
@pytest.mark.parametrize("xla", [False, True])
def test_pair_dots_and_their_gradients_equal_gathering(xla, pairs):
    rng = np.random.default_rng(0)
    a, b = (tf.constant(rng.normal(size=(rows, 3))) for rows in (5, 7))
    i, j = (tf.constant(rng.integers(rows, size=pairs), tf.int32) for rows in (5, 7))

    def with_gradients(dots):
        with tf.GradientTape() as tape:
            tape.watch([a, b])
            result = tf.sin(dots())
        return result, *map(tf.convert_to_tensor, tape.gradient(result, [a, b]))

    actual = tf.function(lambda: with_gradients(lambda: pair_dots(a, i, b, j)), jit_compile=xla)()
    expected = with_gradients(lambda: tf.reduce_sum(tf.gather(a, i) * tf.gather(b, j), 1))
    for pair in zip(actual, expected, strict=True):
        assert_close(*pair)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("kind", ["dot", "bilinear", "mlp"])
def test_decoders(kind, symmetric):
    rng, (i, j) = np.random.default_rng(0), np.indices((5, 5), np.int32).reshape(2, -1)
    z, decoder = rng.normal(size=(5, 3)).astype("f"), PairDecoder(kind, 3, symmetric=symmetric)
    inputs = (tf.constant(z),) * 2, (tf.constant(i), tf.constant(j))
    decoder(*inputs)
    decoder.set_weights([rng.normal(size=weight.shape) for weight in decoder.weights])
    if kind == "mlp":
        ends = (z[i] + z[j], abs(z[i] - z[j])) if symmetric else (z[i], z[j])
        first, bias, last, last_bias = decoder.get_weights()
        expected = np.maximum(np.hstack([z[i] * z[j], *ends]) @ first + bias, 0) @ last + last_bias
    else:
        w = np.eye(3) if kind == "dot" else decoder.kernel.numpy()
        expected = z @ ((w + w.T) / 2 if symmetric else w) @ z.T + decoder.bias.numpy()
    assert_close(decoder(*inputs), expected.reshape(25, 1))
    assert_close(decoder.all_pairs(*inputs[0]), expected.reshape(5, 5))


def test_ranks_count_the_negatives_above_and_half_of_the_ties():
    negatives, positives = np.linspace(-3, 3, 121), np.array([4, 2.93, 2.22, 0, -3.5])
    ranks, metric = np.array([1, 3, 17, 61.5, 122]), LinkRanks()
    for label, scores in enumerate((negatives, positives)):
        metric.update_state(tf.fill([len(scores), 1], label), tf.constant(scores[:, None]))
    expected = {"mrr": np.mean(1 / ranks), "hits_at_10": 0.4, "hits_at_50": 0.6, "hits_at_100": 0.8}
    assert {k: float(v) for k, v in metric.result().items()} == pytest.approx(expected)


@pytest.mark.parametrize("decoder", ["dot", "mlp"])
def test_recommendations_are_the_best_scored_pairs_that_are_new(decoder, monkeypatch):
    monkeypatch.setattr(link, "_CHUNK", 1000)
    graph = community_graph()
    data = augment(link_data(graph), "virtual_node")
    model = tfzoo.create_model("gcn", data, units=8, embedding_units=4, decoder=decoder)
    everyone = with_pairs(model, graph, *np.indices((60, 60)).reshape(2, -1))
    chances = tf.sigmoid(model(everyone)).numpy().reshape(60, 60)
    chances[tuple(edge_pairs(graph, "edges").T)] = chances[np.diag_indices(60)] = 0
    nodes, probabilities = recommend(model, graph, k=100)
    assert_close(probabilities, -np.sort(-chances))
    assert_close(np.where(nodes < 0, 0, np.take_along_axis(chances, nodes, 1)), probabilities)
    assert_close(recommend(model, graph, [7, 3, 7], 2).probabilities, probabilities[[7, 3, 7], :2])
    with pytest.raises(InputError, match="out of range"):
        recommend(model, graph, [60])
    with pytest.raises(InputError, match="with_pairs"):
        model(graph)


def test_a_link_model_learns_communities():
    data = link_data(community_graph(150), test=0.2)
    model = tfzoo.create_model("gcn", data, units=16, embedding_units=8)
    model.fit(data.train, epochs=15, verbose=0)
    scores = data.score(model, "test")
    assert scores["auc"] > 0.7
    assert {"average_precision", "mrr", "hits_at_50", "recall_at_10"} <= scores.keys()


def test_python_the_launcher_and_the_export_recommend_alike(tmp_path):
    options = ["--config.data.link=true", "--config.train.epochs=2"]
    launch("train", "--config=gcn_karate", f"--workdir={tmp_path}", *options)
    model, graph = tfzoo.load_model(tmp_path), tfzoo.load_dataset("karate").graph
    expected = recommend(model, graph, [5, 0], 3)

    launch("recommend", f"--model={tmp_path}", "--ids=5,0", "--k=3", f"--output={tmp_path}/r.csv")
    table = pd.read_csv(tmp_path / "r.csv")
    assert table["source"].tolist() == [5, 5, 5, 0, 0, 0]
    assert table["target"].tolist() == expected.nodes.ravel().tolist()
    with pytest.raises(SystemExit, match="'ann' is not an id"):
        launch("recommend", f"--model={tmp_path}", "--ids=ann")

    folder, request = serving.locate(tmp_path), serving.Request(model.spec.schema).from_graph(graph)
    asked = {"seeds": np.int32([5, 0]), "top_k": np.int32(3)}
    answer = serve(folder, "recommend", {**request, **asked})
    assert_close(answer["nodes"], expected.nodes)
    assert_close(answer["probabilities"], expected.probabilities)
    embeddings = link_embeddings(model, graph)[0]
    assert_close(serve(folder, "embeddings", request)["embeddings"], embeddings)
    assert_close(pd.read_parquet(tmp_path / "embeddings.parquet").set_index("id"), embeddings)


def test_items_are_recommended_to_users_from_their_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    bought = pd.DataFrame({"source": rng.integers(20, size=90), "target": rng.integers(9, size=90)})
    bought = bought.map("{:02}".format).assign(target=lambda rows: "item " + rows["target"])
    bought.to_csv("bought.csv", index=False)
    flags = ["--edges=user:buys:item=bought.csv", "--task=link", "--config.train.epochs=2"]
    launch("train", *flags, "--workdir=run")
    launch("recommend", "--model=run", "--ids=07", "--k=9", "--output=r.parquet")
    offered = pd.read_parquet("r.parquet")
    owned = set(bought["target"][bought["source"] == "07"])
    assert set(offered["target"]) == set(bought["target"]) - owned

    pd.concat([bought, offered[["source", "target"]][:1]]).to_csv("later.csv", index=False)
    flags = ["--edges=user:buys:item=later.csv", "--ids=07", "--k=9", "--output=r.parquet"]
    launch("recommend", "--model=run", *flags)
    assert set(pd.read_parquet("r.parquet")["target"]) == set(offered["target"][1:])


@pytest.mark.parametrize(
    ("make", "policy", "xla"),
    [(link_data, "mixed_bfloat16", False), (unsupervised_data, "float32", True)],
)
def test_pair_tasks_train_in_half_precision_and_under_xla(make, policy, xla):
    data = make(community_graph())
    with tfzoo.tasks.precision(policy):
        model = tfzoo.create_model("gcn", data, units=4, embedding_units=4, dropout=0.0)
    model.compile(jit_compile=xla)
    losses = model.fit(data.train, epochs=8, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert data.score(model, "validation")["auc"] > 0.5
