"""Judging a link model, and its recommendations under the user's names."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import tasks
from tfzoo.data.formats.tables.writing import embedding_frame
from tfzoo.data.problems.link import LinkData
from tfzoo.data.problems.pairs import edge_pairs
from tfzoo.errors import InputError
from tfzoo.evaluation.row_metrics import Rows
from tfzoo.evaluation.scoring import Scorecard, model_rows
from tfzoo.tasks import link_embeddings, recommend
from tfzoo.tasks.heads.link import Links

# Recall is measured for at most this many sources, as each is scored against every target.
_RECALL_SOURCES = 2000
_RECALL_AT = 10


def scores(data: LinkData, model: tasks.GraphModel, parts: Sequence[str]) -> dict[str, Scorecard]:
    """Also the share of a part's links that are among their source's recommendations."""
    found = model_rows(data, model, parts)
    for part in parts:
        rows = getattr(data.split, part)
        links = data.pairs[rows[data.labels[rows, 0] == 1]]
        if data.relation.undirected:
            links = np.concatenate([links, links[:, ::-1]])
        seeds = np.sort(
            np.random.default_rng(0).permutation(np.unique(links[:, 0]))[:_RECALL_SOURCES]
        )
        links = links[np.isin(links[:, 0], seeds)]
        offered = recommend(model, data.graph, seeds, _RECALL_AT).nodes
        is_found = (offered[np.searchsorted(seeds, links[:, 0])] == links[:, 1:]).any(axis=1)
        overall = {**found[part].overall, f"recall_at_{_RECALL_AT}": is_found.mean()}
        found[part] = dataclasses.replace(found[part], overall=overall)
    return found


def baselines(data: LinkData, part: str) -> dict[str, Scorecard]:
    """A pair is as likely as its two ends are popular in the training graph."""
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


def outputs(data: LinkData, model: tasks.GraphModel) -> dict[str, Any]:
    """The embeddings, with every known edge carrying messages."""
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
    """`recommend` for the sources in `ids`, or all, given the `names` of sources and targets."""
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
