"""What pmreg estimates and flags with a family, against statsmodels, cvxpy and closed forms."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from family_cases import FAMILIES, TERMS, draw, glm, respond
from scipy import optimize, stats

import robustsel as rs
from robustsel._estimators.families import distributions
from robustsel._estimators.families.family import family_named
from robustsel._estimators.families.outcome import Outcome

each_family = pytest.mark.parametrize("family", FAMILIES)


@each_family
def test_without_flags_it_is_the_ordinary_fit(family):
    rng = np.random.default_rng(1)
    data = draw(family).assign(
        g=rng.choice(list("abc"), 400), t=rng.uniform(0.8, 1.2, 400), w=rng.uniform(0.7, 2, 400)
    )
    right = "x0 + x1 + x2 * g + x4"
    fit = rs.pmreg(
        f"y ~ {right} + offset(log(t))", data, family=family, weights="w", lam=0, mu=1e12
    )
    theirs = glm(f"y ~ {right}", data, family, offset=np.log(data.t), var_weights=data.w)
    assert not fit.outliers.any()
    np.testing.assert_allclose(np.sort(fit.params), np.sort(theirs.params), atol=1e-8)
    np.testing.assert_allclose(fit.fittedvalues, theirs.fittedvalues, rtol=1e-7)
    np.testing.assert_allclose(fit.predict(data), theirs.fittedvalues, rtol=1e-7)
    assert fit.rsquared == pytest.approx(1 - theirs.deviance / theirs.null_deviance)


@each_family
@pytest.mark.parametrize("n", [400, 5000])
def test_bad_rows_are_flagged_and_do_no_harm(family, n):
    data = draw(family, n=n, bad=n // 10)
    fit = rs.pmreg("y ~ .", data, family=family)
    told = glm("y ~ x0 + x2 + x4", data[n // 10 :], family)
    assert fit.outliers[: n // 10].mean() > 0.95
    assert fit.outliers[n // 10 :].mean() < 0.02
    assert set(TERMS) <= set(fit.selected)
    assert (abs(fit.params[told.params.index] - told.params) < 1.5 * told.bse).all()
    kept = glm("y ~ " + "+".join(fit.selected), data[~fit.outliers], family)
    np.testing.assert_allclose(fit.params[kept.params.index], kept.params, atol=1e-7)


@each_family
def test_good_leverage_points_stay(family):
    data = draw(family)
    data.loc[:19, "x0"] += 4
    eta = glm("y ~ x0 + x2 + x4", data[20:], family).get_prediction(data[:20], which="linear")
    data.loc[:19, "y"] = respond(family, eta.predicted, np.random.default_rng(1))
    assert rs.pmreg("y ~ .", data, family=family).outliers[:20].sum() <= 1


@pytest.mark.parametrize("kind", ["negative binomial", "zeros", "sparse", "rare", "lognormal"])
def test_dispersion_zeros_and_rarity_make_no_outliers(kind):
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal(800)
        family, y = {
            "negative binomial": ("poisson", rng.poisson(np.exp(2 + x) * rng.gamma(0.7, 1, 800))),
            "zeros": ("poisson", rng.poisson(np.exp(3.5 + x / 3)) * (rng.random(800) < 0.9)),
            "sparse": ("poisson", rng.poisson(np.exp(-4 + x / 2))),
            "rare": ("binomial", np.arange(800) % 100 == 0),
            "lognormal": ("gamma", np.exp(x + 1.2 * rng.standard_normal(800))),
        }[kind]
        shares.append(rs.pmreg("y ~ x", {"x": x, "y": y}, family=family).outliers.mean())
    assert np.mean(shares) < 0.001


def test_a_lone_zero_among_large_counts_is_an_outlier():
    data = draw("poisson", intercept=6.0)
    data.loc[7, "y"] = 0
    assert rs.pmreg("y ~ .", data, family="poisson").outliers[7]


@each_family
@pytest.mark.parametrize("column", ["x0", "y"])
@pytest.mark.parametrize("value", [1e9, 1e300])
def test_one_wild_cell(family, column, value):
    data = draw(family)
    if (family, column) == ("binomial", "y"):
        column = "x2"
    data.loc[5, "y"] = 0 if family == "binomial" and column == "x0" else 1
    data.loc[5, column] = value
    fit, clean = (rs.pmreg("y ~ .", each, family=family) for each in (data, data.drop(5)))
    assert fit.outliers[5]
    np.testing.assert_allclose(fit.params, clean.params, atol=0.03)
    assert "Outliers" in str(fit.summary())


@each_family
def test_order_units_and_threads_do_not_matter(family):
    data = draw(family, bad=30)
    other = data.sample(frac=1, random_state=0).assign(x0=lambda d: 1e6 + 1e3 * d.x0)
    other["y"] *= 1e8 if family == "gamma" else 1
    fit = rs.pmreg("y ~ .", data, family=family)
    again = rs.pmreg("y ~ .", other, family=family, n_jobs=1)
    assert again.outliers.sort_index().equals(fit.outliers)
    np.testing.assert_allclose(again.params[2:], fit.params[2:], atol=1e-7)


@each_family
def test_more_columns_than_rows(family):
    bad = 0 if family == "binomial" else 20
    fit = rs.pmreg("y ~ .", draw(family, n=300, p=400, bad=bad), family=family)
    assert set(TERMS) <= set(fit.selected)
    assert len(fit.selected) <= 6
    assert fit.outliers[:bad].all()
    assert fit.outliers.sum() <= bad + 6


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_level_without_events_gets_half_a_count(family):
    """In a saturated model, Firth's estimates add a half to every cell."""
    data = pd.DataFrame({"g": np.repeat(["a", "b"], 40), "y": np.r_[np.arange(40) % 2, [0] * 40]})
    with pytest.warns(rs.SeparationWarning, match="by g,"):
        fit = rs.pmreg("y ~ g", data, family=family)
    rows = 41 if family == "binomial" else 40
    np.testing.assert_allclose(fit.fittedvalues[[0, 40]], [20.5 / rows, 0.5 / rows], rtol=1e-6)
    assert 1 < fit.bse.iloc[1] < 2


