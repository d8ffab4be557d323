"""Rows are judged under the errors that the good rows have."""

import numpy as np
import pandas as pd
import pytest
from noise_cases import KINDS, make, with_outliers
from scipy import optimize, stats

import robustsel as rs
from robustsel._estimators.outliers.covariates import covariates_of
from robustsel._estimators.outliers.noise import choose_error_model

pytestmark = pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")


def samples(kind, n, runs):
    return [make(kind, n, np.random.default_rng(seed)) for seed in range(runs)]


def notes(fit):
    return " ".join(note.text for note in fit.notes)


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
@pytest.mark.parametrize("kind", KINDS)
def test_tails_are_kept_and_gross_errors_caught(kind, method):
    clean = samples(kind, 500, 4)
    limit = 0.03 if kind in ("lognormal", "t3") else 0.01
    assert np.mean([method("y ~ .", data).outliers.mean() for data in clean]) <= limit
    spoilt = [with_outliers(data, np.random.default_rng(k + 50)) for k, data in enumerate(clean)]
    assert np.mean([method("y ~ .", data).outliers[bad].mean() for data, bad in spoilt]) >= 0.95


def test_normal_noise_cuts_the_tail():
    data = samples("lognormal", 1000, 1)[0]
    fit = rs.pmreg("y ~ .", data, noise="normal")
    assert fit.outliers.mean() > 0.04
    assert fit.noise.follows == [] and fit.noise.skew == 0


def test_the_error_model_is_the_posterior_mode():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1, 800))
    errors = np.exp(0.4 * x[0]) * np.sinh((np.arcsinh(rng.normal(size=800)) + 0.4) / 0.7)
    covariates = covariates_of(x, [], 1e-9)
    model = choose_error_model(errors, np.ones(800, bool), covariates, 800)
    values = covariates.values[model.active]

    def loss(theta):
        shift, skew, tail, level, *slopes = theta
        logs = level + slopes @ values
        u = errors * np.exp(-logs) - shift
        angle = np.exp(tail) * np.arcsinh(u) - skew
        slope = np.cosh(angle) * np.exp(tail - logs) / np.hypot(1, u)
        density = stats.norm.logpdf(np.sinh(angle)) + np.log(slope * np.sqrt(2 * np.pi))
        return -2 * density.sum() + 2 * skew**2 + np.sum(np.square(slopes))

    assert model.shaped and 0 in model.active
    assert model.loss == pytest.approx(loss(model.theta))
    assert model.loss < optimize.minimize(loss, np.zeros(len(model.theta))).fun + 0.2


@pytest.mark.parametrize(
    ("kind", "words", "spread"),
    [
        ("fan_in_a_noise_column", "spread grows with x5", lambda d: np.exp(0.6 * d.x5)),
        ("small_noisy_group", "is larger where x0 = True", lambda d: 1 + 3 * d.x0),
        ("exponential", "skewed to the right", lambda d: 1 + 0 * d.x0),
    ],
)
def test_the_noise_is_reported(kind, words, spread):
    data = samples(kind, 3000, 1)[0]
    fit = rs.pmreg("y ~ .", data)
    assert words in " ".join(str(fit.summary()).split())
    assert np.median(np.abs(np.log(fit.noise.scale / spread(data)))) < 0.12
    scores = fit.outlier_table(all_rows=True)["std_resid"]
    assert stats.kstest(scores, "norm").statistic < 0.06


@pytest.mark.parametrize("kind", ["fan", "fan_in_a_noise_column", "gamma_times_mean", "lognormal"])
def test_prediction_intervals_follow_spread_and_shape(kind):
    train, new = samples(kind, 4000, 2)
    fit = rs.pmreg("y ~ .", train)
    limits = fit.get_prediction(new).conf_int(obs=True)
    below, above = new.y < limits[0], new.y > limits[1]
    assert below.mean() < 0.045 and above.mean() < 0.045
    for column in (new.x0, new.x5):
        for fifth in (column < column.quantile(0.2), column > column.quantile(0.8)):
            assert 0.9 < 1 - (below | above)[fifth].mean() < 0.995


