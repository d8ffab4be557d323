"""dirtyreg as a user calls it."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from convex_oracles import as_frame, correlated, dirty_problem, optimum
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, MultiTaskLasso

import robustsel as rs

X, Y = correlated(60, 12, tasks=3)
ONE, THREE = as_frame(X, Y[:, :1]), as_frame(X, Y)
GROUPS = {f"g{g}": [f"x{j}" for j in range(3 * g, 3 * g + 3)] for g in range(4)}
RAW = {"penalty": "l1", "standardize": False}
CBIND = "cbind(y0, y1, y2) ~ ."


def _small(**options):
    return rs.datasets.simulate_tasks(n=50, p=10, tasks=3, shared=2, private=1, **options)


@pytest.mark.parametrize("order", [2, np.inf])
def test_unequal_tasks_solve_the_stated_objective(order):
    data, lam = ONE.assign(site=["a"] * 15 + ["b"] * 45), (0.1, 0.18)
    fit = rs.dirtyreg("y ~ .", data, lam=lam, task="site", groups=GROUPS, group_norm=order, **RAW)
    value = (fit.resid**2).sum() / 60 + lam[0] * fit.sparse.abs().to_numpy().sum()
    value += lam[1] * np.linalg.norm(fit.grouped.to_numpy().reshape(4, 6), order, axis=1).sum()
    Xs, ys = ([a - a.mean(axis=0) for a in np.split(v, [15])] for v in (X, Y[:, 0]))
    assert value == pytest.approx(optimum(dirty_problem(Xs, ys, lam, 3, order)), rel=1e-6)
    assert_allclose(fit.sparse + fit.grouped, fit.params.drop("Intercept"))


@pytest.mark.parametrize(("lam", "groups"), [((0.1, 0.2), GROUPS), ((0.3, 0.1), None)])
def test_lasso_limit(lam, groups):
    fit = rs.dirtyreg("y ~ .", ONE, lam=lam, groups=groups, **RAW)
    peer = Lasso(0.1, tol=1e-12).fit(X, Y[:, 0])
    assert_allclose(fit.params, np.r_[peer.intercept_, peer.coef_], atol=1e-6)
    assert not fit.grouped.any()
    assert "plain lasso" in str(fit.summary())


@pytest.mark.parametrize("first", [0.2, 5, np.inf])
def test_group_lasso_limit(first):
    fit = rs.dirtyreg(CBIND, THREE, lam=(first, 0.2), **RAW)
    assert_allclose(fit.grouped, MultiTaskLasso(0.2, tol=1e-12).fit(X, Y).coef_.T, atol=1e-6)


def test_no_penalty_is_least_squares():
    fit = rs.dirtyreg("y ~ . - 1", ONE, lam=(0, 0), groups=GROUPS)
    assert_allclose(fit.params, np.linalg.lstsq(X, Y[:, 0], rcond=None)[0], atol=1e-8)


def test_unequal_groups_follow_the_stated_rule():
    groups = {"big": ["x0", "x1", "x2", "x3"], "small": ["x4", "x5"]}
    fit = rs.dirtyreg("y ~ .", ONE, lam=(0.1, 0.12), groups=groups, **RAW)
    pull = X.T @ fit.resid.to_numpy() / 60
    assert fit.shared == ["big", "small"]
    assert_allclose(np.hypot.reduceat(pull[:6], [0, 4]), [0.12, 0.1 * 1.2**0.5], rtol=1e-5)


def test_a_factor_is_one_group():
    levels = np.tile(list("abcde"), 12)
    data = ONE.assign(
        f=levels, y=ONE.y + pd.Series(levels).map(dict(zip("abcde", range(5), strict=True)))
    )
    fit = rs.dirtyreg("y ~ .", data)
    assert fit.shared == ["f"]
    assert (fit.groups == "f").sum() == 4


def test_tuned_mcp_nears_the_oracle_and_beats_the_convex_fit():
    sample = rs.datasets.simulate_tasks(rng=3)
    oracle = sample.slopes.copy()
    for task, rows in sample.data.groupby("task"):
        columns = oracle.index[oracle[task] != 0]
        oracle.loc[columns, task] = np.linalg.lstsq(rows[columns], rows.y, rcond=None)[0]
    mcp, convex = (rs.dirtyreg("y ~ .", sample.data, task="task", penalty=p) for p in ("mcp", "l1"))
    assert sample.error(mcp.params) < 1.25 * sample.error(oracle)
    assert sample.error(mcp.params) < 0.7 * sample.error(convex.params)
    assert mcp.shared == ["x1", "x2", "x3", "x4"]
    assert 1 < mcp.tuning["lam"][1] / mcp.tuning["lam"][0] < np.sqrt(6)


def test_units_order_and_threads_change_nothing():
    fit = rs.dirtyreg(CBIND, THREE, n_jobs=1)
    other = THREE.assign(
        x0=THREE.x0 * 1e12, x1=THREE.x1 * 1e-8, x2=THREE.x2 + 1e6, y1=THREE.y1 * 1e3
    )
    moved = rs.dirtyreg(CBIND, other.sample(frac=1, random_state=0).iloc[:, ::-1], n_jobs=2)
    assert_allclose(moved.fittedvalues.sort_index() / [1, 1e3, 1], fit.fittedvalues, atol=1e-5)


@pytest.mark.parametrize("lam", [None, (0.1, 0.15), (np.inf, None), (None, 0.2)])
def test_path_and_at_agree(lam):
    fit = rs.dirtyreg("y ~ .", ONE, groups=GROUPS, lam=lam)
    path = fit.path
    assert not path.params.iloc[0, 1:].abs().gt(1e-12).any()
    assert_allclose(path.params.loc[path.chosen], fit.params, atol=1e-6)
    assert_allclose(fit.at(path.params.index[5]).params, path.params.iloc[5], atol=1e-6)
    assert fit.path_over([0.1, 0.3]).params.index.tolist() == [0.3, 0.1]


def test_rows_keep_their_places_and_new_rows_their_tasks():
    data = _small().data
    data.loc[3, "task"] = data.loc[7, "x2"] = np.nan
    fit = rs.dirtyreg("y ~ .", data, task="task", lam=(0.15, 0.2), subset=data.index != 9)
    assert fit.dropped[fit.dropped].index.tolist() == [3, 7, 9]
    assert_allclose(fit.predict(data[::-1]).drop(9)[::-1], fit.fittedvalues.drop(9))
    assert fit.scale.between(0.3, 0.7).all()
    assert fit.tidy().loc[("y1", "x3"), "sparse"] == fit.params.loc["x3", "y1"] != 0
    assert "x3 (y1" in dict(fit.summary().facts)["Private"]
    assert_allclose(fit.predict(data.assign(task="y9"))[0], fit.common @ np.r_[1, data.iloc[0, 2:]])


@pytest.mark.parametrize("one_design", [False, True])
def test_robust_fit_flags_bad_leverage_points(one_design):
    formula, options = ("cbind(y1, y2, y3) ~ .", {}) if one_design else ("y ~ .", {"task": "task"})
    clean, bad = (_small(one_design=one_design, contamination=c) for c in (0, 0.1))
    fit = rs.dirtyreg(formula, bad.data, robust=True, **options)
    assert fit.outliers[bad.outliers].all()
    assert fit.outliers[~bad.outliers].mean() < 0.07
    assert bad.error(fit.params) < 1.5 * clean.error(
        rs.dirtyreg(formula, clean.data, **options).params
    )
    listed = fit.outlier_table()["shift"].ne(0).sum()
    assert listed == fit.breakdown.flagged == fit.at(0.3).outliers.sum()
    assert "Outliers" in str(fit.summary())
    with pytest.warns(rs.WildRowsWarning, match="robust=True"):
        rs.dirtyreg(formula, bad.data, lam=(0.2, 0.3), robust=False, **options)


@pytest.mark.parametrize("column", ["y", "x0"])
@pytest.mark.parametrize("value", [-999, 1e300])
def test_one_wild_cell(column, value):
    data = ONE.copy()
    data.loc[17, column] = value
    with pytest.warns(rs.WildRowsWarning, match="17"):
        assert "wild" in str(rs.dirtyreg("y ~ .", data, robust=False).summary())
    fit = rs.dirtyreg("y ~ .", data, robust=True)
    assert fit.outliers[17]
    assert 0.3 < fit.scale < 0.7


def test_constant_and_twin_columns_are_set_aside():
    with pytest.warns(rs.AliasedColumnWarning, match="flat, twin"):
        fit = rs.dirtyreg("y ~ .", ONE.assign(flat=0.1, twin=2 * ONE.x0))
    assert_allclose(fit.params[:-2], rs.dirtyreg("y ~ .", ONE).params)
    with pytest.warns(rs.AliasedColumnWarning):
        assert rs.dirtyreg("y ~ flat", ONE.assign(flat=3)).selected == []
    assert rs.dirtyreg("y ~ .", ONE.assign(y=2)).params.tolist() == [2] + [0] * 12


def test_wide_data_builds_no_square_matrix():
    data = as_frame(*correlated(30, 4000))
    groups = {"half": list(data.columns[1:2001])}
    rs.dirtyreg("y ~ .", ONE, lam=(0.1, 0.12), groups=GROUPS)
    tracemalloc.start()
    fit = rs.dirtyreg("y ~ .", data, lam=(0.3, 1.0), groups=groups, penalty="l1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.shared == ["half"]
    assert peak < 8 * 2000**2 / 2


def test_a_task_too_small_for_its_effects_is_named():
    data = ONE.assign(site=["tiny"] * 3 + ["big"] * 57)
    with pytest.warns(rs.FewRowsWarning, match="tiny"):
        rs.dirtyreg("y ~ .", data, task="site", lam=(0.1, 0.1))


def test_weak_effects_are_not_tuned_away():
    assert "x0" in rs.dirtyreg("y ~ .", ONE.assign(y=np.maximum(ONE.y - 1, 0))).selected


def test_a_stalled_solver_says_so(monkeypatch):
    monkeypatch.setattr("robustsel._solvers.dirty._ROUNDS", 0)
    with pytest.warns(rs.ConvergenceWarning):
        assert not rs.dirtyreg("y ~ .", ONE, lam=(0.1, 0.1)).converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lam": 0.1}, "pair"),
        ({"lam": (-1, 1)}, r"lam\[0\]"),
        ({"lam": (np.inf, np.inf)}, "both parts"),
        ({"penalty": "ridge"}, "penalty"),
        ({"group_norm": 1}, "group_norm"),
        ({"groups": [0, 1]}, "must map"),
        ({"groups": {"a": []}}, "'a' is empty"),
        ({"groups": {"a": ["x0", "xx1"]}}, "Did you mean"),
        ({"groups": {"a": ["x0"], "b": ["x0", "x1"]}}, "x0 is in both"),
        ({"groups": {"a": "Intercept"}}, "intercept"),
        ({"task": "site"}, "no column"),
        ({"task": "x0"}, "3 complete rows"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rs.dirtyreg("y ~ .", ONE, **options)


@pytest.mark.parametrize("robust", [False, True])
def test_noisy_tasks_do_not_cost_the_quiet_ones_their_effects(robust):
    sample = rs.datasets.simulate_tasks(p=30)
    data = sample.data
    noise = 8 * np.random.default_rng(1).normal(size=len(data)) * data.task.isin(["y5", "y6"])
    fit = rs.dirtyreg("y ~ .", data.assign(y=data.y + noise), task="task", robust=robust)
    errors = fit.params.loc[sample.slopes.index] - sample.slopes
    assert errors.iloc[:, :4].abs().max(axis=None) < 0.4
    assert not robust or fit.outliers.sum() <= 4


def _ten_tasks(sizes, p, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(sum(sizes), p))
    data = as_frame(X, X[:, :1] + rng.normal(size=(len(X), 1)))
    return data.assign(site=np.repeat(list("abcdefghij"), sizes))


def test_each_task_is_held_against_its_own_bound():
    data = _ten_tasks([40] + [12] * 9, 5, 0)
    data.loc[:5, "y"] += 50
    fit = rs.dirtyreg("y ~ .", data, task="site", robust=True)
    assert fit.outliers[:6].sum() > fit.breakdown.tolerated
    assert not any(note.warning for note in fit.notes)
    data = _ten_tasks([12] * 10, 2, 0)
    data.loc[:3, "y"] += [50, -60, 70, -80]
    with pytest.warns(rs.BreakdownWarning, match=r"in a \(4 of 12 rows flagged, 3 tolerated\)\."):
        fit = rs.dirtyreg("y ~ .", data, task="site", robust=True)
    assert pickle.loads(pickle.dumps(fit)).at(0.1).notes == fit.notes


@pytest.mark.parametrize("seed", range(4))
def test_small_clean_tasks_give_no_breakdown_warning(seed):
    fit = rs.dirtyreg("y ~ .", _ten_tasks([12] * 10, 5, seed), task="site", robust=True)
    assert "BreakdownWarning" not in [note.warning for note in fit.notes]
