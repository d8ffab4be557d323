"""What a report takes from a fit: the header, R-squared, the outlier table and comparisons."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import robustsel as rs


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(0, 3, 120), "g": np.tile(list("uvw"), 40)})
    return frame.assign(y=50 + frame.a + (frame.g == "v") + rng.uniform(-1, 1, 120))


def test_the_header_is_for_a_reader_and_the_tuning_is_at_the_foot():
    summary = rs.pmreg("Y ~ .", rs.datasets.load("hbk")).summary()
    facts = dict(summary.facts)
    assert facts["R-squared"].endswith("over the 65 kept rows") and facts["Std. errors"] == "HC3"
    assert "lam" not in str(facts) and "lam = " in summary.notes[-1]


@pytest.mark.parametrize("formula", ["y ~ 0 + g + a", "y ~ 0 + a"])
def test_rsquared_is_centred_if_a_constant_is_implied(data, formula):
    fit = rs.ltsreg(formula, data, h=1.0)
    expected = smf.ols(formula, data[~fit.outliers]).fit()
    assert fit.rsquared == pytest.approx(expected.rsquared)
    assert fit.rsquared_adj == pytest.approx(expected.rsquared_adj)


def test_the_model_has_its_design_and_response(data):
    fit = rs.ltsreg("y ~ g + a", data)
    np.testing.assert_array_equal(fit.model.exog, smf.ols("y ~ g + a", data).exog)
    np.testing.assert_array_equal(fit.model.endog, data.y)
    with pytest.raises(ValueError, match="read-only"):
        fit.model.exog[0] = 0


def test_outliers_come_first_and_are_not_buried():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(12, 1, 100), rng.normal(size=900)]
    y = x + rng.uniform(-1, 1, 1000) + 30 * np.isin(np.arange(1000), [500, 900])
    fit = rs.ltsreg("y ~ x", {"x": x, "y": y})
    table = fit.outlier_table()
    assert table.index[:2].tolist() == [500, 900]
    assert table.index[2:].tolist() == sorted(np.argsort(x)[-10:])
    assert (fit.outlier_table(all_rows=True)["kind"] == "good leverage").sum() >= 100


def test_compare_joins_spellings_and_reports_each_kind_of_error(data):
    ours = rs.ltsreg("y ~ g + a + a:g + I(a^2)", data)
    theirs = smf.ols("y ~ g + a + g:a + I(a ** 2)", data).fit(cov_type="HC1")
    rows = {row[0]: row[1:] for row in rs.compare(ours, theirs, stars=True).sections[0].rows}
    for name in ours.params.index:
        assert rows[name][0].rstrip("*") == rows[name][1].rstrip("*")
    assert rows["Intercept"][0].endswith("***") and rows["Std. errors"] == ("HC3", "HC1")
    assert rows["R-squared"] == (f"{theirs.rsquared:.3f}",) * 2
    assert "*" not in str(rs.compare(ours))


def test_compare_takes_a_regularised_fit(data):
    lasso = smf.ols("y ~ a", data).fit_regularized(alpha=0.1)
    rows = {row[0]: row[1:] for row in rs.compare(lasso, stars=True).sections[0].rows}
    assert float(rows["a"][0]) == pytest.approx(np.asarray(lasso.params)[1], rel=1e-3)
