import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import FactorAnalysis
from statsmodels.multivariate.factor_rotation import rotate_factors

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
    assert fit.plausible_ranks == [rank]
    assert ((fit.sparse != 0) != (sample.sparse != 0)).to_numpy().sum() // 2 <= 3
    assert rs.latentgraph("~ .", sample.data, n_edges=99).rank == rank
    assert abs(rs.latentgraph("~ .", sample.data, rank=rank).n_edges - 99) <= 3


@pytest.mark.parametrize(
    "option",
    [
        {"rank": -1},
        {"rank": 1.5},
        {"rank": 8},
        {"n_edges": 29},
        {"n_edges": True},
        {"shrinkage": 1},
    ],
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


def traits(n, correlation=0.0, seed=0):
    """Three factors with six items each, in mixed units. Also the loadings and the factors."""
    rng = np.random.default_rng(seed)
    loadings = np.kron(np.diag([0.8, 0.7, 0.6]), np.array([[1, 1, 1, 1, 1, -1]]).T)
    factors = rng.multivariate_normal(np.zeros(3), correlation + (1 - correlation) * np.eye(3), n)
    items = factors @ loadings.T + rng.normal(size=(n, 18)) * np.sqrt(1 - (loadings**2).sum(axis=1))
    return pd.DataFrame(items * np.geomspace(0.01, 100, 18) + 5), loadings, factors


@pytest.mark.parametrize(("rotation", "correlation"), [("varimax", 0.0), ("promax", 0.4)])
def test_rotated_loadings_and_scores_recover_the_factors(rotation, correlation):
    data, loadings, factors = traits(5000, correlation)
    fit = rs.latentgraph(data)
    np.testing.assert_allclose(fit.factor_loadings(rotation), loadings, atol=0.06)
    between = fit.factor_correlation(rotation).to_numpy()
    np.testing.assert_allclose(between, correlation + (1 - correlation) * np.eye(3), atol=0.08)
    scores = fit.factor_scores(rotation=rotation)
    assert np.diag(np.corrcoef(scores.T, factors.T), 3).min() > 0.85
    # They are the regression of the factors on the standardised items.
    weights = np.linalg.solve(fit.correlation, fit.factor_loadings(rotation) @ between)
    np.testing.assert_allclose(scores, (data - data.mean()) / data.std(ddof=0) @ weights, atol=1e-3)


def test_varimax_matches_statsmodels():
    fit = rs.latentgraph(traits(300, 0.3)[0], rank=3, n_edges=0)
    plain = fit.factor_loadings(None).to_numpy()
    expected = plain @ rotate_factors(plain / np.linalg.norm(plain, axis=1)[:, None], "varimax")[1]
    found = fit.factor_loadings().to_numpy()
    np.testing.assert_allclose(np.sort(np.abs(found)), np.sort(np.abs(expected)), atol=1e-3)
    np.testing.assert_allclose(np.triu(found @ found.T - fit.correlation, 1), 0, atol=1e-5)


@pytest.mark.parametrize("correlation", ["pearson", "rank"])
def test_scores_follow_the_rows_of_the_input(correlation):
    data = traits(300)[0].rename(index="id{}".format)
    data.iloc[3], data.iloc[5, :4], data.iloc[7, 2] = np.nan, np.nan, 1e6
    fit = rs.latentgraph(data, rank=3, correlation=correlation)
    scores = fit.factor_scores()
    absent = scores.isna().all(axis=1)
    assert scores.index[absent].tolist() == ["id3", "id7"][: 1 + (correlation == "pearson")]
    pd.testing.assert_frame_equal(fit.factor_scores(data[~absent][:9]), scores[~absent][:9])
    assert rs.latentgraph(data, rank=0).factor_scores().shape == (300, 0)


def test_a_borderline_rank_is_said_to_be_so():
    def fit(strength):
        loadings = np.column_stack([np.full(12, 0.7), strength * np.resize([1, -1], 12)])
        return rs.latentgraph(cov=loadings @ loadings.T + 0.5 * np.eye(12), nobs=300, n_edges=0)

    assert fit(0.17).plausible_ranks == [1, 2]
    assert "not determined" in str(fit(0.17).summary())
    assert (fit(0.02).plausible_ranks, fit(0.5).plausible_ranks) == ([1], [2])
