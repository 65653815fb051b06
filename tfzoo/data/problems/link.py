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
from tfzoo.data.keyed_splits import draw_parts, id_hashes, pair_hashes
from tfzoo.data.problems.dated_links import checked_times, split_by_time
from tfzoo.data.problems.negatives import NonEdges
from tfzoo.data.problems.pairs import (
    PairData,
    drawn,
    edge_pairs,
    pair_groups,
    pair_keys,
    pair_spec,
    relation_of,
    retasked,
    some_edges,
    without_pairs,
)
from tfzoo.data.problems.user_batches import UserBatches, encoder_count
from tfzoo.data.registry import ADAPTERS, Adapter
from tfzoo.data.splits import PARTS, Split, random_split
from tfzoo.errors import InputError, check_at_least, check_rate
from tfzoo.graphs.transforms.history import TIME
from tfzoo.tasks.heads.link import is_recommendation
from tfzoo.tasks.heads.pairs import Relation


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinkData(PairData):
    """Rows are `pairs`, and `graph` has the training edges alone.

    The examples of a recommendation task are those of `UserBatches`, which have no negatives.

    Attributes:
      whole_graph: With the held-out edges too: the one to recommend from.
      pairs: `[rows, 2]`: each link once, then the negatives of validation and test.
      rounds: The steps of an epoch. Each predicts its own share of the training links, from a
        graph without them. With 1, the links to predict carry messages too.
      negatives: For each link.
      split_options: The arguments of `link_data` that a change of the other ones keeps.
    """

    whole_graph: tfgnn.GraphTensor
    pairs: np.ndarray
    rounds: int
    negatives: int
    split_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def train(self) -> tf.data.Dataset:
        """Made anew, so that its negatives follow from the latest `set_random_seed`."""
        return self.examples(self.split.train, training=True)

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        if training:
            is_usual = rows is self.split.train
            return drawn(*(self._usual_steps if is_usual else self._steps(self.pairs[rows])))
        if is_recommendation(self.spec):
            return self._users.held_out(self.preprocessed, self.links(rows))
        return self.pair_examples(rows)

    def pair_examples(self, rows: np.ndarray) -> tf.data.Dataset:
        """One example with a logit to predict for each row, whether a link or a negative.

        Args:
          rows: Of `pairs`.
        """
        graph = graphs.with_readout(self.preprocessed, self.relation.readout(*self.pairs[rows].T))
        return graphs.FullBatch((graph, self.labels[rows], np.ones(len(rows), np.float32)))

    def links(self, rows: np.ndarray) -> np.ndarray:
        """`[links, 2]`: the pairs that are no negatives.

        Args:
          rows: Of `pairs`.
        """
        return self.pairs[rows[self.labels[rows, 0] == 1]]

    def with_all_links(self) -> "LinkData":
        """For a last fit: every link is in training, and only negatives are held out."""
        links, negatives = (np.flatnonzero(self.labels[:, 0] == label) for label in (1, 0))
        split = Split(links, negatives, links[:0])
        return dataclasses.replace(self, graph=self.whole_graph, split=split)

    @functools.cached_property
    def _users(self) -> UserBatches:
        return UserBatches(self.graph, self.relation, self.pairs[self.split.train])

    @functools.cached_property
    def _usual_steps(self) -> tuple[Callable[..., tuple], int]:
        return self._steps(self.pairs[self.split.train])

    def _steps(self, links: np.ndarray) -> tuple[Callable[..., tuple], int]:
        """What makes a training step's example, and the steps of an epoch."""
        relation = self.relation
        steps = self.spec.transforms
        # A step that is no TensorFlow op cannot be repeated on each batch's own graph.
        if is_recommendation(self.spec) and not graphs.host_steps(steps):
            return UserBatches(self.graph, relation, links).training(steps)
        non_edges = non_edges_of(self.graph, relation, self.pairs)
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

        return example, rounds

    def row_keys(self) -> np.ndarray | None:
        """The ids of each pair's ends."""
        return self._keys_of(self.pairs, lambda: self.labels[:, 0])

    def with_split(self, split: Split) -> "LinkData":
        """The same pairs in other parts. Only the new training links carry messages.

        Args:
          split: Rows of `pairs`. A negative in its training part is left out.
        """
        is_link = self.labels[:, 0] == 1
        split = dataclasses.replace(split, train=split.train[is_link[split.train]])
        if np.array_equal(split.train, self.split.train):
            return dataclasses.replace(self, split=split)
        groups = pair_groups(self.relation, self.pairs)
        hidden = self.pairs[is_link & ~np.isin(groups, groups[split.train])]
        graph = without_pairs(self.whole_graph, self.relation, hidden)
        return dataclasses.replace(self, graph=graph, split=split)

    def __repr__(self) -> str:
        sets = {**self.whole_graph.node_sets, **self.whole_graph.edge_sets}
        sizes = ", ".join(f"{int(own.total_size):,} {name}" for name, own in sets.items())
        links = " / ".join(f"{int(self.labels[r].sum()):,}" for r in vars(self.split).values())
        summary = f"link task: {sizes}; links in train / validation / test: {links}"
        return "\n".join([*self.notes, summary])


