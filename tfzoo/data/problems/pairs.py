"""What the tasks on pairs of nodes share: which pairs are the same, and leaving some out."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.errors import InputError, check_options, choose, parameter_names
from tfzoo.graphs import Target
from tfzoo.ops.keys import edge_keys
from tfzoo.tasks.heads.pairs import Relation

_BOTH_WAYS = {"name": "undirected"}


def edge_pairs(graph: tfgnn.GraphTensor, edge_set: str) -> np.ndarray:
    """`[edges, 2]` sources and targets."""
    edges = graph.edge_sets[edge_set].adjacency
    return np.stack([edges.source.numpy(), edges.target.numpy()], axis=1).astype(np.int32)


def pair_keys(pairs: np.ndarray, unordered: bool = False) -> np.ndarray:
    """One number for each pair; the same either way round if `unordered`."""
    first, second = pairs.T
    if unordered:
        first, second = np.minimum(first, second), np.maximum(first, second)
    return edge_keys(second, first)


def pair_groups(relation: Relation, pairs: np.ndarray) -> np.ndarray:
    """Numbers the pairs from 0, so that those that join the same two nodes share a number."""
    keys = pair_keys(pairs, unordered=relation.source == relation.target)
    return np.unique(keys, return_inverse=True)[1]


def relation_of(
    graph: tfgnn.GraphTensor, edge_set: str | None, undirected: bool | None
) -> Relation:
    """By default the only edge set, which is undirected if it lists each edge both ways."""
    names = graphs.ordinary(graph.edge_sets)
    if edge_set is None and len(names) != 1:
        raise InputError(f"Say which of the edge sets {names} the task is about, with edge_set.")
    if graph.num_components != 1:
        raise InputError(f"This task needs one graph, not {int(graph.num_components)} merged ones.")
    name = edge_set or names[0]
    edges = choose("edge set", name, graph.edge_sets).adjacency
    is_within = edges.source_name == edges.target_name
    undirected = is_within and (_is_symmetric(graph, name) if undirected is None else undirected)
    return Relation(name, edges.source_name, edges.target_name, bool(undirected))


def _is_symmetric(graph: tfgnn.GraphTensor, edge_set: str) -> bool:
    pairs = edge_pairs(graph, edge_set)
    both = (np.sort(pair_keys(ends)) for ends in (pairs, pairs[:, ::-1]))
    forward, backward = (keys[np.diff(keys, prepend=-1) != 0] for keys in both)
    return np.array_equal(forward, backward)


def pair_spec(
    graph: tfgnn.GraphTensor, task: str, target: Target, relation: Relation, spec: dict[str, Any]
) -> graphs.DataSpec:
    """The `DataSpec` with these further fields, and the relation among its details."""
    details = {**spec.get("details", {}), "relation": dataclasses.asdict(relation)}
    steps = tuple(spec.get("transforms", ()))
    if (
        relation.undirected
        and _BOTH_WAYS not in steps
        and not _is_symmetric(graph, relation.edge_set)
    ):
        steps += (_BOTH_WAYS,)
    fields = {**spec, "node_set": relation.source, "details": details, "transforms": steps}
    return graphs.DataSpec(graphs.schema_of(graph), task, target, **fields)


def without_pairs(
    graph: tfgnn.GraphTensor, relation: Relation, pairs: np.ndarray
) -> tfgnn.GraphTensor:
    """The graph with no edge between the two nodes of a pair, in any edge set or direction."""
    is_within, edge_sets = relation.source == relation.target, {}
    hidden = np.sort(pair_keys(pairs, is_within))
    for name in graphs.ordinary(graph.edge_sets):
        edges, sets = graph.edge_sets[name], graphs.ends(graph, name)
        if len(hidden) and sorted(sets) == sorted((relation.source, relation.target)):
            ends = edge_pairs(graph, name)
            keys = pair_keys(ends if sets[0] == relation.source else ends[:, ::-1], is_within)
            kept = np.flatnonzero(hidden.take(np.searchsorted(hidden, keys), mode="clip") != keys)
            edge_sets[name] = graphs.edge_set(
                (sets[0], tf.constant(ends[kept, 0])),
                (sets[1], tf.constant(ends[kept, 1])),
                {key: tf.gather(value, kept) for key, value in edges.features.items()},
            )
    return graphs.with_sets(graph, edge_sets=edge_sets)


def drawn(example: Callable[[tf.Tensor, tf.Tensor], tuple], steps: int) -> tf.data.Dataset:
    """An epoch of `example(step number, seed)`, with seeds that no other epoch has."""

    def seeded(number: tf.Tensor, seed: tf.Tensor) -> tuple:
        return example(number, tf.stack([seed, number]))

    seeds = tf.data.Dataset.random(rerandomize_each_iteration=True).take(steps).enumerate()
    return graphs.lean(seeds.map(tf.autograph.experimental.do_not_convert(seeded)))


def retasked(
    data: Data, make: Callable[..., Data], name: str, options: bool | Mapping[str, Any], **more: Any
) -> Data:
    """Another task on the same graph, for a data option that is true, false or `make`'s options."""
    if options is False:
        return data
    if options is not True and not isinstance(options, Mapping):
        raise InputError(f"data.{name} must be true or a dict of options, not {options!r}.")
    options = {} if options is True else options
    check_options(name, options, parameter_names(make) - {"graph", "labels", "split"})
    if data.spec.task not in ("node", name):
        raise InputError(
            f"data.{name} needs the data of a node task, not of a {data.spec.task} task."
        )
    kept = {key: getattr(data.spec, key) for key in ("transforms", "details", "credit")}
    if (data.spec.task, name) == ("node", "link") and _BOTH_WAYS in data.spec.transforms:
        options = {"undirected": True, **options}
    result = make(getattr(data, "whole_graph", data.graph), **options, **kept, **more)
    has_same_nodes = result.spec.node_set == data.spec.node_set
    return dataclasses.replace(result, ids=data.ids if has_same_nodes else None, notes=data.notes)


def node_names(graph: tfgnn.GraphTensor, node_set: str, ids: Any) -> np.ndarray:
    """The user's ids, or else the nodes' numbers."""
    return np.arange(int(graph.node_sets[node_set].total_size)) if ids is None else np.asarray(ids)
