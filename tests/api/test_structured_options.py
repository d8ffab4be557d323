"""keep=, weights=, factors, cross-validation and stability in dirtyreg and dantzig."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from convex_oracles import as_frame, correlated
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, RidgeCV

import robustsel as rs
from robustsel._design import build_design
from robustsel._design.reference_levels import omitted_columns

X, Y = correlated(60, 8, tasks=2)
DATA = as_frame(X, Y[:, :1])
COUNTS = 1 + np.arange(60) % 3
both_fits = pytest.mark.parametrize("fit", [rs.dirtyreg, rs.dantzig])


def factors(seed=0, n=240):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "y"])
    return data.assign(g=rng.choice(list("abcd"), n), f=rng.choice(list("uv"), n))


def test_kept_columns_are_not_penalised():
    options = {"lam": (0.2, np.inf), "penalty": "l1", "standardize": False}
    fit = rs.dirtyreg("y ~ .", DATA, keep=["x0", "x7"], **options)
    b0, b = cp.Variable(), cp.Variable(8)
    loss = cp.sum_squares(Y[:, 0] - b0 - X @ b) / 120
    cp.Problem(cp.Minimize(loss + 0.2 * cp.norm1(b[1:7]))).solve("CLARABEL")
    assert_allclose(fit.params, np.r_[b0.value, b.value], atol=1e-5)
    assert_allclose(fit.sparse + fit.grouped, fit.params[1:])
    assert_allclose(fit.path.params.loc[0.2], fit.params, atol=1e-6)


def test_the_selector_leaves_no_correlation_with_a_kept_column():
    fit = rs.dantzig("y ~ .", DATA, keep="x7", lam=0.2, standardize=False)
    b0, b = cp.Variable(), cp.Variable(8)
    resid = Y[:, 0] - b0 - X @ b
    rules = [cp.abs(X[:, :7].T @ resid / 60) <= 0.2, X[:, 7] @ resid == 0, cp.sum(resid) == 0]
    best = cp.Problem(cp.Minimize(cp.norm1(b[:7])), rules).solve("CLARABEL")
    assert fit.params[1:8].abs().sum() == pytest.approx(best, rel=1e-6)
    assert X[:, 7] @ fit.resid == pytest.approx(0, abs=1e-9)


@both_fits
def test_keeping_every_term_is_least_squares(fit):
    expected = np.linalg.lstsq(np.c_[np.ones(60), X], Y[:, 0], rcond=None)[0]
    assert_allclose(fit("y ~ .", DATA, keep=".").params, expected)


@both_fits
def test_a_kept_term_keeps_its_margins_and_outlives_a_twin(fit):
    assert {"x", "g", "x:g"} <= set(fit("y ~ x * g + z", factors(), keep="x:g").selected)
    with pytest.warns(rs.AliasedColumnWarning, match="x0"):
        assert "twin" in fit("y ~ .", DATA.assign(twin=DATA.x0), keep="twin").selected


def test_a_kept_term_is_in_every_task_and_response():
    sample = rs.datasets.simulate_tasks(p=10, tasks=3, shared=2, private=1)
    for pool in (False, True):
        fit = rs.dirtyreg("y ~ .", sample.data, task="task", keep="x10", pool=pool)
        assert fit.params.loc["x10"].all()
        assert sample.error(fit.params) < 0.6
    assert rs.dirtyreg("cbind(y0, y1) ~ .", as_frame(X, Y), keep="x7").params.loc["x7"].all()


def test_weights_are_those_of_scikit_learn():
    options = {"lam": (0.1, np.inf), "penalty": "l1", "standardize": False}
    fit = rs.dirtyreg("y ~ .", DATA.assign(w=COUNTS), weights="w", **options)
    peer = Lasso(0.1, tol=1e-12).fit(X, Y[:, 0], sample_weight=COUNTS)
    assert_allclose(fit.params, np.r_[peer.intercept_, peer.coef_], atol=1e-6)


@pytest.mark.parametrize(("fit", "lam"), [(rs.dirtyreg, (0.1, 0.1)), (rs.dantzig, 0.1)])
def test_whole_weights_act_as_copies(fit, lam):
    options = {"lam": lam, "keep": "x7", "robust": False}
    copies = fit("y ~ .", DATA.loc[DATA.index.repeat(COUNTS)], **options)
    assert_allclose(fit("y ~ .", DATA, weights=COUNTS, **options).params, copies.params, atol=1e-6)


@pytest.mark.parametrize("task", [None, "f"])
def test_weights_discount_noisy_rows(task):
    data, spread = factors(), np.tile([0.1, 10], 120)
    data = data.assign(y=data.x + spread * data.y, w=spread**-2.0)
    fit = rs.dirtyreg("y ~ x + z", data, weights="w", task=task)
    assert_allclose(fit.params.loc["x"], 1, atol=0.05)
    assert_allclose(fit.scale, 1, atol=0.2)
    assert not fit.outliers.any()
    assert_allclose(
        rs.dirtyreg("y ~ x + z", data, weights=1e6 * data.w, task=task).params, fit.params
    )


@pytest.mark.parametrize("formula", ["g * f * x", "g + g:x", "0 + g * f", "g * poly(x, 2)"])
def test_omitted_columns_complete_each_term(formula):
    data = factors()
    design = build_design(f"y ~ {formula}", data, {})
    spec, omitted = design.spec, omitted_columns(design.spec)
    assert omitted or formula == "g + g:x"
    for term, sums in omitted.items():
        extra = [design.X[:, list(own)] @ list(own.values()) for own in sums]
        cells = np.column_stack([design.X[:, slice(*spec.bounds[term : term + 2])], *extra])
        # Each row is in one cell, which has two columns under a polynomial.
        assert (
            np.sum(np.abs(cells) > 1e-12, axis=1) == 1 + ("poly" in spec.term_names[term])
        ).all()


@both_fits
@pytest.mark.parametrize("formula", ["y ~ x + z + g", "y ~ g * x + g * f + z"])
def test_the_reference_level_changes_nothing(fit, formula):
    for seed in range(3):
        data = factors(seed)
        data["y"] += 0.5 * data.x + (data.g == "a") * (0.7 + data.x * ("*" in formula))
        turned = data.astype(
            {"g": pd.CategoricalDtype([*"cdab"]), "f": pd.CategoricalDtype([*"vu"])}
        )
        one, other = fit(formula, data), fit(formula, turned)
        assert one.selected == other.selected
        assert_allclose(one.fittedvalues, other.fittedvalues, atol=1e-5)
    named = fit(formula.replace("g", "C(g, Treatment('c'))"), data)
    assert_allclose(named.fittedvalues, one.fittedvalues, atol=1e-5)


def test_contrasts_can_be_penalised_as_they_are():
    data = factors()
    data["y"] += data.g == "a"
    columns = pd.get_dummies(data.g, drop_first=True, dtype=float).assign(y=data.y)
    fit = rs.dantzig("y ~ g", data, lam=0.1, penalize="contrasts")
    assert_allclose(fit.params, rs.dantzig("y ~ .", columns, lam=0.1).params)


def test_gamma_moves_mcp_between_the_lasso_and_hard_thresholding():
    column = np.tile([-1.0, 1.0], 30)
    data = pd.DataFrame({"x": column, "y": 0.5 * column + np.tile([1, 1, -1, -1], 15)})
    for gamma in (1.5, 4, 1e9):
        fit = rs.dirtyreg("y ~ x", data, lam=(0.2, np.inf), gamma=gamma)
        assert fit.params["x"] == pytest.approx(min(0.5, 0.3 / (1 - 1 / gamma)))
        assert fit.tuning["gamma"] == gamma


@pytest.mark.parametrize("refit", [False, True])
def test_cross_validation_follows_a_smooth_spectrum(refit):
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 40)
    peaks = np.exp(-((grid - np.linspace(0.2, 0.8, 6)[:, None]) ** 2) / 0.1)
    amounts = rng.normal(size=(400, 6))
    spectra = amounts @ peaks + 5 * rng.normal(size=(400, 1)) + 1e-3 * rng.normal(size=(400, 40))
    data = as_frame(spectra, amounts[:, [2]] + 0.1 * rng.normal(size=(400, 1)))
    fit = rs.dantzig("y ~ .", data[:120], criterion="cv", refit=refit)
    ridge = RidgeCV(np.geomspace(1e-8, 1, 17)).fit(spectra[:120], data.y[:120])
    errors = [
        np.std(own - data.y[120:])
        for own in (fit.predict(data[120:]), ridge.predict(spectra[120:]))
    ]
    assert errors[0] < 1.5 * errors[1]
    assert fit.path.criterion.idxmin() == fit.tuning["lam"]


@both_fits
def test_stability_tells_effects_from_noise_and_finds_wild_rows(fit):
    data = factors(n=100)
    data["y"] += 2 * data.x + 40 * (data.index == 7)
    found = fit("y ~ .", data).stability(12)
    assert found.terms["x"] == found.rows[7] == 1
    assert found.terms.drop("x").mean() < 0.5
    assert found.rows.drop(7).mean() < 0.02
    assert fit("y ~ .", data[::-1]).stability(12).terms.equals(found.terms)
    assert "Terms selected" in str(fit("y ~ .", data[8:], robust=False).stability(2))


def test_one_task_is_not_called_shared_or_private():
    fit = rs.dirtyreg("y ~ .", DATA, groups={"a": ["x0", "x1", "x2"]})
    ax = fit.plot()
    text = str(fit.summary()) + ax.get_title("left") + ax.get_title("right")
    assert "shared" not in text.lower() and "private" not in text.lower()
    assert pickle.loads(pickle.dumps(fit)).whole_groups == fit.whole_groups


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        (rs.dirtyreg, {"gamma": 1}, "exceed 1"),
        (rs.dirtyreg, {"gamma": 2, "penalty": "scad"}, "exceed 2"),
        (rs.dirtyreg, {"gamma": 3, "penalty": "l1"}, "gamma belongs"),
        (rs.dirtyreg, {"pool": True}, "needs task"),
        (rs.dirtyreg, {"robust": "yes"}, "'auto', True or False"),
        (rs.dirtyreg, {"keep": "xx1"}, "Did you mean"),
        (rs.dantzig, {"criterion": "ebic"}, "criterion"),
        (rs.dantzig, {"penalize": "cells"}, "penalize"),
        (rs.dantzig, {"penalize": "levels", "norm": rs.norms.L1(np.ones(8))}, "for contrasts"),
    ],
)
def test_bad_options_are_refused(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit("y ~ .", DATA, **options)
