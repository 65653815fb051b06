"""The unsupervised objective of Hamilton, Ying and Leskovec 2017."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.problems.node import node_data
from tfzoo.data.problems.pairs import drawn, edge_pairs, retasked
from tfzoo.data.problems.walks import Walker
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.data.splits import SplitLike, random_split
from tfzoo.errors import InputError, check_at_least
from tfzoo.graphs.edge_rows import SOURCE, TARGET


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnsupervisedData(Data):
    """Rows are the nodes that walks start from. Training draws new walks from all of them.

    Validation and test are fixed walks. `labels` are for the probe alone: no dataset has them.

    Attributes:
      walks: From each node, in an epoch.
      walk_length: In steps. A walk's start and each other node on it are a positive pair.
      negatives: The paper's Q: each positive pair weighs as much as one of Q negative ones.
      probe: What `labels` are, if there are any.
    """

    walks: int
    walk_length: int
    negatives: int
    probe: graphs.Target | None = None

    @functools.cached_property
    def _walker(self) -> Walker:
        pairs = edge_pairs(self.graph, graphs.only_sets(self.graph, "Unsupervised training")[1])
        return Walker(pairs, len(self.labels))

    @property
    def train(self) -> tf.data.Dataset:
        """Made anew, so that its walks follow from the latest `set_random_seed`."""
        return self.examples(np.arange(len(self.labels)), training=True)

    def without_edges(self) -> Data:
        return self.without_messages()

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        walker = self._walker
        graph = self.preprocessed
        nodes = self.spec.node_set
        starts = np.asarray(rows)[walker.degree[rows] > 0]
        # Rows without any edge would leave nothing to judge an epoch by.
        starts = (starts if len(starts) else np.flatnonzero(walker.degree)).astype(np.int32)
        nearby = self.walks * self.walk_length
        drawn_from = tf.constant(starts.repeat(self.walks))
        source = tf.constant(starts.repeat(nearby + self.negatives))
        is_nearby = np.tile(np.arange(nearby + self.negatives) < nearby, len(starts))
        labels = tf.cast(is_nearby[:, None], tf.float32)
        own = tf.constant(starts[:, None])

        def example(_: Any, seed: tf.Tensor) -> tuple:
            visited = tf.reshape(walker.walk(drawn_from, self.walk_length, seed), [-1, nearby])
            noise = walker.noise([len(starts), self.negatives], seed + 1)
            counts = tf.cast(visited != own, tf.float32)
            # A start's positive pairs share its Q negatives, so each of those counts for all.
            shared = tf.tile(tf.reduce_sum(counts, axis=1, keepdims=True), [1, self.negatives])
            target = tf.reshape(tf.concat([visited, noise], axis=1), source.shape)
            asked = graphs.with_readout(graph, {SOURCE: (nodes, source), TARGET: (nodes, target)})
            weights = tf.reshape(tf.concat([counts, shared], axis=1), source.shape)
            return asked, labels, weights

        return drawn(example, 1) if training else graphs.FullBatch(example(0, tf.constant([0, 0])))


def unsupervised_data(
    graph: Any,
    labels: Any = None,
    split: SplitLike | None = None,
    *,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    walks: int = 1,
    walk_length: int = 5,
    negatives: int = 5,
    seed: int = 0,
    **spec: Any,
) -> UnsupervisedData:
    """A task whose model gives nearby nodes similar embeddings.

    Args:
      graph: With one node set and one edge set; anything that `as_graph` takes.
      labels: Only for a linear probe after training; as in `node_data`.
      split: For the probe.
      kind: See `node_data`.
      names: Likewise.
      walks: From each node, in an epoch.
      walk_length: In steps. A walk's start and each other node on it are a positive pair.
      negatives: The paper's Q: negative pairs for each positive one.
      seed: For the default split.
      **spec: Further fields of the `DataSpec`.

    Example:
      >>> import networkx as nx
      >>> tfzoo.data.unsupervised_data(nx.cycle_graph(6)).spec.task
      'unsupervised'
    """
    if labels is None and not (split is None and kind is None and names is None):
        raise InputError("split, kind and names are for the probe's labels, and there are none.")
    given = graph
    graph = graphs.as_graph(given)
    check_at_least(1, walks=walks, walk_length=walk_length, negatives=negatives)
    node_set, edge_set = graphs.only_sets(graph, "Unsupervised training")
    if graph.num_components != 1:
        raise InputError(f"This task needs one graph, not {int(graph.num_components)} merged ones.")
    if not np.diff(edge_pairs(graph, edge_set)).any():
        raise InputError("The graph has no edges between different nodes to walk along.")
    nodes = int(graph.node_sets[node_set].total_size)
    target = graphs.Target("labels", ("nearby",))
    fields = {**spec, "node_set": node_set}
    data = UnsupervisedData(
        spec=graphs.DataSpec(graphs.schema_of(graph), "unsupervised", target, **fields),
        graph=graph,
        labels=np.full(nodes, -1, np.int32),
        split=random_split(np.arange(nodes), (0.2, 0), seed=seed),
        walks=walks,
        walk_length=walk_length,
        negatives=negatives,
    )
    if labels is None:
        return data
    options: dict[str, Any] = {"kind": kind, "names": names, "node_set": node_set, "seed": seed}
    return _with_probe(data, node_data(given, labels, split, **options))


def _with_probe(data: UnsupervisedData, labelled: Data) -> UnsupervisedData:
    fields = {key: getattr(labelled, key) for key in ("labels", "split", "folds")}
    return dataclasses.replace(
        data, probe=getattr(labelled, "probe", labelled.spec.target), **fields
    )


def _as_unsupervised(data: Data, options: bool | Mapping[str, Any]) -> Data:
    result = retasked(data, unsupervised_data, "unsupervised", options)
    if isinstance(result, UnsupervisedData):
        return _with_probe(result, data)
    return result


ADAPTERS["unsupervised"] = Adapter(_as_unsupervised, stage=0)
