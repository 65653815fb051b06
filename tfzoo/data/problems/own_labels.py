"""The labels and masks that networkx graphs and PyG-style objects carry themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow_gnn as tfgnn

from tfzoo.errors import InputError
from tfzoo.graphs.foreign import MASKS, attribute, is_networkx, is_one_graph


def members_of(given: Any) -> list[Any]:
    """One graph or several, as a list."""
    return [given] if is_one_graph(given) or not hasattr(given, "__iter__") else list(given)


def _on_nodes(member: Any, name: str, node_set: str) -> Any:
    if isinstance(member, tfgnn.GraphTensor):
        return None
    if is_networkx(member):
        values = [value for _, value in member.nodes(data=name)]
        return values if any(value is not None for value in values) else None
    return attribute(member[node_set] if hasattr(member, "edge_types") else member, name)


def _complete(each: list[Any]) -> list[Any]:
    for number, labels in enumerate(each):
        if labels is None:
            raise InputError(f"Give the labels: graph {number} has no attribute y.")
    return each


def node_labels(members: Sequence[Any], node_set: str) -> list[Any]:
    """Each graph's `y` on its nodes."""
    return _complete([_on_nodes(member, "y", node_set) for member in members])


def graph_labels(members: Sequence[Any]) -> np.ndarray:
    """Each graph's own `y`, a row a graph."""
    each = [own.graph.get("y") if is_networkx(own) else attribute(own, "y") for own in members]
    if getattr(members[0], "ptr", None) is not None:
        return np.concatenate(_complete(each))
    rows = [np.ravel(labels) for labels in _complete(each)]
    if len({len(row) for row in rows}) > 1:
        raise InputError("The graphs' y differ in length. For labels on nodes, use node_data.")
    return np.stack(rows)[:, 0] if len(rows[0]) == 1 else np.stack(rows)


def node_masks(members: Sequence[Any], node_set: str) -> list[np.ndarray] | None:
    """The graphs' train_mask, val_mask and test_mask, joined; None if they have none."""
    masks = {name: [_on_nodes(member, name, node_set) for member in members] for name in MASKS}
    if all(own is None for each in masks.values() for own in each):
        return None
    for name, each in masks.items():
        if any(own is None for own in each):
            raise InputError(f"There are masks, but a graph has no {name}. Give a split.")
    return [np.concatenate(each).astype(bool) for each in masks.values()]
