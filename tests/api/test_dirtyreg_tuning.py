"""What must not sway the tuning of dirtyreg."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import robustsel as rs


def two_effects(n=200):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(n, 5))).add_prefix("x")
    return data.assign(y=2 * data.x0 + data.x1 + rng.normal(size=n))


@pytest.mark.filterwarnings("ignore::robustsel.UnreliableLevelWarning")
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("level", ["a", "z"], ids=["reference", "other"])
def test_a_level_of_one_row_costs_no_effect(level, robust):
    data = two_effects().assign(g=[level, *np.resize(list("bcd"), 199)])
    data.loc[0, "y"] += 200
    fit = rs.dirtyreg("y ~ .", data, robust=robust)
    assert_allclose(fit.params[["x0", "x1"]], [2, 1], atol=0.25)


def test_many_rare_columns_leave_rows_to_score():
    rare = pd.DataFrame(np.eye(60)).add_prefix("rare")
    assert {"x0", "x1"} <= set(rs.dirtyreg("y ~ .", two_effects(60).join(rare)).selected)


def test_a_huge_effect_hides_no_other():
    data = two_effects()
    assert rs.dirtyreg("y ~ .", data.assign(y=data.y + 1e8 * data.x4)).selected == [
        "x0", "x1", "x4",
    ]  # fmt: skip


@pytest.mark.parametrize("lam", [None, (0.05, np.inf)], ids=str)
@pytest.mark.parametrize("groups", [None, {"g": ["x0", "x1", "x2", "x3"]}], ids=["alone", "group"])
def test_a_concave_fit_ignores_the_order_of_columns(lam, groups):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(30, 10)) + 3 * rng.normal(size=(30, 1)))
        data = data.add_prefix("x").assign(y=data.mean(axis=1) + rng.normal(size=30))
        one, other = (
            rs.dirtyreg("y ~ .", frame, lam=lam, groups=groups)
            for frame in (data, data.iloc[:, ::-1])
        )
        assert_allclose(one.fittedvalues, other.fittedvalues, atol=1e-5)


@pytest.mark.parametrize("fit", [rs.dirtyreg, rs.dantzig])
def test_the_sign_of_the_response_changes_only_signs(fit):
    wine = load_wine(as_frame=True).data
    assert_allclose(fit("alcohol ~ .", wine).params, -fit("I(-alcohol) ~ .", wine).params)


def test_mirrored_rows_have_an_order_too():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(40, 8))).add_prefix("x")
    data = pd.concat([data, -data], ignore_index=True)
    data["y"] = np.argsort(np.argsort(data.x0 + rng.normal(size=80))) >= 40
    one, other = (rs.dirtyreg("y ~ .", frame.astype(float)) for frame in (data, data[::-1]))
    assert_allclose(one.path.criterion, other.path.criterion)
