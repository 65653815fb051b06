"""What a model has learned."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg
from matplotlib.figure import Figure

from tfzoo.evaluation.plots.canvas import figure, literal, scatter

_MOST_POINTS = 20_000


def embeddings(vectors: Any, colours: Any = None) -> Figure:
    """Rows on their first two principal components; a seeded sample of them past 20,000.

    Args:
      vectors: `[rows, width]`.
      colours: `[rows]` classes or numbers.
    """
    rows = np.random.default_rng(0).permutation(len(vectors))[:_MOST_POINTS]
    x = np.asarray(vectors, np.float64)[rows]
    x = np.pad(x - x.mean(axis=0), [[0, 0], [0, 1]])
    points = x @ scipy.linalg.eigh(x.T @ x)[1][:, :-3:-1]
    result, (axes,) = figure(size=(6.5, 5))
    values = None if colours is None else np.asarray(colours)[rows]
    scatter(axes, points, values, s=np.clip(10_000 / len(x), 3, 40), linewidths=0, alpha=0.8)
    return result


def confusion_matrix(truth: Any, predicted: Any, names: Sequence[str] | None = None) -> Figure:
    """Counts by true and predicted class number, shaded by their share of the true class.

    `predicted` may also be a score for each class. Rows whose truth is negative are left out.

    Args:
      truth: `[rows]` class numbers.
      predicted: `[rows]` or `[rows, classes]`.
      names: Of the classes.
    """
    truth = np.asarray(truth)
    predicted = np.asarray(predicted)
    predicted = predicted.argmax(axis=1) if predicted.ndim == 2 else predicted
    if names is None:
        names = [str(number) for number in range(max(truth.max(), predicted.max()) + 1)]
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (truth[truth >= 0], predicted[truth >= 0]), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = np.clip(2.5 + 0.45 * len(names), 4, 12)
    result, (axes,) = figure(size=(side, side))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="true")
    if len(names) <= 50:
        labels = [literal(name, 20) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), labels)
    for (row, column), count in np.ndenumerate(counts) if len(names) <= 20 else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, count, ha="center", va="center", color=colour)
    return result
