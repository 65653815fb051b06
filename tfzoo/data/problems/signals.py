"""Many signals on the nodes of one graph, each with a label. The edges are held once."""

import dataclasses
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.labels import labelled_rows
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.graph import BATCH_SIZE
from tfzoo.data.problems.weights import ClassWeight, LabelledData
from tfzoo.data.splits import SplitLike
from tfzoo.errors import InputError
from tfzoo.graphs.foreign import is_one_graph


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SignalData(BatchedData, LabelledData):
    """A graph task whose mini-batches repeat the edges of `graph`, which has the first signal.

    Attributes:
      signals: `[signals, nodes, width]`.
    """

    signals: tf.Tensor

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        steps = self.spec.transforms
        if graphs.host_steps(steps):
            raise InputError(
                f"The transform {graphs.host_steps(steps)[-1]['name']} needs all graphs in memory: "
                "use graph_data(signal_graphs(adjacency, signals), labels)."
            )
        numbers = graphs.node_numbers("rows", rows, len(self.labels))
        labels, weights = map(tf.constant, self.labels_and_weights(training=training))
        graph = graphs.sort_edges(self.graph)

        def example(places: tf.Tensor) -> tuple:
            chosen = tf.gather(numbers, places)
            batch = graphs.preprocess(_repeated(graph, tf.gather(self.signals, chosen)), steps)
            return batch, tf.gather(labels, chosen), tf.gather(weights, chosen)

        return graphs.MiniBatches(self.batches_of(len(rows), training), example)

    def fingerprint(self, format_version: int | None = None) -> str:
        digest = int(super().fingerprint(format_version), 16)
        return f"{zlib.crc32(np.asarray(self.signals).data, digest):08x}"


def signal_data(
    adjacency: Any,
    signals: Any,
    labels: Any,
    split: SplitLike | None = None,
    *,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    batch_size: int = BATCH_SIZE,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
    seed: int = 0,
) -> SignalData:
    """A graph task on many signals that share one adjacency: Spektral's mixed mode.

    For labels on each signal's nodes, give `signal_graphs` to `node_data` with a `batch_size`.

    Args:
      adjacency: A square matrix, dense or sparse, whose entry `[i, j]` weighs the edge from `i`
        to `j`; or a graph as `as_graph` takes it, whose own node features are not read.
      signals: `[signals, nodes]` or `[signals, nodes, width]`.
      labels: One row a signal; None or NaN where unknown.
      split: Three lists of signal numbers, or masks; by default 60 / 20 / 20 %.
      kind: "class", "labels" or "values"; see `kind_of` for the default.
      names: Of the label columns, or of the classes 0, 1, ...
      batch_size: Signals in one replica's step.
      class_weight: "balanced", or a weight by class; see `LabelledData.weighted`.
      sample_weight: A weight for each signal, in the loss and the scores.
      seed: For the default split.

    Example:
      >>> data = tfzoo.data.signal_data(np.eye(4, k=1), np.ones([10, 4, 2]), [0, 1] * 5)
      >>> data.spec.task, len(data.split.train)
      ('graph', 6)
    """
    graph, values = _graph_and_signals(adjacency, signals)
    target, encoded, split = labelled_rows(labels, len(values), "signal", split, kind, names, seed)
    (node_set,) = graph.node_sets
    return SignalData(
        spec=graphs.DataSpec(graphs.schema_of(graph), "graph", target, node_set),
        graph=graph,
        labels=encoded,
        split=split,
        batch_size=batch_size,
        signals=values,
        notes=(f"{len(values):,} signals share one graph.",),
    ).weighted(class_weight, sample_weight)


def signal_graphs(adjacency: Any, signals: Any) -> tfgnn.GraphTensor:
    """A graph for each signal, merged, as a model of `signal_data` predicts on them.

    Args:
      adjacency: See `signal_data`.
      signals: `[signals, nodes]` or `[signals, nodes, width]`.

    Example:
      >>> int(tfzoo.data.signal_graphs(np.eye(4, k=1), np.ones([3, 4])).num_components)
      3
    """
    return graphs.with_static_sizes(_repeated(*_graph_and_signals(adjacency, signals)))


def matrix_graph(adjacency: Any, features: Any = None) -> tfgnn.GraphTensor:
    """The graph of a square matrix. Without `features`, each node has its own one-hot.

    Args:
      adjacency: Entry `[i, j]` weighs the edge from `i` to `j`.
      features: `[nodes, width]`, dense or sparse.
    """
    matrix = scipy.sparse.csc_array(adjacency, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    features = scipy.sparse.eye_array(matrix.shape[0]) if features is None else features
    if not matrix.shape[0] == matrix.shape[1] == np.shape(features)[0]:
        raise InputError(f"The adjacency is {matrix.shape}, and the features {np.shape(features)}.")
    edges = matrix.tocoo()
    weight = None if (edges.data == 1).all() else edges.data
    return graphs.graph(features, edges.row, edges.col, weight)


def _graph_and_signals(adjacency: Any, signals: Any) -> tuple[tfgnn.GraphTensor, tf.Tensor]:
    graph = graphs.as_graph(adjacency) if is_one_graph(adjacency) else matrix_graph(adjacency)
    node_set, _ = graphs.only_sets(graph, "A graph with signals")
    sizes = graph.node_sets[node_set].sizes.numpy()
    values = np.asarray(signals, np.float32)
    if (
        len(sizes) != 1
        or values.ndim not in (2, 3)
        or values.shape[1] != sizes[0]
        or not values.size
    ):
        raise InputError(
            f"signals must be [signals, {sizes.sum()} nodes, width] on one graph, not of shape "
            f"{values.shape}."
        )
    values = values.reshape(*values.shape[:2], -1)
    is_finite = np.isfinite(values).all(axis=(1, 2))
    if not is_finite.all():
        raise InputError(f"Signal {is_finite.argmin()} is not finite.")
    first = {node_set: {tfgnn.HIDDEN_STATE: tf.constant(values[0])}}
    return graph.replace_features(node_sets=first), tf.constant(values)


def _repeated(graph: tfgnn.GraphTensor, signals: tf.Tensor) -> tfgnn.GraphTensor:
    copies = graphs.GraphCollection(graph).take(tf.zeros(tf.shape(signals)[:1], tf.int32))
    states = {tfgnn.HIDDEN_STATE: tf.reshape(signals, [-1, signals.shape[-1]])}
    return graphs.with_features(copies, dict.fromkeys(graph.node_sets, states))
