"""The Weisfeiler-Lehman test, which bounds what message passing can tell apart."""

import itertools

import numpy as np
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import check_at_least
from tfzoo.graphs.features import has_states, states
from tfzoo.graphs.structure import only_sets
from tfzoo.ops.keys import edge_keys


def wl_colors(
    graph: tfgnn.GraphTensor, rounds: int | None = None, *, use_states: bool = True
) -> np.ndarray:
    """`[rounds + 1, nodes]`: each node's colour at the start and after each round.

    Two nodes keep one colour if their senders have the same colours, counted with repeats. The
    comparison is exact, without hashing. Colours are numbered from 0 in each round and are
    comparable between merged graphs. Edge weights and features play no part.

    Args:
      graph: With one node set and one edge set.
      rounds: By default, as many as still split a colour.
      use_states: Whether nodes with different states start with different colours.
    """
    if rounds is not None:
        check_at_least(0, rounds=rounds)
    x, source, target = _arrays(graph, use_states)
    history = [_numbered(x)]
    while rounds is None or len(history) <= rounds:
        colors = _refined(history[-1], source, target)
        if rounds is None and _count(colors) == _count(history[-1]):
            break
        history.append(colors)
    return np.array(history)


def wl_distinguishes(
    first: tfgnn.GraphTensor,
    second: tfgnn.GraphTensor,
    rounds: int | None = None,
    *,
    use_states: bool = True,
) -> bool:
    """True proves that two graphs are not isomorphic. False leaves it open.

    The options are those of `wl_colors`.

    Args:
      first: A homogeneous graph.
      second: Another.
      rounds: Of refinement; by default until the colours are stable.
      use_states: Whether the nodes' states are their first colours.
    """
    if rounds is not None:
        check_at_least(0, rounds=rounds)
    (x, *ends) = _arrays(first, use_states)
    (other_x, *other_ends) = _arrays(second, use_states)
    if x.shape != other_x.shape:
        return len(x) + len(other_x) > 0
    source, target = (np.r_[a, b + len(x)] for a, b in zip(ends, other_ends, strict=True))
    colors = _numbered(np.r_[x, other_x])
    before = -1
    for done in itertools.count():
        if not np.array_equal(np.sort(colors[: len(x)]), np.sort(colors[len(x) :])):
            return True
        if done == rounds or _count(colors) == before:
            break
        colors, before = _refined(colors, source, target), _count(colors)
    return False


def _arrays(graph: tfgnn.GraphTensor, use_states: bool) -> tuple[np.ndarray, ...]:
    node_set, edge_set = only_sets(graph, "The Weisfeiler-Lehman test")
    nodes = graph.node_sets[node_set]
    edges = graph.edge_sets[edge_set].adjacency
    x = np.zeros((int(nodes.total_size), 1))
    if use_states and has_states(nodes):
        x = ops.to_dense(states(nodes)).numpy()
    return x, edges.source.numpy(), edges.target.numpy()


def _count(colors: np.ndarray) -> int:
    return int(colors.max(initial=-1)) + 1


def _numbered(rows: np.ndarray) -> np.ndarray:
    """Each row's rank among the distinct ones. Rows sort far faster as strings of bytes."""
    if rows.dtype.kind != "u":
        rows = _as_ordered_bits(rows)
    if not rows.size:
        return np.zeros(len(rows), np.intp)
    rows = np.ascontiguousarray(rows, rows.dtype.newbyteorder(">"))
    return np.unique(rows.view(f"V{rows[0].nbytes}").reshape(-1), return_inverse=True)[1]


def _as_ordered_bits(x: np.ndarray) -> np.ndarray:
    """Unsigned integers that compare as `x` does."""
    # Adding zero makes -0.0 the same as 0.0.
    x = x + np.float32(0) if x.dtype.kind not in "ib" else x.astype(np.int64)
    bits = x.view(f"i{x.itemsize}")
    if x.dtype.kind == "f":
        np.bitwise_xor(bits, np.iinfo(bits.dtype).max, out=bits, where=bits < 0)
    bits ^= np.iinfo(bits.dtype).min
    return bits.view(f"u{x.itemsize}")


def _refined(colors: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One round. Nodes of one degree have signatures of one length, which make a table."""
    received = np.sort(edge_keys(colors[source], target)).astype(np.uint32)
    degree = np.bincount(target, minlength=len(colors))
    first_edge = degree.cumsum() - degree
    by_degree = np.argsort(degree, kind="stable")
    degrees, starts = np.unique(degree[by_degree], return_index=True)
    result = np.zeros_like(colors)
    used = 0
    for length, nodes in zip(degrees, np.split(by_degree, starts[1:]), strict=False):
        senders = received[first_edge[nodes, None] + np.arange(length)]
        result[nodes] = used + _numbered(np.c_[colors[nodes].astype(np.uint32), senders])
        used = _count(result[nodes])
    return result
