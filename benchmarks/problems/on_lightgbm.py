"""What a data scientist would write: LightGBM on the columns, and on features of the graph."""

import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse
import scipy.stats
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.problems import Problem


def graph_features(
    nodes: pd.DataFrame, x: pd.DataFrame, edges: pd.DataFrame, known: pd.Series
) -> np.ndarray:
    """Degrees, neighbours' means, training neighbours' labels, and summaries of edge columns."""
    source, target = (pd.Index(nodes["id"]).get_indexer(edges.iloc[:, end]) for end in (0, 1))
    listed = scipy.sparse.csr_array((np.ones(len(edges)), (source, target)), (len(nodes),) * 2)
    linked = ((listed + listed.T) > 0).astype(float)
    linked.setdiag(0)
    degree = linked.sum(axis=1)[:, None]
    labelled = linked @ known.notna().to_numpy(float)
    parts = [degree, linked @ x.to_numpy(float) / np.maximum(degree, 1), labelled]
    parts.append(linked @ known.fillna(0).to_numpy() / np.where(labelled > 0, labelled, np.nan))
    for end in (source, target):
        parts.append(np.bincount(end, minlength=len(nodes)))
        if edges.shape[1] > 2:
            summary = edges.iloc[:, 2:].groupby(end).agg(["mean", "min", "max"])
            parts.append(summary.reindex(range(len(nodes))))
    return np.column_stack(parts)


def measure(folder: Path, problem: Problem, with_graph: bool, seed: int) -> dict[str, float]:
    """The test scores, and the seconds from the files to them. Counts are fitted as logarithms."""
    start = time.process_time()
    nodes = pd.read_csv(folder / "nodes.csv")
    is_value = "mae" in problem.metrics
    y = np.log1p(nodes[problem.label]) if is_value else nodes[problem.label]
    train, validation, test = (nodes["split"] == part for part in ("train", "validation", "test"))
    own = nodes.drop(columns=["id", "split", problem.label])
    x = own.to_numpy(float)
    if with_graph:
        x = np.c_[x, graph_features(nodes, own, pd.read_csv(folder / "edges.csv"), y.where(train))]
    options = {
        "learning_rate": 0.03,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "num_threads": 1,
        "feature_fraction": 0.8,
    }
    model = lightgbm.train(
        {"objective": "l2" if is_value else "binary", "seed": seed, "verbose": -1, **options},
        lightgbm.Dataset(x[train], y[train]),
        num_boost_round=5000,
        valid_sets=[lightgbm.Dataset(x[validation], y[validation])],
        callbacks=[lightgbm.early_stopping(100, verbose=False)],
    )
    truth = nodes[problem.label][test]
    guess = np.asarray(model.predict(x[test]))
    if is_value:
        scores = [scipy.stats.spearmanr(truth, guess)[0], abs(np.expm1(guess) - truth).mean()]
    else:
        scores = [roc_auc_score(truth, guess), average_precision_score(truth, guess)]
    return {
        **dict(zip(problem.metrics, scores, strict=True)),
        "seconds": time.process_time() - start,
    }
