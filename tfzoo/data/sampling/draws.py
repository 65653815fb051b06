"""Ways to choose among the edges into some nodes. Each says how likely its choice was."""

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
    """All edges."""

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        rows, owner = edges.all_of(frontier)
        return Drawn(rows, owner, tf.ones(tf.shape(rows)))

    return draw


def _comb(counts: tf.Tensor, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For each count `c`, the points u, u + 1, ..., u + c - 1 for one uniform u, and their owner.

    Laid over stretches of length at most one, they hit each with that probability and none
    twice (systematic sampling), in time that does not depend on the degree.
    """
    teeth = tf.ragged.range(counts).values
    owner = ops.segment.ids_from_sizes(counts, tf.size(teeth))
    offset = tf.random.stateless_uniform(tf.shape(counts), seed)
    return tf.cast(teeth, tf.float64) + tf.cast(tf.gather(offset, owner), tf.float64), owner


def uniform(edges: InEdges, fanout: int) -> Draw:
    """Distinct edges, each with probability `fanout / degree`."""

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        start, degree = edges.spans(frontier)
        counts = tf.minimum(degree, fanout)
        points, owner = _comb(counts, seed)
        stride = tf.gather(degree / tf.maximum(counts, 1), owner)
        rows = tf.gather(start, owner) + tf.cast(points * stride, tf.int32)
        return Drawn(rows, owner, tf.cast(stride, tf.float32))

    return draw


def by_weight(edges: InEdges, fanout: int) -> Draw:
    """Distinct edges, with probabilities that follow the weights as far as one allows."""
    if edges.weight is None or tf.reduce_any(edges.weight < 0):
        raise InputError(f"Sampling {edges.name!r} by weight needs weights that are not negative.")
    target, weight = edges.whole.target.numpy(), edges.weight.numpy().astype(np.float64)
    chance, is_sure = np.zeros_like(weight), np.zeros(len(weight), bool)
    # What a sure edge cannot take is shared among the others.
    for _ in range(fanout + 1):
        left, rest = fanout - np.bincount(target, is_sure), np.bincount(target, weight * ~is_sure)
        chance = np.where(is_sure, 1, weight * (left / np.maximum(rest, 1e-300))[target])
        if (chance <= 1).all():
            break
        is_sure = chance >= 1
    chances, ends = tf.constant(chance, tf.float32), tf.constant(np.r_[0, np.cumsum(chance)])

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        start, degree = edges.spans(frontier)
        low, high = tf.gather(ends, start), tf.gather(ends, start + degree)
        points, owner = _comb(tf.cast(tf.round(high - low), tf.int32), seed)
        rows = tf.searchsorted(ends, tf.gather(low, owner) + points, side="right") - 1
        rows = tf.minimum(rows, tf.gather(start + degree - 1, owner))
        return Drawn(rows, owner, tf.math.reciprocal_no_nan(tf.gather(chances, rows)))

    return draw


def layer_wise(edges: InEdges, size: int) -> Draw:
    """LADIES (Zou et al. 2019): about `size` new senders in all, with all their edges.

    A sender's probability follows the squared norm of its column in the row-normalised
    adjacency. One that is in the batch already costs nothing, and is kept.
    """

    def draw(frontier: tf.Tensor, known: tf.Tensor, seed: tf.Tensor) -> Drawn:
        rows, owner = edges.all_of(frontier)
        weight = tf.ones(tf.shape(rows)) if edges.weight is None else tf.gather(edges.weight, rows)
        totals = ops.segment.reduce(weight, owner, tf.size(frontier), is_sorted=True)
        shares = tf.math.divide_no_nan(weight, tf.gather(totals, owner))
        ids = tf.concat([known, tf.gather(edges.source, rows)], axis=0)
        senders, place = ops.grouping.unique(ids, edges.whole.num_sources)
        place, is_new = place[tf.size(known) :], tf.range(tf.size(senders)) >= tf.size(known)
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
