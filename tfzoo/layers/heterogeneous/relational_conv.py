"""RGCN's convolution, on a heterogeneous graph."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs import relations as typed
from tfzoo.graphs.packing import unpack
from tfzoo.layers.conv.base import Conv
from tfzoo.layers.conv.rgcn import TypedNeighborhood
from tfzoo.layers.heterogeneous.base import NodeStates, Route, TypedConv
from tfzoo.layers.registry import CONVS
from tfzoo.ops.relational import valid_relations


class RelationalConv(TypedConv):
    """Schlichtkrull et al. 2018: `RGCNConv` on a graph with several node sets and edge sets.

        x'_i = x_i W_type + b_type + sum_r mean(x_j for the senders j of relation r) W_r

    Each edge set is a relation, or holds several. All edge sets between the same two node sets go
    through one `RGCNConv`, and share its bases. `layer(graph)` returns the graph with `[nodes,
    units]` states.

    Args:
      units: The output width.
      relations: For each edge set that has the feature "relation", how many it holds. The count
        serves its reverse too.
      senders: For edge sets whose senders are one-hot ids, the `relation * ids + id` that occur,
        as `graphs.packing.pack` gives them. See `kept_rows` of `RGCNConv`.
      **kwargs: See `TypedConv`.

    Example:
      >>> nodes = {"user": np.eye(2), "item": np.eye(3)}
      >>> edges = {"buys": ("user", [0], "item", [0]), "likes": ("user", [1], "item", [0])}
      >>> graph = tfzoo.graphs.heterogeneous_graph(nodes, edges)
      >>> tfzoo.layers.RelationalConv(8)(graph).node_sets["item"]["hidden_state"].shape
      TensorShape([3, 8])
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
        self._given = dict(relations or {})
        self.senders = dict(senders or {})
        self.relations = {
            **{typed.reverse_name(k): n for k, n in self._given.items()},
            **self._given,
        }

    def make_routes(self, graph: tfgnn.GraphTensor, edge_sets: Sequence[str]) -> list[Route]:
        for name in self._given:
            check_choice("edge set", name, graphs.non_auxiliary(graph.edge_sets))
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
        weights = [_gated_weight(edges, conv.edge_weight_feature) for edges in sets]
        numbers = [typed.relation_numbers(edges) for edges in sets]
        adjacency = parts[0]
        relation = numbers[0]
        weight = weights[0]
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


def _gated_weight(edges: tfgnn.EdgeSet, feature: str | None) -> tf.Tensor | None:
    weight = graphs.edge_weight(edges, feature)
    gate = edges.features.get(graphs.GATE)
    if gate is None:
        return weight
    return gate if weight is None else weight * tf.cast(gate, weight.dtype)


@ops.per_trace
def _joined(*flat: Any) -> tuple[ops.Adjacency, tf.Tensor]:
    """Edge sets as one, with each one's relations numbered after those before it.

    Its arguments are their adjacencies, then their relation numbers, then their counts.
    """
    third = len(flat) // 3
    parts = flat[:third]
    numbers = flat[third:-third]
    counts = flat[-third:]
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
