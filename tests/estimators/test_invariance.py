"""Units, the order of rows and columns, and the reference level change nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustsel as rs

pytestmark = pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
quick = settings(max_examples=20, derandomize=True, deadline=None)
seeds = st.integers(0, 10**6)
fits = st.sampled_from(
    [(rs.pmreg, 4), (rs.pmreg, 90), (rs.ltsreg, 4), (rs.sparselts, 4), (rs.sparselts, 90)]
)


def borderline_data(seed, p):
    """Heavy tails and weak effects, so that many decisions are close."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(70, p))).add_prefix("x")
    data["g"] = rng.permutation(np.resize(list("abc"), 70))
    effects = 2 * data.x0 + 0.4 * data.x1 + 0.8 * (data.g == "b")
    return data.assign(y=effects + rng.standard_t(2, 70))


def assert_same(one, other, unit=1.0, shift=0.0):
    assert one.outliers.equals(other.outliers.sort_index())
    assert set(one.selected) == set(other.selected)
    restored = (other.fittedvalues.sort_index() - shift) / unit
    np.testing.assert_allclose(restored, one.fittedvalues, atol=1e-4)


@quick
@given(seeds, fits, st.integers(-8, 12), st.integers(-8, 12), st.sampled_from([0, 1e6]))
def test_units_and_origins(seed, fit, x_power, y_power, origin):
    method, p = fit
    data, unit = borderline_data(seed, p), 10.0**y_power
    other = data.assign(x0=(data.x0 + origin) * 10.0**x_power, y=(data.y + origin) * unit)
    assert_same(method("y ~ .", data), method("y ~ .", other), unit, origin * unit)


@quick
@given(seeds, fits)
def test_row_order(seed, fit):
    method, p = fit
    data = borderline_data(seed, p).round({"y": 1})
    assert_same(method("y ~ .", data), method("y ~ .", data.sample(frac=1, random_state=seed)))


@quick
@given(seeds, fits)
def test_column_order(seed, fit):
    method, p = fit
    data = borderline_data(seed, p)
    shuffled = data.sample(frac=1, axis=1, random_state=seed)
    assert_same(method("y ~ .", data), method("y ~ .", shuffled))


@quick
@given(seeds, fits, st.permutations("abc"), st.sampled_from(["y ~ .", "y ~ . + x0:g"]))
def test_reference_level(seed, fit, levels, formula):
    method, p = fit
    data = borderline_data(seed, p)
    recoded = data.assign(g=pd.Categorical(data.g, levels))
    assert_same(method(formula, data), method(formula, recoded))


@quick
@given(seeds, fits, st.sampled_from([1e-6, 1e6]))
def test_the_unit_of_the_weights(seed, fit, unit):
    method, p = fit
    data, weights = borderline_data(seed, p), np.random.default_rng(seed).uniform(0.2, 5, 70)
    one, other = (
        method("y ~ .", data, weights=weights),
        method("y ~ .", data, weights=weights * unit),
    )
    assert_same(one, other)
    assert other.scale == pytest.approx(one.scale * np.sqrt(unit))
