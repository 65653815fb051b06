"""What the tasks on pairs of nodes share: which pairs are the same, and leaving some out."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.errors import InputError, check_options, choose, parameter_names
from tfzoo.graphs import Target
from tfzoo.ops.keys import edge_keys
from tfzoo.tasks.heads.pairs import Relation

_BOTH_WAYS = {"name": "undirected"}


def edge_pairs(graph: tfgnn.GraphTensor, edge_set: str) -> np.ndarray:
    """`[edges, 2]` sources and targets.

    Args:
      graph: An eager one.
      edge_set: Whose they are.
    """
    edges = graph.edge_sets[edge_set].adjacency
    return np.stack([edges.source.numpy(), edges.target.numpy()], axis=1).astype(np.int32)


def pair_keys(pairs: np.ndarray, unordered: bool = False) -> np.ndarray:
    """One number for each pair.

    Args:
      pairs: `[pairs, 2]` node numbers.
      unordered: Whether it is the same either way round.
    """
    first, second = pairs.T
    if unordered:
        return edge_keys(np.maximum(first, second), np.minimum(first, second))
    return edge_keys(second, first)


def pair_groups(relation: Relation, pairs: np.ndarray) -> np.ndarray:
    """Numbers the pairs from 0, so that those that join the same two nodes share a number.

    Args:
      relation: Which node sets they join.
      pairs: `[pairs, 2]` node numbers.
    """
    keys = pair_keys(pairs, unordered=relation.source == relation.target)
    return np.unique(keys, return_inverse=True)[1]


def relation_of(
    graph: tfgnn.GraphTensor, edge_set: str | None, undirected: bool | None
) -> Relation:
    """What a task on pairs is about.

    Args:
      graph: One graph.
      edge_set: By default the only one.
      undirected: By default true if it lists each edge both ways.
    """
    names = graphs.non_auxiliary(graph.edge_sets)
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
    """The `DataSpec` of a task on pairs.

    Args:
      graph: Raw.
      task: Its name in `tasks.TASKS`.
      target: What is predicted.
      relation: Goes among the details.
      spec: Further fields.
    """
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
    """The graph with no edge between the two nodes of a pair, in any edge set or direction.

    Args:
      graph: One graph.
      relation: Which node sets the pairs join.
      pairs: `[pairs, 2]` node numbers.
    """
    is_within = relation.source == relation.target
    edge_sets = {}
    hidden = np.sort(pair_keys(pairs, is_within))
    for name in graphs.non_auxiliary(graph.edge_sets):
        sets = graphs.ends(graph, name)
        if len(hidden) and sorted(sets) == sorted((relation.source, relation.target)):
            ends = edge_pairs(graph, name)
            keys = pair_keys(ends if sets[0] == relation.source else ends[:, ::-1], is_within)
            kept = np.flatnonzero(hidden.take(np.searchsorted(hidden, keys), mode="clip") != keys)
            edge_sets[name] = some_edges(graph, name, kept)
    return graphs.with_sets(graph, edge_sets=edge_sets)


def some_edges(graph: tfgnn.GraphTensor, edge_set: str, rows: np.ndarray) -> tfgnn.EdgeSet:
    """An edge set with these edges alone.

    Args:
      graph: One graph.
      edge_set: Its name.
      rows: The edges' numbers.
    """
    ends = zip(graphs.ends(graph, edge_set), edge_pairs(graph, edge_set)[rows].T, strict=True)
    source, target = ((name, tf.constant(nodes)) for name, nodes in ends)
    features = graph.edge_sets[edge_set].features
    return graphs.edge_set(source, target, {k: tf.gather(v, rows) for k, v in features.items()})


def drawn(example: Callable[[tf.Tensor, tf.Tensor], tuple], steps: int) -> tf.data.Dataset:
    """An epoch whose steps have seeds that no other epoch has.

    Args:
      example: `(step number, seed) -> example`.
      steps: In an epoch.
    """

    def seeded(number: tf.Tensor, seed: tf.Tensor) -> tuple:
        return example(number, tf.stack([seed, number]))

    seeds = tf.data.Dataset.random(rerandomize_each_iteration=True).take(steps).enumerate()
    return graphs.Pipeline(seeds.map(tf.autograph.experimental.do_not_convert(seeded)))


def retasked(
    data: Data, make: Callable[..., Data], name: str, options: bool | Mapping[str, Any], **more: Any
) -> Data:
    """Another task on the same graph, as a data option asks.

    Args:
      data: Of a node task, or of this task already.
      make: Builds the task's data from a graph.
      name: The task's and the option's.
      options: True, false, or some of `make`'s.
      **more: Further arguments of `make`.
    """
    if options is False:
        return data
    if options is not True and not isinstance(options, Mapping):
        raise InputError(f"data.{name} must be true or a dict of options, not {options!r}.")
    options = {} if options is True else options
    arrays = {"graph", "labels", "split", "edge_parts", "times", "ids"}
    check_options(name, options, parameter_names(make) - arrays)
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


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PairData(Data):
    """Rows are pairs of nodes.

    Attributes:
      target_ids: The user's names for the targets, if they are another node set.
    """

    target_ids: np.ndarray | None = None

    @property
    def relation(self) -> Relation:
        """The edge set that the task is about."""
        return Relation.of(self.spec)

    def names(self) -> tuple[np.ndarray, np.ndarray]:
        """The user's names for the sources and for the targets, or else their numbers."""
        sources = node_names(self.graph, self.relation.source, self.ids)
        if self.relation.source == self.relation.target:
            return sources, sources
        return sources, node_names(self.graph, self.relation.target, self.target_ids)

    def _keys_of(self, pairs: np.ndarray, contents: Callable[[], np.ndarray]) -> np.ndarray | None:
        """The ends' ids as one text. Repeats are numbered in the order of their `contents`."""
        if self.ids is None:
            return None
        names = (one_spelling(pd.Index(own).astype("str")) for own in self.names())
        first, second = (own[end] for own, end in zip(names, pairs.T, strict=True))
        keys = first + "\t" + second
        if self.relation.undirected:
            keys = keys.where(first <= second, second + "\t" + first)
        if not keys.is_unique:
            order = np.argsort(contents(), kind="stable")
            repeat = pd.Series(order, order).groupby(keys[order].to_numpy()).cumcount().sort_index()
            keys = keys.where(repeat == 0, keys + "\t" + repeat.astype("str").to_numpy())
        return keys.to_numpy(object)


def node_names(graph: tfgnn.GraphTensor, node_set: str, ids: Any) -> np.ndarray:
    """The user's ids, or else the nodes' numbers.

    Args:
      graph: With the nodes.
      node_set: Theirs.
      ids: `[nodes]`, or None.
    """
    return np.arange(int(graph.node_sets[node_set].total_size)) if ids is None else np.asarray(ids)
