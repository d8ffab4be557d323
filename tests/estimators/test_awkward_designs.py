"""Designs on which a search or a selection could go wrong without a word."""

import numpy as np
import pandas as pd
import pytest

import robustsel as rs


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


def crowded_and_dense(rng):
    X = rng.normal(size=(100, 45))
    return "y ~ .", frame(X), X @ rng.normal(size=45), 1.5


def many_small_effects_among_many_columns(rng):
    X = rng.normal(size=(200, 600))
    return "y ~ .", frame(X), 2 * X[:, :20].sum(axis=1), 0.7


def skewed_predictors(rng):
    X = np.exp(1.5 * rng.normal(size=(200, 5)))
    return "y ~ .", frame(X), X[:, :3].sum(axis=1), 0.4


def raw_powers_of_the_year(rng):
    year = np.arange(1950.0, 2020)
    return "y ~ t + I(t^2) + I(t^3)", pd.DataFrame({"t": year}), ((year - 1985) / 10) ** 3, 0.5


def rare_levels_in_many_rows(rng):
    g = np.r_[np.repeat([3, 4, 5], 4), rng.integers(0, 3, 9988)]
    x = rng.normal(size=len(g))
    mean = x + np.array([0, 1, 2, 9, -12, 20])[g]
    return "y ~ x + factor(g)", pd.DataFrame({"g": g, "x": x}), mean, 0.1


def a_slope_for_each_level(rng):
    g, x = np.arange(120) % 7, rng.normal(size=120)
    mean = 4 * x * rng.normal(size=7)[g] + 4 * rng.normal(size=7)[g]
    return "y ~ x * factor(g)", pd.DataFrame({"g": g, "x": x}), mean, 0.6


def unequal_levels_far_apart(rng):
    shares = 1 / np.arange(1, 16) ** 2
    g = np.r_[np.arange(150) % 15, rng.choice(15, 1850, p=shares / shares.sum())]
    return "y ~ factor(g)", pd.DataFrame({"g": g}), 10 * rng.normal(size=15)[g], 0.2


def the_same_levels_as_indicators(rng):
    _, data, mean, tolerance = unequal_levels_far_apart(rng)
    return (
        "y ~ .",
        pd.get_dummies(data, columns=["g"], drop_first=True, dtype=int),
        mean,
        2 * tolerance,
    )


def one_level_apart_from_many(rng):
    g = np.arange(300) // 10
    return "y ~ factor(g)", pd.DataFrame({"g": g}), 4.0 * (g == 3), 0.45


@pytest.mark.parametrize(
    "design",
    [
        crowded_and_dense,
        many_small_effects_among_many_columns,
        skewed_predictors,
        raw_powers_of_the_year,
        rare_levels_in_many_rows,
        a_slope_for_each_level,
        unequal_levels_far_apart,
        the_same_levels_as_indicators,
        one_level_apart_from_many,
    ],
)
@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
def test_finds_the_outliers_and_the_regression(design):
    """At least four runs in five are right in every way."""
    right = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        formula, data, mean, tolerance = design(rng)
        bad = np.arange(len(data)) % 20 == 15
        fit = rs.pmreg(formula, data.assign(y=mean + rng.normal(size=len(data)) + 20 * bad))
        flags_right = fit.outliers[bad].all() and fit.outliers[~bad].mean() < 0.04
        right.append(flags_right and np.sqrt(np.mean((fit.fittedvalues - mean) ** 2)) < tolerance)
    assert np.mean(right) >= 0.8


@pytest.mark.parametrize("curve", ["bs(x, df=8)", "ns(x, df=5)", "poly(x, 5)"])
def test_a_curve_does_not_bend_to_an_outlier_and_flag_the_rows_beyond(curve):
    false = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x, bad = rng.uniform(size=100), np.arange(100) < 3
        y = 10 * np.sin(6 * x) + rng.normal(size=100) + 12 * bad
        false.append(rs.pmreg(f"y ~ {curve}", {"x": x, "y": y}).outliers[~bad].sum())
    assert np.mean(np.array(false) > 4) < 0.1


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
@pytest.mark.parametrize("column", ["x1", "x15"])
def test_an_absurd_predictor_is_flagged_with_the_milder_outliers(method, column):
    sample = rs.datasets.simulate_pmreg()
    sample.data.loc[50, column] = 1e300
    fit = method("y ~ .", sample.data)
    assert fit.outliers[[*range(10), 50]].all()
    assert sample.error(fit.params) < 0.35


def test_an_exact_fit_among_more_columns_than_rows():
    data = frame(np.random.default_rng(0).normal(size=(60, 200)))
    bad = np.arange(60) < 6
    fit = rs.pmreg("y ~ .", data.assign(y=3 * data.x0 - 2 * data.x1 + 5 * bad))
    assert (fit.selected, fit.scale, fit.outliers.tolist()) == (["x0", "x1"], 0, bad.tolist())


def test_a_dropped_factor_has_no_unreliable_effect():
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=61), ["lone", *np.resize(list("abc"), 60)]
    fit = rs.pmreg("y ~ x + g", {"x": x, "g": g, "y": x + 0.1 * np.sin(np.arange(61))})
    assert (fit.selected, fit.notes) == (["x"], ())


def test_it_warns_when_the_flags_leave_no_margin():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    y = x + 0.1 * rng.normal(size=40) + rng.uniform(5, 50, 40) * (np.arange(40) < 18)
    with pytest.warns(rs.BreakdownWarning, match="18 of 40 rows are flagged"):
        assert rs.pmreg("y ~ x", {"x": x, "y": y}).breakdown.margin == 0


def test_a_cell_of_crossed_factors_follows_its_majority():
    rng = np.random.default_rng(0)
    cell = np.r_[np.arange(900) // 10, np.zeros(4000, int)]
    bad, mean = np.arange(len(cell)) % 10 < 3, 5 * rng.normal(size=90)[cell]
    data = {"g": cell % 3, "k": cell // 3, "y": mean + rng.normal(size=len(cell)) + 15 * bad}
    fit = rs.pmreg("y ~ factor(g) * factor(k)", data)
    assert fit.outliers[bad].all()
    assert np.abs(fit.fittedvalues - mean).max() < 2


def test_a_lone_row_in_a_cell_is_named():
    g, k = np.r_[np.arange(60) % 3 == 0, True], np.r_[np.arange(60) % 3 == 1, True]
    y = 9.0 * (g & k) + g + 0.1 * np.sin(np.arange(61))
    data = {"g": np.where(g, "b", "a"), "k": np.where(k, "y", "x"), "y": y}
    with pytest.warns(rs.UnreliableLevelWarning, match="g:k has a lone row in level b:y"):
        rs.ltsreg("y ~ g * k", data)


def test_a_rare_indicator_among_many_columns_is_a_term_and_no_group_of_outliers():
    carrier, bad = np.arange(100) >= 92, np.arange(100) < 10
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = frame(1.0 * (rng.random((100, 200)) < 0.1)).assign(z=1 * carrier)
        y = 40 * carrier + rng.normal(size=100) + 20 * bad * rng.choice([-1, 1], 100)
        fit = rs.pmreg("y ~ .", data.assign(y=y))
        assert "z" in fit.selected and fit.outliers[bad].all()


def test_needless_columns_do_not_absorb_a_fifth_of_the_rows():
    samples = [rs.datasets.simulate_pmreg("III", n=55, contamination=0.2, rng=k) for k in range(20)]
    caught = [rs.pmreg("y ~ .", s.data).outliers[s.outliers].all() for s in samples]
    assert np.mean(caught) >= 0.8