def link_data(
    graph: Any,
    *,
    edge_set: str | None = None,
    undirected: bool | None = None,
    validation: float | None = None,
    test: float | None = None,
    edge_parts: Any = None,
    times: Any = None,
    ids: Sequence[Any] | None = None,
    recommend: bool = False,
    rounds: int | None = None,
    negatives: int = 1,
    seed: int = 0,
    **spec: Any,
) -> LinkData:
    """A link prediction task on your own graph.

    A held-out link carries no message, in any direction or edge set. Self-loops are never held
    out, and repeated edges are one link.

    Args:
      graph: With all known edges; anything that `as_graph` takes.
      edge_set: The one to predict, if there are several.
      undirected: By default true if every edge is listed both ways.
      validation: The share of the links that chooses the model; by default 0.05, or 0.1 with
        `recommend`.
      test: The share that judges it; by default 0.1.
      edge_parts: `[edges]`, in place of those shares: 0 for train, 1 for validation, 2 for test,
        and -1 for none. Only training edges carry messages. Two nodes that are linked in several
        parts count in the earliest. Without validation edges, some training links become those.
      times: `[edges]` numbers, or such arrays by edge set. The shares that are held out are then
        the latest links; see `split_by_time`.
      ids: The names of all sources and of all targets, as two arrays. With them, the split and
        its negatives do not depend on the order of the nodes.
      recommend: For links from users to items, two node sets: whether to train and judge by each
        user's ranking of all items. Tables do so by default.
      rounds: Without `recommend`, the steps of an epoch, by default 4; see `LinkData`.
      negatives: For each held-out link; without `recommend` also for each link of a step.
      seed: For the split and its negatives.
      **spec: Further fields of the `DataSpec`.

    Example:
      >>> import networkx as nx
      >>> tfzoo.data.link_data(nx.cycle_graph(20))
      link task: 20 nodes, 40 edges; links in train / validation / test: 17 / 1 / 2
    """
    if recommend and rounds is not None:
        raise InputError("Each step of a recommender hides other links, so it has no rounds.")
    rounds = 4 if rounds is None else rounds
    check_at_least(1, rounds=rounds, negatives=negatives)
    graph = graphs.as_graph(graph)
    relation = relation_of(graph, edge_set, undirected)
    edges = edge_pairs(graph, relation.edge_set)
    given = _given_parts(edge_parts, len(edges), validation, test)
    validation = (0.1 if recommend else 0.05) if validation is None else validation
    test = 0.1 * (edge_parts is None) if test is None else test
    check_rate(validation=validation, test=test, **{"validation + test": validation + test})
    spec["transforms"] = _steps_for(relation, spec.get("transforms", ()), recommend)
    visible = graph
    notes: tuple[str, ...] = ()
    if times is not None:
        times = checked_times(graph, relation, times)
        if recommend:
            features = {**graph.edge_sets[relation.edge_set].features}
            features[TIME] = tf.constant(times[relation.edge_set])
            graph = graph.replace_features(edge_sets={relation.edge_set: features})
        given, visible, notes = split_by_time(graph, relation, times, given, (validation, test))

    # Each link once, in the earliest part that lists it.
    rows = np.argsort(given, kind="stable")
    if relation.source == relation.target:
        rows = rows[edges[rows, 0] != edges[rows, 1]]
    rows = rows[np.unique(pair_keys(edges[rows], relation.undirected), return_index=True)[1]]
    links = edges[rows]
    hashes = None if ids is None else [id_hashes(own) for own in ids]
    parts = _link_parts(relation, links, given[rows], (validation, test), hashes, seed)
    train, *held = (np.flatnonzero(parts == number) for number in range(len(PARTS)))

    wanted = np.array([len(own) * negatives for own in held])
    unlinked, counts = _held_out_negatives(graph, relation, links, wanted, hashes, seed)
    pairs = np.concatenate([links, unlinked])
    unlinked_rows = np.split(np.arange(len(links), len(pairs)), counts[:1])
    if given.any():
        own = some_edges(graph, relation.edge_set, np.flatnonzero(given == 0))
        visible = graphs.with_sets(visible, edge_sets={relation.edge_set: own})
    groups = pair_groups(relation, links)
    return LinkData(
        spec=pair_spec(graph, "link", graphs.Target("labels", ("link",)), relation, spec),
        graph=without_pairs(visible, relation, links[~np.isin(groups, groups[train])]),
        labels=(np.arange(len(pairs)) < len(links)).astype(np.float32)[:, None],
        split=Split(train, *map(np.concatenate, zip(held, unlinked_rows, strict=True))),
        notes=notes,
        whole_graph=graph,
        pairs=pairs,
        rounds=rounds,
        negatives=negatives,
        split_options={"edge_parts": edge_parts, "times": times, "ids": ids, "recommend": recommend}
        | ({"seed": seed} if ids else {}),
    )


