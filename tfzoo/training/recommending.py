"""Recommendations from an exported link model, on its own data or on a user's newer tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfzoo import serving
from tfzoo.errors import InputError
from tfzoo.evaluation.links import recommendation_frame
from tfzoo.serving.by_id import RECOMMEND_BY_ID
from tfzoo.tasks.heads.link import LinkHead
from tfzoo.tasks.link_metrics import TOP
from tfzoo.training import known_links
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
        is as in training. Without any, it is the graph that the run's folder has kept.
      data_dir: See `load_dataset`.
    """
    model = serving.load_model(path)
    if not isinstance(model.head, LinkHead):
        raise InputError(f"{path} is a model for a {model.spec.task} task, not for a link task.")
    held = serving.read_manifest(path).get("graph")
    if held and ids is not None and not tables and 1 <= k <= (held["top_k"] or TOP):
        return _from_its_own_graph(path, [ids] if isinstance(ids, str) else ids, k)
    if not (tables or stored_config(path)):
        raise InputError("Name the graph to recommend from, with --edges and --nodes.")
    named = None if tables else known_links.kept(path)
    named = named or serving.NamedGraph.of(model.spec, graph_of(path, tables, data_dir))
    sources, targets = (named.ids[name] for name in model.head.readout_sets().values())
    return recommendation_frame(model, named.graph, (sources, targets), ids, k)


def _from_its_own_graph(path: PathLike, ids: Sequence[Any], k: int) -> pd.DataFrame:
    sources = np.array(list(map(str, ids)), object)
    asked = {"ids": tf.constant(sources, tf.string)}
    answer = serving.LocalPredictor(path).call(RECOMMEND_BY_ID, asked)
    if not answer["known"].all():
        raise InputError(f"{sources[answer['known'].argmin()]!r} is not an id in {path}.")
    row, rank = np.nonzero(answer["target_ids"][:, :k] != b"")
    targets = [text.decode() for text in answer["target_ids"][row, rank]]
    columns = {"source": sources[row], "rank": rank + 1, "target": targets}
    return pd.DataFrame({**columns, "probability": answer["probabilities"][row, rank]})
