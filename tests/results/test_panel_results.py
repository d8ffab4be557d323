"""Prediction, reports, paths, resampling and saving with absorbed fixed effects."""

import pickle

import numpy as np
import pandas as pd
import pytest
from panel_cases import panel, spoil, with_indicators

import robustsel as rs

FORMULA = "y ~ x1 + x2 + x3 | unit + year"
DATA, BAD = spoil(panel(40, 6), y=15)
DATA["unit"] = "firm " + DATA["unit"].astype(str)


@pytest.fixture(scope="module", params=[rs.pmreg, rs.ltsreg, rs.sparselts])
def fit(request):
    return request.param(FORMULA, DATA)


def test_unseen_levels_are_named_and_gaps_give_nan(fit):
    with pytest.raises(rs.DataError, match=r"unit .* not seen: 'firm 99'"):
        fit.predict(DATA[:2].assign(unit=["firm 1", "firm 99"]))
    predicted = fit.predict(DATA[:2].assign(year=[2000, np.nan]))
    np.testing.assert_allclose(predicted, [fit.fittedvalues[0], np.nan])


def test_levels_that_no_rows_connect_are_not_combined():
    data = DATA.assign(year=DATA["year"] + 10 * (DATA.index >= 120))
    fit = rs.ltsreg(FORMULA, data)
    np.testing.assert_allclose(fit.predict(data), fit.fittedvalues)
    with pytest.raises(rs.DataError, match="unit = firm 0 with year = 2010"):
        fit.predict(data[:1].assign(year=2010))


def test_intervals_of_predictions_include_the_effects_uncertainty():
    data = panel(20, 5, errors="bounded")
    fit = rs.ltsreg(FORMULA, data, cov_type="nonrobust")
    X, new = with_indicators(data, ["x1", "x2", "x3"], ["unit", "year"]), data.assign(x1=3.0)
    rows = with_indicators(new, ["x1", "x2", "x3"], ["unit", "year"])
    expected = fit.scale * np.sqrt(np.diag(rows @ np.linalg.inv(X.T @ X) @ rows.T))
    np.testing.assert_allclose(fit.get_prediction(new).se_mean, expected, rtol=0.01)


def test_noise_and_prediction_intervals_follow_the_units_spreads():
    data = panel(60, 30, spread=0.6)
    fit = rs.ltsreg(FORMULA, data)
    assert "unit" in fit.noise.follows
    own = fit.resid.groupby(data["unit"]).transform("std")
    assert np.corrcoef(fit.noise.scale, own)[0, 1] > 0.9
    limits = fit.get_prediction(data).summary_frame()
    inside = data["y"].between(limits["obs_ci_lower"], limits["obs_ci_upper"])
    assert inside[own > own.quantile(0.8)].mean() > 0.9


def test_the_summary_names_the_factors_and_clusters():
    text = str(rs.pmreg(FORMULA, DATA).summary())
    assert "unit (40), year (6)" in text
    assert "clustered by unit (40)" in text
    assert "Intercept" not in text
    assert "unit, year" in str(rs.compare(rs.ltsreg("y ~ x1", DATA), rs.ltsreg(FORMULA, DATA)))


def test_leverage_is_measured_within_the_levels():
    data = panel(40, 6)
    data.loc[data["unit"] == 0, "x1"] += 100
    data.loc[50, "x1"] += 10
    fit = rs.ltsreg(FORMULA, data)
    kinds = fit.outlier_table(all_rows=True)["kind"]
    assert kinds[50] == "bad leverage"
    assert (kinds[:6] == "regular").sum() >= 5


def test_plots_draw_every_row(fit):
    import matplotlib.pyplot as plt

    ax = fit.plot("residuals")
    drawn = np.concatenate([line.get_xdata() for line in ax.lines])
    assert np.isin(fit.fittedvalues, drawn).all()
    plt.close("all")


