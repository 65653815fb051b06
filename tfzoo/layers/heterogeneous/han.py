"""Attention over each metapath's neighbours, and then over the metapaths."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least, check_choice, check_rate
from tfzoo.graphs import metapaths as paths
from tfzoo.layers.base import Layer
from tfzoo.layers.conv.attentive import Attention
from tfzoo.layers.dense import Activation, Linear, get_activation


class MetapathAttention(NamedTuple):
    """HAN's two levels of attention.

    Attributes:
      nodes: By metapath, the attention over its neighbours.
      semantic: By metapath, its `[graphs]` weight.
    """

    nodes: dict[str, Attention]
    semantic: dict[str, tf.Tensor]


class HANConv(Layer):
    """Wang et al. 2019, "Heterogeneous graph attention network". With `h = x M_type`:

        z_i^p = activation(sum_j softmax_j(leaky_relu(a_p . [h_i, h_j])) h_j), for each head
        x'_i  = sum_p softmax_p(mean_i q . tanh(z_i^p W + b)) z_i^p

    `j` runs over the neighbours along metapath `p`, and the mean over the nodes of `i`'s graph.
    `layer(graph)` returns `[nodes, units]`, or with `return_attention=True` also a
    `MetapathAttention`.

    Args:
      units: The output width, which the heads share.
      node_set: The receivers.
      metapaths: Lists of edge sets, each leading to `node_set`; see `graphs.metapaths`. By
        default, out and back along each edge set that touches it.
      fan_out: The most neighbours a node keeps along a metapath, besides itself; None keeps all.
      heads: How many attention heads.
      semantic_units: The width of `W`.
      attention_dropout: The share of node-level weights dropped in training.
      slope: Of the leaky ReLU in the scores.
      activation: Of each metapath's result.

    Example:
      >>> nodes = {"user": np.eye(3), "item": np.eye(2)}
      >>> edges = {"buys": ("user", [0, 1], "item", [0, 0])}
      >>> graph = tfzoo.graphs.heterogeneous_graph(nodes, edges)
      >>> tfzoo.layers.HANConv(8, "user", heads=2)(graph).shape
      TensorShape([3, 8])
    """

    def __init__(
        self,
        units: int,
        node_set: str,
        *,
        metapaths: Sequence[Sequence[str] | str] | None = None,
        fan_out: int | None = 20,
        heads: int = 1,
        semantic_units: int = 128,
        attention_dropout: float = 0.0,
        slope: float = 0.2,
        activation: Activation = "elu",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units, heads=heads, fan_out=1 if fan_out is None else fan_out)
        check_rate(attention_dropout=attention_dropout, slope=slope)
        if units % heads:
            raise InputError(f"units={units} cannot be shared equally by heads={heads}.")
        self.units = units
        self.heads = heads
        self.node_set = node_set
        self.fan_out = fan_out
        self.attention_dropout = attention_dropout
        self.slope = slope
        self.activation = get_activation(activation)
        self.semantic = Linear(semantic_units, dtype=self.dtype_policy)
        self._given = [metapaths] if isinstance(metapaths, str) else metapaths
        self.metapaths: list[paths.Metapath] = []

    def reads(self, graph: tfgnn.GraphTensor) -> list[str]:
        """The node sets whose states it needs. The first call makes the weights.

        Args:
          graph: For its schema.
        """
        if not self.metapaths:
            check_choice("node set", self.node_set, graphs.non_auxiliary(graph.node_sets))
            found = [paths.metapath(graph, steps, self.node_set) for steps in self._given or ()]
            self.metapaths = list(dict.fromkeys(found)) or paths.out_and_back(graph, self.node_set)
            self._types = sorted({self.node_set, *(path.sender for path in self.metapaths)})
            policy = self.dtype_policy
            shape = [2 * self.units // self.heads, self.heads]
            self.projections = [Linear(self.units, dtype=policy) for _ in self._types]
            with self.creating_weights():
                self.vectors = [
                    self.add_weight(f"a_{p}", shape) for p in range(len(self.metapaths))
                ]
                self.query = self.add_weight("query", [self.semantic.units, 1])
        return list(self._types)

    @tf.autograph.experimental.do_not_convert
    def call(
        self, graph: tfgnn.GraphTensor, return_attention: bool = False, training: bool | None = None
    ) -> tf.Tensor | tuple[tf.Tensor, MetapathAttention]:
        x = {name: graphs.states(graph.node_sets[name]) for name in self.reads(graph)}
        result = self.apply(graph, x, training)
        return (result, self.attention(graph, x)) if return_attention else result

    def apply(
        self, graph: tfgnn.GraphTensor, x: Mapping[str, ops.States], training: bool | None = None
    ) -> tf.Tensor:
        """The result for `x` in place of the graph's own states.

        Args:
          graph: For its edges.
          x: The `[nodes, width]` states by node set.
          training: Whether dropout applies.
        """
        views = self._views(self._neighbourhoods(graph, x), bool(training))
        graph_of = graphs.graph_ids(graph.node_sets[self.node_set])
        shares = ops.gather(self._shares(graph, views), graph_of)
        pairs = zip(tf.split(shares, len(views), axis=1), views, strict=True)
        return tf.add_n([share * view for share, view in pairs])

    def attention(self, graph: tfgnn.GraphTensor, x: Mapping[str, ops.States]) -> MetapathAttention:
        """Both levels of attention, without dropout.

        Args:
          graph: For its edges.
          x: The `[nodes, width]` states by node set.
        """
        names = list(map(str, self.metapaths))
        inputs = self._neighbourhoods(graph, x)
        nodes = [
            Attention(e.source, e.target, ops.attention_weights(sent, own, e, slope=self.slope))
            for _, sent, own, e in inputs
        ]
        shares = tf.unstack(self._shares(graph, self._views(inputs, False)), axis=1)
        return MetapathAttention(*(dict(zip(names, v, strict=True)) for v in (nodes, shares)))

    def _neighbourhoods(self, graph: tfgnn.GraphTensor, x: Mapping[str, ops.States]) -> list[tuple]:
        """The arguments of `ops.attend` for each metapath."""
        pairs = zip(self.reads(graph), self.projections, strict=True)
        h = {name: linear(ops.cast(x[name], self.compute_dtype)) for name, linear in pairs}
        in_head = tf.one_hot(tf.range(self.units) * self.heads // self.units, self.heads)
        in_head = tf.cast(in_head, self.compute_dtype)
        found = []
        for path, vectors in zip(self.metapaths, self.vectors, strict=True):
            for_receiver, for_sender = (
                tf.tile(half, [self.heads, 1]) * in_head
                for half in tf.split(tf.cast(vectors, self.compute_dtype), 2)
            )
            sent = tf.reshape(h[path.sender], [-1, self.heads, self.units // self.heads])
            scores = h[path.sender] @ for_sender, h[self.node_set] @ for_receiver
            found.append((sent, *scores, path.edges(graph, self.fan_out)))
        return found

    def _views(self, neighbourhoods: list[tuple], training: bool) -> list[tf.Tensor]:
        rate = self.attention_dropout * training
        pooled = (ops.attend(*inputs, slope=self.slope, dropout=rate) for inputs in neighbourhoods)
        return [self.activation(tf.reshape(z, [-1, self.units])) for z in pooled]

    def _shares(self, graph: tfgnn.GraphTensor, views: list[tf.Tensor]) -> tf.Tensor:
        """`[graphs, metapaths]`."""
        query = tf.cast(self.query, self.compute_dtype)
        scores = tf.concat([tf.tanh(self.semantic(view)) @ query for view in views], axis=1)
        nodes = graph.node_sets[self.node_set]
        scores = ops.segment.widened(scores)
        count = graphs.graph_count(graph)
        totals = ops.segment.reduce(scores, graphs.graph_ids(nodes), count, is_sorted=True)
        means = totals / tf.cast(tf.maximum(nodes.sizes, 1), totals.dtype)[:, None]
        return tf.cast(tf.nn.softmax(means), self.compute_dtype)
