"""Labels on one node set of a graph that has several."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.problems.node import node_data
from tfzoo.data.problems.typed_features import choose_features
from tfzoo.data.problems.weights import LabelledData
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.data.splits import SplitLike
from tfzoo.errors import InputError
from tfzoo.graphs.identities import ID, ID_NUMBER
from tfzoo.graphs.packing import pack
from tfzoo.graphs.relations import relation_numbers, reverse_name, unreversed, with_reverse_edges


def heterogeneous_data(
    graph: Any,
    labels: Any,
    node_set: str,
    split: SplitLike | None = None,
    *,
    relations: Mapping[str, Sequence[str]] | None = None,
    reverse_edges: bool = True,
    **options: Any,
) -> LabelledData:
    """`node_data` that encodes integer and text features, and embeds nodes that have no feature.

    Embeddings go by each node's feature "id" or "#id"; a node set without one gets its nodes'
    positions as "id". Numbers other than positions become text. The data's notes name every
    feature that is encoded or left out.

    Args:
      graph: A GraphTensor or a `HeteroData`-style object, without the labels among its features.
      labels: One row for each node of `node_set`; None or NaN where unknown.
      node_set: Whose labels they are.
      split: See `node_data`.
      relations: For each edge set with the feature "relation", the names of its numbers.
      reverse_edges: Whether to give each edge set a reverse, so that messages flow both ways.
      **options: See `node_data`.

    Example:
      >>> graph = tfzoo.graphs.heterogeneous_graph(
      ...     nodes={"user": {"plan": list("aabbcc")}, "item": 2},
      ...     edges={"buys": ("user", [0, 1], "item", [0, 1])},
      ... )
      >>> tfzoo.data.heterogeneous_data(graph, [0, 1] * 3, "user").notes
      ('user: encoded plan (category)',)
    """
    data = node_data(graph, labels, split, node_set=node_set, **options)
    features = choose_features(data.graph, node_set, data.labels)
    graph = features.graph
    ids: dict[str, Any] = {}
    for name in graphs.non_auxiliary(graph.node_sets):
        nodes = graph.node_sets[name]
        if name in features.encoded:
            continue
        if any(v.dtype.is_floating and 0 not in v.shape[1:] for v in nodes.features.values()):
            continue
        feature = f"#{ID}" if f"#{ID}" in nodes.features and ID not in nodes.features else ID
        count = int(nodes.total_size)
        own = nodes.features.get(feature, tf.range(count))
        if own.dtype != tf.string and np.any((own < 0) | (own >= count)):
            own = tf.as_string(own)
        graph = graphs.with_features(graph, {name: {feature: own}})
        is_text = own.dtype == tf.string
        ids[name] = [text.decode() for text in own.numpy().ravel()] if is_text else max(count, 1)
    schema = graphs.schema_of(graph)
    typed = graphs.DataSpec.from_schema(
        schema,
        node_set,
        data.spec.target,
        ids=ids,
        relations=relations,
        reverse_edges=reverse_edges,
    )
    steps = data.spec.transforms
    details = data.spec.details
    if relations:
        with_ids = graphs.apply_steps(graph, typed.transforms)
        details = {**details, "occurring": _occurring(with_ids, relations)}
    spec = dataclasses.replace(
        data.spec,
        schema=schema,
        transforms=(*features.steps, *typed.transforms, *steps),
        details={**typed.details, **details},
    )
    names = np.array(ids[node_set], object) if isinstance(ids.get(node_set), list) else None
    return dataclasses.replace(
        data, spec=spec, graph=graph, ids=names, notes=(*features.notes, *data.notes)
    )


def _occurring(graph: tfgnn.GraphTensor, relations: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """By edge set, the pairs of a relation and a sender's id that RGCN needs weights for."""
    graph = with_reverse_edges(graph, unreversed(relations))
    found = {}
    for name, names in relations.items():
        for key in sorted({name, reverse_name(name)} & graph.edge_sets.keys()):
            edges = graph.edge_sets[key]
            relation = relation_numbers(edges)
            if relation is None or np.any((relation < 0) | (relation >= len(names))):
                raise InputError(
                    f"{key!r} needs the feature 'relation', from 0 to {len(names) - 1}."
                )
            senders = graph.node_sets[edges.adjacency.source_name]
            ids = graphs.sparse_width(senders.features) or 0
            if ID_NUMBER in senders.features and 2 * len(names) * ids < 2**31:
                sender = np.maximum(senders[ID_NUMBER], 0)[edges.adjacency.source]
                rows = np.unique(relation.numpy().astype(np.int64) * ids + sender)
                found[key] = {"ids": ids, "rows": pack(rows)}
    return found


def _reverse_edges(data: Data, wanted: bool) -> Data:
    steps = [step for step in data.spec.transforms if step["name"] != "reverse_edges"]
    steps += [{"name": "reverse_edges"}] * bool(wanted)
    return dataclasses.replace(data, spec=dataclasses.replace(data.spec, transforms=tuple(steps)))


ADAPTERS["reverse_edges"] = Adapter(_reverse_edges, stage=0)
