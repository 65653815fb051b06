"""`Task`: all that the rest of tfzoo knows of a kind of problem."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

from tfzoo._discovery import Function
from tfzoo.tasks.heads.base import Head


@dataclasses.dataclass(frozen=True)
class Task:
    """An entry of `TASKS`, under the name that `DataSpec.task` gives.

    Functions may be given as "module:function", to be imported on first use.

    Args:
      head: Turns a backbone's graph into rows, and owns the loss and the metrics.
      rows: What one row of a prediction is about, if that is a node, a pair of them or a graph.
      default_model: What the model "auto" stands for: a `name`, and options of `create_model`.
      scores: `(data, model, parts) -> {part: evaluation.Scorecard}`, for a trained model.
      baselines: `(data, part) -> {guess: Scorecard}`, for guesses that learn nothing.
      outputs: `(data, model) -> {file name: DataFrame or figure}`, which a run leaves.
      output_files: The names that `outputs` may give, which a workdir must not hold before.
      output_weights: A pattern for the weights that give each class or value its score, which
        `transfer` makes anew for other labels.
      without_edges: The options that make a model read no edges, for that baseline. If there
        are none it trains on `Data.without_edges`. None if there is no such baseline.
      reads_rows_alone: Whether the loss reads only the final states of the rows' own nodes, so
        that all else may be pruned or sampled away.
      has_labels: False if the loss is only a means, so that a search cannot rank by it.
      rows_are_edges: Whether a pair stands for one of its edges, with that edge's features.
      explainable: Whether a row has a score that `explain` can trace to edges and features.

    Example:
      >>> tfzoo.tasks.TASKS["link"].rows
      'pair'
    """

    head: type[Head]
    rows: Literal["node", "pair", "graph"] | None = None
    default_model: Mapping[str, Any] = dataclasses.field(default_factory=lambda: {"name": "sage"})
    scores: Function = "tfzoo.evaluation.scoring:model_rows"
    baselines: Function = "tfzoo.evaluation.scoring:constant_guess"
    outputs: Function | None = None
    output_files: tuple[str, ...] = ()
    output_weights: str = r"backbone\.(output_|last\.\d)|head\.last\."
    without_edges: Mapping[str, Any] | None = dataclasses.field(default_factory=dict)
    reads_rows_alone: bool = False
    has_labels: bool = True
    rows_are_edges: bool = False
    explainable: bool = False


TASKS: dict[str, Task] = {}
