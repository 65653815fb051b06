"""The signatures that answer for ids, from results that were computed once for the whole graph."""

from collections.abc import Callable

import tensorflow as tf

from tfzoo import graphs, ops, tasks
from tfzoo.data.sampling.index import gather_rows
from tfzoo.graphs.edge_rows import EDGE_STATE
from tfzoo.ops.keys import edge_keys
from tfzoo.serving import large_graphs, new_nodes
from tfzoo.serving.request import Tensors
from tfzoo.serving.signatures import Signature, with_every_seed
from tfzoo.serving.stored_graphs import KeyIndex, StoredGraph, flagged
from tfzoo.tasks.heads.link import LinkHead

BY_ID = "by_id"
RECOMMEND_BY_ID = "recommend_by_id"


def signatures(model: tasks.GraphModel, stored: StoredGraph, top_k: int) -> dict[str, Signature]:
    """Those of an export that holds its graph. Each has a row of outputs for a row of inputs.

    Args:
      model: The float32 copy that is being exported, for a task on nodes or pairs.
      stored: The graph.
      top_k: How many recommendations a link model gives.
    """
    if tasks.TASKS[model.spec.task].rows == "node":
        return {BY_ID: _nodes(model, stored), **new_nodes.signatures(model, stored, None)}
    pairs = _Pairs(model, stored, top_k)
    found = {BY_ID: _of_texts(pairs.score, "source_ids", "target_ids")}
    if not isinstance(model.head, LinkHead):
        return found | new_nodes.signatures(model, stored, None)
    found[RECOMMEND_BY_ID] = _of_texts(pairs.recommend, "ids")
    return found | new_nodes.signatures(model, stored, pairs.best_targets)


def _of_texts(function: Callable[[Tensors], Tensors], *names: str) -> Signature:
    return Signature(
        function, dict.fromkeys(names, tf.TensorSpec([None], tf.string)), warms_up=True
    )


def _nodes(model: tasks.GraphModel, stored: StoredGraph) -> Signature:
    everyone = with_every_seed(stored.named.graph, model.head.readout_sets())
    return of_results(model, stored, large_graphs.outputs(model, everyone))


def of_results(model: tasks.GraphModel, stored: StoredGraph, results: tf.Tensor) -> Signature:
    """The signature that looks up a node's result.

    Args:
      model: The float32 copy that is being exported.
      stored: With the nodes' ids.
      results: The model's `[nodes, ...]` outputs.
    """
    outputs = stored.keep(results)

    def look_up(tensors: Tensors) -> Tensors:
        rows = stored.ids(model.spec.node_set).find(tensors["ids"])
        found = tf.gather(outputs(), tf.maximum(rows, 0))
        return flagged(model.head.objective.decode(found), rows >= 0)

    return _of_texts(look_up, "ids")


class _Pairs:
    """The decoder runs in the request, on the stored states of the two ends."""

    def __init__(self, model: tasks.GraphModel, stored: StoredGraph, top_k: int) -> None:
        self._head = model.head
        self._relation = model.head.relation
        self._stored = stored
        self._top_k = top_k
        graph = stored.named.graph
        encoded = large_graphs.encode(model, graph)
        u, v = self._head.embeddings(encoded)
        self._sources = stored.keep(u)
        is_within = self._relation.source == self._relation.target
        self._targets = self._sources if is_within else stored.keep(v)
        if isinstance(self._head, LinkHead):
            self._linked = stored.keep(self._head.known_targets(graph, len(u), len(v)))
        self._edges = None
        rows = encoded.node_sets.get(graphs.READOUT)
        if rows is not None and EDGE_STATE in rows.features:
            ends = graph.edge_sets[self._relation.edge_set].adjacency
            index = KeyIndex.of(edge_keys(ends.source, ends.target))
            # The first row is for a pair without an edge.
            self._edges = stored.keep((index, tf.pad(rows[EDGE_STATE], [[1, 0], [0, 0]])))

    def score(self, tensors: Tensors) -> Tensors:
        source = self._stored.ids(self._relation.source).find(tensors["source_ids"])
        target = self._stored.ids(self._relation.target).find(tensors["target_ids"])
        target = ops.checked(
            target, tf.size(source) == tf.size(target), "Send a target id for each source id."
        )
        is_known = (source >= 0) & (target >= 0)
        source = tf.maximum(source, 0)
        target = tf.maximum(target, 0)
        states = tf.gather(self._sources(), source), tf.gather(self._targets(), target)
        rows = tf.range(tf.size(source))
        raw = self._head.decoder(states, (rows, rows), self._edge_features(source, target))
        objective = self._head.objective
        return flagged(objective.decode(objective.outputs(raw)), is_known)

    def _edge_features(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor | None:
        """Those of a pair's first edge, so that no row depends on what is batched with it."""
        if self._edges is None:
            return None
        index, features = self._edges()
        edge = index.find(edge_keys(source, target))
        if self._relation.undirected:
            edge = tf.where(edge >= 0, edge, index.find(edge_keys(target, source)))
        return tf.gather(features, edge + 1)

    def recommend(self, tensors: Tensors) -> Tensors:
        rows = self._stored.ids(self._relation.source).find(tensors["ids"])
        seeds = tf.maximum(rows, 0)
        u = tf.gather(self._sources(), seeds)
        return flagged(self.best_targets(u, gather_rows(self._linked(), seeds)), rows >= 0)

    def best_targets(self, u: tf.Tensor, excluded: tf.RaggedTensor) -> Tensors:
        best = self._head.best_targets(u, self._targets(), excluded, tf.constant(self._top_k))
        ids = self._stored.ids(self._relation.target).names(best["nodes"])
        return {"target_ids": ids, "probabilities": best["probabilities"]}
