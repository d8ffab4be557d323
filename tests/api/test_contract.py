"""What all eight fit functions promise."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import robustsel as rs

REGRESSIONS = ["pmreg", "ltsreg", "sparselts", "dirtyreg", "dantzig"]
COVARIANCES = ["elemcov", "dirtygraph", "latentgraph"]
ODD_NAMES = {"x0": "<b>a & b</b>", "x1": r"$\oops_{1$ 50%", "x2": "=1+1", "x3": "class"}

every_fit = pytest.mark.parametrize("name", REGRESSIONS + COVARIANCES)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 6)) + rng.normal(size=(120, 1))).add_prefix("x")
    return frame.assign(y=frame.iloc[:, :4].sum(axis=1) + rng.normal(size=120))


def fit(name, data, **options):
    return getattr(rs, name)("y ~ ." if name in REGRESSIONS else "~ .", data, **options)


def estimate(result):
    return result.params if hasattr(result, "params") else result.covariance


def assert_same(one, other):
    np.testing.assert_allclose(estimate(one), estimate(other), atol=1e-6)


@every_fit
def test_missing_rows_are_dropped_by_position(name, data):
    data.index = np.arange(120) % 7
    gaps = np.isin(np.arange(120), [3, 40, 41])
    holed = data.assign(x2=data.x2.mask(gaps))
    result = fit(name, holed, missing="drop")
    assert result.nobs == 117
    assert result.dropped.index.equals(data.index)
    assert result.dropped.tolist() == gaps.tolist()
    assert "missing" in str(result.summary())
    assert_same(result, fit(name, data[~gaps]))
    assert_same(result, fit(name, data, subset=~gaps))
    with pytest.raises(ValueError, match="x2"):
        fit(name, holed, missing="raise")


@every_fit
def test_the_input_is_unchanged_and_not_shared(name, data):
    before = data.copy()
    result = fit(name, data)
    pd.testing.assert_frame_equal(data, before)
    report = str(result.summary())
    data.iloc[:, :] = 0.0
    assert str(result.summary()) == report
    assert_same(result, fit(name, before, n_jobs=1, progress=False))


@every_fit
def test_odd_names_stay_text(name, data):
    result = fit(name, data.rename(columns=ODD_NAMES))
    assert_same(result, fit(name, data))
    assert set(ODD_NAMES.values()) <= set(estimate(result).index)
    summary = result.summary()
    assert ODD_NAMES["x0"] in str(summary)
    assert "<b>" not in summary._repr_html_()
    assert r"\oops" not in summary.as_latex()
    assert "\n" not in repr(result)
    result.plot()
    plt.gcf().canvas.draw()
    assert any(ax.has_data() for ax in plt.gcf().axes)
    plt.close("all")


@every_fit
def test_saving_and_pickling(name, data, tmp_path):
    result = fit(name, data)
    result.save(tmp_path / "whole")
    result.save(tmp_path / "shared", data=False)
    for copy in (rs.load(tmp_path / "whole"), pickle.loads(pickle.dumps(result))):
        assert str(copy.summary()) == str(result.summary())
        assert (copy.tuning, copy.converged) == (result.tuning, True)
    shared = rs.load(tmp_path / "shared")
    assert_same(shared, result)
    assert "120" in str(shared.summary())
    if name in REGRESSIONS:
        np.testing.assert_allclose(shared.predict(data), result.fittedvalues)


@every_fit
@pytest.mark.parametrize(
    "option", [{"missing": "fill"}, {"rng": "seed"}, {"n_jobs": 0}, {"standardize": "no"}], ids=str
)
def test_a_bad_option_is_named(name, option, data):
    with pytest.raises(ValueError, match=next(iter(option))):
        fit(name, data, **option)


@every_fit
def test_bad_data_is_named(name, data):
    with pytest.raises(ValueError, match=r"x4.*row 17"):
        fit(name, data.assign(x4=data.x4.mask(data.index == 17, np.inf)))
    with pytest.raises(ValueError, match=r"x4.*'\?'"):
        fit(name, data.assign(x4=data.x4.astype(str).mask(data.index == 17, "?")))
    with pytest.raises(ValueError, match="x4"):
        fit(name, data.rename(columns={"x5": "x4"}))
