"""Graph classification: epochs with shuffling and batching included, and served predictions."""

import itertools
from collections.abc import Iterator

import numpy as np

from benchmarks.row import Arrays, Row

BATCH_SIZE = 128
UNITS = 64
DEPTH = 3
CLUSTERS = (16, 4)
DIFFPOOL_DEPTH = 2
RATIO = 0.5


def _collection(sizes: np.ndarray, labels: int, shortcuts: float) -> Arrays:
    """Chains with one-hot nodes, and `shortcuts` further edges a node."""
    rng = np.random.default_rng(0)
    ends = np.repeat(sizes.cumsum(), sizes)
    nodes = np.arange(len(ends))
    extra = rng.integers(len(nodes), size=int(shortcuts * len(nodes)))
    one = np.r_[nodes, extra]
    other = np.r_[nodes + 1, extra + rng.integers(2, 7, len(extra))]
    pairs = np.c_[one, other][other < ends[one]]
    target, source = np.unique(np.r_[pairs, pairs[:, ::-1]], axis=0).T
    return {
        "x": np.eye(labels, dtype=np.float32)[rng.integers(labels, size=len(nodes))],
        "source": source,
        "target": target,
        "sizes": sizes,
        "labels": rng.integers(2, size=len(sizes)),
    }


def molecules() -> Arrays:
    """NCI1's size: 4,110 graphs of 30 nodes on average, and 111 at most."""
    sizes = np.random.default_rng(0).lognormal(3.33, 0.42, 4110).clip(3, 111)
    return _collection(sizes.astype(int), labels=37, shortcuts=0.135)


def proteins() -> Arrays:
    """PROTEINS' size: 1,113 graphs of 39 nodes on average, and 620 at most."""
    sizes = np.random.default_rng(0).lognormal(3.35, 0.88, 1113).clip(4, 620)
    return _collection(sizes.astype(int), labels=3, shortcuts=1.1)


def each_graph(arrays: Arrays) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """The states, the `[2, edges]` sources and targets, and the label of each graph."""
    edges = np.stack([arrays["source"], arrays["target"]])
    starts = np.r_[0, arrays["sizes"].cumsum()]
    cuts = itertools.pairwise(edges[1].searchsorted(np.array(starts)))
    for (start, end), (first, last), label in zip(
        itertools.pairwise(starts), cuts, arrays["labels"], strict=True
    ):
        yield arrays["x"][start:end], edges[:, first:last] - start, int(label)


_OURS = {"tfzoo": ["default", "threads=1", "one_thread"]}
_GIN = {**_OURS, "pyg": ["default", "compiled"]}
_ALL = {**_GIN, "tfgnn": ["one_thread"], "dgl": ["default"]}
_BESIDE_PYG = {**_OURS, "pyg": ["default"]}

ROWS = [
    Row("gin_nci1_epoch", "epoch", molecules, _ALL, 3, {"model": "gin"}),
    Row("diffpool_proteins_epoch", "epoch", proteins, _BESIDE_PYG, 1, {"model": "diffpool"}),
    Row("sagpool_proteins_epoch", "epoch", proteins, _BESIDE_PYG, 5, {"model": "sagpool"}),
    Row("gin_served_1_graph", "served", molecules, _BESIDE_PYG, 1000, {"count": 1}),
    Row("gin_served_128_graphs", "served", molecules, _GIN, 200, {"count": BATCH_SIZE}),
]
