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
