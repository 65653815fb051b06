"""Each augmentation against networkx, alone, merged and traced."""

import hypothesis
import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf

import tfzoo
from tests.layers.cases import WIDTH, cases, random_case
from tests.problems.nodes import node_problem
from tests.support import assert_close
from tfzoo import InputError, graphs, ops
from tfzoo.data.adapters.augment import augment
from tfzoo.graphs.transforms import paths
from tfzoo.ops import walks


def states(graph):
    return ops.to_dense(graphs.states(graph.node_sets["nodes"])).numpy()


def applied(graph, name, **options):
    return graphs.apply_steps(graph, [{"name": name, **options}])


def network(case, kind=nx.Graph):
    result = kind()
    result.add_nodes_from(range(len(case.x)))
    result.add_edges_from(zip(case.source.tolist(), case.target.tolist(), strict=True))
    if kind is nx.Graph:
        result.remove_edges_from(nx.selfloop_edges(result))
    return result


def cycle_counts(case):
    counts = np.zeros((len(case.x), 4))
    for cycle in nx.simple_cycles(network(case), 6):
        counts[cycle, len(cycle) - 3] += 1
    return np.log1p(counts)


def pagerank(case):
    ranks = nx.pagerank(network(case, nx.MultiDiGraph), tol=1e-10, max_iter=500)
    return np.log1p(len(ranks) * np.c_[list(ranks.values())])


def random_walk(case):
    a = nx.to_numpy_array(network(case))
    walk = a / np.maximum(a.sum(axis=1, keepdims=True), 1)
    return np.stack([np.linalg.matrix_power(walk, k).diagonal() for k in range(1, 9)], axis=1)


COLUMNS = {
    "constant": lambda case: np.ones((len(case.x), 1)),
    "degree": lambda case: np.log1p(case.matrix(weighted=False).sum(axis=1, keepdims=True)),
    "clustering": lambda case: np.c_[list(nx.clustering(network(case)).values())],
    "cycle_counts": cycle_counts,
    "pagerank": pagerank,
    "random_walk": random_walk,
}


@pytest.mark.parametrize("name", COLUMNS)
def test_columns_equal_networkx(name):
    @hypothesis.given(cases())
    def check(case):
        result = states(applied(case.graph(tf.float32), name))
        assert_close(result, np.c_[case.x, COLUMNS[name](case)], 2e-4)

    check()


@pytest.mark.parametrize("name", [*COLUMNS, "laplacian", "virtual_node", "two_hop", "undirected"])
def test_merged_graphs_are_treated_as_each_alone(name):
    sizes = [(6, 14), (1, 0), (70, 90), (0, 0), (3, 4)]
    parts = [random_case(seed, *size).graph(tf.float32) for seed, size in enumerate(sizes)]
    results = applied(graphs.merge(parts), name), graphs.merge([applied(g, name) for g in parts])
    for pair in zip(*(tf.nest.flatten(g, expand_composites=True) for g in results), strict=True):
        assert_close(*pair)


def test_random_walks_taken_a_few_at_a_time_leave_out_finished_graphs(monkeypatch):
    monkeypatch.setattr(walks, "_BLOCK", 1)
    parts = [random_case(seed, nodes, 2 * nodes) for seed, nodes in enumerate([5, 70, 33, 100])]
    merged = graphs.merge([case.graph(tf.float32) for case in parts])
    expected = np.concatenate([random_walk(case) for case in parts])
    assert_close(states(applied(merged, "random_walk"))[:, WIDTH:], expected, 2e-4)


@hypothesis.given(cases())
def test_undirected_lists_each_pair_both_ways_with_its_heavier_direction(case):
    totals, weights = {}, np.random.default_rng(0).normal(size=len(case.source))
    for pair, weight in zip(zip(case.source, case.target, strict=True), weights, strict=True):
        totals[pair] = totals.get(pair, 0) + weight
    expected = {
        way: max(total, totals.get(pair[::-1], total))
        for pair, total in totals.items()
        for way in (pair, pair[::-1])
    }
    graph = tfzoo.graph(case.x, case.source, case.target, weights)
    edges = applied(graph, "undirected").edge_sets["edges"]
    pairs = list(zip(edges.adjacency.source.numpy(), edges.adjacency.target.numpy(), strict=True))
    assert sorted(pairs) == sorted(expected)
    assert_close(edges["weight"], np.array([expected[pair] for pair in pairs]), 1e-5)


