"""Labels on the nodes of a graph whose edges change."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.labels import as_labels, encode_labels, is_labelled, labels_and_kind
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.forecast.series import time_split
from tfzoo.data.problems.weights import ClassWeight, LabelledData
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, check_at_least
from tfzoo.graphs.foreign import is_networkx
from tfzoo.graphs.temporal.snapshots import folded, merged_snapshots, sequence_graph


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SnapshotData(BatchedData, LabelledData):
    """`graph` holds all snapshots, and row `t * nodes + i` is node `i` at time `t`.

    An example is the last `steps` snapshots up to each of `batch_size` times.
    """

    steps: int

    @functools.cached_property
    def _collection(self) -> graphs.GraphCollection:
        return graphs.GraphCollection(graphs.sort_edges(self.graph))

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        nodes = len(self.labels) // int(self.graph.num_components)
        collection = self._collection
        rows = np.asarray(rows, np.int32)
        past = np.arange(1 - self.steps, 1, dtype=np.int32)
        times, first = np.unique(rows // nodes, return_index=True)
        by_time = tf.RaggedTensor.from_row_starts(tf.range(len(rows)), first)
        if (np.diff(rows // nodes) < 0).any():
            raise InputError("Rows of snapshots must be in the order of time.")
        labels, weights = self.labels_and_weights(rows, training)

        def batch(which: tf.Tensor) -> tuple:
            window = tf.reshape(tf.gather(times, which)[:, None] + past, [-1])
            chosen = tf.gather(by_time, which)
            seeds = tf.gather(rows % nodes, chosen.values)
            seeds += nodes * tf.cast(chosen.value_rowids(), tf.int32)
            graph = folded(collection.take(window), self.steps)
            graph = graphs.with_readout(graph, {graphs.SEED: (self.spec.node_set, seeds)})
            return graph, tf.gather(labels, chosen.values), tf.gather(weights, chosen.values)

        dataset = tf.data.Dataset.range(len(times))
        dataset = dataset.shuffle(len(times)) if training else dataset
        batch = tf.autograph.experimental.do_not_convert(batch)
        return graphs.Pipeline(dataset.batch(self.batch_size).map(batch))


def snapshot_data(
    snapshots: Sequence[Any],
    labels: Any,
    *,
    steps: int = 4,
    fractions: Sequence[float] = (0.2, 0.2),
    batch_size: int = 16,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
) -> SnapshotData:
    """A node task on a history of one graph, split by time.

    Args:
      snapshots: Oldest first, with the same nodes and any edges; each as `as_graph` takes it.
      labels: `[snapshots, nodes]` or `[snapshots, nodes, columns]`: what to predict once each
        snapshot is seen. None or NaN where unknown.
      steps: How many of the latest snapshots a prediction reads.
      fractions: The shares of the time that validation and test get, in that order at its end.
      batch_size: Times in one step.
      kind: "class", "labels" or "values", as in `node_data`.
      names: Of the label columns, or of the classes 0, 1, ...
      class_weight: "balanced", or a weight by class; see `LabelledData.weighted`.
      sample_weight: A weight for each snapshot and node, in the loss and the scores.

    Example:
      >>> snapshots = [tfzoo.graph(np.ones(2), [0], [1])] * 10
      >>> len(tfzoo.data.snapshot_data(snapshots, [[0, 1]] * 10, steps=2).split.test)
      4
    """
    check_at_least(1, steps=steps, batch_size=batch_size)
    snapshots = _same_order(snapshots)
    merged = merged_snapshots(snapshots)
    labels = as_labels(labels)
    node_set, _ = graphs.only_sets(merged, "A snapshot")
    shape = len(snapshots), int(merged.node_sets[node_set].sizes[0])
    if labels.shape[:2] != shape:
        raise InputError(f"labels must start with the shape {shape}, not {labels.shape}.")
    labels, kind = labels_and_kind(labels.reshape(-1, *labels.shape[2:]), kind, names)
    rows = np.flatnonzero(is_labelled(labels))
    rows = rows[rows // shape[1] >= steps - 1]
    parts = time_split(len(snapshots), fractions, steps)
    split = Split(*(rows[np.isin(rows // shape[1], times)] for times in parts))
    target, encoded = encode_labels(labels, split.train, kind, names)
    schema = graphs.schema_of(sequence_graph(snapshots[:steps]))
    return SnapshotData(
        spec=graphs.DataSpec(schema, "node", target, node_set),
        graph=merged,
        labels=encoded,
        split=split,
        batch_size=batch_size,
        steps=steps,
    ).weighted(class_weight, sample_weight)


def _same_order(snapshots: Sequence[Any]) -> list[tfgnn.GraphTensor]:
    """As GraphTensors, in which a node has one number throughout."""
    for number, snapshot in enumerate(snapshots):
        if is_networkx(snapshot) and list(snapshot) != list(snapshots[0]):
            raise InputError(f"Snapshot {number} must list the nodes of the first, in its order.")
    return [graphs.as_graph(snapshot) for snapshot in snapshots]
