"""Ways to choose among the edges into some nodes. Each says how likely its choice was."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from tfzoo import ops
from tfzoo.data.sampling.index import InEdges
from tfzoo.errors import InputError


class Drawn(NamedTuple):
    """Edges by ascending `owner`, which is the place of each one's target in the frontier."""

    rows: tf.Tensor
    owner: tf.Tensor
    inverse_chance: tf.Tensor

    def only(self, is_kept: tf.Tensor) -> "Drawn":
        kept = tf.where(is_kept)[:, 0]
        return Drawn(*(tf.gather(part, kept) for part in self))


# (frontier, the senders that are in the batch already, a seed of two integers) -> edges
Draw: TypeAlias = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], Drawn]


def everything(edges: InEdges) -> Draw:
    """All edges.

    Args:
      edges: One edge set.
    """

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        rows, owner = edges.all_of(frontier)
        return Drawn(rows, owner, tf.ones(tf.shape(rows)))

    return draw


def _primes_above(number: int) -> np.ndarray:
    """Up to 4,096 primes, spread between `number` and about twice that."""
    is_prime = np.ones(2 * number + 20_000, bool)
    for factor in range(2, math.isqrt(len(is_prime)) + 1):
        if is_prime[factor]:
            is_prime[factor * factor :: factor] = False
    primes = np.flatnonzero(is_prime)
    return np.random.default_rng(0).permutation(primes[primes > max(number, 1)])[:4096]


def uniform(edges: InEdges, fanout: int) -> Draw:
    """Distinct edges, each with probability `fanout / degree`, in time that follows the fan-out.

    A node's edges are put in a random order, `i -> (a i + b) mod degree` for a prime `a` above
    every degree. That order is cut into `fanout` strata, and one edge is drawn from each.

    Args:
      edges: One edge set.
      fanout: The most that a node draws.
    """
    highest = int(np.diff(edges.starts).max(initial=0))
    if highest <= fanout:
        return everything(edges)
    primes = tf.constant(_primes_above(highest), tf.int32)
    strata = tf.range(fanout + 1, dtype=tf.float64)[:, None]
    # One uniform number times an odd one for each stratum is uniform in each, and far cheaper.
    odd = 2.0 * np.random.default_rng(0).choice(2**22, [fanout, 1], replace=False) + 1

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        start, degree = edges.spans(frontier)
        is_hub = degree > fanout
        hubs = tf.where(is_hub)[:, 0]
        hub_degree = tf.gather(degree, hubs)
        bits = tf.random.stateless_uniform([3, tf.size(hubs)], seed, 0, 2**31 - 1, tf.int32)
        prime = tf.gather(primes, bits[0] % primes.shape[0])
        # Whole numbers in float64 have vector kernels, and are exact below 2**53.
        size, step, shift = (
            tf.cast(x, tf.float64) for x in (hub_degree, prime % hub_degree, bits[1] % hub_degree)
        )
        noise = odd * (tf.cast(bits[2], tf.float64) / 2**31)
        short = tf.floor(size / fanout)
        first = strata * short + tf.minimum(strata, size - short * fanout)
        place = first[:-1] + tf.floor((noise - tf.floor(noise)) * (first[1:] - first[:-1]))
        place = place * step + shift
        drawn = tf.cast(place - tf.floor(place / size) * size, tf.int32) + tf.gather(start, hubs)

        # A hub's cells count from 1 in `drawn`; any other node's are its edges' numbers, negated.
        counts = tf.minimum(degree, fanout)
        begin = tf.where(is_hub, tf.cumsum(tf.cast(is_hub, tf.int32)), -start)
        delta = tf.where(is_hub, tf.size(hubs), -1)
        cells = tf.ragged.range(begin, begin + counts * delta, delta).values
        table = tf.concat([[0], tf.reshape(drawn, [-1])], axis=0)
        rows = tf.gather(table, tf.maximum(cells, 0)) - tf.minimum(cells, 0)
        owner = ops.segment.ids_from_sizes(counts, tf.size(rows))
        stride = tf.cast(degree, tf.float32) / tf.cast(tf.maximum(counts, 1), tf.float32)
        return Drawn(rows, owner, tf.gather(stride, owner))

    return draw


