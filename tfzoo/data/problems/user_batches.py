"""The examples of a recommendation task: users, some of their links, and items to rank against."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.problems.pairs import edge_pairs, pair_keys
from tfzoo.graphs.transforms.history import TIME
from tfzoo.tasks.heads.pairs import Relation
from tfzoo.tasks.heads.rivals import Rivals

# In a training step: its users, the links drawn for each, and the items that all share.
_USERS = 2048
_LINKS = 32
_ITEMS = 1024
# Each of them is scored against every item.
_JUDGED_USERS = 5000
# The share of users who stand for new ones, with all their links hidden.
_NEW_USERS = 0.05
# A dated user's next links are this many, and a tenth of all theirs.
_NEXT = 10
_NO_RIVAL = -1e4


def encoder_count(steps: Sequence[Mapping[str, Any]]) -> int:
    """How many of the first steps only encode each row's own columns.

    Args:
      steps: A spec's transforms.
    """
    encoders = ("encode_columns", "one_hot_ids")
    return len(list(itertools.takewhile(lambda step: step["name"] in encoders, steps)))


def of_some_users(links: np.ndarray, most: int = _JUDGED_USERS) -> tuple[np.ndarray, ...]:
    """Always the same few users, and each of their links' place among them and target.

    Args:
      links: `[links, 2]`.
      most: How many users to take at most.
    """
    users = np.sort(np.random.default_rng(0).permutation(np.unique(links[:, 0]))[:most])
    source, target = links[np.isin(links[:, 0], users)].T
    return users, np.asarray(np.searchsorted(users, source), np.int32), target


class UserBatches:
    """Makes examples whose rows are links, with their `Rivals`.

    A training step hides half of each of its users' links, and predicts those. If links are dated,
    it hides all from a random one on, and predicts the next few.

    Args:
      graph: The raw training graph.
      relation: From users to items.
      links: `[links, 2]` distinct pairs to learn from.
    """

    def __init__(self, graph: tfgnn.GraphTensor, relation: Relation, links: np.ndarray) -> None:
        self._graph = graph
        self._relation = relation
        self._sizes = [
            int(graph.node_sets[k].total_size) for k in (relation.source, relation.target)
        ]
        features = graph.edge_sets[relation.edge_set].features
        self._is_dated = TIME in features
        self._links = links
        times = np.zeros(len(links) + 1)
        if self._is_dated:
            times += np.inf
            np.minimum.at(times, self._link_of_edges(relation.edge_set), features[TIME].numpy())
        order = np.lexsort((times[:-1], links[:, 0]))
        self._links = links[order]
        user, item = self._links.T
        self._counts = np.bincount(user, minlength=self._sizes[0]).astype(np.int32)
        self._starts = np.cumsum(self._counts, dtype=np.int32) - self._counts
        is_new = np.r_[True, (np.diff(user) != 0) | (np.diff(times[order]) != 0)]
        bounds = np.r_[np.flatnonzero(is_new), len(links)].astype(np.int32)
        # For each link, the span of its user's links of the same time.
        self._ties = bounds[np.cumsum(is_new)[:, None] + [-1, 0]]
        # An item without links is no rival, or a new item would learn never to be offered.
        self._popularity = (np.bincount(item, minlength=self._sizes[1]) ** 0.75).astype(np.float32)

    def _link_of_edges(self, edge_set: str) -> np.ndarray:
        """Each edge's place among the links; their count for none."""
        ends = edge_pairs(self._graph, edge_set)
        is_forward = graphs.ends(self._graph, edge_set)[0] == self._relation.source
        keys = pair_keys(ends if is_forward else ends[:, ::-1])
        found = pd.Index(pair_keys(self._links)).get_indexer(keys)
        return np.where(found < 0, len(self._links), found).astype(np.int32)

    def training(self, steps: Sequence[Mapping[str, Any]]) -> tuple[Callable[..., tuple], int]:
        """What makes a step's example from its number and seed, and the steps of an epoch.

        Args:
          steps: The spec's transforms. Those that read edges are run on each step's own graph.
        """
        done = encoder_count(steps)
        encoded = graphs.apply_steps(self._graph, steps[:done])
        sets = {self._relation.source, self._relation.target}
        joining = [
            k for k in graphs.non_auxiliary(encoded.edge_sets) if {*graphs.ends(encoded, k)} == sets
        ]
        link_of = {name: self._link_of_edges(name) for name in joining}
        active = np.flatnonzero(self._counts).astype(np.int32)
        size = min(len(active), _USERS)

        def example(number: tf.Tensor, seed: tf.Tensor) -> tuple:
            seeds = tf.unstack(tf.random.split(seed, 4))
            luck = tf.random.stateless_uniform([len(active)], seeds[0])
            users = tf.gather(active, tf.math.top_k(luck, size).indices)
            hide = self._hide_the_future if self._is_dated else self._hide_half
            is_hidden, first, span = hide(users, seeds[1])
            owners = tf.range(size * _LINKS) // _LINKS
            span = tf.gather(span, owners)
            asked = tf.gather(first, owners) + _below(span, seeds[2])
            weights = tf.cast(tf.gather(is_hidden, asked), tf.float32)
            weights *= tf.sqrt(tf.cast(span, tf.float32))
            is_shown = tf.concat([~is_hidden, [True]], axis=0)
            edge_sets = {
                name: _only(encoded.edge_sets[name], tf.gather(is_shown, own))
                for name, own in link_of.items()
            }
            graph = graphs.preprocess(graphs.with_sets(encoded, edge_sets=edge_sets), steps, done)
            targets = tf.gather(self._links[:, 1], asked)
            return self._example(graph, users, owners, targets, weights, seeds[3])

        return example, -(-len(active) // size)

    def _hide_half(self, users: tf.Tensor, seed: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Which links are hidden, and the first and the number of each user's to draw from."""
        is_new = tf.random.stateless_uniform(users.shape, seed) < _NEW_USERS
        rates = tf.scatter_nd(users[:, None], tf.where(is_new, 1.0, 0.5), self._sizes[:1])
        luck = tf.random.stateless_uniform([len(self._links)], tf.random.fold_in(seed, 1))
        is_hidden = luck < tf.gather(rates, self._links[:, 0])
        return is_hidden, tf.gather(self._starts, users), tf.gather(self._counts, users)

    def _hide_the_future(self, users: tf.Tensor, seed: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """As `_hide_half`."""
        starts = tf.gather(self._starts, users)
        counts = tf.gather(self._counts, users)
        first, tied = tf.unstack(tf.gather(self._ties, starts + _below(counts, seed)), axis=1)
        end = tf.clip_by_value(first + _NEXT + counts // 10, tied, starts + counts)
        never = tf.fill(self._sizes[:1], len(self._links))
        cuts = tf.tensor_scatter_nd_update(never, users[:, None], first)
        return tf.range(len(self._links)) >= tf.gather(cuts, self._links[:, 0]), first, end - first

    def held_out(self, graph: tfgnn.GraphTensor, links: np.ndarray) -> tf.data.Dataset:
        """One example, with the links `of_some_users`. Each user weighs the same.

        Args:
          graph: The preprocessed training graph.
          links: `[links, 2]`.
        """
        users, owners, targets = of_some_users(links)
        weights = (1 / np.bincount(owners))[owners].astype(np.float32)
        tensors = map(tf.constant, (users, owners, targets, weights, np.zeros(2, np.int64)))
        return graphs.FullBatch(self._example(graph, *tensors))

    def _example(
        self,
        graph: tfgnn.GraphTensor,
        users: tf.Tensor,
        owners: tf.Tensor,
        targets: tf.Tensor,
        weights: tf.Tensor,
        seed: tf.Tensor,
    ) -> tuple:
        graph = graphs.with_readout(
            graph, self._relation.readout(tf.gather(users, owners), targets)
        )
        rivals = Rivals(users, *self._rival_items(users, seed), owners)
        return rivals.added_to(graph), tf.ones_like(weights)[:, None], weights

    def _rival_items(self, users: tf.Tensor, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Priority sampling (Duffield, Lund and Thorup 2007), whose sums are unbiased."""
        size = min(int(np.count_nonzero(self._popularity)), _ITEMS)
        luck = 1 - tf.random.stateless_uniform(self._sizes[1:], seed)
        priorities, items = tf.math.top_k(tf.pad(self._popularity / luck, [[0, 1]]), size + 1)
        items = items[:size]
        chances = tf.minimum(tf.gather(self._popularity, items) / priorities[size], 1)
        starts = tf.gather(self._starts, users)
        own = tf.ragged.range(starts, starts + tf.gather(self._counts, users))
        # The first column takes the links to items outside the sample.
        columns = tf.scatter_nd(items[:, None], tf.range(1, size + 1), self._sizes[1:])
        columns = tf.gather(columns, tf.gather(self._links[:, 1], own.values))
        cells = tf.stack([tf.cast(own.value_rowids(), tf.int32), columns], axis=1)
        lowest = tf.fill(tf.shape(columns), _NO_RIVAL)
        offsets = tf.scatter_nd(cells, lowest, [users.shape[0], size + 1])[:, 1:]
        return items, offsets - tf.math.log(chances)


def _below(limits: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    return tf.random.stateless_uniform(limits.shape, seed, 0, 2**31 - 1, tf.int32) % limits


def _only(edges: tfgnn.EdgeSet, is_kept: tf.Tensor) -> tfgnn.EdgeSet:
    rows = tf.where(is_kept)[:, 0]
    ends = edges.adjacency.get_indices_dict()
    source, target = ((ends[tag][0], tf.gather(ends[tag][1], rows)) for tag in (0, 1))
    features = {name: tf.gather(values, rows) for name, values in edges.features.items()}
    return graphs.edge_set(source, target, features)
