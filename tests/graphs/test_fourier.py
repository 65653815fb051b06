import hypothesis
import networkx as nx
import numpy as np
import pytest

import tfzoo
from tests.layers.cases import cases, random_case
from tests.layers.formulas.spectral import laplacian
from tests.support import assert_close
from tfzoo import graphs
from tfzoo.graphs.transforms import fourier
from tfzoo.layers.conv.cheb import ChebConv
from tfzoo.layers.conv.spectral import SpectralConv


def converted(network):
    x = np.random.default_rng(0).normal(size=(len(network), 2))
    return tfzoo.graph(x, *nx.to_scipy_sparse_array(network).nonzero())


def projector(basis):
    return basis.eigenvectors @ basis.eigenvectors.T


@hypothesis.given(cases(undirected=True))
def test_the_transform_diagonalises_the_laplacian(case):
    basis = fourier.fourier_basis(case.graph())
    spectrum = fourier.fourier_transform(basis, case.x)
    assert_close(fourier.normalized_laplacian(case.graph()).toarray(), laplacian(case))
    assert_close(fourier.inverse_fourier_transform(basis, spectrum), case.x)
    scaled = basis.eigenvalues[:, None] * spectrum
    assert_close(fourier.inverse_fourier_transform(basis, scaled), laplacian(case) @ case.x)


def test_the_laplacian_is_that_of_networkx_and_is_symmetric():
    club = nx.Graph(nx.karate_club_graph().edges)
    expected = nx.normalized_laplacian_matrix(club).toarray()
    assert_close(fourier.normalized_laplacian(converted(club)).toarray(), expected)
    one_way = tfzoo.graph([1, 2], [0], [1])
    assert_close(fourier.normalized_laplacian(one_way).toarray(), [[1, -1], [-1, 1]])


def test_a_polynomial_filter_equals_the_chebyshev_layer():
    graph = random_case(3, nodes=8, undirected=True).graph()
    options = {"order": 4, "lambda_max": fourier.fourier_basis(graph).eigenvalues[-1]}
    exact = SpectralConv(2, response="chebyshev", dtype="float64", **options)
    cheb = ChebConv(2, dtype="float64", **options)
    expected, _ = cheb(graph), exact(graph)
    exact.set_weights(cheb.get_weights())
    assert_close(exact(graph), expected, 1e-9)


@pytest.mark.parametrize("dense_up_to", [3000, 0])
@pytest.mark.parametrize(("size", "kept"), [(6, 6), (17, 6), (18, 18), (25, 18)])
def test_a_truncated_basis_splits_no_eigenspace(size, kept, dense_up_to, monkeypatch):
    """Six equal rings: zero comes 6 times, and each next eigenvalue 12 times."""
    graph = converted(nx.disjoint_union_all([nx.cycle_graph(20)] * 6))
    whole = fourier.fourier_basis(graph)
    monkeypatch.setattr(fourier, "_DENSE_NODES", dense_up_to)
    part = fourier.fourier_basis(graph, size)
    assert_close(part.eigenvalues, whole.eigenvalues[:kept])
    assert_close(projector(part), whole.eigenvectors[:, :kept] @ whole.eigenvectors[:, :kept].T)
    with pytest.raises(tfzoo.InputError, match="repeats more than 5 times"):
        fourier.fourier_basis(graph, 5)


def test_a_stored_basis_is_each_graph_s_own():
    parts = [converted(nx.path_graph(9)), converted(nx.star_graph(3)), converted(nx.cycle_graph(6))]
    layer, batch = SpectralConv(3), graphs.merge(parts)
    assert_close(layer(fourier.with_fourier_basis(batch, 9)), layer(batch))
    alone = [layer(fourier.with_fourier_basis(part, 4)) for part in parts]
    assert_close(layer(fourier.with_fourier_basis(batch, 4)), np.vstack(alone))
    assert not np.allclose(alone[0], layer(parts[0]), atol=1e-3)


def test_graphs_past_the_limits_are_refused():
    graph = tfzoo.graph(np.ones(6000), np.arange(5999), np.arange(1, 6000))
    with pytest.raises(tfzoo.InputError, match="limited to 5,000 nodes"):
        fourier.fourier_basis(graph)
    with pytest.raises(tfzoo.InputError, match="fourier_basis"):
        SpectralConv(2)(graph)
    with pytest.raises(tfzoo.InputError, match="limit of 50,000,000"):
        fourier.with_fourier_basis(tfzoo.graph(np.ones(100_000), [0], [1]), 501)