def test_complete_separation_names_only_the_term_that_separates():
    data = draw("binomial", n=120).assign(y=lambda d: d.x2 > 0)
    with pytest.warns(rs.SeparationWarning, match="by x2,"):
        fit = rs.pmreg("y ~ x0 + x1 + x2", data, family="binomial", keep=["x0", "x1", "x2"])
    X, sign = np.c_[np.ones(120), data[["x0", "x1", "x2"]]], 2 * data.y.to_numpy() - 1

    def penalized(params):
        p = stats.logistic.cdf(X @ params)
        information = np.linalg.slogdet(X.T * p * (1 - p) @ X)[1]
        return np.logaddexp(0, -sign * (X @ params)).sum() - information / 2

    assert penalized(fit.params) <= optimize.minimize(penalized, np.zeros(4)).fun + 1e-6
    with pytest.warns(rs.SeparationWarning):
        assert "x2" in rs.pmreg("y ~ .", data, family="binomial").selected


def test_separation_that_the_flags_cause():
    x = np.r_[np.linspace(-3, 3, 200), np.linspace(9, 10, 10)]
    with pytest.warns(rs.SeparationWarning, match="kept rows by x,"):
        fit = rs.pmreg("y ~ x", {"x": x, "y": (x > 0) & (x < 5)}, family="binomial")
    assert np.flatnonzero(fit.outliers).tolist() == list(range(200, 210))
    assert 5 < fit.params["x"] < 100


