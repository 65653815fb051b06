"""Users and items: the models' mathematics, what training sees, and the commands."""

import itertools
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import tensorflow as tf

import tfzoo
from benchmarks.recommend import ndcg
from tests.problems.recommendation import purchases, with_columns
from tests.serving.loading import serve
from tests.support import assert_close, launch
from tfzoo import InputError, graphs, serving
from tfzoo.data.problems import user_batches
from tfzoo.data.problems.pairs import edge_pairs
from tfzoo.evaluation.links import recommendation_frame
from tfzoo.graphs.edge_rows import asked_pairs
from tfzoo.graphs.transforms.history import LATER_LINKS, STRENGTH
from tfzoo.models.ease import ease_factors
from tfzoo.tasks import link_embeddings, recommend
from tfzoo.tasks.heads.rivals import Rivals
from tfzoo.training import fitting


def load(edges, nodes=None, **options):
    return tfzoo.from_tables(nodes, edges, verbose=False, **options)


def matrix(data):
    links = np.zeros([len(names) for names in data.names()])
    links[tuple(edge_pairs(data.graph, "edges").T)] = 1
    return links


def test_at_full_rank_the_factors_are_ease():
    links = (np.random.default_rng(0).random((30, 12)) < 0.3).astype(np.float32)
    inverse = np.linalg.inv(links.T @ links + 5 * np.eye(12))
    history, candidates = ease_factors(scipy.sparse.csr_array(links), 20, 5)
    is_other = ~np.eye(12, dtype=bool)
    assert_close((history @ candidates.T)[is_other], (-inverse / np.diag(inverse))[is_other], 1e-4)


def test_lightgcn_is_the_mean_of_the_propagated_embeddings():
    data = load(pd.concat([purchases(), purchases()[:50]]))
    model = tfzoo.create_model("lightgcn", data, embedding_units=4, depth=3)
    sets = data.preprocessed.node_sets
    tables = dict(zip(sorted(sets), model.backbone.tables, strict=True))
    first = np.vstack([tables[name](graphs.states(sets[name])) for name in ("user", "movie")])
    links = matrix(data)
    both = np.block([[np.zeros((90, 90)), links], [links.T, np.zeros((60, 60))]])
    both /= np.sqrt(np.outer(both.sum(1), both.sum(1))).clip(1)
    expected = np.mean([np.linalg.matrix_power(both, k) @ first for k in range(4)], axis=0)
    assert_close(np.vstack(link_embeddings(model, data.graph)), expected, 1e-5)


def test_a_history_has_each_item_once_and_counts_later_links():
    features = {"time": tf.constant([5, 1, 9, 5, 7, 2], tf.float64), "weight": [1.0, 1, 2, 3, 1, 1]}
    edges = graphs.edge_set(
        ("nodes", tf.constant([0, 0, 0, 0, 0, 1])),
        ("nodes", tf.constant([1, 2, 2, 3, 4, 2])),
        features,
    )
    graph = graphs.with_sets(tfzoo.graph(np.eye(5), [0], [1]), edge_sets={"edges": edges})
    found = graphs.apply_steps(graph, [{"name": "link_history", "edge_set": "edges"}])
    assert_close(found.edge_sets["edges"][STRENGTH], [1, 2, 0, 2, 1, 1])
    assert_close(np.delete(found.edge_sets["edges"][LATER_LINKS], 2), [1.5, 3, 1.5, 0, 0])


@pytest.mark.parametrize("time", [None, "when"])
def test_a_step_sees_no_link_that_it_predicts(time, monkeypatch):
    monkeypatch.setattr(user_batches, "_ITEMS", 20)
    table = purchases().assign(when=lambda rows: rows["when"] // 2)
    data = load(table, time=time)
    when = table.astype({"userId": str, "movieId": str}).set_index(["userId", "movieId"])["when"]
    users, movies = data.names()
    known = matrix(data)
    tf.keras.utils.set_random_seed(0)
    sums = []
    for graph, _, weights in data.train.repeat(20):
        asked = np.stack(asked_pairs(graph), axis=1)[weights > 0]
        shown = edge_pairs(graph, "edges")
        assert len(shown) and known[tuple(asked.T)].all() and known[tuple(shown.T)].all()
        assert not {*map(tuple, asked)} & {*map(tuple, shown)}
        assert len(edge_pairs(graph, "edges_reversed")) == len(shown)
        if time:
            seen, wanted = (
                when.loc[[*zip(users[own[:, 0]], movies[own[:, 1]], strict=True)]].groupby("userId")
                for own in (shown, asked)
            )
            assert not ((wanted.min() - seen.max()) <= 0).any()
        rivals = Rivals.of(graph)
        assert_close(rivals.offsets < -1e3, known[np.ix_(rivals.users, rivals.items)] > 0)
        sums.append(np.exp(rivals.offsets).sum(axis=1).mean())
    assert np.mean(sums) == pytest.approx((1 - known).sum(axis=1).mean(), rel=0.1)


@pytest.mark.parametrize("case", ["friends", "regulars", "passers-by"])
def test_held_out_links_are_the_latest(case):
    table = purchases()
    if case != "passers-by":
        table["when"] = np.random.default_rng(0).integers(100, size=len(table))
    if case == "friends":
        table = table.set_axis(["source", "target", "when"], axis=1).query("source > target")
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["when"], "D")
    data = load(table.assign(when=dates.astype(str)), time="when")
    when = table.set_index(list(table.columns[:2]))["when"]
    ids = [names.astype(int) for names in data.names()]
    parts = [edge_pairs(data.graph, "edges"), *map(data.links, [*vars(data.split).values()][1:])]
    times = [when.loc[[*zip(ids[0][p[:, 0]], ids[1][p[:, 1]], strict=True)]] for p in parts]
    assert sum(map(len, times)) == len(table)
    for earlier, later in itertools.pairwise(times):
        if case == "passers-by":
            assert (earlier.groupby(level=0).max() < later.groupby(level=0).min()).all()
        else:
            assert earlier.max() < later.min()
    with pytest.raises(InputError, match="different times"):
        load(table.assign(when=1), time="when")


