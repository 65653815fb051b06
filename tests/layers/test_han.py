import hypothesis
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import strategies as st

import tfzoo
from tests.layers.cases import softmax
from tests.support import assert_close
from tfzoo import graphs, layers
from tfzoo.graphs import metapaths
from tfzoo.ops import composition

PAPERS, AUTHORS = 7, 4


def papers(seed=0, edges=10):
    """A graph, and its edge sets as dense target x source matrices."""
    rng = np.random.default_rng(seed)
    sizes = {"paper": PAPERS, "author": AUTHORS}
    sets, dense = {}, {}
    for name, sender in {"writes": "author", "cites": "paper"}.items():
        source, target = rng.integers(sizes[sender], size=edges), rng.integers(PAPERS, size=edges)
        sets[name], dense[name] = (
            (sender, source, "paper", target),
            np.zeros((PAPERS, sizes[sender])),
        )
        dense[name][target, source] = 1
    x = {name: rng.normal(size=(size, size - 2)) for name, size in sizes.items()}
    return graphs.heterogeneous_graph(x, sets), dense


def neighbours(graph, steps, fan_out):
    edges = metapaths.metapath(graph, steps, "paper").edges(graph, fan_out)
    found = np.zeros((edges.num_targets, edges.num_sources))
    np.add.at(found, (edges.target.numpy(), edges.source.numpy()), 1)
    return found


@hypothesis.given(st.integers(0, 99), st.integers(0, 20))
def test_a_metapath_is_the_product_of_its_edge_sets(seed, edges):
    graph, dense = papers(seed, edges)
    writes, cites, own = dense["writes"], dense["cites"], np.eye(PAPERS)
    for steps, product in {
        "writes cites": cites @ writes,
        "writes writes ~cites": cites.T @ writes @ writes.T + own,
    }.items():
        assert_close(neighbours(graph, steps, None), product > 0)
        capped = neighbours(graph, steps, 2)
        assert (capped <= (product > 0)).all()
        assert capped.sum(axis=1).max() <= 2 + (product.shape == own.shape)


def hub(count):
    edges = {"about": ("paper", range(count), "subject", np.zeros(count))}
    return graphs.heterogeneous_graph({"paper": count, "subject": 1}, edges)


def test_a_hub_shares_out_its_neighbours_evenly(monkeypatch):
    monkeypatch.setattr(composition, "MAX_WALKS", 5000)
    kept = neighbours(hub(300), "about about", 10)
    assert set(kept.sum(axis=1)) <= {10, 11}
    assert 8 <= kept.sum(axis=0).min() <= kept.sum(axis=0).max() <= 14
    with pytest.raises(tf.errors.InvalidArgumentError, match="Lower fan_out"):
        neighbours(hub(300), "about about", None)


def test_equals_the_formula_and_shows_its_attention():
    graph, dense = papers()
    layer = layers.HANConv(6, "paper", metapaths=[["writes"], "~writes writes"], heads=2)
    result, attention = layer(graph, return_attention=True)
    h = {
        name: linear(graph.node_sets[name]["hidden_state"]).numpy().reshape(-1, 2, 3)
        for name, linear in zip(["author", "paper"], layer.projections, strict=True)
    }
    near = dense["writes"], dense["writes"] @ dense["writes"].T + np.eye(PAPERS)
    views = np.zeros((2, PAPERS, 2, 3))
    for p, (name, sender) in enumerate({"writes": "author", "~writes writes": "paper"}.items()):
        a, shown = layer.vectors[p].numpy().T, attention.nodes[name]
        for i in np.flatnonzero(near[p].any(axis=1)):
            sent = h[sender][near[p][i] > 0]
            scores = (a[:, :3] * h["paper"][i]).sum(-1) + (a[:, 3:] * sent).sum(-1)
            alpha = softmax(np.maximum(scores, 0.2 * scores))
            assert_close(shown.weights[shown.target == i], alpha)
            views[p, i] = (alpha[:, :, None] * sent).sum(0)
    views = np.where(views > 0, views, np.expm1(views)).reshape(2, PAPERS, 6)
    beta = softmax((np.tanh(views @ layer.semantic.kernel.numpy()) @ layer.query.numpy()).mean(1))
    assert_close(list(attention.semantic.values()), beta)
    assert_close(result, (beta[:, None] * views).sum(0))


@pytest.mark.parametrize(
    ("authors", "count", "expected"), [(1, 1, [[7]]), (0, 1, [[0]]), (1, 0, [])]
)
def test_the_message_is_the_senders_and_a_node_set_may_be_empty(authors, count, expected):
    edges = {"writes": ("author", [0] * authors * count, "paper", [0] * authors * count)}
    graph = graphs.heterogeneous_graph(
        {"author": np.full(authors, 7), "paper": np.ones(count)}, edges
    )
    layer = layers.HANConv(1, "paper", metapaths=[["writes"]])
    layer(graph)
    for linear in layer.projections:
        linear.kernel.assign([[1.0]])
    with tf.GradientTape() as tape:
        result = layer(graph)
    assert result.numpy().tolist() == expected
    assert all(np.isfinite(g).all() for g in tape.gradient(result, layer.trainable_weights))


def test_default_metapaths_do_not_repeat_reverse_edges():
    graph = graphs.with_reverse_edges(papers()[0])
    assert list(map(str, metapaths.out_and_back(graph, "paper"))) == [
        "cites ~cites",
        "~writes writes",
    ]
    assert list(map(str, metapaths.out_and_back(graph, "author"))) == ["writes ~writes"]


@pytest.mark.parametrize(
    ("steps", "node_set", "message"),
    [
        (["wrote"], "paper", "Did you mean 'writes'.*Choices: cites, writes"),
        (["cites", "writes"], "paper", "'cites' does not lead to 'author'.*Choices: ~writes"),
        (["cites"], "author", "where it must end. Choices: ~writes"),
        (["cites"], "venue", "Unknown node set 'venue'.*Choices: author, paper"),
    ],
)
def test_a_wrong_metapath_gets_the_choices(steps, node_set, message):
    with pytest.raises(tfzoo.InputError, match=message):
        layers.HANConv(2, node_set, metapaths=[steps]).reads(papers()[0])
