import dataclasses

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.linear_model import LogisticRegression

import tfzoo
from tests.layers.cases import random_case
from tests.problems.design import community_graph
from tests.support import assert_close
from tfzoo import InputError, graphs
from tfzoo.data import random_split
from tfzoo.data.labels import encode_labels
from tfzoo.data.problems.unsupervised import unsupervised_data
from tfzoo.data.problems.walks import Walker
from tfzoo.evaluation import embeddings
from tfzoo.training.results import write_outputs

CASE = random_case(2, nodes=9, edges=12)
LINKED = ((CASE.matrix() + CASE.matrix().T) > 0) & ~np.eye(9, dtype=bool)
WALKER = Walker(np.c_[CASE.source, CASE.target], 9)


def shares(nodes):
    return np.bincount(np.ravel(nodes), minlength=9) / np.size(nodes)


def test_walks_spread_as_powers_of_the_transition_matrix():
    step, start = LINKED / np.maximum(LINKED.sum(1, keepdims=True), 1), LINKED.sum(1).argmax()
    walks = WALKER.walk(tf.fill([20_000], np.int32(start)), 3, [1, 2]).numpy()
    assert LINKED[walks[:, :-1], walks[:, 1:]].all()
    for length in (1, 2, 3):
        assert_close(
            shares(walks[:, length - 1]), np.linalg.matrix_power(step, length)[start], 0.01
        )


def test_noise_follows_degree_to_three_quarters():
    expected, found = LINKED.sum(1) ** 0.75, shares(WALKER.noise([100_000], [1, 2]))
    assert_close(found, expected / expected.sum(), 0.004)
    assert (expected == 0).any() and not found[expected == 0].any()


def test_the_loss_is_the_papers():
    data = unsupervised_data(CASE.graph(tf.float32), walks=2, walk_length=3, negatives=4)
    model = tfzoo.create_model("sage", data, units=4, embedding_units=3)
    (example,) = data.validation
    z = model(data.graph).numpy()
    starts, others = (
        graphs.readout_nodes(example[0], key).numpy().reshape(-1, 10)
        for key in ("source", "target")
    )
    losses = [
        np.logaddexp(0, -z[u] @ z[v]) + np.logaddexp(0, z[row[6:]] @ z[u]).sum()
        for u, row in zip(starts[:, 0], others, strict=True)
        for v in row[:6]
        if v != u
    ]
    assert_close(data.score(model, "validation")["loss"], np.mean(losses) / (1 + 4))


def test_embeddings_of_nodes_never_seen_tell_their_community(tmp_path):
    group = np.arange(150) % 3
    data = unsupervised_data(community_graph(150))
    model = tfzoo.create_model("gcn", data, units=16, embedding_units=8, dropout=0.0)
    first, second = (graphs.readout_nodes(g, "target") for g, *_ in data.train.repeat(2))
    assert (first.numpy() != second.numpy()).any()
    losses = model.fit(data.train, epochs=40, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    probe = LogisticRegression().fit(model.predict(data.graph), group)
    assert probe.score(model.predict(community_graph(300, seed=1)), np.arange(300) % 3) > 0.85
    assert unsupervised_data(data.graph, group).score(model, "test")["accuracy"] > 0.85

    ids = np.array([f"00{number}" for number in range(150)])
    write_outputs(dataclasses.replace(data, ids=ids), model, tmp_path)
    table = pd.read_parquet(tmp_path / "embeddings.parquet").set_index("id")
    assert_close(table.loc[ids], model.predict(data.graph))


def test_the_probe_equals_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(embeddings, "_PENALTIES", [0.1])
    rng = np.random.default_rng(0)
    x, split = rng.normal(size=(500, 6)), random_split(np.arange(500))
    target, labels = encode_labels((x[:, :3] + rng.normal(size=(500, 3))).argmax(1), split.train)
    scaled = (x - x[split.train].mean(0)) / (x[split.train] - x[split.train].mean(0)).std()
    theirs = LogisticRegression(C=10 / 300, tol=1e-8).fit(scaled[split.train], labels[split.train])
    ours = embeddings.linear_probe(x, target, labels, split)(split.test)
    assert_close(ours["accuracy"], theirs.score(scaled[split.test], labels[split.test]))


@pytest.mark.parametrize(("kind", "metric", "best"), [("values", "rmse", 0), ("labels", "auc", 1)])
def test_the_probe_recovers_other_linear_targets(kind, metric, best):
    x, split = np.random.default_rng(0).normal(size=(200, 4)), random_split(np.arange(200))
    truth = 50 + 3 * x[:, :2] if kind == "values" else (x[:, :2] > 0).astype(float)
    truth[::7, 0] = np.nan
    target, labels = encode_labels(truth, split.train, kind)
    assert_close(embeddings.linear_probe(x, target, labels, split)(split.test)[metric], best, 0.02)


def test_a_graph_without_edges_is_refused():
    with pytest.raises(InputError, match="no edges"):
        unsupervised_data(tfzoo.graph(np.eye(3), [1], [1]))