def by_weight(edges: InEdges, fanout: int) -> Draw:
    """Distinct edges, with probabilities that follow the weights as far as one allows.

    Each node's edges are shuffled once and laid end to end, each as long as its probability. One
    is drawn from each stratum of length one, by Deville's systematic sampling (Deville 1998).

    Args:
      edges: One edge set, with weights.
      fanout: The most that a node draws.
    """
    if edges.weight is None or tf.reduce_any(edges.weight < 0):
        raise InputError(f"Sampling {edges.name!r} by weight needs weights that are not negative.")
    target = edges.whole.target.numpy()
    weight = edges.weight.numpy().astype(np.float64)
    chance = np.zeros_like(weight)
    is_sure = np.zeros(len(weight), bool)
    # What a sure edge cannot take is shared among the others.
    for _ in range(fanout + 1):
        left = fanout - np.bincount(target, is_sure)
        rest = np.bincount(target, weight * ~is_sure)
        chance = np.where(is_sure, 1, weight * (left / np.maximum(rest, 1e-300))[target])
        if (chance <= 1).all():
            break
        is_sure = chance >= 1
    order = np.argsort(target + np.random.default_rng(0).random(len(target)), kind="stable")
    order = order[chance[order] > 0]
    if not len(order):
        raise InputError(f"Sampling {edges.name!r} by weight needs a weight above zero.")
    ends = np.r_[0, np.cumsum(chance[order])]
    first_edge = np.searchsorted(target[order], np.arange(edges.whole.num_targets + 1))
    first_stratum = np.rint(ends[first_edge]).astype(np.int32)
    # The edge across each stratum's start: where it ends, and its chance here if not drawn before.
    starts = np.arange(first_stratum[-1])
    border = np.minimum(np.searchsorted(ends, starts, side="right") - 1, len(order) - 1)
    inside = ends[border + 1] - starts
    inside[first_stratum[first_stratum < len(starts)]] = 0
    again = inside / np.maximum(1 - (starts - ends[border]), 1e-12)
    table = tf.constant(np.c_[starts + inside, 1 - inside, again, border])
    bounds = tf.constant(np.c_[first_stratum[:-1], first_stratum[1:], first_edge[1:] - 1], tf.int32)
    shuffled = tf.constant(order, tf.int32)
    inverse = tf.constant(1 / chance[order], tf.float32)
    limits = tf.constant(ends)

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        low, high, last = tf.unstack(tf.gather(bounds, frontier), axis=1)
        strata = tf.ragged.range(low, high).values
        owner = ops.segment.ids_from_sizes(high - low, tf.size(strata))
        begin, length, second_chance, across = tf.unstack(tf.gather(table, strata), axis=1)
        across = tf.cast(across, tf.int32)
        noise = tf.cast(tf.random.stateless_uniform([2, tf.size(strata)], seed), tf.float64)
        within = tf.searchsorted(limits, begin + (noise[0] + 2**-24) * length, side="right") - 1
        wants_border = noise[1] < second_chance
        hits_next = within == tf.roll(across, -1, axis=0)
        # A stratum with both takes the next border only if the one before took its own.
        decides = ~(wants_border & hits_next)
        latest = tf.cumsum(tf.cast(decides, tf.int32)) - 1
        takes_next = tf.gather(tf.gather(hits_next, tf.where(decides)[:, 0]), latest)
        places = tf.where(wants_border & ~tf.roll(takes_next, 1, axis=0), across, within)
        places = tf.minimum(places, tf.gather(last, owner))
        return Drawn(tf.gather(shuffled, places), owner, tf.gather(inverse, places))

    return draw


def layer_wise(edges: InEdges, size: int) -> Draw:
    """LADIES (Zou et al. 2019): about `size` new senders in all, with all their edges.

    A sender's probability follows the squared norm of its column in the row-normalised
    adjacency. One that is in the batch already costs nothing, and is kept.

    Args:
      edges: One edge set.
      size: The expected count of new senders.
    """

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        rows, owner = edges.all_of(frontier)
        weight = tf.ones(tf.shape(rows)) if edges.weight is None else tf.gather(edges.weight, rows)
        totals = ops.segment.reduce(weight, owner, tf.size(frontier), is_sorted=True)
        shares = tf.math.divide_no_nan(weight, tf.gather(totals, owner))
        ids = tf.concat([known, tf.gather(edges.source, rows)], axis=0)
        senders, place = ops.grouping.unique(ids, edges.whole.num_sources)
        place = place[tf.size(known) :]
        is_new = tf.range(tf.size(senders)) >= tf.size(known)
        need = ops.segment.reduce(tf.square(shares), place, tf.size(senders))
        chance = tf.zeros_like(need)
        for _ in range(3):
            is_open = tf.cast(is_new & (chance < 1), tf.float32)
            left = size - tf.reduce_sum(tf.cast(is_new, tf.float32) - is_open)
            share = tf.math.divide_no_nan(need * left, tf.reduce_sum(need * is_open))
            chance = tf.where(is_open > 0, tf.minimum(share, 1), 1.0)
        chance = tf.where(tf.size(senders) - tf.size(known) <= size, 1.0, chance)
        is_drawn = tf.random.stateless_uniform(tf.shape(chance), seed) < chance
        return Drawn(rows, owner, 1 / tf.gather(chance, place)).only(tf.gather(is_drawn, place))

    return draw
