"""GraphTensors from networkx graphs and PyG-style objects, which are read by their attributes."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow_gnn as tfgnn

from tfzoo.errors import InputError
from tfzoo.graphs.batching import cut_into_graphs, merge
from tfzoo.graphs.build import graph, node_numbers
from tfzoo.graphs.heterogeneous import heterogeneous_graph
from tfzoo.graphs.names import WEIGHT

MASKS = ("train_mask", "val_mask", "test_mask")


class _Arrays(NamedTuple):
    """The arguments of `graph`. None stands for ones."""

    nodes: int
    x: np.ndarray | None
    ends: np.ndarray
    weight: np.ndarray | None
    edge_features: np.ndarray | None


def is_networkx(given: Any) -> bool:
    """Whether this is one networkx graph."""
    return hasattr(given, "is_multigraph")


def is_one_graph(given: Any) -> bool:
    """Whether `as_graph` takes this as one graph, and not as a list of them."""
    if isinstance(given, tfgnn.GraphTensor) or is_networkx(given):
        return True
    # A PyG data set answers for its graphs' attributes too.
    is_data_set = hasattr(given, "indices")
    return not is_data_set and (hasattr(given, "edge_types") or hasattr(given, "edge_index"))


def as_graph(given: Any) -> tfgnn.GraphTensor:
    """One GraphTensor from a graph of another library, or from a list of graphs, merged.

    A PyG-style object gives `x` (or else `pos`), `edge_index`, `edge_weight` and `edge_attr`; a
    `HeteroData` gives those of each type. A networkx graph gives its nodes' attribute `x`, or
    else all their numeric ones in the order of their names, and likewise its edges' `edge_attr`
    beside their `weight`. An undirected edge is listed in both directions, first all one way.
    Nodes without features get a one. `y` and the masks are never features, and a warning names
    whatever else is left out.

    Args:
      given: A GraphTensor, a networkx graph or a PyG-style object; or a list of any of these.

    Example:
      >>> import networkx as nx
      >>> merged = tfzoo.graphs.as_graph([nx.path_graph(3), nx.cycle_graph(4)])
      >>> merged.edge_sets["edges"].sizes.numpy().tolist()
      [4, 8]
    """
    if isinstance(given, tfgnn.GraphTensor):
        return given
    members = [given] if is_one_graph(given) or not isinstance(given, Iterable) else list(given)
    for number, member in enumerate(members):
        if not is_one_graph(member):
            raise InputError(
                f"Graph {number} is a {type(member).__name__}. Give GraphTensors, networkx graphs "
                "or objects with an edge_index; tfzoo.graph builds one from arrays."
            )
    if not members or any(isinstance(member, tfgnn.GraphTensor) for member in members):
        return merge([as_graph(member) for member in members])
    if all(map(is_networkx, members)):
        return _joined(_from_networkx(members))
    if any(map(is_networkx, members)):
        raise InputError("The list mixes networkx graphs with others.")
    if hasattr(members[0], "edge_types"):
        return merge([_from_typed(member) for member in members])
    whole = _joined([_from_attributes(member) for member in members])
    starts = [attribute(member, "ptr") for member in members]
    if any(own is None for own in starts):
        return whole
    return cut_into_graphs(whole, np.concatenate([np.diff(np.asarray(own)) for own in starts]))


def attribute(holder: Any, name: str) -> np.ndarray | None:
    """An attribute of a PyG-style object as an array; None if it has none."""
    value = getattr(holder, name, None)
    if value is not None and hasattr(value, "detach"):
        value = value.detach().cpu()
    return None if value is None else np.asarray(value)


def _warn(left_out: Iterable[str], way_out: str) -> None:
    if names := sorted(map(str, left_out)):
        warnings.warn(f"Attributes left out: {', '.join(names)}. {way_out}", stacklevel=2)


def _node_states(holder: Any) -> np.ndarray | None:
    x = attribute(holder, "x")
    position = attribute(holder, "pos")
    _warn(["pos"] * (x is not None and position is not None), "Append it to x to use it.")
    return position if x is None else x


def _node_count(holder: Any, x: np.ndarray | None) -> int:
    count = getattr(holder, "num_nodes", None) if x is None else len(x)
    if count is None:
        raise InputError("A graph without x needs num_nodes.")
    return int(count)


def _edge_index(holder: Any) -> np.ndarray:
    ends = attribute(holder, "edge_index")
    if ends is None or ends.ndim != 2 or len(ends) != 2:
        raise InputError(
            f"edge_index must be [2, edges], not of shape {getattr(ends, 'shape', None)}."
        )
    return ends


def _from_attributes(holder: Any) -> _Arrays:
    x = _node_states(holder)
    on_edges = [attribute(holder, name) for name in ("edge_weight", "edge_attr")]
    return _Arrays(_node_count(holder, x), x, _edge_index(holder), *on_edges)


def _from_typed(holder: Any) -> tfgnn.GraphTensor:
    nodes = {}
    for name in holder.node_types:
        x = _node_states(holder[name])
        nodes[name] = _node_count(holder[name], x) if x is None else x
    relations = [relation for _, relation, _ in holder.edge_types]
    edges = {}
    for key in holder.edge_types:
        source, target = _edge_index(holder[key])
        features = {
            feature: np.float32(values)
            for feature, name in ((WEIGHT, "edge_weight"), (tfgnn.HIDDEN_STATE, "edge_attr"))
            if (values := attribute(holder[key], name)) is not None
        }
        name = key[1] if relations.count(key[1]) == 1 else "_".join(key)
        edges[name] = (key[0], source, key[2], target, features)
    return heterogeneous_graph(nodes, edges)


def _from_networkx(members: Sequence[Any]) -> list[_Arrays]:
    node_rows = [own for member in members for _, own in member.nodes(data=True)]
    edge_rows = [own for member in members for *_, own in member.edges(data=True)]
    x = _matrix(node_rows, "x", "node")
    edge_features = _matrix(edge_rows, "edge_attr", "edge")
    is_weighted = any(WEIGHT in own for own in edge_rows)
    weight = np.array([own.get(WEIGHT, 1) for own in edge_rows]) if is_weighted else None
    found = []
    first_node = first_edge = 0
    for member in members:
        number = {node: at for at, node in enumerate(member)}
        ends = np.array([[number[a], number[b]] for a, b in member.edges()], int).reshape(-1, 2).T
        back = np.flatnonzero((ends[0] != ends[1]) & (not member.is_directed()))
        rows = first_edge + np.r_[np.arange(ends.shape[1]), back]
        own_x = None if x is None else x[first_node : first_node + len(member)]
        on_edges = [None if values is None else values[rows] for values in (weight, edge_features)]
        found.append(_Arrays(len(member), own_x, np.c_[ends, ends[::-1, back]], *on_edges))
        first_node += len(member)
        first_edge += ends.shape[1]
    return found


def _matrix(rows: Sequence[dict], preferred: str, what: str) -> np.ndarray | None:
    """The numeric attributes of all nodes or edges, side by side."""
    names = {name for own in rows for name in own} - {"y", *MASKS}
    names -= {WEIGHT} if what == "edge" else set()
    columns = {}
    for name in [preferred] if preferred in names else sorted(names, key=str):
        try:
            values = np.array([own.get(name) for own in rows])
        except ValueError:
            continue
        if values.dtype.kind in "biuf":
            columns[name] = values.reshape(len(rows), -1)
    if preferred in names and not columns:
        raise InputError(f"The attribute {preferred!r} needs equally many numbers on each {what}.")
    _warn(names - columns.keys(), "from_networkx encodes attributes of any kind.")
    return np.hstack(list(columns.values())) if columns else None


def _joined(members: Sequence[_Arrays]) -> tfgnn.GraphTensor:
    def column(field: str) -> np.ndarray | None:
        parts = [getattr(member, field) for member in members]
        shapes = [None if part is None else part.shape[1:] for part in parts]
        for number, (member, part) in enumerate(zip(members, parts, strict=True)):
            rows = member.nodes if field == "x" else member.ends.shape[1]
            if shapes[number] != shapes[0]:
                raise InputError(
                    f"Graphs differ in their {field}: graph {number} has the width "
                    f"{shapes[number]}, and the first {shapes[0]}."
                )
            if part is not None and len(part) != rows:
                raise InputError(
                    f"Graph {number} has {len(part)} rows of {field} for {rows} edges."
                )
        return None if parts[0] is None else np.concatenate(parts)

    sizes = np.array([member.nodes for member in members])
    for number, member in enumerate(members):
        if member.ends.size and not 0 <= member.ends.min() <= member.ends.max() < member.nodes:
            node_numbers(f"The edge_index of graph {number}", member.ends.ravel(), member.nodes)
    starts = sizes.cumsum() - sizes
    source, target = np.hstack([own.ends + at for own, at in zip(members, starts, strict=True)])
    x = column("x")
    x = np.ones(sizes.sum()) if x is None else x
    whole = graph(x, source, target, column("weight"), edge_features=column("edge_features"))
    return whole if len(members) == 1 else cut_into_graphs(whole, sizes)
