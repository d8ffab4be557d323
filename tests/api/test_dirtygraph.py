import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.covariance import graphical_lasso
from sklearn.datasets import load_wine
from statsmodels.datasets import macrodata

import robustsel as rs
from robustsel._estimators.graph.criterion import edge_price

GROUPS = {g: [f"x{3 * g + k}" for k in range(3)] for g in range(3)}
PAIRS = [
    [(i, j) for i in range(3 * g, 3 * g + 3) for j in range(3 * h, 3 * h + 3) if i < j]
    for g in range(3)
    for h in range(g, 3)
]


def mixed(n=80, d=9, seed=0, common=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) @ (np.eye(d) + 0.3 * rng.normal(size=(d, d)))
    X += common * rng.normal(size=(n, 1))
    return pd.DataFrame(X * rng.uniform(0.5, 2, d)).add_prefix("x")


def gradient(fit, data):
    return data.cov(ddof=0).to_numpy() - np.linalg.inv(fit.precision)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("lam", [(0.15, np.inf), (0.15, 0.25), (0.3, 0.4), (np.inf, 0.3)], ids=str)
@pytest.mark.parametrize(("n", "common"), [(80, 0), (7, 0), (80, 8)])
@pytest.mark.parametrize("order", [2, np.inf])
def test_the_convex_objective_matches_cvxpy(lam, n, common, order):
    lam = (lam[0], lam[1] * (1 if order == 2 else 2.5))
    data = mixed(n, common=common)
    S, off = data.cov(ddof=0).to_numpy(), 1 - np.eye(9)
    A, B = cp.Variable((9, 9), symmetric=True), cp.Variable((9, 9), symmetric=True)
    on_entries = cp.sum(cp.abs(cp.multiply(off, A)))
    on_blocks = 2 * sum(cp.norm(cp.hstack([B[pair] for pair in block]), order) for block in PAIRS)
    parts = list(zip(lam, (on_entries, on_blocks), strict=True))
    objective = cp.trace(S @ (A + B)) - cp.log_det(A + B)
    objective += sum(weight * part for weight, part in parts if weight < np.inf)
    absent = [
        cp.multiply(off, part) == 0 for w, part in zip(lam, (A, B), strict=True) if w == np.inf
    ]
    best = cp.Problem(cp.Minimize(objective), [cp.diag(B) == 0, *absent]).solve(cp.CLARABEL)

    fit = rs.dirtygraph("~ .", data, lam=lam, groups=GROUPS, group_norm=order, standardize=False)
    A.value, B.value = fit.sparse.to_numpy(), fit.grouped.to_numpy()
    assert objective.value == pytest.approx(best, rel=1e-6)
    assert all(constraint.value() for constraint in absent)
    np.testing.assert_allclose(fit.sparse + fit.grouped, fit.precision, atol=1e-12)


@pytest.mark.parametrize("lam", [(0.1, 0.2), (np.inf, 0.2)], ids=str)
def test_unstandardised_columns_of_very_different_scales(lam):
    data = mixed() * np.logspace(-3, 3, 9)[[0, 4, 8, 1, 5, 7, 2, 3, 6]]
    fit = rs.dirtygraph("~ .", data, lam=lam, groups=GROUPS, standardize=False)
    scales = np.outer(data.std(), data.std())
    slope = data.cov(ddof=0).to_numpy() - fit.covariance.to_numpy()
    assert np.abs(slope.diagonal() / scales.diagonal()).max() < 1e-3
    penalty = 2 * sum(lam[1] * np.linalg.norm([fit.grouped.iat[p] for p in b]) for b in PAIRS)
    if lam[0] < np.inf:
        penalty += 2 * lam[0] * np.abs(np.triu(fit.sparse, 1)).sum()
    # At the optimum, scaling the whole matrix up or down gains nothing.
    assert np.vdot(data.cov(ddof=0), fit.precision) + penalty == pytest.approx(9, abs=1e-3)
    assert fit.n_edges > 5


def test_without_groups_it_is_the_graphical_lasso():
    data = mixed(d=15)
    peer = graphical_lasso(data.cov(ddof=0).to_numpy(), 0.2, tol=1e-9, enet_tol=1e-10)[1]
    for lam in (0.2, (0.2, 0.05), (0.2, None)):
        fit = rs.dirtygraph("~ .", data, lam=lam, standardize=False)
        np.testing.assert_allclose(fit.precision, peer, atol=1e-5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 999), st.integers(2, 30), st.sampled_from([6, 25, 200]),
    st.sampled_from([0, 1, 30]), st.sampled_from([0.003, 0.05, 0.4, 2.0]),
)  # fmt: skip
def test_the_optimality_conditions_hold(seed, d, n, common, lam):
    sample = mixed(n, d, seed, common).corr().to_numpy()
    fit = rs.dirtygraph(cov=sample, nobs=n, lam=lam)
    precision, off = fit.precision.to_numpy(), ~np.eye(d, dtype=bool)
    slope = sample - fit.covariance.to_numpy()
    assert np.abs(slope + lam * np.sign(precision) * off)[precision != 0].max() < 1e-3 * max(
        lam, 0.1
    )
    assert np.abs(slope).max() < lam + 1e-3 * max(lam, 0.1)


