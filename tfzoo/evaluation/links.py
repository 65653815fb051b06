"""Judging a link model, and its recommendations under the user's names."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops, tasks
from tfzoo.data.base import Data
from tfzoo.data.formats.tables.writing import embedding_frame
from tfzoo.data.problems.link import LinkData
from tfzoo.data.problems.pairs import edge_pairs
from tfzoo.data.problems.user_batches import of_some_users
from tfzoo.errors import InputError
from tfzoo.evaluation.row_metrics import Rows
from tfzoo.evaluation.scoring import Scorecard, model_rows
from tfzoo.tasks import link_embeddings, recommend
from tfzoo.tasks.heads.link import Links, is_recommendation
from tfzoo.tasks.link_metrics import NDCG, TOP, ndcg_by_user

# Between nodes of one kind, at most this many are scored against every other.
_MOST_SOURCES = 2000
_RECALL = f"recall_at_{TOP}"


def scores(data: LinkData, model: tasks.GraphModel, parts: Sequence[str]) -> dict[str, Scorecard]:
    """A row is a user in a recommendation task, and otherwise a link or a negative.

    Args:
      data: Of a link task.
      model: Trained.
      parts: Of the split.
    """

    def offer(sources: np.ndarray) -> np.ndarray:
        return recommend(model, data.graph, sources, TOP).nodes

    if is_recommendation(data.spec):
        return {part: _recommender_scores(data, model, part, offer) for part in parts}
    found = model_rows(data, model, parts)
    for part in parts:
        links = data.links(getattr(data.split, part))
        if data.relation.undirected:
            links = np.concatenate([links, links[:, ::-1]])
        sources, owners, targets = of_some_users(links, _MOST_SOURCES)
        places = _places(offer(sources), owners, targets)
        ndcg = np.mean(ndcg_by_user(owners, places, len(sources)))
        overall = {**found[part].overall, _RECALL: np.mean(places < TOP), NDCG: ndcg}
        found[part] = dataclasses.replace(found[part], overall=overall)
    return found


def _recommender_scores(
    data: LinkData, model: tasks.GraphModel, part: str, offer: Callable[[np.ndarray], np.ndarray]
) -> Scorecard:
    # Eagerly: for one example, tracing would take longer than the work.
    with ops.forward_only():
        ((graph, labels, weights),) = getattr(data, part)
        loss = model.score_outputs(model(graph), labels, weights)
        ((graph, labels, weights),) = data.pair_examples(getattr(data.split, part))
        rows = Rows(*map(np.asarray, (labels, model(graph), weights)))
    card = _of_users(data, part, offer)
    of_pairs = Scorecard.of(Links(data.spec.target), rows).scores()
    return dataclasses.replace(card, overall={**loss, **card.scores(), **of_pairs})


def _places(offered: np.ndarray, owners: np.ndarray, targets: np.ndarray) -> np.ndarray:
    is_hit = offered[owners] == targets[:, None]
    return np.where(is_hit.any(axis=1), is_hit.argmax(axis=1), TOP)


def _of_users(data: LinkData, part: str, offer: Callable[[np.ndarray], np.ndarray]) -> Scorecard:
    users, owners, targets = of_some_users(data.links(getattr(data.split, part)))
    offered = offer(users)
    places = _places(offered, owners, targets)
    ndcg = ndcg_by_user(owners, places, len(users)).numpy()
    recall = np.bincount(owners, places < TOP) / np.bincount(owners)
    items = int(data.graph.node_sets[data.relation.target].total_size)

    def score(some: np.ndarray) -> dict[str, float]:
        coverage = np.count_nonzero(np.unique(offered[some]) >= 0) / items
        return {
            NDCG: ndcg[some].mean(),
            _RECALL: recall[some].mean(),
            f"coverage_at_{TOP}": coverage,
        }

    return Scorecard(len(users), score)


def _most_popular(data: LinkData, users: np.ndarray) -> np.ndarray:
    """`[users, TOP]` items with the most users in training, less each user's own; -1 for none."""
    source, target = data.pairs[data.split.train].T
    shape = [len(names) for names in data.names()]
    known = scipy.sparse.csr_array((np.ones(len(source)), (source, target)), shape)
    order = np.argsort(-known.sum(axis=0), kind="stable")
    offered = np.full((len(users), TOP), -1)
    for row, user in zip(offered, users, strict=True):
        own = known.indices[known.indptr[user] : known.indptr[user + 1]]
        best = np.setdiff1d(order[: TOP + len(own)], own, assume_unique=True)[:TOP]
        row[: len(best)] = best
    return offered


def baselines(data: LinkData, part: str) -> dict[str, Scorecard]:
    """A pair is as likely as its two ends are popular in the training graph.

    Args:
      data: Of a link task.
      part: Of the split.
    """
    if is_recommendation(data.spec):
        return {"popularity": _of_users(data, part, functools.partial(_most_popular, data))}
    relation = data.relation
    edges = edge_pairs(data.graph, relation.edge_set)
    rows = getattr(data.split, part)
    ends = [edges.ravel()] * 2 if relation.undirected else edges.T
    logits = sum(
        np.log1p(np.bincount(end, minlength=asked.max() + 1))[asked]
        for end, asked in zip(ends, data.pairs[rows].T, strict=True)
    )
    outputs = np.asarray(logits - np.mean(logits), np.float32)[:, None]
    judged = Rows(data.labels[rows], outputs, np.ones(len(rows), np.float32))
    return {"popularity": Scorecard.of(Links(data.spec.target), judged)}


def popularity_stands_in(data: Data) -> bool:
    """Whether popularity takes the place of a trained model without edges.

    It does for recommendation, and for tables whose nodes have nothing but their ids.

    Args:
      data: Of any task.
    """
    layouts = data.spec.details.get("tables", {}).values()
    roles = {role for layout in layouts for role in layout["roles"].values()}
    return isinstance(data, LinkData) and (is_recommendation(data.spec) or roles == {"id"})


def outputs(data: LinkData, model: tasks.GraphModel) -> dict[str, Any]:
    """The embeddings, with every known edge carrying messages.

    Args:
      data: Of a link task.
      model: Trained.
    """
    is_within = data.relation.source == data.relation.target
    files = ["embeddings"] if is_within else ["embeddings", "target_embeddings"]
    tables = zip(files, data.names(), link_embeddings(model, data.whole_graph), strict=False)
    return {f"{file}.parquet": embedding_frame(names, values) for file, names, values in tables}


def recommendation_frame(
    model: tf.keras.Model,
    graph: tfgnn.GraphTensor,
    names: tuple[np.ndarray, np.ndarray],
    ids: Sequence[Any] | None,
    k: int,
) -> pd.DataFrame:
    """`recommend` as a table, under the user's ids.

    Args:
      model: For a link task.
      graph: With every known edge.
      names: Of all sources and of all targets.
      ids: The sources to recommend to; None for all.
      k: At most this many for each.
    """
    sources, targets = names
    seeds = np.arange(len(sources))
    if ids is not None:
        wanted = [str(name) for name in ([ids] if isinstance(ids, str) else ids)]
        seeds = pd.Index(sources).astype("str").get_indexer(wanted)
        if (seeds < 0).any():
            raise InputError(f"{wanted[seeds.argmin()]!r} is not an id of {model.spec.node_set}.")
    nodes, probabilities = recommend(model, graph, seeds, k)
    row, rank = np.nonzero(nodes >= 0)
    columns = {"source": sources[seeds[row]], "rank": rank + 1}
    columns.update(target=targets[nodes[row, rank]], probability=probabilities[row, rank])
    return pd.DataFrame(columns)
