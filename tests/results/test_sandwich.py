"""Sandwich covariances, clusters and weights, against R's sandwich and against repeated rows."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from joblib import parallel_config

import robustsel as rs
from robustsel._estimators.inference.doubtful import with_doubtful_rows
from robustsel._estimators.inference.meat import hac_meat
from robustsel._estimators.inference.sampling import Sampling
from robustsel._estimators.inference.sandwich import Covariance, least_squares_scores

STORED = json.loads((Path(__file__).parents[1] / "reference" / "sandwich.json").read_text())
PANEL = pd.DataFrame(STORED["data"])
OPTIONS = [
    ("hc3", {}),
    ("hc3", {"cov_type": "HC3"}),
    ("hc3_weighted", {"weights": "w"}),
    ("hc3_weighted", {"survey_weights": "w"}),
    ("hc3_repeated", {"freq_weights": "count"}),
    ("firm", {"cluster": "firm"}),
    ("firm_weighted", {"cluster": ["firm"], "survey_weights": PANEL.w * 1000}),
    ("firm_repeated", {"cluster": "firm", "freq_weights": "count"}),
    ("firm_hc3", {"cluster": "firm", "cov_type": "HC3"}),
    ("hac_4", {"cov_type": "HAC"}),
    ("hac_9", {"cov_type": "HAC", "maxlags": 9}),
]


def clustered(seed, clusters=40, size=15):
    rng = np.random.default_rng(seed)
    school = np.arange(clusters).repeat(size)
    x, noise = rng.normal(size=(2, len(school)))
    z, shared = rng.normal(size=(2, clusters))[:, school]
    y = x + 2 * z + shared + noise + 15 * (rng.random(len(x)) < 0.05)
    return pd.DataFrame({"school": school, "x": x, "z": z, "y": y})


@pytest.mark.parametrize(("name", "options"), OPTIONS)
@pytest.mark.parametrize("fitter", [rs.pmreg, rs.ltsreg])
def test_with_no_flags_the_covariance_is_rs(fitter, name, options):
    fit = fitter("y ~ x + g", PANEL, **options)
    assert not fit.outliers.any()
    np.testing.assert_allclose(fit.cov_params(), STORED["covariances"][name], rtol=1e-9)


def test_two_way_clustering_is_rs():
    data = PANEL.assign(y=PANEL.y - 3 * (PANEL.g == "b"))
    fit = rs.pmreg("y ~ x", data, cluster=["firm", "year"])
    np.testing.assert_allclose(fit.cov_params(), STORED["covariances"]["firm_year"], rtol=1e-9)
    assert fit.wald_test("x").df_denom == 11
    assert "clustered by firm (14) and year (12)" in str(fit.summary())


def test_two_way_variances_are_never_negative():
    fit = rs.ltsreg("y ~ x + g + factor(year)", PANEL, cluster=["firm", "year"])
    assert np.linalg.eigvalsh(fit.cov_params()).min() > -1e-12


def test_flagging_widens_the_sandwich_of_the_kept_rows():
    data = clustered(0)
    fit = rs.pmreg("y ~ x + z", data, cluster="school")
    kept = data[~fit.outliers]
    plain = smf.ols("y ~ x + z", kept).fit(cov_type="cluster", cov_kwds={"groups": kept.school})
    ratio = fit.bse / plain.bse
    assert 1 < ratio.min() == pytest.approx(ratio.max()) and ratio.max() < 1.15


def test_a_doubtful_flag_adds_its_own_move_and_a_gross_one_nothing():
    rng = np.random.default_rng(0)
    X, y, kept = np.c_[np.ones(50), rng.normal(size=50)], rng.normal(size=50), np.arange(50) > 1
    y[:2] = 1e200, 1.0
    without, having = (np.linalg.lstsq(X[first:], y[first:])[0] for first in (2, 1))
    resid = y - X @ without
    root = least_squares_scores(X[kept], resid[kept], None, True).root
    nothing = Covariance(root=root, meat=np.zeros((2, 2)), df=46)
    added = with_doubtful_rows(nothing, X, resid, kept, None, Sampling()).of(np.eye(2))
    # Once as a bias, and once as the noise of the row.
    np.testing.assert_allclose(added, 2 * np.outer(having - without, having - without))


def test_a_flagged_row_keeps_its_place_in_time():
    rng = np.random.default_rng(0)
    kept, scores = rng.random(30) < 0.8, rng.normal(size=(30, 2))
    times = np.flatnonzero(kept)
    bartlett = np.maximum(1 - np.abs(times[:, None] - times) / 4, 0)
    expected = scores[kept].T @ bartlett @ scores[kept]
    np.testing.assert_allclose(hac_meat(scores[kept], np.ones(len(times)), kept, 3), expected)


def test_a_lone_level_is_as_uncertain_as_one_row():
    data = PANEL.assign(g=PANEL.g.mask(PANEL.index == 7, "lone"))
    with pytest.warns(rs.UnreliableLevelWarning):
        fit = rs.ltsreg("y ~ x + g", data)
    assert fit.bse["g[T.lone]"] == pytest.approx(fit.scale, rel=0.1)


def test_clustered_intervals_cover():
    fits = (rs.pmreg("y ~ .", clustered(seed), cluster="school") for seed in range(60))
    limits = np.array([fit.conf_int().loc["z"] for fit in fits])
    assert np.mean((limits[:, 0] < 2) & (limits[:, 1] > 2)) > 0.83  # it is 0.5 without clusters


def test_resamples_draw_whole_clusters():
    data = clustered(0)
    fits = (rs.ltsreg("y ~ x + z", data, cluster=cluster) for cluster in ("school", None))
    whole, single = (fit._refits.percentiles(0.2, 60, 0, None, False)[:, 2] for fit in fits)
    assert np.ptp(whole) > 1.5 * np.ptp(single)


def test_a_joint_test_of_more_equations_than_clusters_is_refused():
    fit = rs.ltsreg("y ~ x + g + factor(firm)", PANEL, cluster="year")
    with pytest.raises(ValueError, match="outnumber the clusters"):
        fit.wald_test("factor(firm)")
    assert fit.anova()["p_value"].isna().tolist() == [False, False, True]


def test_a_dot_skips_the_columns_that_options_name():
    data = PANEL[["y", "x", "g", "firm", "count", "w"]]
    fit = rs.ltsreg("y ~ .", data, cluster="firm", freq_weights="count", weights="w")
    assert fit.selected == ["x", "g"]
    expected = smf.wls("y ~ x + g", data, weights=data.w * data["count"]).fit()
    np.testing.assert_allclose(fit.params, expected.params[fit.params.index])


@pytest.mark.parametrize("fitter", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_counts_give_the_fit_of_the_repeated_rows(fitter):
    data = PANEL.assign(y=PANEL.y + 20 * (PANEL.index < 6))
    counted = fitter("y ~ x + g + w", data, freq_weights="count")
    repeated = fitter("y ~ x + g + w", data.loc[data.index.repeat(data["count"])])
    np.testing.assert_allclose(counted.params, repeated.params, atol=1e-6)
    assert counted.outliers.equals(repeated.outliers.groupby(level=0).first())
    assert (counted.scale, counted.df_resid) == pytest.approx((repeated.scale, repeated.df_resid))


def test_survey_weights_select_the_populations_terms():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(-2, 2, (2000, 3)), columns=["x", "sample", "population"])
    # The strata are equal in the sample, and one is nine tenths of the population.
    heavy = np.arange(2000) < 1000
    effects = data["sample"] * np.where(heavy, -0.05, 0.45) + data.population * (heavy - 0.5) / 2
    data = data.assign(y=data.x + effects + rng.uniform(-2, 2, 2000))
    assert rs.pmreg("y ~ .", data).selected == ["x", "sample"]
    fit = rs.pmreg("y ~ .", data, survey_weights=np.where(heavy, 9, 1))
    assert fit.selected == fit.at().selected == ["x", "population"]


def test_a_light_row_can_be_an_outlier_and_a_heavy_one_need_not():
    data = PANEL.assign(w=np.r_[1e-3, 1e3, np.ones(118)], y=PANEL.y + 20 * (PANEL.index == 0))
    fit = rs.ltsreg("y ~ x + g", data, survey_weights="w")
    assert np.flatnonzero(fit.outliers).tolist() == [0]
    expected = smf.wls("y ~ x + g", data[1:], weights=data.w[1:]).fit()
    np.testing.assert_allclose(fit.params, expected.params[fit.params.index])
    assert fit.rsquared == pytest.approx(expected.rsquared)


@pytest.mark.parametrize("options", [{"cluster": "firm"}, {"freq_weights": "count"}], ids=str)
def test_the_options_survive_saving_and_refitting(options):
    fit = rs.pmreg("y ~ x + g", PANEL, **options)
    for other in (pickle.loads(pickle.dumps(fit)), fit.at()):
        pd.testing.assert_series_equal(other.bse, fit.bse)
    np.testing.assert_allclose(fit.monitor(1.0).params.iloc[0], fit.params)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_stability_runs_on_the_multiprocessing_backend():
    fit = rs.pmreg("y ~ x + g + w", PANEL)
    expected = fit.stability(6).terms
    with parallel_config("multiprocessing", n_jobs=2):
        pd.testing.assert_series_equal(fit.stability(6).terms, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "firms"}, "Did you mean firm"),
        ({"cluster": ["firm", "year", "g"]}, "list of two names"),
        ({"cluster": PANEL.firm}, "name of a column"),
        ({"cluster": "gappy"}, "gappy is missing in 1 of the rows, first in row 5"),
        ({"cluster": "one"}, "one cluster"),
        ({"cluster": "firm", "cov_type": "HAC"}, "would ignore cluster"),
        ({"cov_type": "HC9"}, "cov_type must be"),
        ({"maxlags": 3}, "belongs to"),
        ({"cov_type": "HAC", "maxlags": -1}, "maxlags"),
        ({"cov_type": "HAC", "maxlags": 120}, "less than the 120 rows"),
        ({"cov_type": "HAC", "freq_weights": "count"}, "one row for each time"),
        ({"freq_weights": "count", "refit": False}, "need refit=True"),
        ({"freq_weights": "w"}, "whole number"),
        ({"freq_weights": -PANEL["count"]}, "freq_weights= is -"),
        ({"survey_weights": -PANEL.w}, "survey_weights= is -"),
        ({"survey_weights": [1, 2]}, "survey_weights= has 2 values"),
        ({"survey_weights": "w", "weights": "w"}, "cannot be combined"),
        ({"survey_weights": "w", "freq_weights": "count"}, "cannot be combined"),
        ({"survey_weights": "w", "cov_type": "nonrobust"}, "not valid"),
    ],
)
def test_bad_options_are_named(options, message):
    data = PANEL.assign(one=1, gappy=PANEL.firm.mask(PANEL.index == 5))
    with pytest.raises(ValueError, match=message):
        rs.pmreg("y ~ x + g", data, **options)


def test_few_clusters_are_warned_of():
    with pytest.warns(rs.FewClustersWarning, match="only 3 clusters"):
        rs.pmreg("y ~ x + g", PANEL, cluster="count")
