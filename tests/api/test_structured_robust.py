"""Which rows dirtyreg and dantzig leave out by default."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import robustsel as rs

both_fits = pytest.mark.parametrize("fit", [rs.dirtyreg, rs.dantzig])


def line(n=300, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 4)), columns=["x", "u", "v", "y"])
    return data.assign(y=2 * data.x + data.y)


@both_fits
@pytest.mark.parametrize("count", [15, 30, 90])
def test_a_cluster_of_wild_rows_does_not_reverse_the_slope(fit, count):
    data = line()
    data.loc[: count - 1, ["x", "y"]] += [8, -8]
    result = fit("y ~ .", data)
    assert result.params["x"] == pytest.approx(2, abs=0.35)
    assert result.outliers[:count].all()
    assert result.outliers[count:].mean() < 0.02


@both_fits
def test_a_row_is_left_out_only_if_it_moves_the_estimate(fit):
    data = line(2000)
    data.loc[0, ["x", "u", "v", "y"]] = [0, 0, 0, 8]
    assert fit("y ~ .", data, robust=True).outliers[0]
    auto = fit("y ~ .", data)
    assert not auto.outliers.any()
    assert auto.params.equals(fit("y ~ .", data, robust=False).params)
    data.loc[0, ["x", "y"]] = [30, 40]
    assert fit("y ~ .", data).outliers[0]


@both_fits
def test_skewed_errors_keep_their_tail(fit):
    shares = []
    for seed in range(5):
        data = line(500, seed)
        data["y"] = 2 * data.x + np.exp(data.y - 2 * data.x)
        shares.append(fit("y ~ .", data).outliers.mean())
    assert np.mean(shares) < 0.01


@both_fits
@pytest.mark.filterwarnings("ignore::robustsel.TiesWarning")
def test_one_wild_value_among_ties(fit):
    result = fit("y ~ .", line(100).assign(y=[1e6] + [5] * 99))
    assert_allclose(result.params, [5, 0, 0, 0])


@pytest.mark.parametrize(("fit", "lam"), [(rs.dirtyreg, (0.1, 0.1)), (rs.dantzig, 0.1)])
def test_the_exact_objective_keeps_every_row(fit, lam):
    data = line()
    data.loc[0, "y"] = 1e3
    with pytest.warns(rs.WildRowsWarning):
        assert not hasattr(fit("y ~ .", data, lam=lam, standardize=False), "outliers")
    assert fit("y ~ .", data, lam=lam).outliers[0]


@both_fits
def test_a_fit_that_leaves_out_nothing_has_its_diagnostics(fit):
    result = fit("y ~ .", line(60))
    assert "no row was left out" in str(result.summary())
    assert result.breakdown.flagged == 0
    assert len(result.outlier_table(all_rows=True)) == 60
    assert result.plot("qq").lines


@both_fits
def test_the_end_of_a_curve_is_kept_but_a_cluster_beside_a_line_is_not(fit):
    left_out = []
    for seed in range(8):
        data = line(400, seed)
        floored = data.assign(y=np.logaddexp(0, 4 * data.x + 4) / 4 + 0.02 * data.u)
        left_out.append(fit("y ~ x + v", floored).outliers.mean())
        data.loc[:39, ["x", "y"]] += [2.5, -3]
        assert fit("y ~ .", data).outliers[:40].mean() > 0.9
    assert np.mean(left_out) < 0.05


@pytest.mark.filterwarnings("ignore::robustsel.BreakdownWarning")
@pytest.mark.parametrize(("share", "x1", "y"), [(0.15, 0, 6), (0.3, 8, -16)])
def test_wide_tasks_find_together_what_none_finds_alone(share, x1, y):
    sample = rs.datasets.simulate_tasks(rng=1)
    data, bad = sample.data, np.arange(360) % 60 < 60 * share
    data.loc[bad, ["x1", "y"]] += [x1, y]
    assert rs.dirtyreg("y ~ .", data, task="task").outliers[bad].mean() > 0.95


def test_the_four_giant_stars_are_left_out():
    fit = rs.dantzig("log.light ~ .", rs.datasets.load("starsCYG"), refit=True)
    assert fit.outliers[[10, 19, 29, 33]].all()
    assert fit.params["log.Te"] > 1.5


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("value", [-999, 1e300])
def test_one_wild_cell_among_many_tasks(column, value):
    data = line(200).assign(site=np.arange(200) % 8)
    data.loc[3, column] = value
    assert_allclose(rs.dirtyreg("y ~ x", data, task="site").params.loc["x"], 2, atol=0.4)
    with pytest.warns(rs.WildRowsWarning, match=r"\(3\)"):
        rs.dirtyreg("y ~ x", data, task="site", robust=False)
