"""The factors after a formula's bar, and factors too large to be terms."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import robustsel as rs
from robustsel._design import build_design

DATA = pd.DataFrame(
    {
        "y": np.sin(np.arange(12.0)),
        "x": np.cos(np.arange(12.0)),
        "g": list("uvw") * 4,
        "unit": list("aaabbbcccddd"),
        "day": pd.to_datetime(["2020-01-01", "2020-01-02"] * 6),
    }
)


def absorbing(formula, data=DATA):
    return build_design(formula, data, {}, absorb=True)


def test_a_dot_skips_the_factors_and_terms_are_coded_as_beside_an_intercept():
    design = absorbing("y ~ . | unit + day")
    assert design.spec.column_names == ("x", "g[T.v]", "g[T.w]")
    (unit, codes), (day, _) = design.absorbed
    assert unit.levels.take(codes).tolist() == DATA["unit"].tolist()
    assert (day.name, len(day.levels)) == ("day", 2)


@pytest.mark.parametrize("operator", "^:")
def test_combinations_are_one_factor(operator):
    design = absorbing(f"y ~ x | unit{operator}g", DATA[1:])
    ((cell, codes),) = design.absorbed
    assert cell.levels.take(codes).tolist() == list(zip(DATA.unit, DATA.g, strict=True))[1:]
    assert cell.new_codes(DATA[:0:-1], design.spec).tolist() == codes[::-1].tolist()
    with pytest.raises(rs.DataError, match=r"unit\^g .* not seen: \('a', 'u'\)"):
        cell.new_codes(DATA, design.spec)


def test_a_gap_in_a_factor_leaves_its_row_out():
    design = absorbing("y ~ x | unit", DATA.assign(unit=DATA["unit"].mask(DATA.index == 4)))
    assert np.flatnonzero(~design.used).tolist() == [4]
    assert "unit" in design.notes[0].text


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x | unit | g", "only one"),
        ("y ~ x | unit[x]", "Varying slopes"),
        ("y ~ x | .", "cannot follow"),
        ("y ~ x | unit * g", "cannot follow"),
        ("y ~ x | unti", "unit"),
    ],
)
def test_what_cannot_be_absorbed_is_refused(formula, message):
    with pytest.raises(rs.FormulaError, match=message):
        absorbing(formula)


def test_a_factor_in_the_index_is_pointed_out():
    with pytest.raises(rs.FormulaError, match="reset_index"):
        absorbing("y ~ x | unit", DATA.set_index(["unit", "day"]))


@pytest.mark.parametrize("fit", [rs.dirtyreg, rs.dantzig])
def test_other_fits_refuse_the_bar(fit):
    with pytest.raises(rs.FormulaError, match="pmreg, ltsreg and sparselts can"):
        fit("y ~ x | unit", DATA)


@pytest.mark.parametrize("fit", [rs.pmreg, rs.ltsreg, rs.sparselts, rs.dirtyreg, rs.dantzig])
@pytest.mark.parametrize("levels", [500, 20_000])
def test_a_large_factor_is_refused_before_its_columns_are_built(fit, levels):
    rows = np.arange(50_000)
    data = pd.DataFrame({"y": np.sin(rows), "x": np.cos(rows), "firm id": rows % levels})
    tracemalloc.start()
    with pytest.raises(rs.FormulaError, match=r"y ~ x \| `firm id`"):
        fit("y ~ x + factor(`firm id`)", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_a_moderate_factor_is_still_a_term():
    rows = np.arange(2000)
    design = build_design("y ~ factor(g)", {"y": np.sin(rows), "g": rows % 400}, {})
    assert design.X.shape == (2000, 400)
