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


def split_by_time(
    graph: tfgnn.GraphTensor,
    relation: Relation,
    times: Any,
    given: np.ndarray,
    fractions: tuple[float, float],
) -> tuple[np.ndarray, tfgnn.GraphTensor]:
    """Each edge's part, and the graph without what other dated edge sets gain from then on.

    Edges of the same time are in the same part.

    Args:
      graph: With all edges.
      relation: The edge set to split.
      times: `[edges]` numbers for it, or such arrays by edge set.
      given: `[edges]` parts. Unless some are for validation, those in training are split.
      fractions: The shares of the links for validation and for test.
    """
    times = _checked(graph, times if isinstance(times, Mapping) else {relation.edge_set: times})
    check_choice("dated edge set", relation.edge_set, times)
    own = times.pop(relation.edge_set)
    parts = given.copy()
    if not (given == 1).any():
        free = given == 0
        groups = pair_groups(relation, edge_pairs(graph, relation.edge_set)[free])
        first = pd.Series(own[free]).groupby(groups).min().to_numpy()
        parts[free] = np.searchsorted(_starts(first, fractions), own[free], "right")
    start = own[parts == 1].min()
    earlier = {k: some_edges(graph, k, np.flatnonzero(v < start)) for k, v in times.items()}
    return parts, graphs.with_sets(graph, edge_sets=earlier)


def _checked(graph: tfgnn.GraphTensor, times: Mapping[str, Any]) -> dict[str, np.ndarray]:
    arrays = {}
    for name, own in times.items():
        check_choice("edge set", name, graph.edge_sets)
        count = int(graph.edge_sets[name].total_size)
        arrays[name] = np.asarray(own).astype(np.float64)
        if arrays[name].shape != (count,) or pd.isna(own).any():
            raise InputError(f"times needs a number for each of the {count} edges of {name}.")
    return arrays


def _starts(times: np.ndarray, fractions: tuple[float, float]) -> np.ndarray:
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
