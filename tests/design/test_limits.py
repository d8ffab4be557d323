import cProfile
import pstats
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import robustsel as rs
from robustsel._design import build_design


def numbers(n, p):
    values = np.random.default_rng(0).uniform(1, 2, size=(n, p + 1))
    return pd.DataFrame(values, columns=["y", *(f"x{j}" for j in range(p))])


def joined(template, p, operator=" + "):
    return "y ~ " + operator.join(map(template.format, range(p)))


def calls(formula, frame):
    """Count function calls, which unlike seconds do not depend on the machine's load."""
    with cProfile.Profile() as profile:
        build_design(formula, frame, {}).spec.new_rows(frame)
    return pstats.Stats(profile).total_calls


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_very_wide_designs():
    frame = numbers(60, 22_000)
    values = frame.to_numpy()
    np.testing.assert_array_equal(build_design("y ~ .", frame, {}).X[:, 1:], values[:, 1:])
    typed = build_design(joined("x{}", 20_000), frame, {})
    np.testing.assert_array_equal(typed.X[:, 1:], values[:, 1:20_001])


@pytest.mark.parametrize("template", [".", "g * h * .", "x{}", "log(x{})", "x0:x{}", "g:x{}"])
def test_work_is_linear_in_the_terms(template):
    counts = []
    for p in (100, 400):
        frame = numbers(8, p).assign(g=list("ab") * 4, h=list("aabb") * 2)
        counts.append(calls(joined(template, p if "{" in template else 1), frame))
    assert counts[1] < 4.2 * counts[0]


def test_a_tall_design_holds_one_copy_of_the_numbers():
    frame = numbers(1_000_000, 10)
    assert peak_bytes(lambda: build_design("y ~ .", frame, {})) < 1.5 * 8 * frame.size


@pytest.mark.parametrize(
    ("formula", "n", "p", "message"),
    [
        ("y ~ .^3", 20, 5000, r"20,833,337,500 columns.* GB"),
        ("y ~ .^2", 5000, 500, r"125,250 columns.* 5\.0 GB"),
        ("y ~ .:.", 20, 5000, "GB"),
        ("y ~ .^1000000", 20, 100, "GB"),
        ("y ~ .^18", 20, 18, "lower order"),
        (joined("x{}", 40, "*"), 20, 40, "GB"),
        (joined("x{}", 18, "*"), 20, 18, "lower order"),
        ("y ~ factor(x0):factor(x1)", 2000, 2, "GB"),
        ("y ~ factor(x0)", 30_000, 1, r"7\.2 GB"),
        ("y ~ bs(x0, df = 20000)", 30_000, 1, "1,000 inner knots"),
        ("y ~ poly(x0, 1e9)", 20, 1, "1 to 100"),
        ("y ~ " + "(" * 5000 + "x0" + ")" * 5000, 20, 1, "60 levels"),
        ("y ~ " + "-" * 5000 + "x0", 20, 1, "60 levels"),
        ("y ~ x0" + ".abs()" * 5000, 20, 1, "60 levels"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_limits_are_refused_before_anything_is_built(formula, n, p, message):
    frame = numbers(n, p)

    def refuse():
        with pytest.raises(rs.FormulaError, match=message):
            build_design(formula, frame, {})

    assert peak_bytes(refuse) < 20e6