@pytest.mark.parametrize("penalty", ["mcp", "scad"])
@pytest.mark.parametrize("lam", [(0.1, np.inf), (0.1, 0.16), (np.inf, 0.2)], ids=str)
@pytest.mark.parametrize("shape", [{}, {"gamma": 8.0}], ids=str)
def test_concave_fits_are_stationary(penalty, lam, shape):
    data, rho = mixed(), getattr(rs.norms, penalty.upper())(**shape)
    fit = rs.dirtygraph(
        "~ .", data, lam=lam, penalty=penalty, **shape, groups=GROUPS, standardize=False
    )
    slope = gradient(fit, data)
    np.testing.assert_allclose(slope.diagonal(), 0, atol=1e-3)
    for block in PAIRS:
        pull, alone, whole = (
            np.asarray(matrix)[tuple(np.transpose(block))]
            for matrix in (-slope, fit.sparse, fit.grouped)
        )
        if lam[0] < np.inf:
            caps = rho.derivative(alone, lam[0])
            assert (np.abs(pull) <= caps + 1e-3).all()
            np.testing.assert_allclose(
                pull[alone != 0], (caps * np.sign(alone))[alone != 0], atol=1e-3
            )
        if lam[1] < np.inf:
            size = np.linalg.norm(whole)
            radius = rho.derivative(size, lam[1])
            assert np.linalg.norm(pull) <= radius + 1e-3
            np.testing.assert_allclose(pull * size, radius * whole, atol=1e-3)


@pytest.mark.parametrize("penalty", ["l1", "mcp", "scad"])
def test_tuning_finds_a_chain_and_refits_it(penalty):
    sample = rs.datasets.simulate_latent(n=1500, d=25, rank=0)
    fit = rs.dirtygraph("~ .", sample.data, penalty=penalty)
    present = fit.precision.to_numpy() != 0
    assert np.array_equal(present, sample.sparse != 0)
    np.testing.assert_allclose(gradient(fit, sample.data)[present], 0, atol=1e-5)
    again = rs.dirtygraph("~ .", sample.data, **fit.tuning)
    np.testing.assert_allclose(again.precision, fit.precision)
    plain = rs.dirtygraph("~ .", sample.data, penalty=penalty, lam=fit.tuning["lam"])
    np.testing.assert_allclose(plain.precision, fit.penalized_precision)


def test_groups_find_a_block_of_weak_edges():
    rng, truth = np.random.default_rng(0), np.eye(20)
    truth[:5, 5:10] = 0.11 * rng.choice([-1, 1], (5, 5))
    truth[12, 17] = 0.4
    truth = np.triu(truth) + np.triu(truth, 1).T
    data = pd.DataFrame(
        rng.multivariate_normal(np.zeros(20), np.linalg.inv(truth), 800)
    ).add_prefix("x")
    groups = {g: data.columns[5 * g : 5 * g + 5] for g in range(4)}
    fit, plain = rs.dirtygraph("~ .", data, groups=groups), rs.dirtygraph("~ .", data)
    assert fit.grouped.iloc[:5, 5:10].to_numpy().all()
    assert np.count_nonzero(fit.grouped) == 50
    assert fit.sparse.loc["x12", "x17"] > 0.3
    assert np.linalg.norm(fit.precision - truth) < np.linalg.norm(plain.precision - truth)
    assert "25 in whole blocks" in str(fit.summary())
    half = rs.dirtygraph("~ .", data, groups=groups, lam=(fit.tuning["lam"][0], None))
    np.testing.assert_allclose(half.precision, fit.precision, atol=1e-4)


def test_the_path_agrees_with_single_fits():
    data = mixed()
    for fit in (rs.dirtygraph("~ .", data, penalty="l1"), rs.dirtygraph("~ .", data, lam=0.2)):
        params = fit.path.params
        assert not params.iloc[0].any()
        assert fit.path.chosen in params.index
        source, target = params.columns[0].split(" - ")
        single = rs.dirtygraph("~ .", data, lam=params.index[-1])
        assert params.iloc[-1, 0] == pytest.approx(
            single.partial_corr.loc[source, target], abs=1e-3
        )
    np.testing.assert_allclose(fit.at(params.index[-1]).precision, single.precision)


