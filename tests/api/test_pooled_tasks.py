"""Tasks that borrow strength from each other."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import robustsel as rs


def schools(seed=0, count=30, size=12, scatter=0.1):
    """Pupils in schools, with a slope that varies, one that does not, and a school's own trait."""
    rng = np.random.default_rng(seed)
    school = np.arange(count).repeat(size)
    data = pd.DataFrame(rng.normal(size=(len(school), 3)), columns=["x", "weak", "noise"])
    level, slope, trait = rng.normal(size=(3, count))[:, school]
    mean = 0.5 * level + (1 + scatter * slope) * data.x + 0.3 * data.weak + trait
    return data.assign(school=school, trait=trait, y=mean + rng.normal(size=len(school))), mean


def test_kept_terms_give_the_mixed_model_of_statsmodels():
    data, _ = schools(count=60, scatter=0.6)
    fit = rs.dirtyreg("y ~ x + trait", data, task="school", keep=".", robust=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = smf.mixedlm("y ~ x + trait", data, groups="school", re_formula="x").fit()
    assert_allclose(fit.common, peer.fe_params, atol=0.005)
    assert_allclose(fit.fittedvalues, peer.fittedvalues, atol=0.06)


@pytest.mark.parametrize("scatter", [0, 0.5])
def test_pooling_beats_a_common_slope_and_separate_ones(scatter):
    errors = []
    for seed in range(3):
        data, mean = schools(seed, scatter=scatter)
        fits = (
            rs.dirtyreg("y ~ .", data, task="school"),
            rs.dirtyreg("y ~ . - trait", data, task="school", pool=False),
            smf.ols("y ~ x + weak + noise + C(school)", data).fit(),
        )
        errors.append([np.mean((fit.fittedvalues - mean) ** 2) for fit in fits])
        assert {"x", "weak", "trait"} <= set(fits[0].shared)
    pooled, *others = np.mean(errors, axis=0)
    assert pooled < min(others)


def test_a_new_task_is_predicted_from_the_common_coefficients(tmp_path):
    data, _ = schools()
    fit, new = rs.dirtyreg("y ~ .", data, task="school"), data[:4].assign(school=[0, 99, None, "0"])
    fit.save(tmp_path / "fit", data=False)
    values = new.assign(Intercept=1.0)[fit.common.index]
    own, common = values @ fit.params[0], values @ fit.common
    for each in (fit, rs.load(tmp_path / "fit")):
        assert_allclose(each.predict(new), [own[0], common[1], np.nan, own[3]])
        assert each.common.equals(fit.common)
    assert "in common" in str(fit.summary())
    assert_allclose(fit.sparse + fit.grouped, fit.params[1:])
    assert_allclose(fit.at(fit.path.chosen).params, fit.params)
    assert_allclose(fit.path.params.loc[fit.path.chosen], fit.penalized_params.T.stack(), atol=1e-5)


@pytest.mark.filterwarnings("ignore::robustsel.BreakdownWarning")
@pytest.mark.parametrize("robust", ["auto", True, False])
def test_tasks_of_one_or_two_rows_are_pooled(robust):
    data, _ = schools(count=20)
    data.loc[:5, "school"] = [100, 101, 102, 102, 103, 103]
    fit = rs.dirtyreg("y ~ x + weak", data, task="school", robust=robust)
    assert_allclose(fit.params.loc["x"], 1, atol=0.6)
    with pytest.raises(ValueError, match="pool=True"):
        rs.dirtyreg("y ~ x + weak", data, task="school", pool=False)


def test_units_origins_and_order_change_nothing():
    data, _ = schools(scatter=0.5)
    data["g"] = np.random.default_rng(0).choice(list("abc"), len(data))
    data["y"] += data.g == "a"
    other = data.assign(x=data.x * 1e6 + 1e7, y=data.y * 1e-5, g=data.g.replace("a", "z"))
    one, two = (
        rs.dirtyreg("y ~ .", frame, task="school", robust=False) for frame in (data, other[::-1])
    )
    assert_allclose(two.fittedvalues.sort_index() * 1e5, one.fittedvalues, atol=1e-4)


@pytest.mark.parametrize("noise", [0, 1e-6])
def test_tasks_without_noise_are_not_shrunk(noise):
    data, _ = schools(count=8)
    data["y"] = 1e3 * data.school + (1 + data.school) * data.x + noise * data.noise
    fit = rs.dirtyreg("y ~ x + weak", data, task="school")
    assert_allclose(fit.params.loc["x"], 1 + np.arange(8), atol=1e-5)
    assert_allclose(rs.dirtyreg("y ~ x", data.assign(y=3), task="school").common, [3, 0])


def test_one_odd_row_of_many_tasks_is_not_said_to_drive_the_fit():
    data, _ = schools(count=40, size=10)
    data["y"] = data.x + data.noise * np.where(data.school == 0, 0.1, 1) + 3 * (data.index == 0)
    assert not any(n.warning for n in rs.dirtyreg("y ~ x", data, task="school", robust=False).notes)


@pytest.mark.parametrize("size", [6, 30])
def test_wild_rows_are_left_out_of_small_and_large_tasks(size):
    data, mean = schools(size=size)
    bad = np.random.default_rng(1).random(len(data)) < 0.1
    spoilt = data.assign(x=data.x + 8 * bad, y=data.y - 8 * bad)
    clean, fit = (rs.dirtyreg("y ~ .", frame, task="school") for frame in (data, spoilt))
    assert not clean.outliers.any()
    assert fit.outliers[bad].all()
    assert np.std(fit.predict(data) - mean) < 1.3 * np.std(clean.fittedvalues - mean)


def test_noisy_small_tasks_keep_their_rows():
    data, _ = schools(count=10, size=14)
    data["y"] = np.where(data.school < 2, 15, 1) * (3 + data.x + data.noise)
    assert rs.dirtyreg("y ~ x", data, task="school").outliers.mean() < 0.02
