"""Recommendations from an exported link model, on its own data or on a user's newer tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tfzoo import serving
from tfzoo.errors import InputError
from tfzoo.evaluation.links import recommendation_frame
from tfzoo.tasks.heads.link import LinkHead
from tfzoo.training.stored_runs import graph_of, stored_config
from tfzoo.training.workdir import PathLike


def recommend(
    path: PathLike,
    ids: Sequence[Any] | None = None,
    k: int = 10,
    *,
    tables: Mapping[str, Any] | None = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """A row for each recommendation: "source", "rank", "target" and "probability".

    Args:
      path: An export, or a run's folder.
      ids: The user's names of the sources; by default all.
      k: At most this many for each.
      tables: "edges", "nodes" and names of columns, as `from_tables` takes them. What is left out
        is as in training.
      data_dir: See `load_dataset`.
    """
    model = serving.load_model(path)
    if not isinstance(model.head, LinkHead):
        raise InputError(f"{path} is a model for a {model.spec.task} task, not for a link task.")
    if not (tables or stored_config(path)):
        raise InputError("Name the graph to recommend from, with --edges and --nodes.")
    named = serving.NamedGraph.of(model.spec, graph_of(path, tables, data_dir))
    sources, targets = (named.ids[name] for name in model.head.readout_sets().values())
    return recommendation_frame(model, named.graph, (sources, targets), ids, k)
