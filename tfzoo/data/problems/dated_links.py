"""Holding out the latest links."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.problems.pairs import edge_pairs, pair_groups, some_edges
from tfzoo.errors import InputError, check_choice
from tfzoo.tasks.heads.pairs import Relation


def checked_times(
    graph: tfgnn.GraphTensor, relation: Relation, times: Any
) -> dict[str, np.ndarray]:
    """Float64 times by edge set.

    Args:
      graph: With all edges.
      relation: The edge set to split.
      times: `[edges]` numbers for it, or such arrays by edge set.
    """
    given = times if isinstance(times, Mapping) else {relation.edge_set: times}
    check_choice("dated edge set", relation.edge_set, given)
    arrays = {}
    for name, own in given.items():
        check_choice("edge set", name, graph.edge_sets)
        count = int(graph.edge_sets[name].total_size)
        arrays[name] = np.asarray(own).astype(np.float64)
        if arrays[name].shape != (count,) or np.any(pd.isna(own)):
            raise InputError(f"times needs a number for each of the {count} edges of {name}.")
    return arrays


def split_by_time(
    graph: tfgnn.GraphTensor,
    relation: Relation,
    times: Mapping[str, np.ndarray],
    given: np.ndarray,
    fractions: tuple[float, float],
) -> tuple[np.ndarray, tfgnn.GraphTensor, tuple[str, ...]]:
    """Each edge's part, the graph without what other dated edge sets gain from then on, and a note.

    Validation and test each begin at one time for all. Between two node sets, that can leave
    mostly links of users who have no past, which would judge no recommender. Then each user's own
    latest links are held out.

    Args:
      graph: With all edges.
      relation: The edge set to split.
      times: From `checked_times`.
      given: `[edges]` parts. Unless some are for validation, those in training are split.
      fractions: The shares of the links for validation and for test.
    """
    own = times[relation.edge_set]
    edges = edge_pairs(graph, relation.edge_set)
    parts = given.copy()
    notes: tuple[str, ...] = ()
    is_by_user = False
    if not (given == 1).any():
        free = given == 0
        rows = pd.DataFrame({"user": edges[free, 0], "time": own[free]})
        links = rows.groupby(pair_groups(relation, edges[free])).min()
        parts[free] = np.searchsorted(_starts(links["time"], fractions), own[free], "right")
        notes = ("The latest links are held out.",)
        has_past = np.isin(edges[free & (parts > 0), 0], edges[parts == 0, 0])
        if relation.source != relation.target and has_past.mean() < 0.5:
            by_user = _parts_by_user(rows, links, fractions)
            if is_by_user := set(by_user) == set(parts[free]):
                parts[free] = by_user
                notes = (
                    f"Each {relation.source}'s own latest links are held out, as only "
                    f"{has_past.mean():.0%} of the latest of all are by one with earlier links.",
                )
    starts = np.full(int(graph.node_sets[relation.source].total_size), np.inf)
    is_held = (parts == 1) | (parts == 2)
    np.minimum.at(starts, edges[is_held, 0], own[is_held])
    earlier = {}
    for name in times.keys() - {relation.edge_set}:
        sets = graphs.ends(graph, name)
        start = starts.min()
        if is_by_user and relation.source in sets:
            start = starts[edge_pairs(graph, name)[:, np.equal(sets, relation.source)]].min(axis=1)
        earlier[name] = some_edges(graph, name, np.flatnonzero(times[name] < start))
    return parts, graphs.with_sets(graph, edge_sets=earlier), notes


def _parts_by_user(
    rows: pd.DataFrame, links: pd.DataFrame, fractions: tuple[float, float]
) -> np.ndarray:
    """A user's first link is always in training, and their links of one time are in one part."""
    times = links.groupby("user")["time"]
    earlier = times.rank(method="min") - 1
    place = ((earlier + 0.5) / times.transform("size")).where(earlier > 0, -1)
    parts = np.zeros(len(rows), np.int8)
    for share in (sum(fractions), fractions[1]):
        starts = links[place >= 1 - share].groupby("user")["time"].min()
        parts += (rows["time"] >= rows["user"].map(starts)).to_numpy()
    return parts


def _starts(times: pd.Series, fractions: tuple[float, float]) -> np.ndarray:
    """The times at which validation and test begin. Every part has at least one time."""
    distinct, counts = np.unique(times, return_counts=True)
    shares = [sum(fractions), fractions[1]][: 1 + (fractions[1] > 0)]
    if len(distinct) <= len(shares):
        raise InputError(
            f"A split by time needs new links at {len(shares) + 1} different times or more, not "
            f"{len(distinct)}."
        )
    from_then_on = counts[::-1].cumsum()[::-1] / len(times)
    places = [0]
    for number, share in enumerate(shares):
        nearest = int(abs(from_then_on - share).argmin())
        places.append(min(max(nearest, places[-1] + 1), len(distinct) - len(shares) + number))
    return distinct[places[1:]]