@pytest.mark.parametrize(
    ("columns", "kinds"),
    [
        (["userId", "movieId"], ["user", "movie"]),
        (["item_id", "customer_id"], ["customer", "item"]),
        (["user_id", "friend_id"], ["nodes", "nodes"]),
        (["sender", "receiver"], ["nodes", "nodes"]),
        (["source", "target"], ["nodes", "nodes"]),
        (["drug", "protein"], None),
    ],
)
def test_two_kinds_of_node_are_told_apart_or_asked_about(columns, kinds):
    table = purchases().iloc[:, :2].set_axis(columns, axis=1)
    if kinds:
        relation = load(table).relation
        assert [relation.source, relation.target] == kinds
    else:
        with pytest.raises(InputError, match="numbers in common"):
            load(table)
        assert load(table.assign(drug="d" + table["drug"].astype(str))).relation.source == "drug"


def test_a_lone_node_table_goes_to_its_own_end():
    layouts = load(purchases(), with_columns()["movie"]).spec.details["tables"]
    assert layouts["movie"]["roles"] == {"genre": "category", "movieId": "id"}
    assert layouts["user"]["roles"] == {"id": "id"}


def test_keras_and_the_final_scores_agree_with_the_recommendations():
    data = load(purchases())
    model = tfzoo.create_model("recommender", data, embedding_units=8)
    logs = model.fit(data.train, validation_data=data.validation, verbose=0).history
    assert logs.keys() == {"loss", "val_loss", "val_ndcg_at_10"}
    users, movies = data.names()
    offered = recommendation_frame(model, data.graph, (users, movies), None, 10)
    for part, logged in [
        ("validation", logs["val_ndcg_at_10"][0]),
        ("test", model.evaluate(data.test, verbose=0, return_dict=True)["ndcg_at_10"]),
    ]:
        source, target = data.links(getattr(data.split, part)).T
        expected = ndcg(offered, pd.DataFrame({"user": users[source], "movie": movies[target]}))
        assert [logged, data.score(model, part)["ndcg_at_10"]] == pytest.approx([expected] * 2)
    assert expected > 2 * tfzoo.evaluation.baseline_scores(data)["popularity"]["ndcg_at_10"]


def test_columns_place_users_and_items_that_have_no_links():
    data = load(purchases(), with_columns(users=93, items=150))
    tf.keras.utils.set_random_seed(0)
    model = tfzoo.create_model("recommender", data)
    model.fit(data.train, epochs=40, verbose=0)
    offered = recommend(model, data.whole_graph, [90, 91, 92], 5).nodes
    assert (offered % 3 == [[0], [1], [2]]).all()
    u, v = link_embeddings(model, data.whole_graph)
    assert ((u[:90] @ v[60:].T).argmax(axis=1) % 3 == np.arange(90) % 3).all()


def test_a_run_learns_every_link_last_and_needs_no_old_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = purchases()
    # Only held-out links reach this movie.
    table.loc[9::30, "movieId"] = 999
    table.to_csv("history.csv", index=False)
    flags = ["--edges=history.csv", "--task=link", "--time=when", "--config.train.epochs=8"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(fitting, "fit_again", lambda *_: 1 / 0)
        launch("train", *flags, "--workdir=run")
    launch("train", *flags, "--workdir=run")
    assert "popularity" in capsys.readouterr().out
    assert not (tmp_path / "run" / "metrics_without_edges.json").exists()
    scores = json.loads((tmp_path / "run" / "metrics.json").read_text())
    assert {"ndcg_at_10", "recall_at_10", "coverage_at_10", "auc"} <= scores["test"].keys()
    assert tfzoo.training.evaluate("run")["test"] == pytest.approx(scores["test"])

    launch("export", "--workdir=run", "--with_graph", "--output=served")
    assert serving.read_manifest("served")["metrics"] == scores
    with pytest.raises(InputError, match=r"last fit|training files"):
        tfzoo.training.evaluate("served")
    (tmp_path / "history.csv").rename("elsewhere.csv")
    shutil.move("run", "moved")
    launch("recommend", "--model=moved", "--output=offered.csv")
    offered = pd.read_csv("offered.csv")
    # A user of the same taste, who has not seen it, is offered it.
    table[table["userId"] == 0][:5].assign(userId=-1).pipe(
        lambda new: pd.concat([table, new])
    ).to_csv("today.csv", index=False)
    today = tfzoo.training.recommend("moved", ["-1"], tables={"edges": "today.csv"})
    assert "999" in today["target"].tolist()

    own = tfzoo.training.recommend("served", ["7"])
    assert own["target"].astype(int).tolist() == offered.query("source == 7")["target"].tolist()
    seen = table[:5].astype(str)
    request = {
        "neighbors": np.array([",".join(seen["movieId"]).encode()], object),
        "neighbors_time": np.array([",".join(seen["when"]).encode()], object),
    }
    answer = serve(serving.locate("served"), "recommend_new", request)
    assert answer["target_ids"][0].astype(str).tolist() == today["target"].tolist()
    assert_close(answer["probabilities"][0], today["probability"], 1e-5)
