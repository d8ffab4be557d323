"""Bad options are refused by name."""

import numpy as np
import pytest

import robustsel as rs

HBK = rs.datasets.load("hbk")
SHARED = [
    ("h", 0.3), ("h", 10), ("h", 76), ("h", 1.5), ("h", "half"), ("h", True), ("missing", "fill"),
    ("standardize", "yes"), ("rng", -1), ("rng", 1.5), ("n_jobs", 0), ("progress", "bar"),
    ("weights", -np.ones(75)), ("weights", np.ones(3)), ("subset", [True, False]),
]  # fmt: skip
PENALISED = [("lam", -1), ("lam", np.nan), ("lam", [1, 2]), ("criterion", "aic"), ("keep", "X9")]
OWN = [("mu", 0), ("mu", np.inf), ("start", "ols"), ("adaptive", 1), ("refit", 1)]
OWN += [("l1_ratio", 1.5), ("l1_ratio", 0), ("noise", "t")]


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [(rs.ltsreg, *bad) for bad in SHARED]
    + [(rs.sparselts, *bad) for bad in SHARED + PENALISED]
    + [(rs.pmreg, *bad) for bad in SHARED + PENALISED + OWN],
)
def test_bad_option(method, option, value):
    with pytest.raises(ValueError, match=rf"\b{option}\b"):
        method("Y ~ .", HBK, **{option: value})


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
@pytest.mark.parametrize(
    ("formula", "rows", "cause"),
    [
        ("~ .", 75, "one response"),
        ("cbind(Y, X1) ~ .", 75, "one response"),
        ("Y ~ 0", 75, "no terms"),
        ("Y ~ 1", 2, "at least 3"),
    ],
)
def test_a_model_that_cannot_be_fitted(method, formula, rows, cause):
    with pytest.raises(ValueError, match=cause):
        method(formula, HBK[:rows])


def test_h_is_a_count_or_a_share_rounded_down():
    assert rs.ltsreg("Y ~ .", HBK, h=57).raw.subset.sum() == 57
    assert rs.ltsreg("Y ~ .", HBK, h=0.75).raw.subset.sum() == 56


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_a_location_model_and_one_through_the_origin(method):
    location = method("Y ~ 1", HBK)
    assert location.params["Intercept"] == pytest.approx(HBK.Y[10:].mean())
    line = HBK.assign(Y=HBK.Y + 2 * HBK.X1)
    assert method("Y ~ X1 - 1", line).params.to_dict() == {"X1": pytest.approx(2, abs=0.1)}
