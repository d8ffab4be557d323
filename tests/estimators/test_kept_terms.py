"""keep= estimates an effect: its confounders stay, and an unidentified effect is named."""

import pickle

import numpy as np
import pandas as pd
import pytest

import robustsel as rs


def confounded(seed, n=200, p=10):
    """x0 all but sets the treatment, and its own effect is too small to be selected beside it."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
    data["d"] = data.x0 + 0.25 * rng.normal(size=n)
    outliers = 12 * (np.arange(n) < n // 20)
    return data.assign(y=data.d + 0.35 * data.x0 + data.x1 + rng.normal(size=n) + outliers)


def coverage(size, **options):
    fits = (rs.pmreg("y ~ .", confounded(s, *size), keep="d", **options) for s in range(30))
    return np.mean([np.prod(fit.conf_int().loc["d"] - 1) < 0 for fit in fits])


@pytest.mark.parametrize("size", [(200, 10), (100, 120)])
def test_the_interval_of_a_confounded_effect_covers(size):
    assert coverage(size) >= 0.75
    assert coverage(size, double_selection=False) < 0.6


def test_the_confounders_are_named_and_stay():
    fit = rs.pmreg("y ~ .", confounded(0), keep="d")
    assert "x0" in fit.confounders["d"]
    assert "they predict d" in " ".join(fit.summary().notes)
    assert "x0" in pickle.loads(pickle.dumps(fit)).at(lam=1e9).selected
    assert fit.stability(5).terms["x0"] == 1
    pd.testing.assert_series_equal(fit.at().params, fit.params)


@pytest.mark.parametrize("binary", [False, True])
def test_wild_values_do_not_hide_a_confounder(binary):
    data = confounded(1)
    if binary:
        data = data.assign(d=data.d > 0, y=data.y - data.d + (data.d > 0))
    data.loc[50:52, "x0"] = 1e4
    assert "x0" in rs.pmreg("y ~ .", data, keep="d").confounders["d"]


def test_a_terms_own_transforms_are_not_its_confounders():
    data = confounded(2).assign(d=lambda frame: frame.d + 10)
    fit = rs.pmreg("y ~ d + log(d) + d:x2 + x2 + x0 + x1", data, keep="d")
    assert {"log(d)", "d:x2"}.isdisjoint(fit.confounders["d"])


def test_keeping_a_term_loses_no_other():
    for seed in range(12):
        data = rs.datasets.simulate_pmreg(n=60, rng=seed).data
        plain = rs.pmreg("y ~ .", data).selected
        assert set(plain) <= set(rs.pmreg("y ~ .", data, keep=plain[0]).selected)


@pytest.mark.parametrize("fitter", [rs.pmreg, rs.sparselts])
def test_a_dot_keeps_every_term(fitter):
    assert len(fitter("y ~ .", confounded(0), keep=".").selected) == 11


def test_a_given_penalty_says_that_no_confounders_were_sought():
    fit = rs.pmreg("y ~ .", confounded(0), keep="d", lam=1e9)
    assert fit.selected == ["d"] and "not sought" in " ".join(fit.summary().notes)


@pytest.mark.parametrize(
    ("fitter", "options"), [(rs.pmreg, {}), (rs.pmreg, {"keep": "treat"}), (rs.ltsreg, {})]
)
def test_a_term_that_is_constant_within_units_is_not_identified(fitter, options):
    rng = np.random.default_rng(0)
    unit = np.arange(200) // 10
    data = pd.DataFrame({"unit": unit, "treat": unit % 2, "x": rng.normal(size=200)})
    data["y"] = data.x + rng.normal(0, 2, 20)[unit] + rng.uniform(-1, 1, 200)
    with pytest.warns(rs.AliasedColumnWarning, match="treat is constant within") as caught:
        fit = fitter("y ~ treat + x + factor(unit)", data, **options)
    assert len(caught) == 1
    assert np.isnan(fit.pvalues["treat"]) and fit.bse.drop("treat").notna().all()
