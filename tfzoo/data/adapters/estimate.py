"""The data option `estimate`: whether the mean or the median of a value is predicted."""

import dataclasses

import numpy as np

from tfzoo.data.base import Data
from tfzoo.data.problems.weights import LabelledData
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.errors import InputError, check_choice

# A tail is heavy if the largest hundredth of the values starts this far above their median.
_HEAVY = 10
# An extreme that this share of the rows has, and at least so many, is a bound of the scale.
_BOUND_SHARE = 0.02
_BOUND_ROWS = 5


def with_estimate(data: Data, estimate: str) -> Data:
    """The same problem, with a target that knows its values' tail and bounds from training.

    Values that are never negative are never predicted so. Heavy-tailed ones are learned on a
    logarithmic scale.

    Args:
      data: With a value for each node, edge or graph.
      estimate: "mean", which suits totals and RMSE; "median", which suits a typical row and MAE;
        or "auto", the median for a heavy tail unless most values are zero, and else the mean.
    """
    check_choice("estimate", estimate, ("auto", "mean", "median"))
    target = data.spec.target
    if target.kind != "values" or not isinstance(data, LabelledData):
        if estimate != "auto":
            raise InputError("estimate is for labels that are values, on nodes, edges or graphs.")
        return data
    columns = [own[~np.isnan(own)].astype(float) for own in data.labels[data.split.train].T]
    columns = [own if len(own) else np.zeros(1) for own in columns]
    is_heavy = all(map(_is_heavy, columns))
    if estimate == "auto":
        estimate = "median" if is_heavy and all(np.median(own) for own in columns) else "mean"
    low, high = zip(*map(_bounds, columns), strict=True)
    target = dataclasses.replace(target, estimate=estimate, low=low, high=high)
    if is_heavy:
        knees = [float(np.quantile(own[own > 0], 0.1)) for own in columns]
        logs = [np.arcsinh(own / knee) for own, knee in zip(columns, knees, strict=True)]
        centre = tuple(float(own.mean()) for own in logs) if estimate == "median" else target.mean
        scale = tuple(float(own.std()) for own in logs)
        target = dataclasses.replace(target, knee=tuple(knees), mean=centre, scale=scale)
    tail = ", on a logarithmic scale as its tail is heavy" * is_heavy
    other = "mean" if estimate == "median" else "median"
    note = f"The model predicts the label's {estimate}{tail}; --estimate={other} changes that."
    notes = (*(line for line in data.notes if not line.startswith(note[:20])), note)
    return dataclasses.replace(
        data, spec=dataclasses.replace(data.spec, target=target), notes=notes
    )


def _is_heavy(values: np.ndarray) -> bool:
    positive = values[values > 0]
    if values.min() < 0 or len(positive) < 2:
        return False
    return bool(np.quantile(positive, 0.99) > _HEAVY * np.median(positive))


def _bounds(values: np.ndarray) -> tuple[float, float]:
    """A bound that is none lies ten times the values' range away."""
    least = values.min()
    most = values.max()
    far = 10 * (most - least) or 1
    usual = max(_BOUND_SHARE * len(values), _BOUND_ROWS)
    low = least if (values == least).sum() >= usual else least - far
    high = most if (values == most).sum() >= usual else most + far
    if least >= 0:
        low = max(low, 0)
        high = min(high, 1) if 0.5 < most <= 1 else high
    return float(low), float(high)


ADAPTERS["estimate"] = Adapter(with_estimate, stage=2)