def _steps_for(
    relation: Relation, steps: Sequence[Mapping[str, Any]], recommend: bool
) -> tuple[Mapping[str, Any], ...]:
    """The steps, with "link_history" right after the encoders if the task is to recommend."""
    steps = [step for step in steps if step["name"] != "link_history"]
    if recommend:
        if relation.source == relation.target:
            raise InputError(
                f"recommend is for links between two node sets, and {relation.edge_set!r} has one."
            )
        steps.insert(encoder_count(steps), {"name": "link_history", "edge_set": relation.edge_set})
    return tuple(steps)


def _given_parts(
    parts: Any, edges: int, validation: float | None, test: float | None
) -> np.ndarray:
    """Each edge's place in `PARTS`, with 3 for none. All train, if nothing is given."""
    if parts is None:
        return np.zeros(edges, np.int8)
    parts = np.asarray(parts)
    if parts.shape != (edges,) or not np.isin(parts, (-1, 0, 1, 2)).all():
        raise InputError(f"edge_parts must be -1, 0, 1 or 2 for each of the {edges} edges.")
    if test is not None or (validation is not None and (parts == 1).any()):
        raise InputError("The split is given, so no share of it can be drawn.")
    return np.where(parts < 0, len(PARTS), parts).astype(np.int8)


def _link_parts(
    relation: Relation,
    links: np.ndarray,
    given: np.ndarray,
    fractions: tuple[float, float],
    hashes: Sequence[np.ndarray] | None,
    seed: int,
) -> np.ndarray:
    """Each link's part. One whose reverse is in an earlier part is in none."""
    groups = pair_groups(relation, links)
    parts = np.full(groups.max(initial=-1) + 1, len(PARTS))
    np.minimum.at(parts, groups, given)
    is_earliest = parts[groups] == given
    if not (parts == 1).any():
        free = np.flatnonzero(parts == 0)
        if len(free) < (least := 2 + (fractions[1] > 0)):
            raise InputError(
                f"A split needs at least {least} linked pairs of nodes, not {len(free)}."
            )
        if hashes is None:
            parts[free] = random_split(np.arange(len(free)), fractions, seed=seed).numbers(
                len(free)
            )
        else:
            source, target = links[np.unique(groups, return_index=True)[1][free]].T
            is_within = relation.source == relation.target
            keys = pair_hashes(hashes[0][source], hashes[1][target], is_within)
            parts[free] = draw_parts(keys, fractions, None, seed)
    return np.where(is_earliest, parts[groups], len(PARTS))


def _held_out_negatives(
    graph: tfgnn.GraphTensor,
    relation: Relation,
    links: np.ndarray,
    wanted: np.ndarray,
    hashes: Sequence[np.ndarray] | None,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Unlinked pairs, and how many of them are for validation and for test."""

    def renumbered(pairs: np.ndarray, numbers: Sequence[np.ndarray]) -> np.ndarray:
        ends = [own[end] for own, end in zip(numbers, pairs.T, strict=False)]
        return np.stack(ends, axis=1).astype(np.int32) if ends else pairs

    # They are drawn among nodes in the order of their ids' hashes.
    orders = [np.argsort(own, kind="stable") for own in hashes or ()]
    non_edges = non_edges_of(graph, relation, renumbered(links, list(map(np.argsort, orders))))
    count = non_edges.distinct_count
    if count < (least := 2 + (wanted[1] > 0)):
        raise InputError(f"A split needs at least {least} unlinked pairs of nodes, not {count}.")
    # In a dense graph, a third of the unlinked pairs is left for training.
    room = min(1, 2 / 3 * count / max(wanted.sum(), 1))
    counts = np.where(wanted > 0, np.maximum(wanted * room, 1), 0).astype(int)
    counts[counts.argmax()] -= max(counts.sum() + 1 - count, 0)
    return renumbered(non_edges.distinct(counts.sum(), np.random.default_rng(seed)), orders), counts


def non_edges_of(graph: tfgnn.GraphTensor, relation: Relation, blocked: np.ndarray) -> NonEdges:
    """The pairs of the relation's node sets, less some.

    Args:
      graph: With the nodes.
      relation: Names their sets.
      blocked: `[pairs, 2]` to leave out.
    """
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
    if all(len(part) == 1 for part in parts):
        return lambda _: choices[0]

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
    if not (isinstance(options, Mapping) and "edge_set" in options):
        relation |= data.split_options
    result: Any = retasked(data, functools.partial(link_data, **relation), "link", options)
    return dataclasses.replace(result, target_ids=data.target_ids)


ADAPTERS["link"] = Adapter(_as_links, stage=0)