@each_family
@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize("share", [1.0, 0.4])
def test_the_objective_is_minimised(family, share):
    data = draw(family, n=80, bad=6)
    fit = rs.pmreg(
        "y ~ .", data, family=family, lam=3.0, mu=4.0, adaptive=False, refit=False,
        standardize=False, l1_ratio=share,
    )  # fmt: skip
    model = fit._resumed._shift_model()
    X, y = np.c_[np.ones(80), data.iloc[:, :-1]], data.y.to_numpy()
    params, shifts = cp.Variable(7), cp.Variable(80)
    eta = X @ params + shifts
    loss = {
        "binomial": cp.logistic(eta) - cp.multiply(y, eta),
        "poisson": cp.exp(eta) - cp.multiply(y, eta),
        "gamma": cp.multiply(y, cp.exp(-eta)) + eta,
    }[family]
    prices = np.minimum(2 * model.thresholds * 4.0 / model.natural_mu, 1e4)
    penalty = share * cp.norm1(params[1:]) + (1 - share) / 2 * cp.sum_squares(params[1:])
    objective = 2 * cp.sum(loss) + 3.0 * penalty + prices @ cp.abs(shifts)
    best = cp.Problem(cp.Minimize(objective)).solve()
    expected = params.value
    params.value, shifts.value = fit.params.to_numpy(), fit.shifts.to_numpy()
    assert objective.value <= best + 1e-5 * abs(best)
    np.testing.assert_allclose(fit.params, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("family", "ours", "theirs"),
    [
        ("poisson", distributions.NegativeBinomial(0.5, 0.25), stats.nbinom(4 / 1.5, 1 / 2.5)),
        ("poisson", distributions.NegativeBinomial(0.0, 0.0), stats.poisson(4)),
        ("binomial", distributions.BetaBinomial(0.0), stats.binom(20, 0.2)),
        ("gamma", distributions.Gamma(0.5), stats.gamma(2, scale=2)),
        ("gamma", distributions.LogNormal(1.0), stats.lognorm(1, scale=4 * np.exp(-0.5))),
    ],
)
def test_tails_and_quantiles(family, ours, theirs):
    counts, size = np.array([1.0, 2, 4, 9, 17]), np.full(5, 20.0 if family == "binomial" else 1.0)
    rows = Outcome(family_named(family), counts / size, np.zeros(5), size, np.ones(5))
    lower, upper = ours.tails(rows, 4 / size)
    np.testing.assert_allclose(lower, theirs.cdf(counts), rtol=1e-4)
    np.testing.assert_allclose(upper, theirs.sf(counts - (family != "gamma")), rtol=1e-4)
    density = theirs.logpdf(counts) + np.log(counts) if family == "gamma" else theirs.logpmf(counts)
    np.testing.assert_allclose(ours.log_density(rows, 4 / size), density, atol=1e-4)
    for level in (0.01, 0.9):
        np.testing.assert_allclose(ours.quantile(rows, 4 / size, level) * size, theirs.ppf(level))


def panel(family):
    rng = np.random.default_rng(0)
    unit, year = np.divmod(np.arange(480), 8)
    effects = rng.normal(1.5, 0.7, 60)[unit] + rng.normal(0, 0.3, 8)[year]
    X = rng.standard_normal((480, 3)) + effects[:, None] / 2
    y = respond(family, effects + X[:, :2] @ [0.4, -0.3], rng)
    return pd.DataFrame(X).add_prefix("x").assign(y=y, unit=unit, year=year)


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_absorbed_effects_are_the_fit_with_indicators(family):
    data = panel(family)
    bad = data.index[::13]
    data.loc[bad, "y"] = 20 * data.y[bad] + 60
    fit = rs.pmreg("y ~ x0 + x1 | unit + year", data, family=family)
    assert fit.outliers[bad].mean() > 0.9
    assert fit.outliers.drop(bad).mean() < 0.015
    kept = data[~fit.outliers]
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": kept.unit, "use_correction": False}}
    theirs = glm("y ~ x0 + x1 + C(unit) + C(year)", kept, family, **clustered)
    np.testing.assert_allclose(fit.params, theirs.params[-2:], atol=1e-7)
    np.testing.assert_allclose(fit.predict(data), theirs.predict(data), rtol=1e-6)
    if family == "poisson":  # statsmodels uses the observed information, which differs for gamma
        correction = 60 / 59 * (len(kept) - 1) / (len(kept) - 10)
        np.testing.assert_allclose(fit.bse, theirs.bse[-2:] * correction**0.5, rtol=1e-5)
    assert fit.stability(3).terms["x0"] == 1
    assert fit.at().outliers.equals(fit.outliers)
    assert not fit.path.params.iloc[0].any()


