"""Link prediction: some edges are held out, and pairs without an edge are the negatives."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.problems.negatives import NonEdges
from tfzoo.data.problems.pairs import (
    drawn,
    edge_pairs,
    node_names,
    pair_groups,
    pair_keys,
    pair_spec,
    relation_of,
    retasked,
    without_pairs,
)
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.data.splits import Split, random_split
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.tasks.heads.pairs import Relation


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinkData(Data):
    """Rows are `pairs`, and `graph` has the training edges alone.

    Attributes:
      whole_graph: With the held-out edges too: the one to recommend from.
      pairs: `[rows, 2]`: each link once, then the negatives of validation and test.
      rounds: The steps of an epoch. Each predicts its own share of the training links, from a
        graph without them. With 1, the links to predict carry messages too.
      negatives: For each link.
      target_ids: The user's names for the targets, if they are another node set.
    """

    whole_graph: tfgnn.GraphTensor
    pairs: np.ndarray
    rounds: int
    negatives: int
    target_ids: np.ndarray | None = None

    @property
    def relation(self) -> Relation:
        return Relation.of(self.spec)

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        if training:
            return self._training_examples(self.pairs[rows])
        graph = graphs.with_readout(self.preprocessed, self.relation.readout(*self.pairs[rows].T))
        return graphs.full_batch((graph, self.labels[rows], np.ones(len(rows), np.float32)))

    def _training_examples(self, links: np.ndarray) -> tf.data.Dataset:
        relation, non_edges = self.relation, non_edges_of(self.graph, self.relation, self.pairs)
        groups = pair_groups(relation, links)
        rounds = min(self.rounds, groups.max() + 1)
        round_of = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % rounds
        shares = [links[round_of == number] for number in range(rounds)]
        # Each round's graph is transformed anew: a degree, say, would give its hidden links away.
        variants = (
            dataclasses.replace(self, graph=without_pairs(self.graph, relation, share))
            for share in shares
        )
        graph_of = _chooser([v.preprocessed for v in ([self] if self.rounds == 1 else variants)])

        # Shares are padded with weightless rows, so that every step has the same shapes.
        size = max(map(len, shares))
        ends = tf.constant(np.stack([np.resize(share, (size, 2)).T for share in shares]))
        weights = np.stack([np.arange(size) < len(share) for share in shares]).astype(np.float32)
        weights = np.concatenate([weights, np.tile(weights, self.negatives) / self.negatives], 1)
        labels = tf.cast(np.arange(weights.shape[1])[:, None] < size, tf.float32)
        weights = tf.constant(weights)

        def example(number: tf.Tensor, seed: tf.Tensor) -> tuple:
            both = (
                tf.unstack(tf.gather(ends, number)),
                non_edges.sample(size * self.negatives, seed),
            )
            source, target = (tf.concat(end, axis=0) for end in zip(*both, strict=True))
            graph = graphs.with_readout(graph_of(number), relation.readout(source, target))
            return graph, labels, tf.gather(weights, number)

        return drawn(example, rounds)

    def names(self) -> tuple[np.ndarray, np.ndarray]:
        """The user's names for the sources and for the targets, or else their numbers."""
        source, target = self.relation.source, self.relation.target
        sources = node_names(self.graph, source, self.ids)
        is_within = source == target
        return sources, sources if is_within else node_names(self.graph, target, self.target_ids)


