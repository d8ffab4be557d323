import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import FactorAnalysis

import robustsel as rs
from robustsel.datasets import simulate_latent


@pytest.mark.parametrize(("d", "rank"), [(12, 1), (30, 2), (50, 2), (120, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_both_parts_come_back_from_the_population(d, rank, seed):
    truth = simulate_latent(n=1, d=d, rank=rank, rng=seed)
    covariance = np.linalg.inv(truth.precision)
    for options in ({"rank": rank, "n_edges": d - 1}, {}):
        fit = rs.latentgraph(cov=covariance, nobs=10_000, **options)
        np.testing.assert_allclose(fit.sparse, truth.sparse, atol=1e-6)
        np.testing.assert_allclose(fit.lowrank, truth.lowrank, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_an_irregular_population_comes_back(seed):
    rng, d = np.random.default_rng(seed), 60
    links = np.triu((rng.random((d, d)) < 2.5 / d) * rng.uniform(0.15, 0.5, (d, d)), 1)
    sparse = links + links.T + (0.3 - np.linalg.eigvalsh(links + links.T)[0]) * np.eye(d)
    B = rng.normal(size=(d, 3))
    lowrank = 0.95 * B @ B.T / np.linalg.eigvalsh(B.T @ np.linalg.solve(sparse, B))[-1]
    covariance = np.linalg.inv(sparse - lowrank)
    fit = rs.latentgraph(cov=covariance, nobs=1000, rank=3, n_edges=np.count_nonzero(links))
    np.testing.assert_allclose(fit.sparse, sparse, atol=1e-6)
    np.testing.assert_allclose(fit.lowrank, lowrank, atol=1e-6)


@pytest.mark.parametrize(("n", "d"), [(500, 20), (400, 100), (60, 80)])
def test_the_fit_is_stationary(n, d):
    data = simulate_latent(n=n, d=d).data
    fit = rs.latentgraph("~ .", data, rank=2, n_edges=d // 2)
    assert (fit.rank, fit.n_edges, len(fit.edges)) == (2, d // 2, d // 2)
    slope, tol = (data.cov(ddof=0) - fit.covariance).to_numpy(), 1e-3 if n > d else 1e-2
    np.testing.assert_allclose(slope[fit.sparse != 0], 0, atol=tol)
    np.testing.assert_allclose(slope @ fit.loadings.to_numpy(), 0, atol=tol)
    np.testing.assert_allclose(fit.loadings @ fit.loadings.T, fit.lowrank, atol=1e-12)
    np.testing.assert_allclose(fit.sparse - fit.lowrank, fit.precision, atol=1e-12)


def test_without_edges_it_is_factor_analysis():
    data = simulate_latent(n=500, d=15).data
    peer = FactorAnalysis(2, tol=1e-10, max_iter=10_000, svd_method="lapack").fit(data)
    fit = rs.latentgraph("~ .", data, rank=2, n_edges=0)
    np.testing.assert_allclose(fit.covariance, peer.get_covariance(), atol=1e-3)


def test_with_all_edges_it_is_the_inverse():
    data = simulate_latent(n=100, d=8).data
    fit = rs.latentgraph("~ .", data, rank=0, n_edges=28)
    np.testing.assert_allclose(fit.covariance, data.cov(ddof=0), atol=1e-6)
    with pytest.warns(rs.AmbiguousFitWarning, match="more parameters"):
        rs.latentgraph("~ .", data, rank=1, n_edges=28)


@pytest.mark.parametrize("rank", [0, 1, 2, 4])
def test_tuning_finds_the_rank_and_the_edges(rank):
    sample = simulate_latent(rank=rank, rng=rank)
    fit = rs.latentgraph("~ .", sample.data)
    assert fit.rank == fit.path.criterion.idxmin() == rank
    assert ((fit.sparse != 0) != (sample.sparse != 0)).to_numpy().sum() // 2 <= 3
    assert rs.latentgraph("~ .", sample.data, n_edges=99).rank == rank
    assert abs(rs.latentgraph("~ .", sample.data, rank=rank).n_edges - 99) <= 3


@pytest.mark.parametrize(
    "option",
    [{"rank": -1}, {"rank": 1.5}, {"rank": 8}, {"n_edges": 29}, {"n_edges": True}],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        rs.latentgraph("~ .", simulate_latent(n=50, d=8).data, **option)


def test_real_data_with_hidden_copies_of_columns():
    data = load_breast_cancer(as_frame=True).data
    fit = rs.latentgraph(cov=data.cov(ddof=0), nobs=len(data), progress=False)
    np.linalg.cholesky(fit.precision)
    np.testing.assert_allclose(np.diag(fit.covariance), data.var(ddof=0), rtol=0.05)
