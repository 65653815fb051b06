"""The steps by which a table model sees its edges: direction, counts, columns and labels."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.stats
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.formats.tables.targets import Labels
from tfzoo.data.problems.node import showing_labels
from tfzoo.data.problems.pairs import edge_pairs
from tfzoo.errors import InputError
from tfzoo.graphs.transforms.neighbor_labels import KNOWN_LABEL, NEIGHBOR_LABELS
from tfzoo.ops.keys import edge_keys

Step = dict[str, Any]

_MOST_CLASSES = 256
_VALUE_CLASSES = 8
# Neighbours' labels are read if they correlate this well with a node's own, and beyond chance.
_TELLING = 0.3
# Of edges in an undirected list, fewer than this share are written both ways by accident.
_RETURNED = 0.05
_BY_CHANCE = 1e-4


def _has_direction(
    graph: tfgnn.GraphTensor, name: str, has_columns: bool, labels: np.ndarray | None
) -> bool:
    """Whether a list's direction is more than the way that its pairs happen to be written.

    It is not if every edge is there both ways, or all follow the order of the nodes. Otherwise it
    is if the edges have columns, if many are returned, or if it tells of the training labels.
    """
    pairs = edge_pairs(graph, name)
    source, target = pairs[pairs[:, 0] != pairs[:, 1]].T
    if not len(source) or not 0.01 < np.mean(source < target) < 0.99:
        return False
    returned = _share_returned(source, target)
    if has_columns or returned > _RETURNED or labels is None:
        return has_columns or _RETURNED < returned < 1
    into, out = (np.bincount(end, minlength=len(labels)) for end in (target, source))
    rows = np.flatnonzero(~np.isnan(labels) & (into + out > 0))
    balance = (into - out)[rows] / np.sqrt((into + out)[rows])
    groups = [own for _, own in pd.Series(balance).groupby(labels[rows])]
    is_testable = 1 < len(groups) < len(rows) and np.ptp(balance) > 0
    return bool(is_testable and scipy.stats.kruskal(*groups).pvalue < _BY_CHANCE)


def _share_returned(source: np.ndarray, target: np.ndarray) -> float:
    return np.isin(edge_keys(target, source), edge_keys(source, target)).mean()


def is_listed_both_ways(graph: tfgnn.GraphTensor, name: str) -> bool:
    """Whether nearly every edge of the set `name` has its reverse in the raw `graph`."""
    return _share_returned(*edge_pairs(graph, name).T) > 1 - _RETURNED


def training_classes(labels: Labels, train: np.ndarray) -> np.ndarray:
    """Each training row's class, or the eighth that its first value is in; NaN for other rows.

    Args:
      labels: Of nodes.
      train: Their training rows.
    """
    values = pd.Series(labels.values.reshape(len(labels.values), -1)[train, 0], dtype=float)
    found = np.full(len(labels.values), np.nan)
    found[train] = (
        values if labels.kind == "class" else np.ceil(_VALUE_CLASSES * values.rank(pct=True))
    )
    return found


def summary_steps(
    graph: tfgnn.GraphTensor,
    with_columns: set[str],
    directed: bool | None,
    classes: Mapping[str, np.ndarray],
) -> tuple[list[Step], list[Step], list[str]]:
    """The "edge_summary" steps before edges go both ways, those after, and what they are about.

    Args:
      graph: Raw.
      with_columns: The edge sets that have encoded columns or weights.
      directed: As for `from_tables`.
      classes: The `training_classes` of the node set that has labels, if one does.
    """
    before: list[Step] = []
    after: list[Step] = []
    by_direction = []
    for name in graphs.non_auxiliary(graph.edge_sets):
        step = {"name": "edge_summary", "edge_set": name}
        is_within = len({*graphs.ends(graph, name)}) == 1
        if is_within and not directed:
            # Counted once edges go both ways, a pair is one neighbour however it is listed.
            after.append({**step, "states": False})
        labels = classes.get(graphs.ends(graph, name)[0])
        is_open = is_within and directed is None
        if (
            not is_within
            or directed
            or (is_open and _has_direction(graph, name, name in with_columns, labels))
        ):
            before += [{**step, "end": end} for end in ("source", "target")]
            by_direction += [name] * (is_within and not directed)
        elif name in with_columns:
            before.append({**step, "end": "either"})
    notes = [
        f"Incoming and outgoing {name} are counted apart. "
        "If their direction means nothing, give --nodirected."
        for name in by_direction
    ]
    return before, after, notes


def with_known_labels(data: Data, is_required: bool) -> Data:
    """A node task whose model may read the training labels of each node's neighbours.

    Unless `is_required`, that is only where it is safe and of use: validation nodes have labelled
    neighbours about as often as training nodes do, and those labels tell of a node's own.

    Args:
      data: From tables.
      is_required: Whether to raise if it cannot be done.
    """
    spec = data.spec
    target = spec.target
    sets = [graphs.ends(data.graph, name) for name in data.graph.edge_sets]
    step: Step = {"name": "neighbor_labels", "node_set": spec.node_set}
    is_class = target.kind == "class" and len(target.names) <= _MOST_CLASSES
    is_value = target.kind == "values" and len(target.names) == 1
    is_free = KNOWN_LABEL not in data.graph.node_sets[spec.node_set].features
    if not (
        spec.task == "node" and (is_class or is_value) and is_free and (spec.node_set,) * 2 in sets
    ):
        if is_required:
            raise InputError(
                "known_labels is for one column of classes or values, on nodes that have edges "
                "among themselves."
            )
        return data
    labels = data.labels.ravel()
    if is_class:
        step["classes"] = list(target.names)
    else:
        levels = np.arange(1, _VALUE_CLASSES) / _VALUE_CLASSES
        step["quantiles"] = np.unique(np.quantile(labels[data.split.train], levels)).tolist()
        labels = np.searchsorted(step["quantiles"], labels)
    graph = showing_labels(data.graph, spec, data.labels, data.split.train)
    shares = graphs.apply_steps(graph, [step]).node_sets[spec.node_set][NEIGHBOR_LABELS].numpy()
    if not (is_required or _is_telling(data, shares, labels)):
        return data
    spec = dataclasses.replace(
        spec, schema=graphs.schema_of(graph), transforms=(step, *spec.transforms)
    )
    note = (
        "The model reads the labels of a node's neighbours, never its own; here those of training."
    )
    return dataclasses.replace(data, spec=spec, graph=graph, notes=(*data.notes, note))


def _is_telling(data: Data, shares: np.ndarray, labels: np.ndarray) -> bool:
    has_any = shares.sum(axis=1) > 0
    train = data.split.train[has_any[data.split.train]]
    if (
        len(train) < 30
        or has_any[data.split.validation].mean() < has_any[data.split.train].mean() / 2
    ):
        return False
    own = np.eye(shares.shape[1])[labels[train]]
    x, y = (
        part - part.mean(axis=0)
        for part in (own, shares[train] / shares[train].sum(axis=1, keepdims=True))
    )
    correlation = abs((x * y).sum()) / (np.linalg.norm(x) * np.linalg.norm(y) or 1)
    return bool(correlation > max(_TELLING, 4 / np.sqrt(len(train))))
