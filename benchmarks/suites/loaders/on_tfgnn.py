"""Parsed graphs that tf.data shuffles and batches, and TF-GNN merges."""

from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.whole_graphs.on_tfgnn import _examples


def batches(arrays: Arrays, mode: str) -> Work:
    examples = _examples(arrays)
    return looped(lambda: sum(1 for _ in examples))
