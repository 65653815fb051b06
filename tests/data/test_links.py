"""Link splits, negatives, and edge labels: nothing that is held out reaches training."""

import collections

import hypothesis
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.cases import cases, random_case
from tests.problems.design import community_graph
from tests.support import assert_close
from tfzoo import InputError, graphs
from tfzoo.data import Split
from tfzoo.data.adapters.augment import augment
from tfzoo.data.problems.edge import edge_data
from tfzoo.data.problems.link import link_data
from tfzoo.data.problems.negatives import NonEdges
from tfzoo.data.problems.pairs import edge_pairs


def unordered(pairs):
    return {frozenset(pair) for pair in np.asarray(pairs).tolist()}


def asked(example, label):
    graph, labels, weights = example
    pairs = np.stack([graphs.readout_nodes(graph, key) for key in ("source", "target")], axis=1)
    return pairs[(labels.numpy()[:, 0] == label) & (weights.numpy() > 0)]


def draws(non_edges, count=3000):
    return list(map(tuple, np.stack(non_edges.sample(count, [1, 2]), axis=1).tolist()))


def test_the_only_negative_of_a_path_joins_its_ends():
    assert set(draws(NonEdges(np.array([[0, 1], [1, 2]]), 3))) == {(0, 2), (2, 0)}


def test_a_triangle_has_no_negatives():
    with pytest.raises(InputError, match="no negatives"):
        link_data(tfzoo.graph(np.eye(3), [0, 1, 2], [1, 2, 0]))


@hypothesis.given(cases(bipartite=True))
def test_negatives_are_uniform_over_the_unlinked_pairs_of_the_right_sets(case):
    free = set(map(tuple, np.argwhere(case.matrix(weighted=False).T == 0).tolist()))
    hypothesis.assume(free)
    non_edges = NonEdges(np.c_[case.source, case.target], len(case.x), len(case.other))
    counts = collections.Counter(draws(non_edges, 400 * len(free)))
    assert counts.keys() == free
    assert 300 < min(counts.values()) <= max(counts.values()) < 500


def test_negatives_of_a_huge_graph_do_not_overflow():
    source, target = np.array(draws(NonEdges(np.array([[0, 1]]), 300_000))).T
    assert min(source.min(), target.min()) >= 0
    assert 299_000 < min(source.max(), target.max()) <= max(source.max(), target.max()) < 300_000


@pytest.mark.parametrize("undirected", [False, True])
def test_no_pair_is_in_two_splits_or_carries_its_own_message(undirected):
    # It has loops, repeats and, if directed, some pairs in both directions.
    graph = random_case(0, nodes=20, edges=120, undirected=undirected).graph(tf.float32)
    data = augment(link_data(graph, validation=0.2, test=0.2), "degree")
    assert data.relation.undirected == undirected
    links = {pair for pair in unordered(edge_pairs(graph, "edges")) if len(pair) == 2}
    steps, (validation,), (test,) = list(data.train.repeat(2)), data.validation, data.test
    parts = [steps, [validation], [test]]
    true, false = (
        [set().union(*(unordered(asked(example, label)) for example in part)) for part in parts]
        for label in (1, 0)
    )
    assert set().union(*true) == links
    assert sum(map(len, true + false)) == len(set().union(*true, *false))
    assert all(len(pair) == 2 for part in false for pair in part)
    for example in [*steps, validation, test]:
        messages = edge_pairs(example[0], "edges")
        assert unordered(messages) & links == true[0] - unordered(asked(example, 1))
        degrees = np.bincount(messages[:, 1], minlength=20)
        assert_close(example[0].node_sets["nodes"][tfgnn.HIDDEN_STATE][:, -1], np.log1p(degrees))
    assert sum(len(asked(step, 1)) for step in steps) == 2 * len(data.split.train)
    assert unordered(asked(steps[0], 0)) != unordered(asked(steps[4], 0))


