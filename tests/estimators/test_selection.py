"""The selection of terms, the ridge share and cross-validation."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import robustsel as rs

pytestmark = pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")


def collinear(seed, n, p, slope=0.4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 1)) + 0.5 * rng.normal(size=(n, p))
    y = slope * X[:, : p // 2].sum(axis=1) + rng.normal(size=n)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def test_the_terms_are_nearly_always_the_best_subset():
    def best_subset(data):
        X, y = np.c_[np.ones(len(data)), data.iloc[:, :-1]], data.y.to_numpy()

        def rss(columns):
            return np.linalg.lstsq(X[:, [0, *columns]], y, rcond=None)[1][0]

        variance, price = rss(range(1, 8)) / (len(y) - 8), 2 * np.log(7) + 1
        subsets = (each for size in range(8) for each in combinations(range(1, 8), size))
        best = min(subsets, key=lambda columns: rss(columns) / variance + price * len(columns))
        return [f"x{j - 1}" for j in best]

    sets = [collinear(seed, 60, 7) for seed in range(30)]
    fits = [rs.pmreg("y ~ .", data, noise="normal") for data in sets]
    same = [f.selected == best_subset(d[~f.outliers]) for f, d in zip(fits, sets, strict=True)]
    assert np.mean(same) >= 0.9


def test_the_default_fit_is_the_penalised_fit_at_its_penalties():
    same = []
    for seed in range(30):
        fit = rs.pmreg("y ~ .", collinear(seed, 60, 12))
        again = fit.at()
        same.append(again.selected == fit.selected and again.outliers.equals(fit.outliers))
    assert np.mean(same) >= 0.95


@pytest.mark.parametrize("formula", ["y ~ a + I(a^2)", "y ~ I(a * a) + a"])
def test_a_power_keeps_its_lower_powers(formula):
    rng = np.random.default_rng(0)
    a, e = rng.uniform(-20, 20, 200), rng.normal(size=200)
    one, other = (rs.pmreg(formula, {"a": a + origin, "y": 0.02 * a**2 + e}) for origin in (0, 40))
    assert len(one.selected) == 2
    np.testing.assert_allclose(one.fittedvalues, other.fittedvalues, atol=1e-8)


def elastic_net(b, share):
    return share * cp.norm1(b) + (1 - share) / 2 * cp.sum_squares(b)


@pytest.mark.parametrize("share", [0.0, 0.3])
@pytest.mark.parametrize(("n", "p"), [(60, 8), (30, 50)])
def test_the_ridge_share_matches_cvxpy(n, p, share):
    data = collinear(0, n, p) * np.linspace(0.5, 3, p + 1)
    data.loc[:2, "y"] += 50
    X, y, b, g = data.to_numpy()[:, :-1], data.y.to_numpy(), cp.Variable(p + 1), cp.Variable(n)
    options = {"l1_ratio": share, "standardize": False}

    fit = rs.pmreg("y ~ .", data, lam=20.0, mu=150.0, adaptive=False, **options)
    shifts = cp.norm1(g / np.abs(fit.initial.resid.to_numpy()))
    loss = cp.sum_squares(y - b[0] - X @ b[1:] - g) + 20 * elastic_net(b[1:], share) + 150 * shifts
    cp.Problem(cp.Minimize(loss)).solve(solver="CLARABEL")
    np.testing.assert_allclose(fit.params, b.value, atol=2e-3)

    fit = rs.sparselts("y ~ .", data, lam=0.5, **options)
    for rows, params in ((~fit.outliers, fit.params), (fit.raw.subset, fit.raw.params)):
        loss = cp.sum_squares(y[rows] - b[0] - X[rows] @ b[1:])
        penalty = rows.sum() * 0.5 * elastic_net(b[1:], share)
        best = cp.Problem(cp.Minimize(loss + penalty)).solve(solver="CLARABEL")
        np.testing.assert_allclose(params, b.value, atol=2e-3)
    assert fit.raw.objective == pytest.approx(best, rel=1e-5)


def test_cross_validation_shrinks_many_small_effects():
    errors = []
    for seed in range(8):
        data = collinear(seed, 1060, 20, slope=0.15)
        fits = [rs.pmreg("y ~ .", data[:60], criterion=each) for each in ("cv", "auto")]
        errors.append([np.mean((fit.predict(data[60:]) - data.y[60:]) ** 2) for fit in fits])
    predicting, selecting = np.mean(errors, axis=0)
    assert predicting < selecting


@pytest.mark.parametrize("options", [{}, {"refit": True}, {"l1_ratio": 0.5}])
def test_the_path_has_the_folds_of_the_tuning(options):
    fit = rs.pmreg("y ~ .", collinear(0, 100, 30), criterion="cv", **options)
    curve = fit.path.criterion
    assert curve[fit.tuning["lam"]] == pytest.approx(curve.min())
    np.testing.assert_allclose(fit.at().params, fit.params, atol=1e-6)


def test_a_null_term_of_clusters_is_rarely_selected():
    selected = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        g, x = np.arange(600) // 15, rng.normal(size=600)
        z, effects = rng.normal(size=(2, 40))
        data = {"g": g, "x": x, "z": z[g], "y": x + effects[g] + rng.normal(size=600)}
        selected.append("z" in rs.pmreg("y ~ x + z", data, cluster="g").selected)
    assert np.mean(selected) <= 0.1
