"""Inference against statsmodels' least squares on the kept rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.iolib.summary2 import summary_col

import robustsel as rs


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", "b", "noise"])
    frame["g"], frame["w"] = np.tile(list("uvw"), 40), rng.uniform(1, 4, 120)
    frame["y"] = frame.eval("1 + 2 * a - b") + 2.0 * (frame.g == "v")
    frame["y"] += rng.normal(size=120) / np.sqrt(frame.w) + 15 * (frame.index < 8)
    return frame


@pytest.fixture(scope="module")
def fit(data):
    return rs.pmreg("y ~ g + a + b + noise", data, weights="w", cov_type="nonrobust")


@pytest.fixture(scope="module")
def oracle(data, fit):
    kept = data[~fit.outliers]
    return smf.wls("y ~ g + a + b", kept, weights=kept.w).fit()


@pytest.fixture(scope="module")
def inflation(fit, oracle):
    return fit.bse["a"] / oracle.bse["a"]


def test_covariance_is_that_of_least_squares_inflated_for_trimming(fit, oracle, inflation):
    assert 1 < inflation < 1.15
    pd.testing.assert_frame_equal(fit.cov_params(), oracle.cov_params() * inflation**2)
    assert fit.rsquared_adj == pytest.approx(oracle.rsquared_adj)


def test_a_dropped_term_has_no_invented_figures(fit):
    row = fit.tidy().loc["noise"]
    assert row["estimate"] == 0 and not row["selected"]
    assert row.drop(["estimate", "selected"]).isna().all()
    with pytest.raises(ValueError, match="dropped noise"):
        fit.t_test("noise = 0")


@pytest.mark.parametrize("text", ["a = -2 * b", "a = 2, b = -1", "Intercept + g[T.v] = 3"])
def test_hypotheses_agree_with_statsmodels(fit, oracle, inflation, text):
    np.testing.assert_allclose(
        fit.t_test(text).tvalue * inflation, np.ravel(oracle.t_test(text).tvalue)
    )
    expected = oracle.wald_test(text, scalar=True)
    assert fit.wald_test(text).fvalue * inflation**2 == pytest.approx(expected.fvalue)


def test_terms_and_matrices_are_hypotheses(fit):
    joint = fit.wald_test("g")
    assert joint.df_num == 2
    assert fit.wald_test(np.eye(6)[1:3]).fvalue == pytest.approx(joint.fvalue)
    assert fit.wald_test(["g", "g[T.v] = 0"]).fvalue == pytest.approx(joint.fvalue)
    assert fit.t_test((np.eye(6)[3], 2)).pvalue == pytest.approx(fit.t_test("a = 2").pvalue)
    assert fit.t_test("a").pvalue == pytest.approx(fit.pvalues["a"])


@pytest.mark.parametrize("bad", ["zz = 0", "a * b = 1", "a = 1, a = 2", "", [1, 0], np.zeros(6)])
def test_bad_hypotheses_are_refused(fit, bad):
    with pytest.raises(ValueError):
        fit.wald_test(bad)


@pytest.mark.parametrize("alpha", [0, 1, 95, "0.05", np.nan])
def test_bad_levels_are_refused(fit, alpha):
    with pytest.raises(ValueError, match="alpha"):
        fit.conf_int(alpha)


def test_predictions_agree_with_statsmodels(data, fit, oracle, inflation):
    new = data.iloc[20:25]
    ours, theirs = fit.get_prediction(new, weights=new.w), oracle.get_prediction(new)
    np.testing.assert_allclose(ours.se_mean, theirs.se_mean * inflation)
    np.testing.assert_allclose(ours.se_obs**2, ours.se_mean**2 + fit.scale**2 / new.w)
    assert list(ours.summary_frame()) == list(theirs.summary_frame())
    pd.testing.assert_frame_equal(ours.summary_frame(), fit.get_prediction().summary_frame()[20:25])
    pd.testing.assert_frame_equal(ours.summary_frame(), fit.get_prediction(new).summary_frame())
    with pytest.raises(ValueError, match="Pass weights="):
        fit.get_prediction(new.drop(columns="w"))


def test_the_summary_takes_a_level(fit):
    table = fit.summary(alpha=0.2).sections[0]
    assert table.header[-2:] == ["[0.1", "0.9]"]
    assert float(table.rows[0][-1]) == pytest.approx(fit.conf_int(0.2).iloc[0, 1], rel=1e-3)


def test_terms_are_tested_in_any_spelling(data):
    fit = rs.ltsreg("y ~ g * a + b", data)
    assert fit.wald_test("g, a:g").fvalue == fit.wald_test(["g", "g:a"]).fvalue


def test_compare_matches_the_spellings_of_r_and_patsy(data):
    data = data.assign(on=data.noise > 0, size=data.w)
    ours = rs.ltsreg("y ~ factor(g) + a + on + log(size)", data)
    theirs = smf.ols("y ~ C(g) + Q('a') + on + np.log(size)", data).fit()
    labels = [row[0] for row in rs.compare(ours, theirs).sections[0].rows if row[0]]
    assert labels[:-5] == list(ours.params.index)


def test_prediction_errors_survive_a_distant_origin(data):
    near, far = (rs.pmreg("y ~ g + a + b", data.assign(a=data.a + shift)) for shift in (0, 1e9))
    np.testing.assert_allclose(far.get_prediction().se_mean, near.get_prediction().se_mean, 0.05)


def test_gaps_give_gaps(data):
    holed = data.assign(a=data.a.mask(data.index == 30)).set_axis([0] * 120)
    frame = rs.ltsreg("y ~ g + a + b", holed).get_prediction().summary_frame()
    assert np.flatnonzero(frame.isna().any(axis=1)).tolist() == [30]


def test_summary_col_takes_our_results(data, fit, oracle):
    text = str(summary_col([fit, rs.ltsreg("y ~ g + a + b", data), oracle], stars=True))
    assert f"{fit.params['a']:.4f}***" in text and f"({fit.bse['a']:.4f})" in text


def test_the_summary_says_what_the_errors_rest_on(data, fit):
    assert "selected terms" in fit.summary().notes[-2]
    assert "flagging" in rs.ltsreg("y ~ g + a + b", data).summary().notes[-2]
    shrunken = rs.pmreg("y ~ g + a + b", data, refit=False)
    assert "refit=False" in shrunken.summary().notes[-2]
    with pytest.raises(ValueError, match="refit=True"):
        shrunken.cov_params()
    exact = rs.pmreg("y ~ a", data.assign(y=2 * data.a))
    assert "exactly" in exact.summary().notes[-2]
    with pytest.raises(ValueError, match="exact"):
        exact.t_test("a = 1")