def test_no_penalty_gives_the_inverse_if_there_is_one():
    data = mixed()
    fit = rs.dirtygraph("~ .", data, lam=0)
    np.testing.assert_allclose(fit.covariance, data.cov(ddof=0))
    with pytest.raises(ValueError, match="singular"):
        rs.dirtygraph("~ .", data.head(8), lam=0)


@pytest.mark.parametrize(
    "option",
    [
        {"lam": -1},
        {"lam": "a"},
        {"lam": (1, 2, 3)},
        {"lam": (np.inf, 1)},
        {"penalty": "l0"},
        {"refit": 1},
        {"gamma": 0.5},
        {"gamma": 3, "lam": 0.1},
        {"criterion": "aic"},
        {"group_norm": 1},
        {"robust": "yes"},
        {"correlation": "kendall"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        rs.dirtygraph("~ .", mixed(), **option)


@pytest.mark.parametrize("rho", [0.9, 0.99, 0.999])
def test_tuning_finds_a_chain_between_two_steps(rho):
    fit = rs.dirtygraph(cov=rho ** np.abs(np.subtract.outer(range(20), range(20))), nobs=5000)
    assert fit.n_edges == np.count_nonzero(np.diag(fit.precision, 1)) == 19
    assert fit.path.criterion.index.is_monotonic_decreasing


def test_tuning_goes_past_the_weak_edges_of_large_columns():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8))).add_prefix("x")
    data["x7"] += data.x6
    fit = rs.dirtygraph("~ .", data * [1e4, 1e4, 1e4, 1e4, 1, 1, 1, 1], standardize=False)
    assert fit.partial_corr.loc["x6", "x7"] > 0.5


@pytest.mark.parametrize("groups", [None, {"a": ["alcohol", "hue", "ash"]}])
def test_a_concave_fit_ignores_the_order_of_columns(groups):
    wine = load_wine(as_frame=True).data
    one, other = (
        rs.dirtygraph("~ .", data, penalty="mcp", groups=groups).partial_corr
        for data in (wine, wine.sample(frac=1, axis=1, random_state=1))
    )
    np.testing.assert_allclose(one, other.reindex_like(one), atol=1e-6)


def test_one_number_keeps_the_ratio_in_at_and_is_noted_in_a_new_fit():
    fit = rs.dirtygraph("~ .", mixed(), groups=GROUPS, lam=(0.2, 0.3))
    assert fit.at(0.1).tuning["lam"] == pytest.approx((0.1, 0.15))
    assert not fit.at(0.1).notes
    assert "no effect" in rs.dirtygraph("~ .", mixed(), groups=GROUPS, lam=0.1).notes[0].text


def test_max_norm_blocks_do_not_depend_on_the_scale_that_is_solved_on():
    data, options = mixed(), {"lam": (0.1, 0.4), "groups": GROUPS, "group_norm": np.inf}
    fit = rs.dirtygraph(cov=data.corr(), nobs=80, **options)
    other = rs.dirtygraph(cov=data.corr(), nobs=80, standardize=False, **options)
    np.testing.assert_allclose(fit.precision, other.precision, atol=1e-3)
    assert fit.grouped.to_numpy().any()
    tuned = rs.dirtygraph(data, groups=GROUPS, group_norm=np.inf, penalty="l1")
    again = rs.dirtygraph(data, groups=GROUPS, **tuned.tuning)
    np.testing.assert_allclose(again.precision, tuned.precision)


@pytest.mark.parametrize("n", [200, 5000])
def test_the_default_recovers_a_random_walk(n):
    fit = rs.dirtygraph(np.random.default_rng(n).normal(size=(n, 12)).cumsum(axis=1))
    assert np.diag(fit.precision, 1).all()
    assert fit.n_edges <= 13


@pytest.mark.parametrize("penalty", ["auto", "l1"])
def test_the_search_reaches_the_best_score_on_a_fine_grid(penalty):
    """Output is nearly the sum of its parts, which only a small penalty can show."""
    amounts = ["realgdp", "realcons", "realinv", "realgovt", "realdpi", "cpi", "m1"]
    growth = np.log(macrodata.load_pandas().data[amounts]).diff().dropna()
    n, sample = len(growth), {"cov": growth.corr(), "nobs": len(growth)}

    def ebic(fit):
        return n * np.linalg.slogdet(fit.covariance)[1] + edge_price(fit.n_edges, 7, n)

    grid = [rs.dirtygraph(**sample, lam=lam, refit=True) for lam in np.geomspace(0.9, 0.002, 60)]
    fit = rs.dirtygraph(**sample, penalty=penalty)
    assert ebic(fit) <= min(map(ebic, grid)) + 0.01
    assert fit.path.criterion.min() == pytest.approx(ebic(fit), abs=0.1)
