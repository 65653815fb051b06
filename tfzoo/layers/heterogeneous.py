"""Layers that update several node sets along several edge sets."""

import abc
import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least, check_choice, choose
from tfzoo.graphs import relations as typed
from tfzoo.graphs.packing import unpack
from tfzoo.layers.base import Layer
from tfzoo.layers.conv.base import Conv
from tfzoo.layers.conv.rgcn import TypedNeighborhood
from tfzoo.layers.dense import Activation, Linear, get_activation
from tfzoo.layers.registry import CONVS
from tfzoo.ops.relational import valid_relations

NodeStates = Mapping[str, ops.States]


@dataclasses.dataclass(frozen=True)
class Route:
    """The edge sets that one convolution reads, all from `sender` to `receiver`."""

    sender: str
    receiver: str
    edge_sets: tuple[str, ...]


class TypedConv(Layer, abc.ABC):
    """GraphTensor in, GraphTensor out. It makes its weights for the sets of the first graph.

    A node set's new state is a linear map of its old one, plus what its edge sets bring.

    Args:
      units: The output width.
      receivers: The node sets to update; by default all.
      activation: Applied last; none by default.
      conv_options: For every convolution.
    """

    def __init__(
        self,
        units: int,
        *,
        receivers: Sequence[str] | None = None,
        activation: Activation = None,
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units)
        self.units, self.receivers, self.activation = units, receivers, get_activation(activation)
        self.conv_options = {**(conv_options or {}), "dtype": self.dtype_policy.name}
        self.routes: list[Route] = []
        self.convs: list[Conv] = []
        self.own: list[Linear] = []

    @abc.abstractmethod
    def make_routes(self, graph: tfgnn.GraphTensor, edge_sets: Sequence[str]) -> list[Route]:
        """Shares out the edge sets."""

    @abc.abstractmethod
    def make_conv(self, graph: tfgnn.GraphTensor, route: Route) -> Conv:
        """A new convolution."""

    @abc.abstractmethod
    def send(
        self, conv: Conv, graph: tfgnn.GraphTensor, route: Route, x: NodeStates, training: bool
    ) -> tf.Tensor:
        """What a route brings its receivers."""

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        x = {
            name: graphs.states(graph.node_sets[name]) for name in graphs.ordinary(graph.node_sets)
        }
        return with_states(graph, self.apply(graph, x, training))

    def apply(
        self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool | None = None
    ) -> dict[str, tf.Tensor]:
        """The receivers' new states, from `x` in place of the graph's own."""
        if not self.own:
            self._create_layers(graph)
        assert self.receivers
        x = {name: ops.cast(states, self.compute_dtype) for name, states in x.items()}
        terms = {name: [own(x[name])] for name, own in zip(self.receivers, self.own, strict=True)}
        for route, conv in zip(self.routes, self.convs, strict=True):
            terms[route.receiver].append(self.send(conv, graph, route, x, bool(training)))
        return {name: self.activation(tf.add_n(parts)) for name, parts in terms.items()}

    def _create_layers(self, graph: tfgnn.GraphTensor) -> None:
        node_sets = graphs.ordinary(graph.node_sets)
        self.receivers = self.receivers or node_sets
        for name in self.receivers:
            check_choice("node set", name, node_sets)
        edge_sets = graphs.ordinary(graph.edge_sets)
        incoming = [name for name in edge_sets if graphs.ends(graph, name)[1] in self.receivers]
        self.routes = self.make_routes(graph, incoming)
        self.convs = [self.make_conv(graph, route) for route in self.routes]
        self.own = [Linear(self.units, dtype=self.dtype_policy) for _ in self.receivers]


