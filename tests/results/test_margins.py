"""Term tests, marginal means and marginal effects, against statsmodels and closed forms."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.multicomp import pairwise_tukeyhsd
from statsmodels.stats.multitest import multipletests

import robustsel as rs

FORMULA = "y ~ g * a + np.log(b) + I(a ** 2) + h"


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(-2, 3, 150), "b": rng.uniform(0.5, 9, 150)})
    frame["g"], frame["h"] = rng.choice(list("uvw"), 150), rng.choice([0, 1], 150, p=[0.7, 0.3])
    mean = frame.a * (frame.g == "v") + np.log(frame.b) + 0.3 * frame.a**2 + frame.h
    return frame.assign(y=mean + rng.uniform(-1, 1, 150))


@pytest.fixture(scope="module")
def fit(data):
    fit = rs.ltsreg(FORMULA, data)
    assert not fit.outliers.any()
    return fit


@pytest.fixture(scope="module")
def oracle(data):
    return smf.ols(FORMULA, data).fit(cov_type="HC3", use_t=True)


def assert_matches(row, oracle, combination):
    expected = oracle.t_test(combination)
    found = row[["estimate", "std_error", "conf_low", "conf_high"]].astype(float)
    np.testing.assert_allclose(
        found, np.r_[expected.effect, expected.sd[0], expected.conf_int()[0]], rtol=1e-6
    )


def test_anova_is_statsmodels_type_two_and_three(data, fit):
    plain = smf.ols(FORMULA, data).fit()
    for typ in (2, 3):
        ours, theirs = fit.anova(typ), sm.stats.anova_lm(plain, typ=typ, robust="hc3")
        for term in ("g", "g:a", "h", "np.log(b)"):
            assert ours.loc[term, "statistic"] == pytest.approx(theirs.loc[term, "F"])
            assert ours.loc[term, "p_value"] == pytest.approx(theirs.loc[term, "PR(>F)"])


def test_anova_does_not_depend_on_the_origin(data, fit):
    moved = rs.ltsreg(FORMULA, data.assign(a=data.a + 50))
    assert moved.anova().loc["g", "statistic"] == pytest.approx(fit.anova().loc["g", "statistic"])


def test_marginal_effects_go_through_every_term(data, fit, oracle):
    effects, share = fit.marginal_effects(), data.g.value_counts(normalize=True)
    assert list(effects.index) == ["g[T.v]", "g[T.w]", "a", "b", "h"]
    assert list(effects) == list(fit.tidy())
    expected = {
        "a": {
            "a": 1,
            "I(a ** 2)": 2 * data.a.mean(),
            "g[T.v]:a": share["v"],
            "g[T.w]:a": share["w"],
        },
        "b": {"np.log(b)": (1 / data.b).mean()},
        "g[T.v]": {"g[T.v]": 1, "g[T.v]:a": data.a.mean()},
        "h": {"h": 1},
    }
    for name, combination in expected.items():
        row = pd.Series(combination).reindex(oracle.params.index, fill_value=0)
        assert_matches(effects.loc[name], oracle, row.to_numpy())


def test_marginal_means_weigh_other_factors_equally(data, fit, oracle):
    a = data.a.mean()
    row = {"Intercept": 1, "g[T.v]": 1, "a": a, "g[T.v]:a": a, "I(a ** 2)": a**2, "h": 0.5}
    row = pd.Series(row | {"np.log(b)": np.log(data.b.mean())})
    combination = row.reindex(oracle.params.index, fill_value=0).to_numpy()
    assert_matches(fit.marginal_means("g").loc["v"], oracle, combination)
    cells = fit.marginal_means(["g", "h"])["estimate"]
    np.testing.assert_allclose(cells.groupby("g").mean(), fit.marginal_means("g")["estimate"])


def test_pairwise_differences_are_tukeys(data):
    data = data.assign(y=np.tile([-1, -0.5, 0.1, 0.5, 1], 30) + 0.3 * (data.g == "v"))
    fit, theirs = rs.ltsreg("y ~ g", data, cov_type="nonrobust"), pairwise_tukeyhsd(data.y, data.g)
    ours = fit.marginal_means("g", pairwise=True)
    assert list(ours.index) == ["v - u", "w - u", "w - v"]
    np.testing.assert_allclose(ours["estimate"], theirs.meandiffs)
    # The nonrobust errors allow for trimming even when nothing is flagged.
    np.testing.assert_allclose(ours["p_value"], theirs.pvalues, atol=0.01)
    np.testing.assert_allclose(ours[["conf_low", "conf_high"]], theirs.confint, atol=0.01)
    plain = fit.marginal_means("g", pairwise=True, adjust="none")["p_value"]
    for method in ("holm", "bonferroni"):
        adjusted = fit.marginal_means("g", pairwise=True, adjust=method)["p_value"]
        np.testing.assert_allclose(adjusted, multipletests(plain, method=method)[1])


def test_effects_under_a_link_are_statsmodels(data):
    rng = np.random.default_rng(1)
    data = data.assign(y=1 * (rng.logistic(size=150) < 0.5 * data.a - data.h))
    fit = rs.pmreg("y ~ a + h", data, family="binomial", keep=".", cov_type="nonrobust")
    theirs = smf.logit("y ~ a + h", data[~fit.outliers]).fit(disp=0).get_margeff(dummy=True)
    np.testing.assert_allclose(fit.marginal_effects()["estimate"], theirs.margeff, rtol=1e-5)
    np.testing.assert_allclose(fit.marginal_effects()["std_error"], theirs.margeff_se, rtol=0.02)


def test_effects_average_over_the_population_and_not_over_outliers(data):
    data = data.assign(y=data.a**2 + np.tile([-0.1, 0, 0.1], 50) + 40 * (data.index < 9))
    fit = rs.ltsreg("y ~ I(a^2)", data, survey_weights="b")
    mean = np.average(data.a[9:], weights=data.b[9:])
    assert fit.marginal_effects().iloc[0, 0] == pytest.approx(2 * mean * fit.params.iloc[1])


def test_a_jump_at_an_observed_value_is_no_slope(data):
    data = data.assign(k=data.b.round(), y=data.b.round() + np.tile([-0.3, 0, 0.3], 50))
    fit = rs.ltsreg("y ~ k + I(k > 4)", data.assign(y=data.y + 3 * (data.k > 4)))
    assert fit.marginal_effects().loc["k", "estimate"] == pytest.approx(fit.params["k"])


def test_numbers_made_into_factors_have_levels(data):
    fit = rs.ltsreg("y ~ cut(a, 3) + factor(h) + relevel(g, 'w')", data)
    pd.testing.assert_frame_equal(fit.marginal_effects(), fit.tidy()[1:])
    pd.testing.assert_frame_equal(fit.marginal_means("h"), fit.marginal_means("factor(h)"))


def test_an_offset_is_held_at_its_variables_mean(data):
    fit = rs.ltsreg("y ~ g + offset(log(b))", data)
    expected = fit.predict({"g": list("uvw"), "b": [data.b[~fit.outliers].mean()] * 3})
    np.testing.assert_allclose(fit.marginal_means("g")["estimate"], expected)


def test_a_date_has_a_slope_per_day(data):
    data = data.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(data.index, "D"))
    fit = pickle.loads(pickle.dumps(rs.ltsreg("y ~ as.numeric(day) + g", data)))
    assert fit.marginal_effects().loc["day", "estimate"] == pytest.approx(fit.params.iloc[1])
    assert fit.marginal_means("g").notna().all(axis=None)


@pytest.mark.filterwarnings("ignore::robustsel.AliasedColumnWarning")
def test_a_mean_over_an_empty_cell_is_unknown(data):
    fit = rs.ltsreg("y ~ g * factor(h)", data[(data.g != "w") | (data.h == 0)])
    assert fit.marginal_means("g")["estimate"].isna().tolist() == [False, False, True]
    assert fit.marginal_means("g", pairwise=True)["estimate"].notna().sum() == 1


def test_what_cannot_be_estimated_is_refused(data, fit):
    dropped = rs.pmreg("y ~ a + g + h", data.assign(y=data.a + np.tile([-1, 0, 1], 50)), lam=1e9)
    assert not dropped.marginal_effects()["selected"].any()
    with pytest.raises(ValueError, match="dropped g"):
        dropped.marginal_means("g")
    with pytest.raises(ValueError, match="a is numeric"):
        fit.marginal_means("a")
    with pytest.raises(ValueError, match="not one of the model's variables"):
        fit.marginal_effects("height")
    with pytest.raises(ValueError, match="refit=True"):
        rs.pmreg(FORMULA, data, refit=False).anova()


def test_a_saved_fit_keeps_its_margins(fit, tmp_path):
    copy = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(copy.marginal_effects(), fit.marginal_effects())
    fit.save(tmp_path / "fit", data=False)
    pd.testing.assert_frame_equal(rs.load(tmp_path / "fit").anova(), fit.anova())


def test_the_effect_plot_draws_predictions_and_partial_residuals(data):
    fit = rs.ltsreg("y ~ log(b) + a", data)
    points, curve = fit.plot("effects", terms="b").lines
    new = {"b": curve.get_xdata(), "a": np.full(100, data.a[~fit.outliers].mean())}
    np.testing.assert_allclose(curve.get_ydata(), fit.predict(new))
    partial = fit.predict(data.assign(a=new["a"][0])) + fit.resid
    np.testing.assert_allclose(points.get_ydata(), partial[~fit.outliers])
    plt.close("all")


def test_the_plots_show_every_term(fit):
    figure = fit.plot("effects")
    figure.canvas.draw()
    assert [ax.get_xlabel() for ax in figure.axes] == ["g", "a", "b", "h"]
    ax = fit.plot("coefficients", terms=["g", "h"], alpha=0.1)
    spans = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(spans, fit.conf_int(0.1).loc[["g[T.v]", "g[T.w]", "h"]])
    plt.close("all")