def test_the_raw_objective_is_that_of_its_subset():
    fit = rs.ltsreg("y ~ x1 + x2 | unit", DATA, h=0.75)
    raw, kept = fit.raw, ~fit.outliers
    resid = DATA["y"] - DATA[["x1", "x2"]] @ raw.params
    resid -= DATA["unit"].map(resid[kept].groupby(DATA["unit"]).mean())
    assert raw.subset.sum() == fit.tuning["h"] == 180
    assert raw.objective == pytest.approx((resid[raw.subset] ** 2).sum())


def test_penalties_reproduce_the_fit_and_move_it():
    fit = rs.pmreg(FORMULA, DATA)
    lam, mu = fit.tuning["lam"], fit.tuning["mu"]
    for again in (fit.at(), rs.pmreg(FORMULA, DATA, lam=lam, mu=mu)):
        assert again.outliers.equals(fit.outliers)
        np.testing.assert_allclose(again.params, fit.params)
    np.testing.assert_allclose(fit.path.params.loc[lam], fit.penalized_params, atol=1e-6)
    assert not fit.at(lam=fit.path.params.index[0]).selected
    for value in fit.path.shifts.index[::8]:
        assert fit.at(mu=value).outliers.equals(fit.path.entry >= value)
    plain = np.linalg.lstsq(with_indicators(DATA, ["x1", "x2", "x3"], ["unit", "year"]), DATA["y"])
    np.testing.assert_allclose(fit.at(lam=0, mu=1e12).params, plain[0][:3])


def test_the_lasso_path_runs_through_the_fit():
    fit = rs.sparselts(FORMULA, DATA)
    np.testing.assert_allclose(fit.path.params.loc[fit.tuning["lam"]], fit.params, atol=1e-7)
    lam = fit.path.params.index[3]
    np.testing.assert_allclose(fit.at(lam).params, fit.path.params.loc[lam], atol=1e-7)


def test_resamples_take_whole_units():
    # Each unit has a slope of its own, so resampling rows would halve the interval.
    data = panel(30, 30)
    data["y"] += np.random.default_rng(0).normal(size=30)[data["unit"]] * data["x1"] / 2
    fit = rs.ltsreg("y ~ x1 + x2 | unit + year", data, cov_type="nonrobust")
    widths = [np.ptp(fit.conf_int(method=m, n_resamples=60).loc["x1"]) for m in ("t", "bootstrap")]
    assert widths[1] > 1.5 * widths[0]


def test_stability_monitoring_and_stress():
    fit = rs.pmreg(FORMULA, DATA)
    stability = fit.stability(20)
    assert stability.terms["x1"] == 1 > stability.terms["x3"]
    assert stability.rows[BAD].min() > 0.9
    np.testing.assert_allclose(fit.monitor([0.6, 0.75]).params["x1"], fit.params["x1"], atol=0.05)
    spoiled = fit.stress([0.05], repeats=2).table.iloc[0]
    assert spoiled["bias"] < 0.3 < spoiled["ols_bias"]


@pytest.mark.parametrize("with_rows", [True, False])
def test_a_saved_fit_predicts_and_keeps_its_effects(fit, with_rows, tmp_path):
    fit.save(tmp_path / "fit", data=with_rows)
    for loaded in (rs.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_series_equal(loaded.predict(DATA), fit.predict(DATA))
        pd.testing.assert_series_equal(loaded.fixed_effects["unit"], fit.fixed_effects["unit"])
        assert "unit (40)" in str(loaded.summary())


def test_a_fit_saved_without_rows_holds_no_singleton(tmp_path):
    data = pd.concat([DATA, DATA[:1].assign(unit="a lone firm")])
    rs.pmreg(FORMULA, data).save(tmp_path / "fit", data=False)
    loaded = rs.load(tmp_path / "fit")
    assert b"a lone firm" not in pickle.dumps(vars(loaded))
    assert len(loaded.fixed_effects["unit"]) == 40


def test_a_fit_without_a_bar_has_no_fixed_effects():
    assert not hasattr(rs.ltsreg("y ~ x1", DATA), "fixed_effects")
