"""A run's report: one HTML file that loads nothing else and runs no script."""

import base64
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import scipy.special
from matplotlib.figure import Figure

from tfzoo import tasks
from tfzoo.data.base import Data
from tfzoo.data.formats.records.streaming import StreamedData
from tfzoo.data.problems.weights import LabelledData
from tfzoo.evaluation import importance, plots
from tfzoo.evaluation.comparison import Comparison
from tfzoo.evaluation.row_metrics import Rows
from tfzoo.tasks import objectives

_MOST_CLASSES = 200
# Of the path that starts a line: a report is passed on.
_FOLDERS = r"(?m)^(?:/|[A-Za-z]:\\).*[/\\](?=[^/\\]*: )"


def html_report(
    data: Data,
    model: tasks.GraphModel,
    comparison: Comparison,
    rows: Rows | None,
    *,
    figures: Mapping[str, Figure],
    commands: Sequence[str],
    contents: Sequence[str],
) -> str:
    """The page. Whatever came from a user is escaped.

    Args:
      data: What the model was trained on.
      model: Trained.
      comparison: Of the model with its baselines.
      rows: Its outputs on the same part, if they were kept.
      figures: Further pictures by title, such as the learning curve.
      commands: That call the export.
      contents: What the export holds of the user's data.
    """
    objective = model.head.objective
    shown = {**dict(_curves(objective, rows) if rows else ()), **figures}
    by_degree = inputs = None
    # Streamed records have no whole graph to count or to spoil.
    if rows and isinstance(data, LabelledData) and not isinstance(data, StreamedData):
        metric = objective.main_metric
        if tasks.TASKS[data.spec.task].rows == "node":
            by_degree = importance.scores_by_degree(data, objective, rows, comparison.part)
        if "tables" in data.spec.details:
            losses = importance.importances(data, model, metric)
            inputs = _picture(plots.bars(losses, f"validation {metric} lost without it"))
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    return jinja2.Template(template, autoescape=True).render(
        task=data.spec.task,
        model=model.name,
        options=model.get_config()["options"],
        understood=re.sub(_FOLDERS, "", repr(data)),
        meaning=objective.describe(),
        comparison=comparison,
        figures={title: _picture(figure) for title, figure in shown.items()},
        by_degree=by_degree,
        inputs=inputs,
        commands=commands,
        contents=contents,
    )


def _curves(objective: tasks.Objective, rows: Rows) -> Iterator[tuple[str, Figure]]:
    is_known = rows.label_weights() > 0
    labels = rows.labels[is_known]
    names = objective.target.names
    if objective.target.kind == "values":
        is_heavy = bool(objective.target.knee)
        yield "Residuals", plots.residuals(labels, rows.outputs[is_known], is_heavy)
        return
    threshold = 0.5
    if isinstance(objective, objectives.OneClass):
        logits = rows.outputs[is_known]
        chances = scipy.special.softmax(logits, axis=1)
        if len(names) <= _MOST_CLASSES:
            decided = np.argmax(objective.decision_scores(logits), axis=1)
            yield "Confusion", plots.confusion_matrix(labels, decided, names)
        if len(names) > 2:
            yield (
                "Calibration",
                plots.calibration(chances.argmax(axis=1) == labels, chances.max(axis=1)),
            )
            return
        is_positive = labels == objective.positive
        chances = chances[:, objective.positive]
        threshold = objective.threshold
    else:
        is_positive = labels > 0.5
        chances = scipy.special.expit(rows.outputs[is_known])
    yield "Precision and recall", plots.precision_recall(is_positive, chances, threshold)
    yield "Calibration", plots.calibration(is_positive, chances)


def _picture(figure: Any) -> str:
    figure.savefig(image := io.BytesIO(), format="png")
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