def test_intervals_do_not_need_a_dropped_term():
    train, new = samples("fan_in_a_noise_column", 2000, 2)
    fit = rs.pmreg("y ~ .", train)
    limits = fit.get_prediction(new[fit.selected]).conf_int(obs=True)
    assert 0.9 < new.y.between(limits[0], limits[1]).mean() < 0.99


def test_a_spread_does_not_creep_up_to_a_leverage_cluster():
    caught = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, bad = rng.gamma(3, size=(500, 3)), np.arange(500) < 50
        y = X.sum(axis=1) * rng.gamma(12, 1 / 12, 500)
        y[bad] += np.ptp(y) * rng.uniform(1, 2, 50)
        X[:25] += 3 * X.std(axis=0)
        data = pd.DataFrame(X).add_prefix("x").assign(y=y)
        caught.append(rs.pmreg("y ~ .", data).outliers[bad].mean())
    assert np.mean(caught) > 0.9


def test_a_missed_curve_is_named_and_not_flagged():
    fits = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 200)
        fits.append(rs.pmreg("y ~ x", {"x": x, "y": np.exp(0.45 * x) + rng.normal(0, 0.5, 200)}))
    assert np.mean([fit.outliers.mean() for fit in fits]) < 0.05
    assert all("curve in x" in notes(fit) for fit in fits)


def test_unequal_spread_is_not_called_a_curve():
    assert sum("curve" in notes(rs.pmreg("y ~ .", d)) for d in samples("fan", 300, 20)) <= 1


def test_patterns_in_the_flags_get_a_remedy():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 300)
    y = 30 + x + rng.normal(size=300)

    def said(y):
        return notes(rs.pmreg("y ~ x", {"x": x, "y": y}))

    subgroup = said(y + rng.uniform(20, 40, 300) * (np.arange(300) < 45))
    assert "15% of the rows" in subgroup and "log(y)" in subgroup
    assert "censored" in said(np.where(np.arange(300) < 20, 99, y))
    assert "high values of x" in said(y + rng.normal(40, 1, 300) * (x > 9) * (np.arange(300) % 2))


def test_a_noisy_group_with_the_same_mean_is_rarely_selected():
    fits = [
        rs.pmreg("y ~ .", data.assign(y=data.y - data.x0))
        for data in samples("small_noisy_group", 400, 60)
    ]
    assert np.mean(["x0" in fit.selected for fit in fits]) <= 0.1


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_copies_are_no_tight_majority(method):
    data = rs.datasets.simulate_pmreg(n=60, p=20, contamination=0).data
    once, stacked = method("y ~ .", data), method("y ~ .", pd.concat([data] * 5))
    assert stacked.outliers.tolist() == 5 * once.outliers.tolist()
    assert 0.3 < stacked.scale < 0.7


def test_identical_ratings_are_separate_rows():
    rng = np.random.default_rng(0)
    g = np.arange(400) % 2
    y = np.where(np.arange(400) < 12, rng.integers(20, 90, 400), 2 + g + rng.integers(0, 2, 400))
    fit = rs.pmreg("y ~ g", {"g": g, "y": y})
    assert fit.outliers.tolist() == (np.arange(400) < 12).tolist() and fit.selected == ["g"]


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_one_wild_value_among_ties(method):
    x = np.random.default_rng(0).normal(size=100)
    fit = method("y ~ x", {"x": x, "y": np.r_[np.full(99, 5.0), 1e6]})
    assert np.flatnonzero(fit.outliers).tolist() == [99]
    assert fit.params["Intercept"] == pytest.approx(5)


def test_rare_events_are_no_outliers():
    x = np.random.default_rng(0).normal(size=200)
    assert not rs.pmreg("y ~ x", {"x": x, "y": 1 * (np.arange(200) < 4)}).outliers.any()


def test_two_crossing_lines_stay_ambiguous_at_the_same_penalties():
    warned = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-3, 3, 200)
        fit = rs.pmreg(
            "y ~ x", {"x": x, "y": x * np.resize([3, -3], 200) + rng.normal(0, 0.3, 200)}
        )
        kinds = [{note.warning for note in each.notes} for each in (fit, fit.at())]
        assert kinds[0] == kinds[1]
        warned.append(bool(kinds[0] & {"AmbiguousFitWarning", "BreakdownWarning"}))
    assert np.mean(warned) >= 0.7
