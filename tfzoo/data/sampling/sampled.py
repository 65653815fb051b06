"""Node and link tasks that train on sampled mini-batches."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, models
from tfzoo.data.base import Data
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.link import LinkData, non_edges_of
from tfzoo.data.problems.node import NodeData
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.data.sampling.clusters import Clusters
from tfzoo.data.sampling.expansion import Plan, expand
from tfzoo.data.sampling.index import GraphIndex, InEdges
from tfzoo.data.sampling.inference import layer_by_layer
from tfzoo.data.sampling.options import Sampler
from tfzoo.errors import InputError
from tfzoo.graphs.readout import IS_VIRTUAL
from tfzoo.ops.keys import edge_keys
from tfzoo.tasks.heads.link import is_recommendation

# Up to these sizes a graph goes through a model in one pass, in a few GB.
FULL_BATCH_NODES = 500_000
FULL_BATCH_EDGES = 10_000_000
_PARTS_A_BATCH = 8
_DIGEST_BYTES = 2**26


def fits_one_pass(graph: tfgnn.GraphTensor) -> bool:
    """Whether full-batch training is the better choice.

    Args:
      graph: Preprocessed.
    """
    nodes, edges = (
        sum(int(s.total_size) for s in sets.values()) for sets in (graph.node_sets, graph.edge_sets)
    )
    return nodes <= FULL_BATCH_NODES and edges <= FULL_BATCH_EDGES


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sampled(BatchedData):
    """Training is on sampled batches. So is validation, unless the graph fits one pass.

    Attributes:
      sampler: How mini-batches are drawn.
      stored: The states of `spec.node_set`, if they are not in `graph`; see `stored_node_data`.
    """

    samplers: ClassVar[tuple[str, ...]] = ("neighbors", "layers")
    sampler: Sampler
    stored: np.ndarray | None = None

    @functools.cached_property
    def index(self) -> GraphIndex:
        """The preprocessed graph, arranged for sampling."""
        if any(IS_VIRTUAL in nodes.features for nodes in self.preprocessed.node_sets.values()):
            raise InputError("A virtual node reaches the whole graph, so it cannot be sampled.")
        return GraphIndex(
            self.preprocessed, {} if self.stored is None else {self.spec.node_set: self.stored}
        )

    @functools.cached_property
    def plan(self) -> Plan:
        """What the sampler draws at each hop."""
        return self.sampler.plan(self.index)

    @property
    def is_small(self) -> bool:
        """Whether validation takes the whole graph in one pass."""
        return self.stored is None and fits_one_pass(self.preprocessed)

    def check_model(self, model: tf.keras.Model) -> None:
        super().check_model(model)
        hops = getattr(model.backbone, "hops", None)
        if hops is None:
            raise InputError(
                f"{model.name} reads beyond a node's neighbours, so it cannot be sampled. "
                "For a layer of your own that does not, pass `hops` to create_model. "
                "For `reverse_edges`, use the option of the data and not that of the model."
            )
        if hops > self.sampler.hops and self.sampler.name != "clusters":
            raise InputError(
                f"The model has {hops} convolutions, and the sampler goes {self.sampler.hops} "
                "hops. Give the sampler as many `hops` or `fanouts`."
            )

    def fingerprint(self, format_version: int | None = None) -> str:
        digest = int(super().fingerprint(format_version), 16)
        if self.stored is not None and format_version != 1:
            step = max(_DIGEST_BYTES // max(self.stored[:1].nbytes, 1), 1)
            for start in range(0, len(self.stored), step):
                digest = zlib.crc32(self.stored[start : start + step].tobytes(), digest)
        return f"{digest:08x}"

    def _batches(
        self, example: Callable[..., tuple], items: np.ndarray, size: int, training: bool
    ) -> tf.data.Dataset:
        """`example(some items, seed)` for each `size` of them. Only training draws anew."""
        count = -(-len(items) // size)
        items = tf.constant(items, tf.int32)

        def epoch(seed: tf.Tensor) -> tf.data.Dataset:
            order = (
                tf.random.experimental.stateless_shuffle(items, [seed, 0]) if training else items
            )
            return tf.data.Dataset.range(count).map(
                lambda k: (order[k * size : (k + 1) * size], tf.stack([seed, k + 1]))
            )

        seeds = (
            tf.data.Dataset.random(rerandomize_each_iteration=True).take(1)
            if training
            else tf.data.Dataset.range(1)
        )
        keys = seeds.flat_map(tf.autograph.experimental.do_not_convert(epoch))
        return graphs.MiniBatches(
            keys.apply(tf.data.experimental.assert_cardinality(count)), example
        )


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampledNodeData(Sampled, NodeData):
    """The final scores are exact, whatever the graph's size."""

    samplers = ("neighbors", "layers", "clusters")

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        if not training and self.is_small:
            return super().examples(rows)
        if training and self.sampler.name == "clusters":
            return self._cluster_examples(rows)
        return self.sampled_examples(rows, training)

    def sampled_examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        """Batches of seeds with their sampled surroundings, however small the graph.

        Args:
          rows: The seed nodes.
          training: Whether each epoch shuffles and samples anew.
        """
        index = self.index
        plan = self.plan
        labels, weights = map(tf.constant, self.labels_and_weights(training=training))

        def example(seeds: tf.Tensor, seed: tf.Tensor) -> tuple:
            graph = expand(index, plan, {graphs.SEED: (self.spec.node_set, seeds)}, seed)
            return graph, tf.gather(labels, seeds), tf.gather(weights, seeds)

        return self._batches(example, rows, self.sampler.batch_size, training)

    @functools.cached_property
    def clusters(self) -> Clusters:
        """The graph's parts, for the sampler "clusters"."""
        usual = -(-len(self.labels) * _PARTS_A_BATCH // self.sampler.batch_size)
        return Clusters(self.index, self.sampler.parts or usual)

    def _cluster_examples(self, rows: np.ndarray) -> tf.data.Dataset:
        clusters = self.clusters
        is_asked = tf.constant(np.isin(np.arange(len(self.labels)), rows))
        labels, weights = map(tf.constant, self.labels_and_weights(training=True))

        def example(parts: tf.Tensor, seed: tf.Tensor) -> tuple:
            graph, nodes = clusters.take(parts)
            places = tf.where(tf.gather(is_asked, nodes))[:, 0]
            seeds = tf.gather(nodes, places)
            graph = graphs.with_readout(graph, {graphs.SEED: (self.spec.node_set, places)})
            return graph, tf.gather(labels, seeds), tf.gather(weights, seeds)

        size = max(round(clusters.count * self.sampler.batch_size / len(self.labels)), 1)
        return self._batches(example, np.unique(clusters.part_of[rows]), size, training=True)

    def infer(self, model: tf.keras.Model) -> np.ndarray:
        """What `model.predict` gives for the whole graph, in bounded memory for a `Stack`.

        Args:
          model: Made for this data.
        """
        if isinstance(model.backbone, models.Stack):
            return layer_by_layer(model, self.index)
        states = (
            {} if self.stored is None else {tfgnn.HIDDEN_STATE: np.asarray(self.stored, np.float32)}
        )
        return model.predict(graphs.with_features(self.preprocessed, {self.spec.node_set: states}))


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampledLinkData(Sampled, LinkData):
    """A batch's own links carry no message in it, in any direction or edge set."""

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        if not training and self.is_small:
            return super().examples(rows)
        index = self.index
        plan = self.plan
        relation = self.relation
        pairs = tf.constant(self.pairs)
        labels = tf.constant(self.labels)
        non_edges = non_edges_of(self.graph, relation, self.pairs)

        def example(batch: tf.Tensor, seed: tf.Tensor) -> tuple:
            source, target = tf.unstack(tf.gather(pairs, batch), axis=1)
            truth = tf.gather(labels, batch)
            weights = tf.ones(tf.shape(batch))
            hidden = functools.partial(self._is_among, source, target)
            if training:
                count = tf.size(batch) * self.negatives
                others = non_edges.sample(count, seed + [1, 0])  # noqa: RUF005
                source, target = (
                    tf.concat(end, 0) for end in zip((source, target), others, strict=True)
                )
                truth = tf.pad(truth, [[0, count], [0, 0]])
                weights = tf.pad(weights, [[0, count]], constant_values=1 / self.negatives)
            return (
                expand(index, plan, relation.readout(source, target), seed, hidden),
                truth,
                weights,
            )

        return self._batches(example, rows, self.sampler.batch_size, training)

    def _is_among(
        self,
        first: tf.Tensor,
        second: tf.Tensor,
        edges: InEdges,
        source: tf.Tensor,
        target: tf.Tensor,
    ) -> tf.Tensor | None:
        sets = (edges.sending, edges.receiving)
        ours = (self.relation.source, self.relation.target)
        links = [
            edge_keys(*ends)
            for ends, own in (((first, second), ours), ((second, first), ours[::-1]))
            if own == sets
        ]
        if not links:
            return None
        known = tf.sort(tf.concat(links, axis=0))
        asked = edge_keys(source, target)
        return tf.searchsorted(known, asked, "right") > tf.searchsorted(known, asked, "left")


_SAMPLED: dict[type[Data], type[Sampled]] = {NodeData: SampledNodeData, LinkData: SampledLinkData}


def sampled(data: Data, option: str | Mapping[str, Any] | Sampler) -> Data:
    """The same problem, trained on sampled mini-batches.

    Args:
      data: Of a node or link task on one graph.
      option: A `Sampler`, its name, or a dict of its fields.

    Example:
      >>> ring = tfzoo.graph(np.ones(10), np.arange(10), np.roll(np.arange(10), 1))
      >>> data = tfzoo.data.node_data(ring, [0, 1] * 5)
      >>> len(tfzoo.data.sampled(data, {"fanouts": [2], "batch_size": 2}).train)
      3
    """
    sampler = Sampler.of(option)
    notes = data.notes
    kind = next((own for whole, own in _SAMPLED.items() if isinstance(data, whole)), None)
    if is_recommendation(data.spec):
        if sampler.name == "auto":
            return data
        raise InputError(
            "A recommender trains on mini-batches of users, and takes no sampler. To sample "
            "neighbours around links instead, set data.link.recommend=false."
        )
    if sampler.name == "auto":
        if kind is None:
            return data
        if getattr(data, "stored", None) is None and fits_one_pass(data.preprocessed):
            return _same(
                data, type(data), notes=(*notes, "Training is full-batch: the graph fits.")
            )
        sampler = dataclasses.replace(sampler, name="neighbors")
    if kind is None or sampler.name not in kind.samplers:
        reason = ": its mini-batches are whole examples already" * isinstance(data, BatchedData)
        raise InputError(
            f"The sampler {sampler.name!r} does not serve this {data.spec.task} task"
            f"{reason * (kind is None)}."
        )
    how = f" with fan-outs {list(sampler.fanouts or ())}" * (sampler.name == "neighbors")
    note = f"Training samples {sampler.name}{how}, in mini-batches of {sampler.batch_size:,}."
    notes = (*(line for line in notes if not line.startswith("Training ")), note)
    return _same(data, kind, sampler=sampler, batch_size=sampler.batch_size, notes=notes)


def _same(data: Data, kind: type[Data], **changes: Any) -> Data:
    result = kind(
        **{field.name: getattr(data, field.name) for field in dataclasses.fields(data)} | changes
    )
    if "preprocessed" in vars(data):
        vars(result)["preprocessed"] = data.preprocessed
    return result


ADAPTERS["sampler"] = Adapter(sampled, stage=50)
