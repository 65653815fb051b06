"""tfzoo, through `data.examples`, `graphs.merge` and the reader behind `--tu`."""

from pathlib import Path

import numpy as np
import tensorflow_gnn as tfgnn

import tfzoo
from benchmarks.row import Arrays, Work, looped
from benchmarks.suites.loaders import tu_folder
from benchmarks.suites.whole_graphs import BATCH_SIZE, each_graph
from benchmarks.tf_tools import drawing
from tfzoo import graphs
from tfzoo.data import graph_data
from tfzoo.data.formats.tu import tu_format


def batches(arrays: Arrays, mode: str) -> Work:
    whole = tfzoo.graph(arrays["x"], arrays["source"], arrays["target"])
    merged = graphs.cut_into_graphs(whole, arrays["sizes"])
    data = graph_data(merged, arrays["labels"], batch_size=BATCH_SIZE)
    examples = data.examples(np.arange(len(data.labels)), training=True)
    return drawing(examples, mode, len(examples))


def merge(arrays: Arrays, mode: str) -> Work:
    each = [tfzoo.graph(x, *edges) for x, edges, _ in each_graph(arrays)]
    return looped(lambda: graphs.merge(each))


def read(arrays: Arrays, mode: str) -> Work:
    folder = tu_folder(arrays)

    def with_one_hot_labels() -> tfgnn.GraphTensor:
        raw = tu_format.read_tu(Path(folder.name))
        sets = {**raw.node_sets, **raw.edge_sets}
        return tu_format.with_states(raw, {k: tu_format.layout_of(sets[k], False) for k in sets})

    return looped(with_one_hot_labels)
