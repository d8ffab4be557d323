"""Which rows of a panel are flagged, and which terms selected."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from panel_cases import panel, spoil

import robustsel as rs

FORMULA = "y ~ x1 + x2 + x3 | unit + year"
SLOPES = [1, -0.5, 0]


@pytest.mark.parametrize("years", [2, 3, 5, 20])
@pytest.mark.parametrize("shift", [{"y": 25}, {"y": 1e200}, {"x1": 15}, {"x1": 1e15}], ids=str)
def test_bad_rows_are_caught_in_short_panels_and_long(years, shift):
    data, bad = spoil(panel(1200 // years, years), 0.06, **shift)
    fit = rs.pmreg(FORMULA, data)
    # Two rows that are bad in the same way look like a unit with another effect.
    telling = bad & ~pd.Series(bad).groupby(data["unit"]).transform("all")
    assert fit.outliers[telling].mean() > 0.95
    assert fit.outliers[~bad].mean() < 0.015
    np.testing.assert_allclose(fit.params, SLOPES, atol=0.15)


def test_an_outlier_does_not_cost_the_other_rows_of_its_unit():
    data = panel(50, 4, errors="bounded")
    data.loc[::20, "y"] += 1e3
    assert np.flatnonzero(rs.ltsreg(FORMULA, data).outliers).tolist() == list(range(0, 200, 20))


@pytest.mark.parametrize("years", [5, 10, 25])
@pytest.mark.parametrize("kind", [{"spread": 0.7}, {"errors": "skewed"}], ids=str)
def test_unequal_spreads_and_skew_are_not_outliers(years, kind):
    fit = rs.ltsreg(FORMULA, panel(2000 // years, years, **kind))
    assert fit.outliers.mean() < 0.02


def test_normal_noise_judges_all_levels_alike():
    data = panel(100, 10, spread=0.7)
    assert rs.ltsreg(FORMULA, data, noise="normal").outliers.mean() > 0.02


@pytest.mark.parametrize("kind", [{"spread": 0.5}, {"errors": "skewed"}], ids=str)
def test_gross_errors_are_caught_beside_unequal_spreads_and_skew(kind):
    data, bad = spoil(panel(200, 5, **kind), y=18)
    assert rs.ltsreg(FORMULA, data).outliers[bad].mean() > 0.9


def test_units_that_stay_at_zero_do_not_make_the_others_outliers():
    data = panel(150, 4, spread=0.5)
    data["y"] = np.where(data["unit"] < 60, 0.0, 20 + data["y"] - data["x1"] + data["x2"] / 2)
    with pytest.warns(rs.TiesWarning):
        assert rs.ltsreg("y ~ x3 | unit", data).outliers.mean() < 0.02


def test_one_noisy_unit_is_not_a_run_of_outliers():
    data = panel(40, 24)
    data.loc[data["unit"] == 0, "y"] += np.random.default_rng(0).normal(0, 6, 24)
    assert rs.ltsreg(FORMULA, data).outliers[data["unit"] == 0].sum() <= 3


def test_noisy_units_do_not_let_bad_leverage_rows_in():
    data, bad = spoil(panel(150, 8, spread=0.7), x1=12)
    fit = rs.ltsreg(FORMULA, data)
    assert fit.outliers[bad].mean() > 0.9
    assert fit.params["x1"] == pytest.approx(1, abs=0.2)


def test_scattered_leverage_rows_do_not_flatten_the_slope():
    data, bad = spoil(panel(200, 6), 0.1)
    data.loc[bad, "x1"] += np.random.default_rng(0).choice([-1, 1], bad.sum()) * 12
    assert rs.ltsreg(FORMULA, data).params["x1"] == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(("units", "treated"), [(150, 15), (4000, 6)])
@pytest.mark.parametrize("effect", [0, 30])
def test_a_rare_treatment_is_neither_flagged_nor_fitted_to_outliers(units, treated, effect):
    data, bad = spoil(panel(units, 8), y=16)
    data["law"] = (data["unit"] < treated) & (data["year"] > 2002 + data["unit"] % 3)
    data["y"] += effect * data["law"]
    fit = rs.ltsreg("y ~ x1 + x2 + law | unit + year", data)
    assert fit.params["law"] == pytest.approx(effect, abs=1.2)
    assert fit.outliers[data["law"] & ~bad].mean() < 0.15


def test_workers_who_change_firm_are_not_outliers():
    rng, data = np.random.default_rng(0), panel(600, 5)
    moved = (data["unit"] % 4 == 0) & (data["year"] > 2002)
    data["firm"] = np.where(moved, rng.integers(40, size=600)[data["unit"]], data["unit"] % 41)
    data, bad = spoil(data.assign(y=data["y"] + 20 * rng.normal(size=41)[data["firm"]]), y=15)
    fit = rs.ltsreg("y ~ x1 + x2 | unit + firm + year", data)
    assert fit.outliers[bad].mean() > 0.95
    assert fit.outliers[moved & ~bad].mean() < 0.05


@pytest.mark.parametrize("cov_type", [None, "HC3"])
def test_selection_counts_the_effects(cov_type):
    data = panel(150, 2)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 20))).add_prefix("z")
    fit = rs.pmreg("y ~ . | unit + year", data.join(noise), cov_type=cov_type)
    assert {"x1", "x2"} <= set(fit.selected)
    assert len(fit.selected) <= 4


@pytest.mark.parametrize("fit_function", [rs.pmreg, rs.sparselts])
def test_more_columns_than_rows(fit_function):
    data, bad = spoil(panel(30, 5), y=25)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 200))).add_prefix("z")
    fit = fit_function("y ~ . | unit", data.assign(y=data["y"] + 2 * data["x1"]).join(noise))
    assert fit.outliers[bad].all()
    assert "x1" in fit.selected
    assert len(fit.selected) < 15


def test_memory_is_linear_in_the_rows():
    data = panel(10_000, 5)
    rs.pmreg(FORMULA, data[:500])
    tracemalloc.start()
    rs.pmreg(FORMULA, data).summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * data.memory_usage().sum()