def test_an_absorbed_level_without_events_changes_no_slope():
    data = panel("poisson")
    data.loc[data.unit == 7, "y"] = 0
    formula = "y ~ x0 + x1 | unit + year"
    fit, without = (rs.pmreg(formula, d, family="poisson") for d in (data, data[data.unit != 7]))
    np.testing.assert_allclose(fit.tidy().astype(float), without.tidy().astype(float), atol=1e-7)
    assert fit.fittedvalues[data.unit == 7].sum() == pytest.approx(0.5)
    assert "unit has no event in 1 level: 7" in " ".join(note.text for note in fit.notes)
    with pytest.raises(rs.FormulaError, match="factor\\(unit\\)"):
        rs.pmreg("I(y > 3) ~ x0 | unit", data, family="binomial")
    with pytest.raises(rs.FormulaError, match="needs a term"):
        rs.pmreg("y ~ 1 | unit", data, family="poisson")


@each_family
def test_a_kept_term_keeps_its_confounder(family):
    data = draw(family)
    data["dose"] = data.x1 + np.random.default_rng(1).normal(0, 0.5, 400)
    fit = rs.pmreg("y ~ .", data, family=family, keep="dose")
    assert fit.confounders == {"dose": ["x1"]}
    assert {*TERMS, "dose", "x1"} <= set(fit.selected)
    assert fit.at().selected == fit.selected


@each_family
def test_counts_are_repeated_rows(family):
    data = draw(family, n=150, bad=8).round(0).assign(k=np.arange(150) % 4 + 1)
    data["y"] += family == "gamma"
    options = {"family": family, "keep": TERMS, "double_selection": False, "mu": 1e12}
    fit = rs.pmreg("y ~ x0 + x2 + x4", data, freq_weights="k", **options)
    repeated = rs.pmreg("y ~ x0 + x2 + x4", data.loc[data.index.repeat(data.k)], **options)
    np.testing.assert_allclose(fit.tidy().astype(float), repeated.tidy().astype(float), atol=1e-7)


def test_terms_are_selected_from_a_table_of_counts():
    table = pd.DataFrame({"a": [0, 1] * 4, "b": [0, 0, 1, 1] * 2, "y": [0] * 4 + [1] * 4})
    table["k"] = [300, 220, 305, 215, 200, 280, 195, 285]
    assert rs.pmreg("y ~ a + b", table, family="binomial", freq_weights="k").selected == ["a"]
    with pytest.warns(rs.FewRowsWarning):
        weighted = rs.pmreg("y ~ a + b", table, family="binomial", weights="k", keep=".")
    assert "freq_weights=" in " ".join(note.text for note in weighted.notes)


@each_family
def test_survey_weights_move_the_estimates_and_no_flag(family):
    data = draw(family, bad=20).assign(w=np.random.default_rng(0).lognormal(5, 1, 400))
    formula = "y ~ x0 + x2 + x4"
    fit = rs.pmreg(formula, data, family=family, survey_weights="w")
    assert fit.outliers.equals(rs.pmreg(formula, data, family=family).outliers)
    kept = data[~fit.outliers]
    theirs = glm(formula, kept, family, var_weights=kept.w)
    np.testing.assert_allclose(fit.params, theirs.params, atol=1e-7)


@each_family
def test_selection_allows_for_clusters(family):
    chosen = np.zeros(2)
    for seed in range(6):
        rng, g = np.random.default_rng(seed), np.arange(1200) // 40
        data = pd.DataFrame(rng.standard_normal((30, 5))[g]).add_prefix("x")
        data["y"] = respond(family, 1 + rng.standard_normal(30)[g], rng)
        fits = (
            rs.pmreg("y ~ .", data, family=family, mu=1e12),
            rs.pmreg("y ~ .", data.assign(g=g), family=family, cluster="g"),
        )
        chosen += [len(fit.selected) for fit in fits]
    assert chosen[1] <= 3 < chosen[0]
