"""Parsed graphs that tf.data shuffles and batches, and TF-GNN merges."""

from benchmarks.row import Arrays, Work
from benchmarks.suites.whole_graphs import BATCH_SIZE
from benchmarks.suites.whole_graphs.on_tfgnn import _examples
from benchmarks.tf_tools import drawing


def batches(arrays: Arrays, mode: str) -> Work:
    return drawing(_examples(arrays), mode, -(-len(arrays["sizes"]) // BATCH_SIZE))