class HeteroConv(TypedConv):
    """Any convolution on a heterogeneous graph: a copy with its own weights for each edge set.

    One that is defined within a node set only runs on the union of an edge set's two ends, with
    the edges in both directions. Their states must then be equally wide.

    Args:
      conv: A name in `CONVS`.
      units: The output width.
      **kwargs: See `TypedConv`.
    """

    def __init__(self, conv: str, units: int, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.entry = choose("convolution", conv, CONVS)

    def make_routes(self, graph: tfgnn.GraphTensor, edge_sets: Sequence[str]) -> list[Route]:
        return [Route(*graphs.ends(graph, name), (name,)) for name in edge_sets]

    def make_conv(self, graph: tfgnn.GraphTensor, route: Route) -> Conv:
        return self.entry.create(self.units, **self.conv_options)

    def send(
        self, conv: Conv, graph: tfgnn.GraphTensor, route: Route, x: NodeStates, training: bool
    ) -> tf.Tensor:
        (name,) = route.edge_sets
        ends = {end: ops.to_dense(x[end]) for end in (route.sender, route.receiver)}
        graph = with_states(graph, ends)
        if self.entry.bipartite or route.sender == route.receiver:
            return conv.apply(conv.read(graph, name), training)
        union, receivers = _union(graph, name)
        return ops.gather(conv.apply(conv.read(union, graphs.EDGES), training), receivers)


class RelationalConv(TypedConv):
    """`RGCNConv` on a whole graph. Each edge set is a relation, or holds several.

    All edge sets between the same two node sets go through one `RGCNConv`, and share its bases.

    Args:
      units: The output width.
      relations: For each edge set that has the feature "relation", how many it holds. The count
        serves its reverse too.
      senders: For edge sets whose senders are one-hot ids, the `relation * ids + id` that occur,
        as `graphs.packing.pack` gives them. See `kept_rows` of `RGCNConv`.
      **kwargs: See `TypedConv`.
    """

    def __init__(
        self,
        units: int,
        *,
        relations: Mapping[str, int] | None = None,
        senders: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        self._given, self.senders = dict(relations or {}), dict(senders or {})
        self.relations = {
            **{typed.reverse_name(k): n for k, n in self._given.items()},
            **self._given,
        }

    def make_routes(self, graph: tfgnn.GraphTensor, edge_sets: Sequence[str]) -> list[Route]:
        for name in self._given:
            check_choice("edge set", name, graphs.ordinary(graph.edge_sets))
        groups = collections.defaultdict(list)
        for name in edge_sets:
            has_numbers = typed.relation_numbers(graph.edge_sets[name]) is not None
            if has_numbers != (name in self.relations):
                raise InputError(
                    f"The edge set {name!r} needs both the integer feature {typed.RELATION!r} and "
                    f"a count, as in relations={{{name!r}: 45}}, or neither."
                )
            groups[graphs.ends(graph, name)].append(name)
        return [Route(*ends, tuple(names)) for ends, names in groups.items()]

    def make_conv(self, graph: tfgnn.GraphTensor, route: Route) -> Conv:
        counts = [self.relations.get(name, 1) for name in route.edge_sets]
        options = {**self.conv_options, "self_connection": False, "use_bias": False}
        if sum(counts) == 1:
            options.pop("bases", None)
        if not options.get("bases") and all(name in self.senders for name in route.edge_sets):
            ids = graphs.sparse_width(graph.node_sets[route.sender].features)
            starts = zip(route.edge_sets, np.cumsum([0, *counts]) * ids, strict=False)
            rows = [unpack(self.senders[name]) + start for name, start in starts]
            options["kept_rows"] = np.concatenate(rows).tolist()
        return CONVS["rgcn"].create(self.units, relations=sum(counts), **options)

    def send(
        self, conv: Conv, graph: tfgnn.GraphTensor, route: Route, x: NodeStates, training: bool
    ) -> tf.Tensor:
        parts = [graphs.adjacency(graph, name) for name in route.edge_sets]
        sets = [graph.edge_sets[name] for name in route.edge_sets]
        weights = [graphs.edge_weight(edges, conv.edge_weight_feature) for edges in sets]
        numbers = [typed.relation_numbers(edges) for edges in sets]
        adjacency, relation, weight = parts[0], numbers[0], weights[0]
        if len(parts) > 1:
            counts = [self.relations.get(name, 1) for name in route.edge_sets]
            adjacency, relation = _joined(*parts, *numbers, *counts)
            weight = _joined_weights(parts, weights)
        inputs = TypedNeighborhood(
            sender=x[route.sender],
            receiver=None,
            adjacency=adjacency,
            weight=weight,
            edge=None,
            bipartite=True,
            is_real=None,
            graph=graph,
            receiver_set=route.receiver,
            relation=relation,
        )
        return conv.apply(inputs, training)


def with_states(graph: tfgnn.GraphTensor, x: Mapping[str, tf.Tensor]) -> tfgnn.GraphTensor:
    """The graph with these node sets' states replaced."""
    return graphs.with_features(graph, {k: {tfgnn.HIDDEN_STATE: v} for k, v in x.items()})


@ops.per_trace
def _joined(*flat: Any) -> tuple[ops.Adjacency, tf.Tensor]:
    """Edge sets as one, with each one's relations numbered after those before it.

    Its arguments are their adjacencies, then their relation numbers, then their counts.
    """
    third = len(flat) // 3
    parts, numbers, counts = flat[:third], flat[third:-third], flat[-third:]
    source = tf.concat([part.source for part in parts], axis=0)
    target = tf.concat([part.target for part in parts], axis=0)
    sizes = tf.stack([ops.rows(part.source) for part in parts])
    edge_set = ops.segment.ids_from_sizes(sizes, ops.rows(source))
    relation = tf.gather(tf.cumsum(counts, exclusive=True), edge_set)
    if any(own is not None for own in numbers):
        within = [
            tf.zeros_like(part.source, tf.int32) if own is None else valid_relations(own, count)
            for part, own, count in zip(parts, numbers, counts, strict=True)
        ]
        relation += tf.concat(within, axis=0)
    return ops.Adjacency(source, target, parts[0].num_sources, parts[0].num_targets), relation


def _joined_weights(
    parts: Sequence[ops.Adjacency], weights: Sequence[tf.Tensor | None]
) -> tf.Tensor | None:
    dtype = next((weight.dtype for weight in weights if weight is not None), None)
    if dtype is None:
        return None
    pairs = zip(parts, weights, strict=True)
    return tf.concat([p.ones(dtype) if w is None else tf.cast(w, dtype) for p, w in pairs], axis=0)


def _union(graph: tfgnn.GraphTensor, edge_set_name: str) -> tuple[tfgnn.GraphTensor, tf.Tensor]:
    """An edge set's two ends as one undirected graph, and where its receivers are in that."""
    edges, names = graph.edge_sets[edge_set_name], graphs.ends(graph, edge_set_name)
    senders, receivers = (graph.node_sets[name] for name in names)
    states = [nodes[tfgnn.HIDDEN_STATE] for nodes in (senders, receivers)]
    if states[0].shape[1] != states[1].shape[1]:
        raise InputError(f"This convolution needs equally wide states on {' and '.join(names)}.")

    def places(nodes: tfgnn.NodeSet, others_before: tf.Tensor) -> tf.Tensor:
        shift = tf.gather(tf.cast(others_before, tf.int32), graphs.graph_ids(nodes))
        return tf.range(graphs.size(nodes)) + shift

    # Each graph's nodes stay together.
    sent = places(senders, tf.cumsum(receivers.sizes, exclusive=True))
    received = places(receivers, tf.cumsum(senders.sizes))
    order = tf.math.invert_permutation(tf.concat([sent, received], axis=0))
    x = {tfgnn.HIDDEN_STATE: ops.gather(tf.concat(states, axis=0), order)}
    nodes = tfgnn.NodeSet.from_fields(sizes=senders.sizes + receivers.sizes, features=x)
    ends = tf.gather(sent, edges.adjacency.source), tf.gather(received, edges.adjacency.target)
    source, target = (tf.reshape(tf.stack(pair, axis=1), [-1]) for pair in (ends, ends[::-1]))
    twice = tf.range(ops.rows(source)) // 2
    features = {name: tf.gather(value, twice) for name, value in edges.features.items()}
    both_ways = graphs.edge_set(
        (graphs.NODES, source), (graphs.NODES, target), features, 2 * edges.sizes
    )
    union = tfgnn.GraphTensor.from_pieces(
        graph.context, {graphs.NODES: nodes}, {graphs.EDGES: both_ways}
    )
    return union, received
