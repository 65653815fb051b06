import numpy as np
import pytest
import tensorflow as tf

from tests.layers.cases import softmax
from tests.support import assert_close
from tfzoo import InputError
from tfzoo.ops import self_attention


@pytest.mark.parametrize("sizes", [[7], [1, 0, 23, 2, 2, 0, 5, 1], [3, 3, 3]], ids=str)
def test_each_node_attends_to_its_own_graph_alone(sizes):
    query, key, value = np.random.default_rng(0).normal(size=(3, sum(sizes), 2, 4))
    owner = np.repeat(np.arange(len(sizes)), sizes)
    scores = np.einsum("ihw,jhw->jih", query, key)
    weights = softmax(np.where((owner[:, None] == owner)[:, :, None], scores, -np.inf))
    actual = self_attention.attention_within_graphs(*map(tf.constant, (query, key, value, sizes)))
    assert_close(actual, np.einsum("jih,jhw->ihw", weights, value))


def test_a_graph_past_the_limit_is_refused_and_as_many_nodes_in_small_graphs_are_not():
    x = tf.ones([30_000, 1, 1])
    with pytest.raises(InputError, match="Lower batch_size"):
        self_attention.attention_within_graphs(x, x, x, tf.constant([30_000]))
    assert_close(self_attention.attention_within_graphs(x, x, x, tf.fill([3000], 10)), x)
