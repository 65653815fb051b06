"""Recommendations from an exported link model, on its own data or on a user's newer tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfzoo import serving
from tfzoo.data.formats.tables.predicting import read_like
from tfzoo.data.problems.link import LinkData
from tfzoo.errors import InputError
from tfzoo.evaluation.links import recommendation_frame
from tfzoo.training.stored_runs import data_of, stored_config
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
    recipe = stored_config(path)
    if model.spec.task != "link":
        raise InputError(f"{path} is a model for a {model.spec.task} task, not for a link task.")
    trained_on = recipe["data"] if recipe and recipe["data"]["name"] == "tables" else {}
    given = {**{key: trained_on.get(key) for key in ("nodes", "edges")}, **(tables or {})}
    nodes, edges = given.pop("nodes"), given.pop("edges")
    if edges is not None:
        read, graph = read_like(model.spec, nodes, edges, **given)
        sources, targets = (
            np.asarray(read.ids(n), object) for n in model.head.readout_sets().values()
        )
        return recommendation_frame(model, graph, (sources, targets), ids, k)
    if tables or not recipe:
        raise InputError("Name the graph to recommend from, with --edges and --nodes.")
    data = data_of(path, data_dir=data_dir)
    assert isinstance(data, LinkData)
    return recommendation_frame(model, data.whole_graph, data.names(), ids, k)
