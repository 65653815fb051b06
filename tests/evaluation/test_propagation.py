import dataclasses
import json

import numpy as np
import pytest

import tfzoo
from tests.layers.cases import random_case
from tests.problems.nodes import node_problem
from tests.problems.whole_graphs import graph_problem
from tests.support import assert_close, launch
from tfzoo import InputError, evaluation, layers

CASE = random_case(0, nodes=9, edges=20)
LABELS = np.eye(3)[np.arange(9) % 3]
IS_KNOWN = np.arange(9) < 5


def propagated(start, alpha):
    """The iteration's fixed point."""
    both_ways = CASE.matrix() + CASE.matrix().T
    scale = np.maximum(both_ways.sum(axis=1), 1e-30) ** -0.5
    smooth = scale[:, None] * both_ways * scale
    return (1 - alpha) * np.linalg.solve(np.eye(9) - alpha * smooth, start)


def test_label_propagation_converges_to_the_closed_form():
    layer = layers.LabelPropagation(alpha=0.7, clip=False, dtype="float64")
    hidden = np.where(IS_KNOWN[:, None], LABELS, np.nan)
    assert_close(layer(CASE.graph(), hidden, IS_KNOWN), propagated(LABELS * IS_KNOWN[:, None], 0.7))


def test_correct_and_smooth_is_the_papers_formula():
    guess = np.random.default_rng(0).dirichlet(np.ones(3), 9)
    errors = (LABELS - guess) * IS_KNOWN[:, None]
    spread = propagated(errors, 0.6)
    size = np.maximum(abs(spread).sum(axis=1, keepdims=True), 1e-30)
    corrected = guess + abs(errors).sum() / 5 * spread / size
    expected = propagated(np.where(IS_KNOWN[:, None], LABELS, corrected), 0.7)
    options = {"correction_alpha": 0.6, "smoothing_alpha": 0.7, "clip": False, "dtype": "float64"}
    assert_close(
        layers.CorrectAndSmooth(**options)(CASE.graph(), guess, LABELS, IS_KNOWN), expected
    )


@pytest.mark.parametrize(
    ("kind", "metric", "sign"),
    [("class", "accuracy", 1), ("labels", "auc", 1), ("values", "rmse", -1)],
)
def test_both_beat_a_model_without_edges_and_read_no_test_label(kind, metric, sign):
    data = node_problem(kind)
    model = tfzoo.create_model("mlp", data, units=8)
    model.fit(data.train, epochs=20, verbose=0)
    labels = data.labels.copy()
    labels[data.split.test] = labels[data.split.train[0]]
    relabelled = dataclasses.replace(data, labels=labels)
    for method in (evaluation.label_propagation, lambda d: evaluation.correct_and_smooth(d, model)):
        result = method(data)
        assert sign * result.scores["test"][metric] > sign * data.score(model, "test")[metric]
        if kind == "class":
            assert_close(method(relabelled).predictions, result.predictions)


def test_a_run_reports_the_baseline_and_evaluate_takes_the_step(tmp_path, capsys):
    flags = ["--config=gcn_karate", "--model=mlp", "--config.train.epochs=1"]
    launch("train", *flags, f"--workdir={tmp_path}")
    assert "label propagation" in capsys.readouterr().out
    launch("evaluate", f"--workdir={tmp_path}", "--correct_and_smooth")
    before = json.loads((tmp_path / "metrics.json").read_text())["test"]["auc"]
    assert json.loads(capsys.readouterr().out)["test"]["auc"] > max(before, 0.9)


def test_predictions_that_the_edges_would_spoil_are_kept():
    ring = np.arange(40)
    data = tfzoo.data.node_data(tfzoo.graph(np.ones(40), ring, (ring + 1) % 40), ring % 2)
    right = np.eye(2)[ring % 2] * 0.2 + 0.4
    result = evaluation.correct_and_smooth(data, right)
    assert_close(result.predictions[data.split.test], right[data.split.test])


def test_mistakes_are_named():
    data = node_problem()
    with pytest.raises(InputError, match="needs a node task"):
        evaluation.label_propagation(graph_problem())
    with pytest.raises(InputError, match=r"\(60, 3\), not \(12, 3\)"):
        evaluation.correct_and_smooth(data, np.zeros((12, 3)))
    with pytest.raises(InputError, match="not logits"):
        evaluation.correct_and_smooth(data, np.full((60, 3), -2.0))