def link_data(
    graph: tfgnn.GraphTensor,
    *,
    edge_set: str | None = None,
    undirected: bool | None = None,
    validation: float = 0.05,
    test: float = 0.1,
    rounds: int = 4,
    negatives: int = 1,
    seed: int = 0,
    **spec: Any,
) -> LinkData:
    """A link prediction task on your own graph.

    A held-out link carries no message, in any direction or edge set. Self-loops are never held
    out, and repeated edges are one link.

    Args:
      graph: With all known edges.
      edge_set: The one to predict, if there are several.
      undirected: By default true if every edge is listed both ways.
      validation: The share of the links that chooses the model.
      test: The share that judges it.
      rounds: See `LinkData`.
      negatives: For each link. Training draws new ones in every step.
      seed: For the split and its negatives.
      **spec: Further fields of the `DataSpec`.
    """
    check_rate(validation=validation, test=test, **{"validation + test": validation + test})
    check_at_least(1, rounds=rounds, negatives=negatives)
    relation = relation_of(graph, edge_set, undirected)
    links = edge_pairs(graph, relation.edge_set)
    if relation.source == relation.target:
        links = links[links[:, 0] != links[:, 1]]
    links = links[np.unique(pair_keys(links, relation.undirected), return_index=True)[1]]
    non_edges, groups = non_edges_of(graph, relation, links), pair_groups(relation, links)
    linked, least = groups.max(initial=-1) + 1, 2 + (test > 0)
    for count, what in ((linked, "linked"), (non_edges.distinct_count, "unlinked")):
        if count < least:
            raise InputError(f"A split needs at least {least} {what} pairs of nodes, not {count}.")
    parts = vars(random_split(np.arange(linked), (validation, test), seed=seed)).values()
    train, *held = (np.flatnonzero(np.isin(groups, part)) for part in parts)

    # In a dense graph, a third of the unlinked pairs is left for training.
    wanted = np.array([len(rows) * negatives for rows in held])
    room = min(1, 2 / 3 * non_edges.distinct_count / wanted.sum())
    counts = np.where(wanted > 0, np.maximum(wanted * room, 1), 0).astype(int)
    counts[counts.argmax()] -= max(counts.sum() + 1 - non_edges.distinct_count, 0)
    pairs = np.concatenate([links, non_edges.distinct(counts.sum(), np.random.default_rng(seed))])
    unlinked = np.split(np.arange(len(links), len(pairs)), counts[:1])
    return LinkData(
        spec=pair_spec(graph, "link", graphs.Target("labels", ("link",)), relation, spec),
        graph=without_pairs(graph, relation, links[np.concatenate(held)]),
        labels=(np.arange(len(pairs)) < len(links)).astype(np.float32)[:, None],
        split=Split(train, *map(np.concatenate, zip(held, unlinked, strict=True))),
        whole_graph=graph,
        pairs=pairs,
        rounds=rounds,
        negatives=negatives,
    )


def non_edges_of(graph: tfgnn.GraphTensor, relation: Relation, blocked: np.ndarray) -> NonEdges:
    """The pairs of the relation's node sets, less the `blocked` ones."""
    sources, targets = (
        int(graph.node_sets[name].total_size) for name in (relation.source, relation.target)
    )
    return NonEdges(blocked, sources, None if relation.source == relation.target else targets)


def _chooser(choices: Sequence[tfgnn.GraphTensor]) -> Callable[[tf.Tensor], tfgnn.GraphTensor]:
    """Picks among graphs with the same nodes by a tensor. What they share is held once."""
    if len(choices) == 1:
        return lambda _: choices[0]
    spec = choices[0].spec.relax(num_edges=True)
    columns = zip(*(tf.nest.flatten(g, expand_composites=True) for g in choices), strict=True)
    parts = [c[:1] if all(np.array_equal(c[0], other) for other in c[1:]) else c for c in columns]

    def chosen(number: tf.Tensor) -> tfgnn.GraphTensor:
        varying = zip(*(part for part in parts if len(part) > 1), strict=True)
        branches: list[Any] = [functools.partial(list, tensors) for tensors in varying]
        picked = iter(tf.nest.flatten(tf.switch_case(tf.cast(number, tf.int32), branches)))
        tensors = [next(picked) if len(part) > 1 else part[0] for part in parts]
        return tf.nest.pack_sequence_as(spec, tensors, expand_composites=True)

    return chosen


def _as_links(data: Data, options: bool | Mapping[str, Any]) -> Data:
    if not isinstance(data, LinkData):
        return retasked(data, link_data, "link", options)
    relation: Any = {"edge_set": data.relation.edge_set, "undirected": data.relation.undirected}
    result: Any = retasked(data, functools.partial(link_data, **relation), "link", options)
    return dataclasses.replace(result, target_ids=data.target_ids)


ADAPTERS["link"] = Adapter(_as_links, stage=0)