def test_sparse_states_stay_sparse_and_equal_dense_ones():
    case = random_case(0)
    steps = [{"name": "degree", "max_degree": 2}, {"name": "virtual_node"}, {"name": "pagerank"}]
    dense, sparse = (
        graphs.apply_steps(tfzoo.graph(x, case.source, case.target), steps)
        for x in (case.x, scipy.sparse.csr_array(case.x))
    )
    assert isinstance(graphs.states(sparse.node_sets["nodes"]), tf.SparseTensor)
    assert_close(states(sparse), states(dense))
    degrees = np.minimum(np.bincount(case.target, minlength=6), 2)
    assert_close(states(dense)[:6, WIDTH:-1], np.eye(3)[degrees])


@pytest.mark.parametrize("nodes", [30, 600])
def test_laplacian_columns_are_its_lowest_eigenvectors(nodes):
    net = nx.connected_watts_strogatz_graph(nodes, 4, 0.3, seed=0)
    graph = tfzoo.graph(np.zeros((nodes + 1, 0)), *np.array(net.edges).T)
    found = states(applied(graph, "laplacian", vectors=3))
    matrix = nx.normalized_laplacian_matrix(net, range(nodes)).toarray()
    assert_close(matrix @ found[:-1], found[:-1] * np.linalg.eigvalsh(matrix)[1:4], 1e-4)
    assert_close((found[:-1] ** 2).mean(axis=0), np.ones(3))
    assert not found[-1].any()


@hypothesis.given(cases())
def test_two_hop_adds_the_pairs_at_distance_two(case):
    edges = applied(case.graph(tf.float32), "two_hop").edge_sets["edges"]
    pairs, own = np.c_[edges.adjacency.source, edges.adjacency.target], len(case.source)
    lengths = dict(nx.shortest_path_length(network(case, nx.DiGraph)))
    expected = [[u, v] for u in lengths for v in lengths[u] if lengths[u][v] == 2]
    assert sorted(pairs[own:].tolist()) == sorted(expected)
    assert_close(pairs[:own], np.c_[case.source, case.target])


def test_a_virtual_node_joins_its_graph_and_gets_no_prediction():
    data = augment(node_problem(), "virtual_node")
    edges = data.preprocessed.edge_sets["edges"].adjacency
    for near, far in ((edges.source, edges.target), (edges.target, edges.source)):
        assert sorted(far[near == 60].numpy()) == list(range(60))
    model = tfzoo.create_model("gcn", data, units=4)
    alone, twice = model(data.graph), graphs.merge([data.graph] * 2)
    assert alone.shape == (60, 3)
    assert_close(model(twice), np.r_[alone, alone])
    # Seeds keep the user's numbering, whether they are named before the transform or after.
    for graph in (twice, graphs.preprocess(twice, data.spec.transforms)):
        assert_close(model(graphs.with_readout(graph, {"seed": ("nodes", [61])})), alone[1:2])


def test_one_hot_ids_follow_the_node_and_refuse_strangers():
    data = augment(node_problem(), "one_hot_id")
    assert_close(states(data.preprocessed)[:, 5:], np.eye(60))
    part = tfzoo.graph(np.zeros((2, 5)), [0], [1])

    def encoded(*ids):
        graph = graphs.with_features(part, {"nodes": {"node_id": tf.constant(ids)}} if ids else {})
        return states(graphs.preprocess(graph, data.spec.transforms))[:, 5:]

    assert_close(encoded(7, 3), np.eye(60)[[7, 3]])
    with pytest.raises(InputError, match="node_id"):
        encoded()
    with pytest.raises(tf.errors.InvalidArgumentError, match="node_id is out of range"):
        encoded(7, 60)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("page_rank", "Did you mean 'pagerank'"),
        ("edge_dropout", "model.edge_dropout"),
        ([{"steps": 3}], "dict with a name"),
        ({"name": "random_walk", "step": 3}, "Did you mean 'steps'"),
        ("two_hop", "too dense"),
    ],
)
def test_mistakes_are_named(steps, message, monkeypatch):
    monkeypatch.setattr(paths, "MAX_PATHS", 100)
    with pytest.raises(InputError, match=message):
        tfzoo.data.adapt(node_problem(), augment=steps).train.cardinality()
