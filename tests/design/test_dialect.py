import json
from pathlib import Path

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustsel._design import build_design

R = json.loads((Path(__file__).parents[1] / "reference" / "model_matrix.json").read_text())
OLD, NEW = pd.DataFrame(R["old"]), pd.DataFrame(R["new"])
TYPED = pd.DataFrame(R["typed"]).astype(
    {"f": pd.CategoricalDtype(["none", "w", "u", "v"]), "day": "datetime64[s]"}
)
TYPED["time"] = pd.to_datetime(TYPED["time"], utc=True)

# The new rows reach beyond the fitted ones on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::robustsel.ExtrapolationWarning")


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["formula"])
def test_matches_r(case):
    design = build_design(case["formula"], OLD, {})
    X, offset, _ = design.spec.new_rows(NEW[NEW.columns[::-1]])
    pairs = {"X": design.X, "y": design.Y[:, 0], "new": X, "offset": offset}
    for name, ours in pairs.items():
        np.testing.assert_allclose(ours, case[name], rtol=1e-8, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("case", R["arguments"], ids=lambda case: case["formula"])
def test_matches_r_in_arguments_types_and_ties(case):
    design = build_design(case["formula"], TYPED, {})
    np.testing.assert_allclose(design.X, case["X"], rtol=1e-8, atol=1e-8)
    some = design.spec.new_rows(TYPED[design.used][::-3])[0]
    np.testing.assert_allclose(some, design.X[::-3], atol=1e-12)


@pytest.mark.parametrize("case", R["gaps"], ids=lambda case: case["formula"])
def test_matches_r_with_gaps(case):
    X = build_design(case["formula"], pd.DataFrame(R["holed"]), {}).X
    np.testing.assert_allclose(X, case["X"], rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["formula"])
def test_new_rows_do_not_depend_on_each_other(case):
    spec = build_design(case["formula"], OLD, {}).spec
    np.testing.assert_allclose(spec.new_rows(NEW[2:3])[0], case["new"][2:3], rtol=1e-8, atol=1e-8)
    assert spec.new_rows(NEW[:0])[0].shape == (0, len(spec.column_names))


@pytest.mark.parametrize(
    "right",
    [
        "C(k)", "C(g, Sum)", "C(g, Treatment('v'))", "C(g, Treatment(reference=2))", "C(g, Poly)",
        "C(g, Helmert)", "C(g, Diff)", "C(g, levels=['w', 'u', 'v'])", "Q('a')", "(a + b)**2",
        "np.log(a)", "I(a**2)", "center(a)", "standardize(a)", "bs(a, df=5)", "cr(a, df=4)",
        "cc(a, df=4)", "cr(a, df=3, constraints='center')", "np.maximum(a, 3)",
    ],
)  # fmt: skip
def test_matches_patsy(right):
    ours = build_design(f"y ~ {right}", OLD, {}).X
    np.testing.assert_allclose(ours, patsy.dmatrix(right, OLD), atol=1e-10)


ATOMS = st.sampled_from([*"abgky.012", "-1", "1e400", "'u'", "TRUE", "NULL", "`a`", "typo", "c()"])
OPERATORS = st.sampled_from([*"+-*/:^>&|,", "%in%", "==", "%%"])
CALLS = st.sampled_from(
    [
        "",
        "I",
        "log",
        "poly",
        "bs",
        "ns",
        "scale",
        "factor",
        "C",
        "relevel",
        "offset",
        "cbind",
        "Q",
        "cut",
        "interaction",
        "ifelse",
        "pmax",
        "mean",
        "is.na",
        "cr",
        "c",
        "quantile",
    ]
)
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.tuples(inner, OPERATORS, inner).map(" ".join) | st.builds("{}({})".format, CALLS, inner)
    ),
    max_leaves=6,
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(
    st.text()
    | st.text("yag~+-*:^()[]`'., 1").map("y ~ {}".format)
    | st.builds("{} ~ {}".format, st.just("y") | EXPRESSIONS, EXPRESSIONS)
)
def test_any_text_gives_a_design_or_our_own_error(text):
    try:
        design = build_design(text, OLD, {})
    except ValueError as error:
        assert type(error).__module__ == "robustsel.exceptions", repr(error)
    else:
        assert design.X.shape == (design.used.sum(), len(design.spec.column_names))
        assert np.isfinite(design.X).all()
