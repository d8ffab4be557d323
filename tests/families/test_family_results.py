"""Everything that a Gaussian fit has, with a family."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from family_cases import FAMILIES, TERMS, draw, glm
from scipy import stats
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import check_estimator

import robustsel as rs
from robustsel.sklearn import PMClassifier


@pytest.fixture(scope="module", params=FAMILIES)
def case(request):
    data = draw(request.param, bad=20)
    return request.param, data, rs.pmreg("y ~ .", data, family=request.param)


def test_summary_and_ratios(case):
    family, _, fit = case
    ratios = fit.ratios(0.1)
    np.testing.assert_allclose(ratios["ratio"], np.exp(fit.params[ratios.index]))
    np.testing.assert_allclose(ratios["conf_low"], np.exp(fit.conf_int(0.1)[0].dropna()))
    name = {"binomial": "odds ratio", "poisson": "rate ratio", "gamma": "mean ratio"}[family]
    assert name in str(fit.summary())
    assert f"{ratios['ratio']['x0']:.4g}" in str(fit.summary())
    assert family in str(fit.initial.summary())


def test_quantile_residuals_are_gaussian_and_drawn(case):
    _, _, fit = case
    assert stats.kstest(fit.resid_quantile[20:], "norm").pvalue > 0.001
    table = fit.outlier_table()
    assert table["std_resid"][:20].abs().min() > 2
    assert table["std_resid"].equals(fit.resid_quantile[table.index])
    assert len(fit.plot().axes) == 4
    plt.close("all")


def test_its_own_penalties_give_the_same_fit(case):
    family, data, fit = case
    penalties = {name: fit.tuning[name] for name in ("lam", "mu")}
    for again in (fit.at(), rs.pmreg("y ~ .", data, family=family, **penalties)):
        assert again.outliers.equals(fit.outliers)
        np.testing.assert_allclose(again.params, fit.params, atol=1e-7)
    assert not fit.at(lam=1e9).selected
    assert not fit.at(mu=1e15).outliers.any()


def test_paths(case):
    _, _, fit = case
    path = fit.path
    assert not path.params.iloc[0, 1:].any()
    np.testing.assert_allclose(path.params.loc[path.chosen], fit.penalized_params, atol=1e-3)
    assert path.criterion[path.chosen] <= path.criterion.min() + 2
    assert (path.entry >= fit.tuning["mu"]).equals(fit.outliers.rename("entry"))
    assert path.surface.shape[0] > 10


@pytest.mark.parametrize(
    "options", [{"criterion": "cv"}, {"criterion": "ebic"}, {"adaptive": False}]
)
def test_other_ways_to_tune(case, options):
    family, data, _ = case
    fit = rs.pmreg("y ~ .", data, family=family, **options)
    assert set(TERMS) <= set(fit.selected)
    assert fit.outliers[:20].sum() >= 18
    assert np.isfinite(fit.path.criterion[fit.path.chosen])


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
def test_refits(case):
    _, _, fit = case
    stability = fit.stability(12)
    assert stability.terms[TERMS].min() > 0.8
    assert stability.rows[:20].mean() > 0.8
    limits, plain = (
        fit.conf_int(0.2, method=m, n_resamples=12).loc[TERMS] for m in ("bootstrap", "t")
    )
    assert (limits[1] - limits[0] < 2.5 * (plain[1] - plain[0])).all()
    assert fit.monitor([0.6, 0.8]).params["x0"].std() < 0.1
    stress = fit.stress([0.1], repeats=3, size=30).table.iloc[0]
    assert stress["bias"] < stress["ols_bias"]


def test_prediction_intervals(case):
    family, data, fit = case
    new = draw(family, seed=1, n=2000)
    frame = fit.get_prediction(new).summary_frame(0.1)
    np.testing.assert_allclose(
        frame["mean"], FAMILIES[family].fitted(fit.predict(new, which="linear"))
    )
    theirs = glm("y ~ " + "+".join(fit.selected), data[~fit.outliers], family)
    expected = theirs.get_prediction(new).summary_frame(0.1)["mean_ci_upper"]
    np.testing.assert_allclose(frame["mean_ci_upper"], expected, rtol=0.06)
    covered = new.y.between(frame["obs_ci_lower"], frame["obs_ci_upper"]).mean()
    assert 0.86 < covered < {"binomial": 1, "poisson": 0.98, "gamma": 0.94}[family]


def test_saving(case, tmp_path):
    _, data, fit = case
    fit.save(tmp_path / "all")
    for loaded in (rs.load(tmp_path / "all"), pickle.loads(pickle.dumps(fit))):
        assert str(loaded.summary()) == str(fit.summary())
        assert loaded.at(lam=50.0).params.equals(fit.at(lam=50.0).params)
    fit.save(tmp_path / "bare", data=False)
    bare = rs.load(tmp_path / "bare")
    assert bare.predict(data).equals(fit.predict(data))
    assert bare.ratios().equals(fit.ratios())
    assert bare.family == fit.family


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
def test_classifier():
    checks = check_estimator(PMClassifier(), on_fail=None, on_skip=None)
    assert not [(c["check_name"], c["exception"]) for c in checks if c["status"] == "failed"]
    data = draw("binomial", bad=40)
    X, labels = data.drop(columns="y"), np.where(data.y, "yes", "no")
    classifier, fit = PMClassifier().fit(X, labels), rs.pmreg("y ~ .", data, family="binomial")
    np.testing.assert_allclose(classifier.predict_proba(X)[:, 1], fit.fittedvalues)
    assert classifier.outliers_[:40].all()
    thirds = np.digitize(X.x0 + np.random.default_rng(0).normal(0, 0.5, 400), [-0.5, 0.5])
    assert OneVsRestClassifier(PMClassifier()).fit(X, thirds).score(X, thirds) > 0.6


def test_standard_errors_margins_and_terms(case):
    family, data, _ = case
    data = data[20:].assign(g=list("abcd") * 95)
    formula, options = "y ~ g + x0 + x2 + x4", {"family": family, "lam": 0, "mu": 1e12}
    plain = rs.pmreg(formula, data, cov_type="nonrobust", **options)
    theirs = glm(formula, data, family, scale=None if family == "binomial" else "X2")
    np.testing.assert_allclose(plain.bse, theirs.bse, rtol=1e-6)
    margins, effects = theirs.get_margeff(), plain.marginal_effects().loc[TERMS]
    np.testing.assert_allclose(effects["estimate"], margins.margeff[-3:], rtol=1e-5)
    np.testing.assert_allclose(effects["std_error"], margins.margeff_se[-3:], rtol=1e-3)
    assert len(plain.anova()) == len(plain.marginal_means("g")) == 4
    assert len(plain.plot("effects").axes) >= 4
    plt.close("all")
    # HC3 by its definition, with the expected information.
    mean, X = theirs.fittedvalues.to_numpy(), theirs.model.exog
    weights = FAMILIES[family].weights(mean)
    bread = np.linalg.inv(X.T * weights @ X)
    slack = 1 - weights * np.einsum("ij,jk,ik->i", X, bread, X)
    changes = X @ bread * (weights * theirs.resid_working.to_numpy() / slack)[:, None]
    np.testing.assert_allclose(
        rs.pmreg(formula, data, **options).cov_params(), changes.T @ changes, atol=1e-9
    )
