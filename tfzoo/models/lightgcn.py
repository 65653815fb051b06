"""LightGCN, the graph model of collaborative filtering."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import check_at_least
from tfzoo.graphs.relations import unreversed
from tfzoo.graphs.transforms.history import STRENGTH
from tfzoo.models.registry import PRESETS, ModelEntry


class LightGCN(layers.Layer):
    """Embeddings that are smoothed over the graph, with no weights or activation in the layers.

    He et al. 2020, "LightGCN: simplifying and powering graph convolution network for
    recommendation":

        E_0 = X W,    E_(k+1) = D^-1/2 A D^-1/2 E_k,    E = mean(E_0, ..., E_depth)

    With one-hot ids as `X`, each node set's `W` is the paper's table of embeddings. `A` holds all
    edge sets, and those between two node sets both ways.

    Args:
      output_units: The width of the embeddings.
      depth: How many times they are propagated. With 0 it is matrix factorisation.
      **kwargs: For `tf.keras.layers.Layer`.

    Example:
      >>> data = tfzoo.load_dataset("karate", link=True)
      >>> tfzoo.create_model("lightgcn", data, depth=2).backbone.hops
      2
    """

    hops: int | None = None

    def __init__(self, *, output_units: int = 64, depth: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_at_least(0, depth=depth)
        self.output_units = output_units
        self.hops = self.depth = depth
        self.tables: list[layers.Linear] = []

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        names = sorted(graphs.non_auxiliary(graph.node_sets))
        if not self.tables:
            self.tables = [self._table() for _ in names]
        x = {
            name: table(ops.cast(graphs.states(graph.node_sets[name]), self.compute_dtype))
            for name, table in zip(names, self.tables, strict=True)
        }
        blocks = _normalized(graph)
        totals = {name: [states] for name, states in x.items()}
        for _ in range(self.depth):
            received: dict[str, list[tf.Tensor]] = {}
            for sender, receiver, edges, weight in blocks:
                if sender in x:
                    messages = ops.aggregate(x[sender], edges, "sum", weight)
                    received.setdefault(receiver, []).append(messages)
            x = {name: tf.add_n(parts) for name, parts in received.items()}
            for name, states in x.items():
                totals[name].append(states)
        means = {name: tf.add_n(parts) / (self.depth + 1) for name, parts in totals.items()}
        return graphs.with_features(graph, {k: {tfgnn.HIDDEN_STATE: v} for k, v in means.items()})

    def _table(self) -> layers.Linear:
        return layers.Linear(
            self.output_units,
            use_bias=False,
            kernel_initializer=tf.keras.initializers.RandomNormal(0, 0.1),
            dtype=self.dtype_policy,
        )


# The sending and the receiving node set, the edges, and their weights.
_Block = tuple[str, str, ops.Adjacency, tf.Tensor]


def _blocks(graph: tfgnn.GraphTensor) -> Iterator[_Block]:
    for name in unreversed(graph.edge_sets):
        own = graph.edge_sets[name]
        weight = own.features.get(STRENGTH, graphs.edge_weight(own))
        is_within = len({*graphs.ends(graph, name)}) == 1
        for tag in (tfgnn.TARGET,) if is_within else (tfgnn.TARGET, tfgnn.SOURCE):
            edges = graphs.adjacency(graph, name, tag)
            values = edges.ones(tf.float32) if weight is None else tf.cast(weight, tf.float32)
            yield *graphs.ends(graph, name, tag), edges.sorted(), edges.sort(values)


def _normalized(graph: tfgnn.GraphTensor) -> list[_Block]:
    blocks = list(_blocks(graph))
    degrees: dict[str, Any] = {}
    for _, receiver, edges, weight in blocks:
        degrees[receiver] = degrees.get(receiver, 0) + edges.pool(weight)
    scales = {name: tf.math.reciprocal_no_nan(tf.sqrt(own)) for name, own in degrees.items()}
    return [
        (
            sender,
            receiver,
            edges,
            weight * tf.gather(scales[sender], edges.source) * edges.at_targets(scales[receiver]),
        )
        for sender, receiver, edges, weight in blocks
    ]


PRESETS["lightgcn"] = ModelEntry(LightGCN, tasks=("link",))
