"""The outlier table, breakdown, notes and paths."""

import numpy as np
import pandas as pd
import pytest

import robustsel as rs
from robustsel._estimators.distances.predictors import robust_distances


def distances(X):
    return robust_distances(X, np.ones(X.shape[1], bool), np.zeros(X.shape[1], bool))


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_hbk_has_its_known_kinds(method):
    table = method("Y ~ .", rs.datasets.load("hbk")).outlier_table()
    assert list(table) == ["shift", "std_resid", "distance", "kind"]
    assert table["kind"].to_dict() == {
        i: f"{'bad' if i < 10 else 'good'} leverage" for i in range(14)
    }


def test_distances_are_held_out_mahalanobis_distances():
    X = np.random.default_rng(1).uniform(size=(40, 3))
    others = X[1:]
    gap = X[0] - others.mean(axis=0)
    assert distances(X).values[0] ** 2 == pytest.approx(
        gap @ np.linalg.solve(np.cov(others.T), gap)
    )


@pytest.mark.parametrize("shape", [(100, 15), (5000, 4), (60, 2000)])
def test_a_cluster_is_remote_and_few_other_rows_are(shape):
    X, moved = np.random.default_rng(2).normal(size=shape), shape[0] // 4
    X[:moved] += 5
    X[0, 0] = 1e300
    found = distances(X)
    remote = found.values > found.cutoff
    assert remote[:moved].all() and remote[moved:].mean() < 0.05


def test_the_table_follows_positions_and_needs_no_continuous_predictor():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"g": list("ab") * 30, "y": rng.uniform(size=60)}, ["r"] * 59 + ["last"])
    data.iloc[[0, -1], 1] = np.nan, 30
    for formula in ("y ~ g", "y ~ 1"):
        fit = rs.pmreg(formula, data)
        assert fit.outlier_table()["kind"].to_dict() == {"last": "vertical outlier"}
        whole = fit.outlier_table(all_rows=True)
        assert whole.index.equals(data.index) and whole.iloc[0].isna().all()
        np.testing.assert_array_equal(whole["shift"], fit.shifts)


def test_a_predictor_with_a_slope_per_level_is_measured():
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"g": list("abc") * 30, "x": rng.normal(size=90)})
    data["y"] = data.x * (data.g == "a") + 0.3 * rng.normal(size=90)
    data.loc[0, "x"] = 12
    nested, crossed = (rs.ltsreg(f, data).outlier_table() for f in ("y ~ g / x", "y ~ g * x"))
    assert nested.loc[0, "kind"] == "bad leverage"
    pd.testing.assert_frame_equal(nested, crossed)


def test_flags_that_cluster_in_a_level_are_noted():
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"g": np.repeat(list("abcde"), 30), "x": rng.normal(size=150)})
    data["y"] = data.x + rng.normal(size=150)
    together = rs.pmreg("y ~ x + g", data.assign(y=data.y + 12 * data.index.isin(range(60, 68))))
    assert any("cluster in g level c" in note for note in together.summary().notes)
    level = together.breakdown.weakest_level
    assert (level.level, level.rows, level.tolerated, level.margin) == ("c", 30, 14, 6)
    apart = rs.pmreg("y ~ x + g", data.assign(y=data.y + 12 * (data.index % 19 == 0)))
    assert not any("cluster" in note for note in apart.summary().notes)


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_ten_rows_cannot_vet_seven_predictors(method):
    for seed in range(3):
        data = rs.datasets.simulate_pmreg(n=10, p=7, contamination=0, rng=seed).data
        assert "FewRowsWarning" in [note.warning for note in method("y ~ .", data).notes]


@pytest.mark.parametrize("criterion", ["auto", "ebic", "cv"])
def test_paths_pass_through_the_fit(criterion):
    fit = rs.pmreg("y ~ .", rs.datasets.simulate_pmreg().data, criterion=criterion)
    path, lam, mu = fit.path, fit.tuning["lam"], fit.tuning["mu"]
    np.testing.assert_allclose(path.params.loc[lam], fit.penalized_params, atol=1e-6)
    assert not path.params.iloc[0, 1:].any()
    assert set(path.shifts.columns[path.shifts.loc[mu] != 0]) == set(np.flatnonzero(fit.outliers))
    assert set(path.shifts.columns[:10]) == set(range(10))
    assert path.entry[path.shifts.columns].is_monotonic_decreasing
    if criterion == "cv":
        assert lam >= path.criterion.idxmin() and path.criterion[lam] < 2 * path.criterion.min()
    else:
        assert path.surface.loc[lam, mu] == pytest.approx(path.criterion[lam])
    other = path.params.index[10]
    np.testing.assert_allclose(
        fit.at(lam=other).penalized_params, path.params.loc[other], atol=1e-6
    )
