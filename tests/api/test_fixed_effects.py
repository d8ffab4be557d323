"""Absorbed fixed effects: estimates and errors against pyfixest and plain indicators."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from panel_cases import panel, spoil, with_indicators

import robustsel as rs

REFERENCE = Path(__file__).parents[1] / "reference"
PYFIXEST = json.loads((REFERENCE / "fixed_effects.json").read_text())["fits"]
FORMULA = "y ~ x1 + x2 + x3 | unit + year"
FITS = [rs.pmreg, rs.ltsreg, rs.sparselts]


@pytest.mark.parametrize("case", PYFIXEST, ids=lambda case: f"{case['formula']} {case['options']}")
def test_without_flags_the_fit_is_pyfixests(case):
    data = pd.read_csv(REFERENCE / "fixed_effects.csv")
    expected = pd.DataFrame(case["table"]).T
    for fit in (
        rs.ltsreg(case["formula"], data, **case["options"]),
        rs.pmreg(case["formula"], data, keep=".", **case["options"]),
    ):
        assert not fit.outliers.any()
        table = fit.tidy()[["estimate", "std_error", "p_value"]]
        np.testing.assert_allclose(table.loc[expected.index], expected, rtol=1e-8, atol=1e-13)


@pytest.mark.parametrize("cov_type", ["HC3", "nonrobust"])
def test_unclustered_errors_are_those_with_indicators(cov_type):
    data = panel(20, 8, absent=0.2, errors="bounded")
    absorbed = rs.ltsreg("y ~ x1 + x2 | unit + year", data, cov_type=cov_type)
    plain = rs.ltsreg("y ~ x1 + x2 + C(unit) + C(year)", data, cov_type=cov_type, h=1.0)
    assert not (absorbed.outliers.any() or plain.outliers.any())
    np.testing.assert_allclose(absorbed.bse, plain.bse[["x1", "x2"]], rtol=1e-3)
    assert absorbed.df_resid == plain.df_resid
    assert absorbed.rsquared_adj == pytest.approx(plain.rsquared_adj)


@pytest.mark.parametrize("fit_function", [rs.pmreg, rs.ltsreg])
def test_the_fit_is_weighted_least_squares_on_the_kept_rows(fit_function):
    data, bad = spoil(panel(60, 7, absent=0.1), y=15)
    data["w"] = np.random.default_rng(0).uniform(0.5, 2, len(data))
    fit = fit_function(FORMULA, data, weights="w")
    kept, root = ~fit.outliers.to_numpy(), np.sqrt(data["w"].to_numpy())
    assert not kept[bad].any()
    X = with_indicators(data, fit.selected, ["unit", "year"])
    coef = np.linalg.lstsq((X * root[:, None])[kept], (data["y"] * root)[kept])[0]
    effects = fit.fixed_effects
    ours = [fit.params[fit.selected], effects["unit"], effects["year"].iloc[1:]]
    np.testing.assert_allclose(np.concatenate(ours), coef, atol=1e-8)
    np.testing.assert_allclose(fit.fittedvalues, X @ coef, atol=1e-8)
    np.testing.assert_allclose(fit.predict(data[::-1]), (X @ coef)[::-1], atol=1e-8)


def test_the_lasso_is_that_with_free_indicators():
    import cvxpy as cp

    data, _ = spoil(panel(25, 5), y=15)
    fit = rs.sparselts(FORMULA, data, lam=0.3, standardize=False)
    kept = ~fit.outliers.to_numpy()
    X = with_indicators(data, ["x1", "x2", "x3"], ["unit", "year"])[kept]
    coef = cp.Variable(X.shape[1])
    loss = cp.sum_squares(data["y"].to_numpy()[kept] - X @ coef)
    cp.Problem(cp.Minimize(loss + kept.sum() * 0.3 * cp.norm1(coef[:3]))).solve(cp.CLARABEL)
    np.testing.assert_allclose(fit.params, coef.value[:3], atol=1e-5)


@pytest.mark.parametrize("option", ["copies", "freq_weights"])
def test_copies_of_rows_are_judged_once(option):
    data, _ = spoil(panel(50, 5), y=15)
    counts = np.random.default_rng(0).integers(2, 6, len(data))
    repeated = data.loc[data.index.repeat(counts)]
    once, copies = rs.ltsreg(FORMULA, data), rs.ltsreg(FORMULA, repeated)
    if option == "copies":
        assert copies.outliers.tolist() == once.outliers.repeat(counts).tolist()
    else:
        counted = rs.ltsreg(FORMULA, data, freq_weights=counts)
        np.testing.assert_allclose(counted.params, copies.params, rtol=1e-8)
        np.testing.assert_allclose(counted.bse, copies.bse, rtol=1e-3)


def test_singletons_are_fitted_and_change_nothing_else():
    data, _ = spoil(panel(40, 5), y=15)
    lone = data[:3].assign(unit=[100, 101, 101], year=[2000, 2001, 2050], y=[1e3, -1e3, 7.0])
    fit, without = rs.pmreg(FORMULA, pd.concat([data, lone])), rs.pmreg(FORMULA, data)
    np.testing.assert_allclose(fit.tidy().astype(float), without.tidy().astype(float), rtol=1e-7)
    np.testing.assert_allclose(fit.predict(lone), lone["y"], rtol=1e-7)
    assert not fit.outliers.iloc[-3:].any()
    assert any("3 singletons" in note.text for note in fit.notes)


@pytest.mark.parametrize("fit_function", FITS)
def test_order_units_and_the_effects_themselves_do_not_matter(fit_function):
    data, _ = spoil(panel(60, 7), y=12)
    other = data.sample(frac=1, random_state=0)
    other = other.assign(
        y=1e6 * (other["y"] + 50 * np.sin(other["unit"]) + other["year"]),
        x1=1e-4 * other["x1"] + 3,
        unit="u" + other["unit"].astype(str),
    )
    fit, again = fit_function(FORMULA, data), fit_function("y ~ . | unit + year", other)
    assert again.outliers.sort_index().equals(fit.outliers)
    np.testing.assert_allclose(again.params / [1e10, 1e6, 1e6], fit.params, atol=1e-6)


@pytest.mark.parametrize("fit_function", FITS)
@pytest.mark.parametrize("term", ["size", "age", "factor(year)", "factor(unit %% 2)"])
def test_a_term_that_the_effects_absorb_is_named(fit_function, term):
    data = panel(30, 5, absent=0.2)
    data = data.assign(size=np.sin(data["unit"]), age=data["year"] - 1950 - data["unit"] / 7)
    with pytest.raises(rs.DataError, match="not identified") as error:
        fit_function(f"y ~ x1 + {term} | unit + year", data)
    assert f"absorb {term}:" in str(error.value)


@pytest.mark.parametrize("terms", ["x1 + x2 + treated * post", ". + treated:post - x3"])
def test_absorbed_parts_of_an_interaction_are_set_aside(terms):
    data = panel(100, 6)
    data = data.assign(treated=data["unit"] % 2, post=(data["year"] > 2002) * 1)
    data["y"] += 2 * data["treated"] * data["post"]
    with pytest.warns(rs.AliasedColumnWarning, match="fixed effects.*treated, post"):
        fit = rs.pmreg(f"y ~ {terms} | unit + year", data)
    assert fit.params["treated:post"] == pytest.approx(2, abs=0.6)


@pytest.mark.parametrize("fit_function", FITS)
def test_the_effects_alone_are_a_model(fit_function):
    data, bad = spoil(panel(40, 8), y=40)
    fit = fit_function("y ~ 1 | unit + year", data)
    assert fit.outliers[bad].all()
    assert fit.params.empty
    assert "Fixed effects" in str(fit.summary())


def test_an_exact_fit_flags_the_rows_off_it():
    data = panel(30, 6)
    data, bad = spoil(data.assign(y=2 * data["x1"] + data["unit"] + 0.3 * data["year"]), y=0.5)
    fit = rs.pmreg(FORMULA, data)
    assert (fit.scale, fit.outliers.tolist()) == (0, bad.tolist())
    np.testing.assert_allclose(fit.params, [2, 0, 0], atol=1e-8)


def test_panels_with_nothing_to_compare_are_refused():
    data = panel(30, 4)
    with pytest.raises(rs.DataError, match="Every row is alone"):
        rs.pmreg("y ~ x1 | unit^year", data)
    with pytest.raises(rs.DataError, match="1 degree of freedom"):
        rs.pmreg("y ~ x1 | unit + year", panel(2, 2), cov_type="HC3")
    with pytest.raises(rs.DataError, match="too few for LTS"):
        rs.ltsreg("y ~ x1 * x2 * x3 | unit", panel(6, 2), cov_type="HC3")


def test_few_clusters_and_a_treatment_of_one_unit_are_warned_of():
    data = panel(40, 6)
    with pytest.warns(rs.FewClustersWarning, match="year has only 6"):
        rs.ltsreg("y ~ x1 + x2 | year + unit", data)
    with pytest.warns(rs.FewClustersWarning, match="within only 1 level of unit"):
        rs.ltsreg("y ~ x1 + x2 + I(unit == 0 & year > 2002) | unit + year", data)


def test_placebo_laws_are_rejected_about_one_time_in_twenty():
    data = rs.datasets.load("fatalities")
    states, rng, rejected = pd.factorize(data["state"])[0], np.random.default_rng(0), 0
    for _ in range(60):
        starts = np.where(rng.random(48) < 0.5, rng.integers(1983, 1989, 48), 9999)
        placebo = data.assign(law=data["year"] >= starts[states])
        fit = rs.pmreg("I(1e4 * fatal / pop) ~ law | state + year", placebo, keep="law")
        rejected += fit.pvalues["law"] < 0.05
    assert rejected <= 9