def test_a_held_out_link_leaves_the_reverse_edge_set_too():
    graph = random_case(0, nodes=30, edges=80, receivers=9).graph(tf.float32)
    edges = graph.edge_sets["edges"].adjacency
    back = graphs.edge_set(("other", edges.target), ("nodes", edges.source))
    graph = graphs.with_sets(graph, edge_sets={"back": back})
    with pytest.raises(InputError, match="edge_set"):
        link_data(graph)
    data = link_data(graph, edge_set="edges")
    held = data.pairs[np.r_[data.split.validation, data.split.test]]
    for example in data.train:
        kept = edge_pairs(example[0], "back")[:, ::-1]
        assert_close(np.unique(kept, axis=0), np.unique(edge_pairs(example[0], "edges"), axis=0))
        assert not {*map(tuple, kept)} & {*map(tuple, np.r_[held, asked(example, 1)])}
        assert asked(example, 0)[:, 1].max() < 9 <= asked(example, 0)[:, 0].max()


@hypothesis.given(cases())
@hypothesis.example(random_case(3, nodes=6, edges=25))
def test_any_small_graph_gives_a_whole_split_or_a_message(case):
    try:
        data = link_data(case.graph(tf.float32))
    except InputError as error:
        assert "pairs of nodes" in str(error) or "no negatives" in str(error)
        return
    for part in (data.train, data.validation, data.test):
        assert all(len(asked(example, 0)) and len(asked(example, 1)) for example in part)


def test_the_split_follows_its_seed_and_sizes():
    first, again, other = (link_data(community_graph(), seed=seed) for seed in (1, 1, 2))
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()
    links = [first.labels[rows].sum() for rows in vars(first.split).values()]
    assert_close(np.array(links) / sum(links), [0.85, 0.05, 0.1], 0.01)


def test_both_directions_of_a_labelled_edge_stay_in_one_part():
    graph = community_graph()
    pairs = edge_pairs(graph, "edges")
    data = edge_data(graph, pairs.sum(axis=1) % 3)
    parts = [unordered(pairs[rows]) for rows in vars(data.split).values()]
    assert sum(map(len, parts)) == len(unordered(pairs)) == len(pairs) / 2
    assert data.spec.details["relation"]["undirected"]
    assert not edge_data(graph, pairs[:, 0] % 3).spec.details["relation"]["undirected"]
    with pytest.raises(InputError, match="its reverse are in different parts"):
        edge_data(graph, pairs.sum(axis=1) % 3, Split([0], [len(pairs) // 2], []))
    with pytest.raises(InputError, match="3 labels for"):
        edge_data(graph, [0, 1, 0])


@pytest.mark.parametrize("undirected", [False, True])
def test_parallel_edges_keep_their_own_features(undirected):
    rng = np.random.default_rng(0)
    ends, amount = np.sort(rng.integers(4, size=(2, 200)), 0), rng.normal(size=(200, 1))
    graph = tfzoo.graph(np.ones(4), *ends, edge_features=amount)
    split = Split(*np.split(np.arange(200), [120, 160]))
    data = edge_data(graph, 100 + 10 * amount[:, 0], split, undirected=undirected)
    data = augment(data, "virtual_node")
    model = tfzoo.create_model("sage", data, units=4, embedding_units=16, dropout=0.0)
    model.fit(data.train, epochs=100, verbose=0)
    assert data.score(model, "test")["rmse"] < 2
    each = model(graph).numpy()
    assert_close(model.predict(data.test), each[160:], 1e-4)
    by_pairs = graphs.with_readout(
        graph, {"source": ("nodes", ends[0]), "target": ("nodes", ends[1])}
    )
    assert_close(model(by_pairs), each, 1e-4)
    if undirected:
        turned = {"source": ("nodes", ends[1]), "target": ("nodes", ends[0])}
        assert_close(model(graphs.with_readout(graph, turned)), each, 1e-4)


def test_data_options_change_the_task_or_its_settings():
    links = tfzoo.load_dataset("karate", link={"rounds": 2}, augment="degree")
    again = tfzoo.data.adapt(links, link={"negatives": 3})
    assert (links.rounds, again.negatives, again.spec) == (2, 3, links.spec)
    assert again.labels.sum() == 78
    walks = tfzoo.data.adapt(tfzoo.load_dataset("karate", unsupervised=True), unsupervised=True)
    assert walks.probe.names == ("Mr. Hi", "Officer")
    with pytest.raises(InputError, match="Did you mean 'negatives'"):
        tfzoo.load_dataset("karate", link={"negative": 2})
    with pytest.raises(InputError, match="not of a link task"):
        tfzoo.data.adapt(links, unsupervised=True)
