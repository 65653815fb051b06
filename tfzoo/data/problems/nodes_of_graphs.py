"""Labels on the nodes of many graphs, for a model that is to serve new graphs."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo import graphs
from tfzoo.data.labels import is_labelled, labels_and_kind
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.weights import LabelledData
from tfzoo.data.splits import Split, SplitLike, check_no_seed, random_split
from tfzoo.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NodesOfGraphsData(BatchedData, LabelledData):
    """Rows are the nodes of the merged `graph`, and a step is `batch_size` whole graphs."""

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        node_set = self.spec.node_set
        sizes = self.graph.node_sets[node_set].sizes.numpy()
        rows = graphs.node_numbers("rows", np.sort(rows) if training else rows, sizes.sum()).numpy()
        owner = np.searchsorted(sizes.cumsum(), rows, side="right")
        # Each run of rows of one graph is a member of a mini-batch, which keeps the rows' order.
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        runs = tf.RaggedTensor.from_row_starts(tf.range(len(rows)), starts)
        run_graphs = tf.constant(owner[starts], tf.int32)
        within_graph = tf.constant(rows - (sizes.cumsum() - sizes)[owner], tf.int32)
        labels, weights = map(tf.constant, self.labels_and_weights(rows, training))
        collection = graphs.GraphCollection(self.preprocessed)

        def example(members: tf.Tensor) -> tuple:
            which = tf.gather(run_graphs, members)
            chosen = tf.gather(runs, members)
            first = tf.cumsum(tf.gather(sizes, which), exclusive=True)
            seeds = tf.gather(within_graph, chosen.values) + tf.gather(first, chosen.value_rowids())
            graph = graphs.with_readout(collection.take(which), {graphs.SEED: (node_set, seeds)})
            return graph, tf.gather(labels, chosen.values), tf.gather(weights, chosen.values)

        return graphs.MiniBatches(self.batches_of(len(starts), training), example)


def split_by_graph(
    labels: Any,
    sizes: np.ndarray,
    split: SplitLike | None,
    kind: str | None,
    names: Sequence[str] | None,
    seed: int,
) -> Split:
    """The labelled nodes, with those of one graph in one part.

    Args:
      labels: Of all nodes, as `labels_and_kind` takes them.
      sizes: Each graph's count of nodes.
      split: Of the graphs; by default 60 / 20 / 20 % of those that have a label.
      kind: See `labels_and_kind`.
      names: Likewise.
      seed: For the default split.
    """
    known = is_labelled(labels_and_kind(labels, kind, names)[0])
    if len(known) != sizes.sum():
        raise InputError(f"There are {len(known)} labels for {sizes.sum()} nodes.")
    owner = np.repeat(np.arange(len(sizes)), sizes)
    if split is None:
        split = random_split(np.unique(owner[known]), seed=seed)
    else:
        check_no_seed(seed, "the split is given")
    parts = Split.of(split, len(sizes), "graph").numbers(len(sizes))
    return Split.from_numbers(np.where(known, parts[owner], -1))
