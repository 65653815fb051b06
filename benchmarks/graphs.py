"""Seeded random graphs, as `source` and `target` arrays sorted by target."""

import numpy as np

from benchmarks.row import Arrays


def undirected(first: np.ndarray, second: np.ndarray, nodes: int) -> Arrays:
    """Both directions of each pair, once, without self-loops."""
    first, second = first[first != second], second[first != second]
    keys = np.unique(np.concatenate([first * nodes + second, second * nodes + first]))
    return {"source": keys % nodes, "target": keys // nodes}


def power_law(nodes: int, pairs: int) -> Arrays:
    """One end of each pair is uniform and the other heavy-tailed; ids carry no locality."""
    rng = np.random.default_rng(0)
    popularity = rng.permutation((np.arange(nodes) + 10.0) ** -0.7)
    popular = rng.choice(nodes, pairs, p=popularity / popularity.sum())
    return undirected(popular, rng.integers(nodes, size=pairs), nodes)


def hubs(count: int, neighbours: int) -> Arrays:
    """The first `count` nodes are each linked to all the others."""
    hub, other = np.divmod(np.arange(count * neighbours), neighbours)
    return undirected(hub, other + count, count + neighbours)


def grid(side: int) -> Arrays:
    """A square lattice."""
    cells = np.arange(side**2).reshape(side, side)
    first = np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()]
    return undirected(first, np.r_[cells[1:].ravel(), cells[:, 1:].ravel()], side**2)


def communities(nodes: int, count: int, pairs: int) -> Arrays:
    """Nine in ten pairs are within one of `count` groups, whose members' ids are scattered."""
    rng = np.random.default_rng(0)
    first, second = rng.integers(nodes, size=(2, pairs))
    second = np.where(rng.random(pairs) < 0.9, second - second % count + first % count, second)
    return undirected(first, second, nodes)
