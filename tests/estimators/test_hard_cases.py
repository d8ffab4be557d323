"""Awkward data gives the right fit, or a message that names the cause."""

import warnings

import numpy as np
import pytest
from regression_cases import CASES

import robustsel as rs

WIDE = {"p_above_n", "wide_dot"}


def mentions(text, truth):
    return not truth["mention"] or any(word in text for word in truth["mention"])


def assert_coefficients(fit, good, truth):
    """No slope's error may move the fit by more than twice what the fitted values are allowed."""
    allowed = 2 * truth.get("tol", 0.7 * truth["sigma"])
    assert set(truth["coef"]) <= set(fit.params.index)
    slopes = fit.params.drop(["Intercept", *truth.get("unidentified", [])])
    for name, slope in slopes.items():
        # A level's effect is a step of 1 in a column that is 1 in few rows.
        spread = good[name].std() if name in good else 0.5
        assert abs(slope - truth["coef"].get(name, 0.0)) * spread <= allowed, name


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_case(method, name, seed):
    formula, data, truth = CASES[name](seed)
    if truth.get("refused") or (name in WIDE and method is rs.ltsreg):
        with pytest.raises(ValueError, match="sparselts" if name in WIDE else truth["mention"][0]):
            method(formula, data)
        return
    before = data.copy()
    with warnings.catch_warnings(record=True, action="always") as given:
        fit = method(formula, data)
    assert data.equals(before)
    # With the default h, sparselts is sure of a quarter of bad rows only, and says so.
    beyond = fit.breakdown.margin < 0 and method is rs.sparselts
    expected = {truth.get("warning"), "BreakdownWarning" if beyond else None} - {None}
    assert {warning.category.__name__ for warning in given} == expected
    assert "newdata" in truth or mentions(str(fit.summary()), truth)

    flagged, good = fit.outliers.to_numpy(), np.ones(len(data), bool)
    good[truth["outliers"] + truth["either"] + truth["dropped"]] = False
    assert np.flatnonzero(fit.dropped).tolist() == sorted(truth["dropped"])
    assert flagged[truth["outliers"]].all()
    assert flagged[good].mean() <= truth.get("max_false", 0.04)
    errors = fit.fittedvalues.to_numpy() - truth["mean"]
    assert np.sqrt(np.mean(errors[good] ** 2)) <= truth.get("tol", 0.7 * truth["sigma"])
    for rows in truth.get("groups", []):
        assert np.sqrt(np.mean(errors[rows] ** 2)) <= 2 * truth["sigma"]
    assert set(truth.get("support", [])) <= set(fit.selected)
    assert_coefficients(fit, data[good], truth)
    assert (fit.scale == 0) == (truth["sigma"] == 0)
    if "same_as" in truth:
        original = method(*CASES[truth["same_as"]](seed)[:2])
        assert (original.outliers.to_numpy()[truth.get("order", ...)] == flagged).all()
        assert len(original.selected) == len(fit.selected)


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_prediction_cases(method):
    formula, data, truth = CASES["predict_new_level"]()
    with pytest.raises(ValueError, match=r"g .*unseen"):
        method(formula, data).predict(truth["newdata"])
    formula, data, truth = CASES["predict_reordered"]()
    predicted = method(formula, data).predict(truth["newdata"])
    assert predicted.index.equals(truth["newdata"].index)
    np.testing.assert_allclose(predicted, truth["new_mean"], atol=0.5)
