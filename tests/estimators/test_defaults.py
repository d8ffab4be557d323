"""The default fit on textbook data, and where the published rule fails."""

import numpy as np
import pytest

import robustsel as rs
from robustsel.datasets import load, simulate_pmreg


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg])
@pytest.mark.parametrize(
    ("name", "formula", "needed", "most"),
    [
        ("hbk", "Y ~ .", range(1, 11), 10),
        ("starsCYG", "log.light ~ .", [11, 20, 30, 34], 6),
        ("stackloss", "stack.loss ~ .", [1, 3, 4, 21], 4),
        ("wood", "y ~ .", [4, 6, 8, 19], 5),
        ("salinity", "Y ~ .", [16], 3),
        ("telef", "Calls ~ .", range(15, 21), 8),
        ("education", "Y ~ X1 + X2 + X3", [50], 7),
        ("education", "Y ~ X1 + X2 + X3 + factor(Region)", [50], 7),
    ],
)
def test_known_outliers(name, formula, needed, most, method, seed):
    flagged = set(np.flatnonzero(method(formula, load(name), rng=seed).outliers) + 1)
    assert set(needed) <= flagged
    assert len(flagged) <= most


def test_the_giants_do_not_turn_the_slope():
    assert rs.pmreg("log.light ~ .", load("starsCYG")).params["log.Te"] > 1.5


def test_breakdown_is_the_theorems_bound():
    hbk = load("hbk")
    assert str(rs.pmreg("Y ~ .", hbk).breakdown).startswith(
        "tolerates 34 bad rows of 75; 10 flagged"
    )
    assert rs.ltsreg("Y ~ .", hbk, h=0.75).breakdown.point == pytest.approx(20 / 75)
    assert rs.sparselts("Y ~ .", hbk, h=40).breakdown.point == pytest.approx(36 / 75)


def test_flagging_more_than_the_guarantee_warns():
    with pytest.warns(rs.BreakdownWarning, match="10 of 100"):
        rs.pmreg("y ~ .", simulate_pmreg().data, h=95)


@pytest.mark.parametrize("n", [2_000, 20_000])
def test_a_fifth_of_many_rows_shifted_by_six_sd(n):
    sample = simulate_pmreg("I", n=n, p=6, contamination=0.2, vertical=3.0)
    flagged = rs.pmreg("y ~ .", sample.data).outliers
    assert flagged[sample.outliers].mean() > 0.97
    assert flagged[~sample.outliers].mean() < 0.01


@pytest.mark.filterwarnings("ignore::robustsel.AmbiguousFitWarning")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n", "p", "spread"), [(100, 6, 0.1), (200, 10, 1.0), (1000, 20, 0.5)])
def test_follows_the_majority_against_a_large_cluster(n, p, spread, seed):
    sample = simulate_pmreg(n=n, p=p, contamination=0.4, rng=seed)
    data, bad = sample.data, sample.outliers
    data.loc[bad] = spread * np.random.default_rng(seed + 50).normal(size=data[bad].shape)
    data.loc[bad, "x1"] += 6
    fit = rs.pmreg("y ~ .", data)
    assert fit.outliers[bad].all()
    assert sample.error(fit.params) < 0.4


def test_many_columns_with_bad_leverage_points():
    sample = simulate_pmreg("I", n=2000, p=100, leverage=1.0)
    assert rs.pmreg("y ~ .", sample.data).outliers[sample.outliers].all()


def test_clean_data_keeps_its_rows():
    samples = [simulate_pmreg(contamination=0, rng=seed) for seed in range(60)]
    assert np.mean([rs.pmreg("y ~ .", sample.data).outliers.mean() for sample in samples]) < 0.003


@pytest.mark.parametrize("criterion", ["auto", "cv"])
def test_wide_data_gives_a_small_true_model(criterion):
    sample = simulate_pmreg(p=500, leverage=4.0)
    fit = rs.pmreg("y ~ .", sample.data, criterion=criterion)
    assert fit.tuning["start"] == "sparselts"
    assert {"x1", "x2", "x3", "x4"} <= set(fit.selected)
    assert len(fit.selected) <= 6
    assert fit.outliers[sample.outliers].all()


def test_the_refit_is_least_squares_on_the_kept_rows():
    sample = simulate_pmreg()
    weights = np.random.default_rng(1).uniform(0.5, 2, 100)
    fit = rs.pmreg("y ~ .", sample.data, weights=weights, keep=["x15"])
    kept, root = ~fit.outliers, np.sqrt(weights)
    X = np.column_stack([np.ones(100), sample.data[fit.selected]]) * root[:, None]
    expected = np.linalg.lstsq(X[kept], (sample.data.y * root)[kept], rcond=None)[0]
    assert "x15" in fit.selected
    np.testing.assert_allclose(fit.params[["Intercept", *fit.selected]], expected, atol=1e-10)
    np.testing.assert_array_equal(fit.shifts, fit.resid.where(fit.outliers, 0.0))


@pytest.mark.parametrize("p", [15, 150])
def test_the_tuned_fit_is_a_point_on_the_path(p):
    data = simulate_pmreg(p=p, leverage=4.0).data
    fit = rs.pmreg("y ~ .", data)
    penalties = {name: fit.tuning[name] for name in ("lam", "mu")}
    for again in (fit.at(**penalties), rs.pmreg("y ~ .", data, **penalties)):
        assert again.outliers.equals(fit.outliers)
        np.testing.assert_allclose(again.params, fit.params, atol=1e-10)
    np.testing.assert_allclose(
        fit.path.params.loc[penalties["lam"]], fit.penalized_params, atol=1e-6
    )


def test_an_interaction_keeps_the_terms_within_it():
    data = simulate_pmreg(p=3, contamination=0).data
    data["y"] = 3 * data.x1 * data.x2 + np.random.default_rng(1).normal(size=100)
    assert rs.pmreg("y ~ .^2", data).selected == ["x1", "x2", "x1:x2"]


@pytest.mark.parametrize(("n", "p", "h"), [(30, 2, None), (60, 10, None), (150, 6, 0.75)])
def test_scales_are_unbiased_on_gaussian_data(n, p, h):
    samples = [simulate_pmreg(n=n, p=p, contamination=0, rng=seed) for seed in range(100)]
    fits = [rs.ltsreg("y ~ .", sample.data, h=h) for sample in samples]
    assert np.mean([fit.raw.scale for fit in fits]) == pytest.approx(0.5, rel=0.07)
    assert np.mean([fit.scale for fit in fits]) == pytest.approx(0.5, rel=0.05)
