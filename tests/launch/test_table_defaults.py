"""`tfzoo train` on tables with no config learns what a mean of neighbours' columns cannot."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from sklearn import metrics

import tfzoo
from tests.problems.tables import shape_tables, written
from tests.support import assert_close, launch
from tfzoo import graphs
from tfzoo.graphs.transforms.neighbor_labels import KNOWN_LABEL

COUNT = 600


def payments(seed=0):
    rng = np.random.default_rng(seed)
    nodes = pd.DataFrame({"id": [f"n{k}" for k in range(COUNT)], "age": rng.normal(size=COUNT)})
    pairs = rng.choice(nodes["id"], (4 * COUNT, 2))
    edges = pd.DataFrame(pairs, columns=["source", "target"])
    return nodes, edges.assign(amount=rng.normal(size=len(edges)))


def communities():
    """Only the neighbours' labels tell a node's own."""
    nodes, edges = payments()
    team = pd.Series(np.arange(COUNT) % 2, nodes["id"])
    is_within = team[edges["source"]].to_numpy() == team[edges["target"]].to_numpy()
    edges = edges[is_within | (np.arange(len(edges)) % 12 == 0)].drop(columns="amount")
    return nodes.assign(team=np.array(["red", "blue"])[team]), edges


def trained(folder, nodes, edges, *flags, epochs=80):
    files = written(folder, nodes, edges)
    limit = [f"--config.train.epochs={epochs}"] if epochs else []
    launch("train", *files, f"--workdir={folder / 'run'}", *limit, *flags)
    return files, stored(folder, "metrics.json")["test"]


def stored(folder, name):
    return json.loads((folder / "run" / name).read_text())


def predicted(folder, files):
    launch("predict", f"--model={folder / 'run'}", *files, f"--output={folder / 'out.csv'}")
    return pd.read_csv(folder / "out.csv")


def test_it_counts_incoming_edges_and_flags_a_rare_class_at_the_stored_threshold(tmp_path):
    nodes, edges = payments()
    nodes["busy"] = (nodes["id"].map(edges["target"].value_counts()) > 6).astype(int)
    files, scores = trained(tmp_path, nodes, edges, "--label=busy")
    assert scores["average_precision"] > 0.9
    assert stored(tmp_path, "config.json")["chosen_model"]["name"] == "tabular"
    assert stored(tmp_path, "metrics_without_edges.json")["test"]["auc"] < 0.7
    assert not stored(tmp_path, "comparison.json")["verdicts"]

    answer = predicted(tmp_path, files)
    threshold = tfzoo.load_model(tmp_path / "run").spec.target.calibration["threshold"]
    assert (answer["prediction"] == (answer.iloc[:, -1] >= threshold)).all()
    assert metrics.f1_score(nodes["busy"], answer["prediction"]) > 0.85


def test_it_sums_an_edge_column_and_never_predicts_a_negative_count(tmp_path, capsys):
    nodes, edges = payments()
    received = nodes["id"].map(edges.groupby("target")["amount"].sum()).fillna(0)
    nodes["y"] = np.floor(np.exp(2 + received))
    files, scores = trained(tmp_path, nodes, edges, "--label=y")
    assert "predicts the label's median" in capsys.readouterr().out
    assert scores["spearman"] > 0.9
    answer = predicted(tmp_path, files)["prediction"]
    assert answer.min() >= 0
    test = pd.read_parquet(tmp_path / "run/split.parquet")["part"] == 2
    expected = scipy.stats.spearmanr(nodes["y"][test], answer[test]).statistic
    assert scores["spearman"] == pytest.approx(expected, abs=1e-3)
    assert scores["r2"] == pytest.approx(metrics.r2_score(nodes["y"][test], answer[test]), 1e-3)


@pytest.mark.parametrize(("estimate", "summary"), [("mean", np.mean), ("median", np.median)])
def test_on_noise_it_predicts_the_chosen_estimate_and_says_that_it_is_no_better(
    estimate, summary, tmp_path, capsys
):
    nodes, edges = payments()
    nodes["cost"] = np.random.default_rng(1).lognormal(3, 1.3, COUNT)
    files, _ = trained(tmp_path, nodes, edges, "--label=cost", f"--estimate={estimate}", epochs=20)
    assert "The model is no better than" in capsys.readouterr().out
    assert predicted(tmp_path, files)["prediction"].median() == pytest.approx(
        summary(nodes["cost"]), rel=0.3
    )


def test_known_labels_help_and_a_nodes_own_label_changes_nothing(tmp_path):
    nodes, edges = communities()
    files, scores = trained(tmp_path, nodes, edges, "--label=team", epochs=40)
    assert scores["accuracy"] > 0.72
    before = predicted(tmp_path, files).iloc[:, -1]
    node = edges["source"].iloc[0]
    is_node = nodes["id"] == node
    nodes.loc[is_node, "team"] = nodes["team"][is_node].map({"red": "blue", "blue": "red"})
    after = predicted(tmp_path, written(tmp_path, nodes, edges)).iloc[:, -1]
    assert_close(after[is_node], before[is_node])
    assert not np.allclose(after, before)
    assert len(predicted(tmp_path, written(tmp_path, nodes.drop(columns="team"), edges))) == COUNT


def test_only_training_labels_are_in_the_graph_and_only_where_they_tell():
    nodes, edges = communities()
    data = tfzoo.from_tables(nodes, edges, "team", known_labels="auto", verbose=False)
    shown = np.flatnonzero(data.graph.node_sets[graphs.NODES][KNOWN_LABEL].numpy() != b"")
    assert shown.tolist() == sorted(data.split.train)
    nodes["team"] = np.random.default_rng(0).permutation(nodes["team"])
    data = tfzoo.from_tables(nodes, edges, "team", known_labels="auto", verbose=False)
    assert KNOWN_LABEL not in data.graph.node_sets[graphs.NODES].features


def test_an_edge_task_reads_the_degrees_of_its_ends(tmp_path):
    nodes, edges = payments()
    edges["late"] = edges["source"].map(edges["source"].value_counts()) > 4
    _, scores = trained(tmp_path, nodes, edges, "--label=late", epochs=40)
    assert scores["auc"] > 0.9


def test_a_graph_task_stops_by_itself(tmp_path, capsys):
    _, scores = trained(tmp_path, *shape_tables(), "--label=shape", "--config.train.patience=8")
    assert scores["accuracy"] == 1
    assert stored(tmp_path, "config.json")["chosen_model"]["name"] == "tabular"


def test_several_types_and_a_sampler(tmp_path):
    users, edges = payments()
    edges["target"] = "shop " + edges["target"].str[-1]
    users["spends"] = users["id"].map(edges.groupby("source")["amount"].mean()) > 0
    users.to_csv(tmp_path / "users.csv", index=False)
    pd.DataFrame({"id": edges["target"].unique()}).to_csv(tmp_path / "shops.csv", index=False)
    edges.to_csv(tmp_path / "pays.csv", index=False)
    launch(
        "train",
        f"--nodes=user={tmp_path}/users.csv,shop={tmp_path}/shops.csv",
        f"--edges=user:pays:shop={tmp_path}/pays.csv",
        "--label=spends",
        "--config.data.sampler={'name': 'neighbors', 'batch_size': 64}",
        "--config.train.epochs=12",
        f"--workdir={tmp_path / 'run'}",
    )
    assert stored(tmp_path, "metrics.json")["test"]["auc"] > 0.9


def test_a_budget_is_no_worse_on_validation_and_its_export_is_what_was_scored(tmp_path):
    nodes, edges = communities()
    trained(tmp_path, nodes, edges, "--label=team", "--budget=15", epochs=12)
    scores = stored(tmp_path, "metrics.json")
    trials = pd.read_csv(tmp_path / "run/search/trials.csv")
    assert scores["validation"]["auc"] >= trials.filter(like="auc").iloc[:, 0].max() - 2e-3
    assert not list((tmp_path / "run/search").glob("trial_*"))
    again = tfzoo.training.evaluate(tmp_path / "run")
    assert again["test"] == pytest.approx(scores["test"], abs=1e-4)
