"""Ordering and repeats against plain Python."""

import hypothesis
import pytest
import tensorflow as tf
from hypothesis import strategies as st

from tfzoo import ops
from tfzoo.ops import grouping

LIMIT = 7
ids = st.integers(0, LIMIT - 1)


def int32(values):
    return tf.constant(list(values), tf.int32)


@hypothesis.given(st.lists(st.tuples(st.integers(0, LIMIT), st.integers(0, 2**31 - 1))))
def test_values_keep_their_order_within_a_key_and_the_limit_drops_them(pairs):
    keys = [key for key, _ in pairs]
    values, sizes = grouping.grouped(int32(keys), LIMIT, int32(value for _, value in pairs))
    expected = [value for wanted in range(LIMIT) for key, value in pairs if key == wanted]
    assert values.numpy().tolist() == expected
    assert sizes.numpy().tolist() == [keys.count(key) for key in range(LIMIT)]


@hypothesis.given(st.lists(st.tuples(ids, st.integers(0, 2))))
def test_distinct_edges_come_by_target_and_then_by_source(pairs):
    given = ops.Adjacency(int32(s for s, _ in pairs), int32(t for _, t in pairs), LIMIT, 3)
    ordered = grouping.by_both_ends(given)
    edges = grouping.only(ordered, grouping.is_new(ordered))
    found = list(zip(edges.target.numpy(), edges.source.numpy(), strict=True))
    assert found == sorted({(target, source) for source, target in pairs})


@pytest.mark.parametrize("limit", [LIMIT, 2**30])
@hypothesis.given(st.lists(ids))
def test_unique_numbers_ids_by_first_appearance(limit, given):
    distinct, places = grouping.unique(int32(given), limit)
    expected = list(dict.fromkeys(given))
    assert distinct.numpy().tolist() == expected
    assert places.numpy().tolist() == [expected.index(value) for value in given]


@hypothesis.given(st.lists(st.integers(0, 40)), st.sampled_from([1, 3 * 5 * 7 * 11 * 13 * 2**32]))
def test_first_places_are_exact_when_keys_share_a_slot(numbers, spacing):
    keys = [number * spacing for number in numbers]
    first = grouping.first_places(tf.constant(keys, tf.int64))
    assert first.numpy().tolist() == [keys.index(key) for key in keys]


@hypothesis.given(st.lists(st.tuples(ids, st.integers(0, 3))))
def test_a_receiver_gets_a_loop_behind_its_edges_unless_it_has_one(pairs):
    given = ops.Adjacency(int32(s for s, _ in pairs), int32(t for _, t in pairs), LIMIT, 4)
    edges, mask = given.sorted_with_self_loops()
    loops = [(node, node) for node in range(4) if (node, node) not in pairs]
    found = list(zip(edges.source.numpy(), edges.target.numpy(), strict=True))
    assert found == sorted(pairs + loops, key=lambda pair: pair[1])
    assert mask is None
