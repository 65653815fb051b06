"""Scores, intervals and calibration, against scikit-learn, SciPy and closed forms."""

import numpy as np
import pytest
import scipy.special
import scipy.stats
from sklearn import metrics

from tfzoo import graphs
from tfzoo.evaluation import Scorecard, compare
from tfzoo.evaluation.calibration import fit_calibration
from tfzoo.evaluation.row_metrics import Rows, RowScorer
from tfzoo.tasks import objectives


def rare_rows(count=20_000, scale=1.0, shift=0.0):
    """Logits that are the true ones, times `scale` and plus `shift`."""
    rng = np.random.default_rng(0)
    truth = 1.5 * rng.normal(size=count) - 3
    labels = (rng.random(count) < scipy.special.expit(truth)).astype(np.int32)
    logits = np.column_stack([np.zeros(count), scale * truth + shift]).astype(np.float32)
    return Rows(labels, logits, np.ones(count, np.float32))


def test_scores_of_a_rare_class():
    rows = rare_rows(2000, shift=2)
    target = graphs.Target("class", ("no", "yes"), positive=1)
    scores = RowScorer(objectives.for_target(target))(rows)
    logit = rows.outputs[:, 1]
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(rows.labels, logit), 1e-4)
    expected = metrics.average_precision_score(rows.labels, logit)
    assert scores["average_precision"] == pytest.approx(expected, 1e-3)
    assert scores["precision"] == pytest.approx(metrics.precision_score(rows.labels, logit > 0))
    assert scores["recall"] == pytest.approx(metrics.recall_score(rows.labels, logit > 0))


def test_calibration_undoes_a_scale_and_a_shift_and_takes_the_best_f1():
    rows = rare_rows(scale=2, shift=1)
    found = fit_calibration(rows, positive=1)
    assert found["scale"] == pytest.approx(0.5, abs=0.03)
    assert found["shift"] == pytest.approx([0, -0.5], abs=0.12)
    chances = scipy.special.expit(found["scale"] * rows.outputs[:, 1] + found["shift"][1])
    precision, recall, _ = metrics.precision_recall_curve(rows.labels, chances)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    assert metrics.f1_score(rows.labels, chances >= found["threshold"]) == pytest.approx(best)


def test_few_positives_choose_no_threshold():
    assert "threshold" not in fit_calibration(rare_rows(40), positive=1)


def card_of(hits):
    return Scorecard(len(hits), lambda rows: {"accuracy": hits[rows].mean()})


def test_the_interval_of_a_mean_is_students():
    hits = np.random.default_rng(0).random(20)
    value, margin = compare({"model": card_of(hits)}, "test", "accuracy").scores["model"][
        "accuracy"
    ]
    low, high = scipy.stats.t.interval(0.95, 19, hits.mean(), scipy.stats.sem(hits))
    assert (value - margin, value + margin) == pytest.approx((low, high))


def test_a_model_is_no_better_unless_its_lead_is_beyond_chance():
    rng = np.random.default_rng(0)
    hits = rng.random(400) < 0.8
    close = rng.permutation(hits)
    close[np.flatnonzero(close)[:2]] = False
    rivals = {"model": hits, "weak": rng.random(400) < 0.5, "close": close, "best": hits | True}
    verdicts = compare({k: card_of(v) for k, v in rivals.items()}, "test", "accuracy").verdicts
    assert verdicts == [
        'The model is no better than the baseline "close" by accuracy: its lead may be chance.',
        'The model is no better than the baseline "best" by accuracy.',
    ]
