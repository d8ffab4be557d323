"""The inputs that the covariance and graph fits share: awkward data, cov= and wild rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import robustsel as rs

SIZES = [(200, 10), (60, 20), (80, 150), (2500, 8)]


def chain(n=200, p=10, rho=0.6, factors=0, seed=0):
    """Return autoregressive data, with strong common factors if asked, and its covariance."""
    rng = np.random.default_rng(seed)
    loadings = rng.uniform(3, 6, (p, factors))
    truth = rho ** np.abs(np.subtract.outer(range(p), range(p))) + loadings @ loadings.T
    rows = rng.normal(size=(n, p)) @ np.linalg.cholesky(truth).T
    return pd.DataFrame(rows).add_prefix("v"), truth


def spoilt(data, kind, count):
    rng, rows, spread = np.random.default_rng(1), data.to_numpy().copy(), data.std().to_numpy()
    signs = rng.choice([-1, 1], len(spread))
    if kind == "noisy":
        rows[:count] = 8 * spread * rng.normal(size=(count, len(spread)))
    elif kind == "cluster":
        rows[:count] += 4 * spread * signs
    elif kind == "copies":
        rows[:count] = 4 * spread * signs
    elif kind == "cells":
        rows[range(count), rng.integers(len(spread), size=count)] = 15 * spread.max()
    else:
        rows[:count, [1, 6]] = {"sentinel": -999, "huge": 1e300}[kind]
    return pd.DataFrame(rows, columns=data.columns)


@pytest.mark.parametrize("structure", ["sparse", ("sparse", "lowrank")], ids=str)
@pytest.mark.parametrize("design", [{}, {"n": 20, "p": 40, "rho": 0.9}, {"n": 60, "factors": 1}])
def test_hard_designs_give_a_definite_estimate(design, structure):
    data, truth = chain(**design)
    estimate = rs.elemcov("~ .", data, structure=structure).covariance
    assert np.linalg.eigvalsh(estimate)[0] > 0
    assert np.linalg.norm(estimate - truth) < 1.25 * np.linalg.norm(data.cov(ddof=0) - truth)


def test_constant_and_twin_columns_are_named():
    data = chain()[0]
    with pytest.warns(rs.AliasedColumnWarning, match="constant.*const7"):
        fit = rs.elemcov("~ .", data.assign(const7=[0.3, 0.1 + 0.2] * 100))
    pd.testing.assert_frame_equal(fit.covariance, rs.elemcov("~ .", data).covariance)
    with pytest.warns(rs.AliasedColumnWarning, match=r"twin \(of v2\)"):
        fit = rs.elemcov("~ .", data.assign(twin=1 - 3 * data.v2))
    assert fit.correlation.loc["twin", "v2"] < -0.9
    assert np.linalg.eigvalsh(fit.covariance)[0] > 0


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("v0 ~ .", lambda d: d, "one-sided"),
        ("~ v0", lambda d: d, "2 columns"),
        ("~ .", lambda d: d[:2], "3 complete rows"),
        ("~ .", lambda d: d * 0, "2 distinct columns"),
        ("~ .", lambda d: d.assign(site=list("abcd") * 50), "'- site'"),
        ("~ .", lambda d: spoilt(d, "huge", 1), r"v1 .* 1e\+300 in row 0.*robust=True"),
        ("~ .", lambda d: d.assign(v3=d.v3 * 1e-200), "v3 .*Rescale"),
        ("~ .", lambda d: pd.DataFrame(np.zeros((3, 200_000))), "320.0 GB"),
    ],
)
def test_bad_data_is_refused(formula, change, message):
    with pytest.raises(ValueError, match=message):
        rs.elemcov(formula, change(chain()[0]), robust=False)


def test_a_ready_matrix_gives_the_fit_of_its_data():
    data = chain()[0]
    expected = rs.elemcov("~ .", data, lam=0.1).covariance
    fit = rs.elemcov(cov=data.cov(ddof=0).iloc[::-1], nobs=200, lam=0.1)
    pd.testing.assert_frame_equal(fit.covariance, expected)
    assert (fit.nobs, len(fit.dropped)) == (200, 0)
    single = np.cov(chain(n=20, p=100)[0].T).astype(np.float32)
    assert rs.elemcov(cov=single, nobs=20).covariance.shape == (100, 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cov": [[1, 0.5], [0.2, 1]]}, "not symmetric"),
        ({"cov": [[1, np.nan], [np.nan, 1]]}, "nan for 0 and 1"),
        ({"cov": [[1, 2], [2, 1]]}, "beyond 1"),
        ({"cov": [[1, 0], [0, -1]]}, "negative variance"),
        ({"cov": 1.9 * np.eye(3) - 0.9}, "not positive semidefinite"),
        ({"cov": np.ones((5, 2))}, "square"),
        ({"cov": [["a", "b"], ["c", "d"]]}, "real numbers"),
        ({"cov": np.eye(2) * 1j}, "real numbers"),
        ({"cov": pd.DataFrame(np.eye(2), ["a", "b"], ["a", "c"])}, "no row for column c"),
        ({"cov": np.broadcast_to(1.0, (200_000, 200_000))}, "limit"),
        ({"nobs": None}, "needs nobs"),
        ({"nobs": 2.5}, "whole number"),
        ({"robust": True}, "needs the rows"),
        ({"formula": "~ ."}, "not both"),
        ({"structure": "group", "groups": {"a": [0], "b": [0, 1]}}, "overlap"),
        ({"structure": "group", "groups": {"a": [7]}}, "no column"),
    ],
)
def test_a_bad_matrix_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rs.elemcov(**({"cov": np.eye(2), "nobs": 50} | options))


@pytest.mark.parametrize(("n", "p"), SIZES)
@pytest.mark.parametrize("factors", [0, 2])
@pytest.mark.parametrize("kind", ["noisy", "cluster", "copies", "cells", "sentinel", "huge"])
def test_wild_rows_are_flagged_and_do_no_harm(n, p, factors, kind):
    data, count = chain(n, p, factors=factors)[0], n // 20
    fit = rs.elemcov("~ .", spoilt(data, kind, count), robust=True, lam=0.05)
    assert fit.outliers[:count].all()
    assert fit.outliers[count:].sum() <= 2 + 0.03 * count
    kept = rs.elemcov("~ .", data, subset=~fit.outliers, lam=0.05)
    np.testing.assert_allclose(fit.covariance, kept.covariance, atol=1e-9)


@pytest.mark.parametrize(("n", "p"), SIZES)
@pytest.mark.parametrize("kind", ["noisy", "cluster", "cells", "sentinel"])
def test_wild_rows_in_a_plain_fit_are_named(n, p, kind):
    data = spoilt(chain(n, p)[0], kind, n // 20) * np.logspace(-3, 6, p)
    with pytest.warns(rs.WildRowsWarning, match=r"\(0, 1, 2.*robust=True"):
        rs.elemcov("~ .", data, robust=False)


@pytest.mark.parametrize(("n", "p"), SIZES)
@pytest.mark.parametrize("kind", ["sentinel", "huge"])
def test_far_rows_are_tolerated_nearly_up_to_half(n, p, kind):
    count = int(0.45 * n)
    fit = rs.elemcov("~ .", spoilt(chain(n, p)[0], kind, count), robust=True)
    assert fit.outliers[:count].all()
    assert fit.breakdown.tolerated == (n - 1) // 2


@pytest.mark.parametrize(("n", "p"), [(12, 4), (20, 40), *SIZES])
def test_clean_data_has_almost_no_flags_and_no_warning(n, p):
    flags = 0
    for seed in range(10):
        data = chain(n, p, 0.9 * (seed % 2), seed % 3, seed)[0]
        flags += rs.elemcov("~ .", data, robust=True, lam=0.1).outliers.sum()
        assert not any(note.warning for note in rs.elemcov("~ .", data, lam=0.1).notes)
    assert flags <= 6


def test_rare_categories_and_ratings_are_no_outliers():
    data = chain()[0]
    data = (data + 3).round().clip(1, 5).assign(rare=np.arange(200) % 50 == 0)
    assert not rs.elemcov("~ .", data, robust=True).outliers.any()


def test_long_tails_are_not_taken_for_a_cluster():
    data = load_diabetes(as_frame=True).data
    assert rs.elemcov("~ .", data, robust=True).outliers.mean() < 0.05
    assert not rs.elemcov("~ .", data).outliers.any()


def test_the_known_outliers_of_hbk_and_wood():
    hbk = rs.elemcov("~ . - Y", rs.datasets.load("hbk"), robust=True)
    assert np.flatnonzero(hbk.outliers).tolist() == list(range(14))
    wood = rs.elemcov("~ .", rs.datasets.load("wood"), robust=True)
    assert np.flatnonzero(wood.outliers).tolist() == [3, 5, 7, 18]


def test_rows_keep_their_labels_and_can_be_left_out_of_a_file(tmp_path):
    data = chain()[0].rename(index="patient{}".format)
    data.loc["patient7", "v4"], data.loc["patient2", "v0"] = -999, np.nan
    fit = rs.elemcov("~ .", data, missing="drop")
    assert fit.outlier_table()["column"].to_dict() == {"patient7": "v4"}
    assert fit.outlier_table(all_rows=True).index.equals(data.index)
    assert data.index[fit.dropped].tolist() == ["patient2"]
    assert "patient7" in str(fit.summary())
    fit.save(tmp_path / "fit", data=False)
    shared = rs.load(tmp_path / "fit")
    pd.testing.assert_frame_equal(shared.components["sparse"], fit.components["sparse"])
    assert "patient" not in str(shared.summary())
    assert (tmp_path / "fit").stat().st_size < data.to_numpy().nbytes
    assert not hasattr(shared, "outliers")
    assert not hasattr(rs.elemcov("~ .", data[10:], robust=False), "outliers")
