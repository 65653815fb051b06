"""Labels on whole graphs, which are held merged and cut into batches by one gather."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.labels import labelled_rows
from tfzoo.data.problems import own_labels
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.weights import ClassWeight, LabelledData
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.data.splits import SplitLike
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs.padding import pad_batch

BATCH_SIZE = 64
_ANSWERED_AT_ONCE = 1024


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GraphData(BatchedData, LabelledData):
    """Each step is a mini-batch of at most `batch_size` graphs.

    For training, the graphs are ranked by size and each run of similar ones is dealt out at
    random, one to a batch. So batches cost about the same, and the last is no stub whose few
    graphs would get a whole step and skew batch normalisation just before validation.

    Attributes:
      padded: All batches of a dataset have the same sizes, which XLA needs.
    """

    padded: bool = False

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        assert self.batch_size
        rows = graphs.node_numbers("rows", rows, len(self.labels)).numpy()
        count = -(-len(rows) // self.batch_size)
        if training and count:
            sizes = np.sum([nodes.sizes.numpy() for nodes in self.graph.node_sets.values()], axis=0)
            ranked = rows[np.argsort(-sizes[rows], kind="stable")]
            table = _filled(ranked, count)
            seeds = tf.data.Dataset.random(rerandomize_each_iteration=True).take(1)
            batches = seeds.map(functools.partial(_dealt, tf.constant(table))).unbatch()
        else:
            table = _filled(rows, self.batch_size)
            batches = tf.data.Dataset.from_tensor_slices(table)
        keys = tf.data.Dataset.zip((batches,)).apply(tf.data.experimental.assert_cardinality(count))
        example = self._examples[training and self.class_weight is not None]
        if not self.padded:
            return graphs.MiniBatches(keys, lambda places: example(places))
        limits = self._limits(table, training)
        return graphs.MiniBatches(keys, lambda places: _padded(limits, *example(places)))

    @functools.cached_property
    def _examples(self) -> list[Callable[[tf.Tensor], tuple]]:
        """Without class weights, and with any. Each is traced once for all datasets."""
        return [self._example(bool(k)) for k in range(1 + (self.class_weight is not None))]

    def _example(self, training: bool) -> Callable[[tf.Tensor], tuple]:
        collection = graphs.GraphCollection(self.preprocessed)
        labels, weights = map(tf.constant, self.labels_and_weights(training=training))

        @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
        def example(places: tf.Tensor) -> tuple:
            rows = places[: tf.reduce_sum(tf.cast(places >= 0, tf.int32))]
            return collection.take(rows), tf.gather(labels, rows), tf.gather(weights, rows)

        return example

    def _limits(self, table: np.ndarray, dealt: bool) -> tfgnn.SizeConstraints:
        """Sizes that every batch fits into, with a graph and a node to spare for the padding."""

        def most(sizes: Any) -> int:
            each = np.where(table >= 0, np.asarray(sizes)[table], 0)
            return int(each.max(axis=1).sum() if dealt else each.sum(axis=1).max(initial=0))

        graph = self.preprocessed
        return tfgnn.SizeConstraints(
            most(graph.context.sizes) + 1,
            {name: most(nodes.sizes) + 1 for name, nodes in graph.node_sets.items()},
            {name: most(edges.sizes) for name, edges in graph.edge_sets.items()},
        )


def _filled(rows: np.ndarray, columns: int) -> np.ndarray:
    """`rows` as a table, whose last line ends in as many -1 as it takes."""
    return np.pad(rows, (0, -len(rows) % columns), constant_values=-1).reshape(-1, columns)


@tf.autograph.experimental.do_not_convert
def _dealt(table: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Batches that each get one entry of every line."""
    draws = tf.random.stateless_uniform(table.shape, tf.stack([seed, 0]))
    return tf.transpose(tf.gather(table, tf.argsort(draws), batch_dims=1))


def _padded(limits: tfgnn.SizeConstraints, graph: tfgnn.GraphTensor, *rows: tf.Tensor) -> tuple:
    count = limits.total_num_components

    def filled(x: tf.Tensor) -> tf.Tensor:
        x = tf.pad(x, [[0, count - tf.shape(x)[0]], *[[0, 0]] * (x.shape.rank - 1)])
        return tf.ensure_shape(x, [count, *x.shape[1:]])

    return pad_batch(graph, limits), *map(filled, rows)


def graph_data(
    graph: Any,
    labels: Any = None,
    split: SplitLike | None = None,
    *,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    node_set: str | None = None,
    batch_size: int = BATCH_SIZE,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
    seed: int = 0,
    **spec: Any,
) -> GraphData:
    """A graph task on your own graphs.

    Args:
      graph: A list of GraphTensors, networkx graphs or PyG-style objects (see `as_graph`), or
        all of them merged, without the labels among their features.
      labels: One row a graph; None or NaN where unknown. By default each graph's `y`.
      split: Three lists of graph numbers, or masks. By default 60 / 20 / 20 %.
      kind: "class", "labels" or "values"; see `kind_of` for the default.
      names: Of the label columns, or of the classes 0, 1, ...
      node_set: The nodes to read out, if there are several sets.
      batch_size: Graphs in one replica's step.
      class_weight: "balanced", or a weight by class; see `LabelledData.weighted`.
      sample_weight: A weight for each graph, in the loss and the scores.
      seed: For the default split.
      **spec: Further fields of the `DataSpec`.

    Example:
      >>> import networkx as nx
      >>> each = [make(n) for n in range(3, 8) for make in (nx.cycle_graph, nx.path_graph)]
      >>> tfzoo.data.graph_data(each, ["ring", "chain"] * 5).spec.target.names
      ('chain', 'ring')
    """
    members = own_labels.members_of(graph)
    graph = graphs.as_graph(graph if isinstance(graph, tfgnn.GraphTensor) else members)
    labels = own_labels.graph_labels(members) if labels is None else labels
    node_sets = graphs.non_auxiliary(graph.node_sets)
    if node_set is None and len(node_sets) != 1:
        raise InputError(f"Name the node_set to read out: one of {node_sets}.")
    node_set = node_set or node_sets[0]
    check_choice("node set", node_set, node_sets)
    count = int(graph.num_components)
    target, encoded, split = labelled_rows(labels, count, "graph", split, kind, names, seed)
    described = graphs.DataSpec(graphs.schema_of(graph), "graph", target, node_set, **spec)
    return GraphData(
        spec=described, graph=graph, labels=encoded, split=split, batch_size=batch_size
    ).weighted(class_weight, sample_weight)


def answer_in_batches(
    answer: Callable[[tfgnn.GraphTensor], Mapping[str, np.ndarray]], merged: tfgnn.GraphTensor
) -> dict[str, np.ndarray]:
    """An export's outputs for any number of merged graphs, in bounded memory.

    Args:
      answer: Gives the named outputs for some merged graphs.
      merged: All graphs.
    """
    collection = graphs.GraphCollection(merged)
    numbers = tf.range(merged.num_components)
    starts = range(0, len(numbers), _ANSWERED_AT_ONCE)
    parts = [answer(collection.take(numbers[at : at + _ANSWERED_AT_ONCE])) for at in starts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _with_padding(data: Data, padded: bool) -> Data:
    if not isinstance(data, GraphData):
        raise InputError("padded is an option for collections of graphs that are held in memory.")
    return dataclasses.replace(data, padded=bool(padded))


ADAPTERS["padded"] = Adapter(_with_padding, stage=90)
