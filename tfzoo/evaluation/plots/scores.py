"""How good a model's probabilities and values are."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tfzoo.evaluation.plots.canvas import figure, literal

_MOST_POINTS = 5000


def precision_recall(is_positive: Any, chances: Any, threshold: float = 0.5) -> Figure:
    """Precision against recall as the threshold falls, with one threshold marked.

    Args:
      is_positive: `[rows]` true or false.
      chances: `[rows]` predicted probabilities of that.
      threshold: The one to mark.
    """
    levels, level = np.unique(-np.asarray(chances), return_inverse=True)
    hits = np.bincount(level, is_positive).cumsum()
    precision = hits / np.bincount(level).cumsum()
    recall = hits / max(hits[-1], 1)
    result, (axes,) = figure(size=(4.5, 3.4))
    axes.step(recall, precision, label="model")
    axes.axhline(precision[-1], color="grey", linestyle="--", label="guessing")
    if flagged := np.searchsorted(levels, -threshold):
        axes.plot(recall[flagged - 1], precision[flagged - 1], "o", label=f"above {threshold:.2f}")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend()
    return result


def calibration(is_right: Any, chances: Any) -> Figure:
    """How often something held, against its predicted probability, in ten equally full bins.

    Args:
      is_right: `[rows]` true or false.
      chances: `[rows]` predicted probabilities of that.
    """
    bins = np.array_split(np.argsort(chances), min(10, len(chances)))
    predicted, observed = (
        [np.mean(np.asarray(x)[own]) for own in bins] for x in (chances, is_right)
    )
    result, (axes,) = figure(size=(4.5, 3.4))
    axes.axline((predicted[0],) * 2, slope=1, color="grey", linestyle="--")
    axes.plot(predicted, observed, "o-")
    axes.set(xlabel="predicted probability", ylabel="observed share")
    return result


def residuals(truth: Any, predicted: Any, log: bool = False) -> Figure:
    """True against predicted values, and the errors; a seeded sample of them past 5,000.

    Args:
      truth: `[rows]`.
      predicted: `[rows]`.
      log: Whether the axes are logarithmic, away from zero.
    """
    rows = np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS]
    x, y = (np.asarray(values)[rows] for values in (predicted, truth))
    result, (left, right) = figure(2, (4.5, 3.4))
    errors = np.arcsinh(y) - np.arcsinh(x) if log else y - x
    for axes, values, name in (
        (left, y, "true"),
        (right, errors, "log(true / predicted)" if log else "true - predicted"),
    ):
        axes.scatter(x, values, s=6, alpha=0.4, linewidths=0)
        scale = "symlog" if log else "linear"
        axes.set(
            xlabel="predicted",
            ylabel=name,
            xscale=scale,
            yscale=scale if axes is left else "linear",
        )
    left.plot([x.min(), x.max()], [x.min(), x.max()], color="grey", linestyle="--")
    right.axhline(0, color="grey", linestyle="--")
    return result


def bars(values: pd.Series, label: str) -> Figure:
    """A horizontal bar for each value, from the top.

    Args:
      values: By name.
      label: What they measure.
    """
    result, (axes,) = figure(size=(7, 0.9 + 0.25 * len(values)))
    axes.barh(-np.arange(len(values)), values, tick_label=list(map(literal, values.index)))
    axes.set(xlabel=label)
    return result
