"""dantzig as a user calls it."""

import numpy as np
import pytest
from convex_oracles import as_frame, correlated, dantzig_problem, optimum
from numpy.testing import assert_allclose

import robustsel as rs
from robustsel.norms import L1, OWL, KSupport, Nuclear

X, Y = correlated(60, 12)
DATA = as_frame(X + 3, Y)
each_norm = pytest.mark.parametrize(
    "norm", [L1(), KSupport(3), OWL(np.linspace(2, 1, 12))], ids=repr
)


@each_norm
def test_a_given_lam_solves_the_stated_problem(norm):
    fit = rs.dantzig("y ~ .", DATA, norm=norm, lam=0.1, standardize=False)
    best = optimum(dantzig_problem(X - X.mean(axis=0), Y[:, 0] - Y.mean(), norm, 0.1))
    assert norm.value(fit.params[1:]) == pytest.approx(best, rel=1e-6)
    assert norm.dual(X.T @ fit.resid / 60) <= 0.1 * (1 + 1e-9)
    assert fit.converged
    assert fit.gap < 1e-7


@each_norm
def test_path_and_at_agree(norm):
    fit = rs.dantzig("y ~ .", DATA, norm=norm)
    params = fit.path.params
    assert_allclose(params.iloc[0, 1:], 0, atol=1e-9)
    assert_allclose(params.loc[fit.path.chosen], fit.params, atol=1e-5)
    assert_allclose(fit.at(params.index[20]).params, params.iloc[20], atol=1e-5)
    assert_allclose(
        fit.at(0).params[1:],
        np.linalg.lstsq(np.c_[X, np.ones(60)], Y, rcond=None)[0][:12, 0],
        atol=1e-6,
    )


@each_norm
def test_units_and_row_order_change_nothing(norm):
    other = DATA.assign(x0=DATA.x0 * 1e12, y=DATA.y * 1e-8).sample(frac=1, random_state=0)
    fit, moved = (rs.dantzig("y ~ .", data, norm=norm) for data in (DATA, other))
    assert_allclose(moved.fittedvalues.sort_index() * 1e8, fit.fittedvalues, atol=1e-5)


def test_tuned_lam_finds_the_noise_and_keeps_the_truth_feasible():
    feasible, noises = [], []
    for seed in range(20):
        sample = rs.datasets.simulate_sparse(rng=seed)
        tuning = rs.dantzig("y ~ .", sample.data, standardize=False).tuning
        centred = sample.data - sample.data.mean()
        errors = centred.pop("y") - centred @ sample.slopes
        feasible.append(np.abs(centred.T @ errors / 100).max() <= tuning["lam"])
        noises.append(tuning["noise"])
    assert np.mean(feasible) >= 0.8
    assert np.mean(noises) == pytest.approx(0.5, abs=0.03)


def test_refit_is_least_squares_on_the_selection():
    fit = rs.dantzig("y ~ .", DATA, refit=True)
    assert_allclose(DATA[fit.selected].T @ fit.resid, 0, atol=1e-9)
    assert_allclose(fit.penalized_params, rs.dantzig("y ~ .", DATA).params)
    with pytest.raises(ValueError, match="no refit"):
        rs.dantzig("y ~ .", DATA[:8], lam=1e-6, refit=True)


def test_bounds_favour_a_small_k():
    fit = rs.dantzig("y ~ .", rs.datasets.simulate_sparse().data)
    table = fit.bounds(KSupport(2), KSupport(20))
    assert table.width_bound.iloc[0] < table.width_bound.iloc[1] == 200
    assert fit.bounds().width_estimate.item() < fit.bounds().width_bound.item()
    with pytest.raises(ValueError, match="No predictor"):
        fit.at(100).bounds()


@pytest.mark.parametrize("p", [15, 150])
def test_robust_fit_flags_bad_leverage_points(p):
    clean, bad = (rs.datasets.simulate_sparse(p=p, contamination=c) for c in (0, 0.1))
    fit = rs.dantzig("y ~ .", bad.data, robust=True)
    assert fit.outliers[bad.outliers].all()
    assert bad.error(fit.params) < 1.3 * clean.error(rs.dantzig("y ~ .", clean.data).params)
    assert "Outliers" in str(fit.summary())
    with pytest.warns(rs.WildRowsWarning):
        rs.dantzig("y ~ .", bad.data, robust=False)


def test_masked_outliers_are_noticed():
    with pytest.warns(rs.WildRowsWarning, match=r"wild rows \(0, 1, 2"):
        rs.dantzig("Y ~ .", rs.datasets.load("hbk"), robust=False)


def test_a_column_set_aside_counts_as_a_zero():
    weights = np.linspace(2, 1, 13)
    with pytest.warns(rs.AliasedColumnWarning, match="flat"):
        fit = rs.dantzig("y ~ flat + .", DATA.assign(flat=1), norm=OWL(weights), lam=0.1)
    other = rs.dantzig("y ~ .", DATA, norm=OWL(weights[:12]), lam=0.1)
    assert_allclose(fit.params.drop("flat"), other.params)


def test_a_stalled_solver_says_so(monkeypatch):
    monkeypatch.setattr("robustsel._solvers.saddle._ROUNDS", 1)
    with pytest.warns(rs.ConvergenceWarning):
        assert not rs.dantzig(
            "y ~ .", as_frame(*correlated(30, 60)), norm=KSupport(3), lam=1e-3
        ).converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"norm": "l1"}, "norm must be"),
        ({"norm": Nuclear()}, "norm must be"),
        ({"norm": KSupport(13)}, "12 columns"),
        ({"norm": OWL([2, 1])}, "2 weights"),
        ({"norm": L1(np.arange(12))}, "above 0"),
        ({"lam": -1}, "lam"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rs.dantzig("y ~ .", DATA, **options)


@pytest.mark.parametrize("fit", [rs.dantzig, rs.dirtyreg])
@pytest.mark.parametrize(("count", "value"), [(11, -999), (50, -999), (30, 1e300)])
def test_many_sentinels_in_a_column_are_named(fit, count, value):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    data = as_frame(X, 2 * X[:, :1] + rng.normal(size=(200, 1)))
    data.loc[: count - 1, "x0"] = value
    with pytest.warns(rs.WildRowsWarning, match=f"{count} wild rows"):
        fit("y ~ .", data, robust=False)
    assert fit("y ~ .", data).outliers[:count].all()


def test_long_tails_are_not_wild():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(size=(200, 5))
        data = as_frame(X, np.log1p(X[:, :1]) + rng.normal(size=(200, 1)))
        assert not rs.dantzig("y ~ .", data).notes
