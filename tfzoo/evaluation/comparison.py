"""A model beside its baselines on the same rows, with an interval for each score."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.stats

from tfzoo.evaluation.scoring import Scorecard
from tfzoo.tasks import objectives

MODEL = "model"
WITHOUT_EDGES = "model without edges"
_GROUPS = 20


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Plain values, which `dataclasses.asdict` makes JSON of.

    Args:
      part: Of the split.
      rows: How many it has.
      scores: By predictor and then by metric: the value, and half the width of its 95 % interval.
      verdicts: A sentence for each baseline that the model does not clearly beat.
    """

    part: str
    rows: int
    scores: Mapping[str, Mapping[str, tuple[float, float]]]
    verdicts: list[str]

    def table(self) -> pd.DataFrame:
        """As text, with a row a predictor and a column a metric."""
        cells = {
            name: {metric: _with_margin(*pair) for metric, pair in own.items()}
            for name, own in self.scores.items()
        }
        return pd.DataFrame.from_dict(cells, orient="index").fillna("")

    def __str__(self) -> str:
        title = f"On the same {self.rows:,} {self.part} rows, with 95 % intervals:"
        return "\n".join([title, self.table().to_string(), *self.verdicts])


def compare(cards: Mapping[str, Scorecard], part: str, metric: str) -> Comparison:
    """Intervals by the jackknife: the rows form 20 groups, and each is left out in turn.

    They show the luck of the split, and not that of the seed.

    Args:
      cards: That of "model", and those of baselines on the same rows.
      part: Of the split.
      metric: By which the model is to beat them; if it has none such, its first.
    """
    own = cards[MODEL]
    order = (
        np.arange(own.count) if own.is_ordered else np.random.default_rng(0).permutation(own.count)
    )
    groups = np.array_split(order, min(_GROUPS, own.count)) if own.count > 1 else []
    whole = {name: card.score(order) for name, card in cards.items()}
    partial = {
        name: pd.DataFrame(
            [card.score(np.delete(np.arange(own.count), group)) for group in groups],
            columns=list(whole[name]),
        )
        for name, card in cards.items()
    }
    scores = {
        name: {key: (float(value), _margin(partial[name][key])) for key, value in values.items()}
        for name, values in whole.items()
    }
    metric = metric if metric in whole[MODEL] else next(iter(whole[MODEL]))
    sign = -1 if objectives.lower_is_better(metric) else 1
    verdicts = []
    for name in [name for name in cards if name != MODEL and metric in whole[name]]:
        lead = sign * (whole[MODEL][metric] - whole[name][metric])
        if lead <= _margin(partial[MODEL][metric] - partial[name][metric]):
            verdicts.append(
                f'The model is no better than the baseline "{name}" by {metric}'
                + (": its lead may be chance." if lead > 0 else ".")
            )
    if whole[MODEL].get("recall") == 0:
        verdicts.append("The model finds no row of the rarer class.")
    return Comparison(part, own.count, scores, verdicts)


def _margin(left_out: Any) -> float:
    values = left_out.dropna().to_numpy(float)
    if len(values) < 2:
        return 0.0
    return float(
        scipy.stats.t.ppf(0.975, len(values) - 1) * np.sqrt((len(values) - 1) * values.var())
    )


def _with_margin(value: float, margin: float) -> str:
    digits = 3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    form = ".2e" if 0 < max(abs(value), margin) < 1e-3 else f",.{digits}f"
    return f"{value:{form}} +/- {margin:{form}}"
