"""A formula never silently means something other than what its writer sees."""

import datetime
import functools
import pickle
import types
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats

import robustsel as rs
from robustsel._design import build_design


def design(formula, data, env=None, **options):
    return build_design(formula, data, env or {}, **options)


@pytest.mark.parametrize("cap", [(0, 10), (5, 15), (5, 10), (0, 3)])
@pytest.mark.parametrize(
    "term", ["ns(x, 3)", "bs(x, df=5)", "ns(x, knots=quantile(x, c(0.3, 0.7)))", "bs(x, 12)"]
)
def test_a_spline_on_capped_data_can_follow_a_line(term, cap):
    x = np.linspace(0, 15, 300).clip(*cap)
    built, new = design(f"y ~ {term}", {"y": 2 * x, "x": x}), np.linspace(*cap, 7)
    coefficients = np.linalg.lstsq(built.X, 2 * x, rcond=None)[0]
    np.testing.assert_allclose(
        built.spec.new_rows({"x": new})[0] @ coefficients, 2 * new, atol=1e-8
    )


def test_a_b_spline_warns_beyond_its_boundary(data):
    fit = rs.ltsreg("y ~ bs(dose, df=4) + smoker", data)
    with pytest.warns(rs.ExtrapolationWarning, match=r"bs\(dose.*40 rows") as given:
        fit.predict(data.assign(dose=50))
    assert given[0].filename == __file__
    notes = design("y ~ bs(dose, Boundary.knots=c(3, 8))", data).notes
    assert [note.warning for note in notes] == ["ExtrapolationWarning"]


def filled(x):
    return x.fillna(x.mean())


@pytest.mark.parametrize(
    "term",
    [
        "scipy.stats.zscore(dose)", "I(dose.rank())", "pd.qcut(dose, 3)", "pd.cut(dose, 3)",
        "dose.groupby(site).transform('mean')", "np.cumsum(dose)", "dose.diff()", "I(1:40)",
        "I(dose %in% (dose + 1))", "offset(dose.rank())", "scale(dose.rank())", "np.arange(40)",
        "I(dose * np.random.rand(40))", "site.map(site.value_counts())", "filled(holed)",
    ],
)  # fmt: skip
def test_a_term_that_reads_other_rows_is_refused_for_new_data(data, term):
    data["holed"] = data.dose.mask(data.index == 17)
    built = design(f"y ~ dose + {term}", data, {"scipy": scipy, "pd": pd, "filled": filled})
    for rows in (data[17:18], data[:9]):
        with pytest.raises(rs.FormulaError, match="depends on the other rows"):
            built.spec.new_rows(rows)
    if "40" not in term:
        np.testing.assert_array_equal(built.spec.new_rows(data)[0][built.used], built.X)


def test_a_fit_of_format_1_remembers_no_trial_and_still_refuses_a_rank(data):
    spec = design("y ~ dose.rank()", data).spec
    spec.memory.clear()
    for rows in (data[:1], data[:9]):
        with pytest.raises(rs.FormulaError, match="depends on the other rows"):
            spec.new_rows(rows)


def test_dependence_that_only_new_data_shows_is_refused(data):
    built = design("y ~ filled(dose)", data, {"filled": filled})
    np.testing.assert_array_equal(built.spec.new_rows(data[:5])[0], built.X[:5])
    with pytest.raises(rs.FormulaError, match=r"filled\(dose\) depends"):
        built.spec.new_rows(data.assign(dose=data.dose.mask(data.index == 17)))


@pytest.mark.parametrize(
    "term",
    [
        "np.where(dose > 5, dose, 0)", "site.str.len()", "pd.cut(dose, [0, 5, 11])",
        "np.clip(dose, dose.quantile(0.1), max(dose))", "scipy.special.expit(dose)",
        "I(dose - dose[smoker].median())", "np.digitize(dose, np.linspace(0, 10, 4))",
        "pd.cut(dose, dose.quantile([0, 0.5, 1]), include_lowest=True)",
        "np.column_stack([dose, income])", "site.isin(['North'])", "income.astype('str').str.len()",
    ],
)  # fmt: skip
def test_a_term_that_goes_row_by_row_predicts(data, term):
    built = design(f"y ~ {term}", data, {"scipy": scipy, "pd": pd})
    for rows in ([7], [9, 2, 2]):
        np.testing.assert_allclose(built.spec.new_rows(data.iloc[rows])[0], built.X[rows])


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_the_callers_data_is_fixed_at_the_fit_and_saved(data, kind):
    lookup = kind({"North": 1.0, "South": 2.0, "Zürich": 4.0})
    settings, options = {"power": 2, "password": "hunter2"}, types.SimpleNamespace(cap=5)
    fit = rs.ltsreg(
        "y ~ site.map(lookup) + I(dose^settings['power']) + pmin(dose, options.cap)", data
    )
    lookup["North"] = settings["power"] = options.cap = 9
    saved = pickle.dumps(fit)
    assert b"hunter2" not in saved
    for each in (fit, pickle.loads(saved)):
        np.testing.assert_allclose(each.predict(data), fit.fittedvalues)


def test_a_function_whose_data_changed_is_refused(data):
    lookup = {"North": 1.0, "South": 2.0, "Zürich": 4.0}
    built = design("y ~ score(site)", data, {"score": lambda site: site.map(lookup)})
    lookup["South"] = 9.0
    with pytest.raises(rs.FormulaError, match=r"score\(site\) no longer gives"):
        built.spec.new_rows(data[:1])


@pytest.mark.parametrize(
    "own", [lambda x: x / 10, functools.partial(np.multiply, 0.1), np.vectorize(lambda x: x / 10)]
)
def test_the_callers_function_wins_over_ours(data, own):
    built = design("y ~ scale(dose)", data, {"scale": own})
    np.testing.assert_allclose(built.spec.new_rows(data[:3])[0][:, 1], data.dose[:3] / 10)


def test_an_import_of_a_namesake_changes_nothing(data):
    formula = "y ~ I(dose / var(dose)) + poly(income, 2) + scale(dose)"
    env = {"var": np.var, "poly": np.poly, "scale": 3}
    np.testing.assert_array_equal(design(formula, data, env).X, design(formula, data).X)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("income == 1 | 2", "whole condition"),
        ("site == 'North' | 'South'", "whole condition"),
        ("smoker & income", "whole condition"),
        ("income == c(1, 2)", "%in%"),
        ("day > 2020", "date or time with a number"),
        ("dose > mean(dose, income)", "trim"),
        ("dose > median(dose, income)", "na.rm"),
        ("dose > sd(dose, 0.5)", "na.rm"),
        ("dose > mad(dose, low=TRUE)", "no argument low"),
        ("poly(dose, 1, TRUE) > 0", "name any other"),
        ("scale(dose, income) > 0", "one number for each column"),
    ],
)
def test_a_condition_that_cannot_mean_what_it_says_is_refused(data, expression, message):
    with pytest.raises(rs.FormulaError, match=message):
        design("y ~ dose", data.assign(day=datetime.date(2020, 1, 1)), subset=expression)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("abs(d) * 10 == 1", [0, 1]),
        ("d.between(0.1, 0.3)", [0, 2, 3]),
        ("cut(d, c(0, 0.1, 1), FALSE) == 1", [0]),
        ("id %% 2 == 1", [1, 3]),
        ("id - 1152921504606846976 > 1", [2, 3]),
        ("id == max(id)", [3]),
        ("k.astype('str') == '1'", [1]),
        ("s != 'B'", [0, 3]),
        ("s == ' B'", [1, 2]),
        ("day == '2020-01-02'", [1]),
        ("month != '2020-02' & month %in% c('2020-02', '2020-03')", [2]),
        ("as.numeric(d) == 0.1", [0]),
    ],
)
def test_arithmetic_and_methods_see_the_users_values(condition, rows):
    frame = pd.DataFrame(
        {
            "y": 1.0,
            "d": np.float32([0.1, -0.1, 0.3, 0.2]),
            "id": 2**60 + np.arange(4),
            "k": range(4),
            "month": pd.period_range("2020-01", periods=4, freq="M"),
            "s": pd.Categorical(["A", "B ", " B", "C"]),
            "day": pd.date_range("2020-01-01", periods=4).date,
        }
    )
    assert np.flatnonzero(design("y ~ 1", frame, subset=condition).used).tolist() == rows


def test_integers_of_any_size_stay_distinct():
    ids, y = [2**100, 2**100 + 1, None] * 2, np.arange(6.0)
    for table in (
        pl.DataFrame({"y": y, "id": pl.Series(ids, dtype=pl.Int128)}),
        {"y": y, "id": ids},
    ):
        assert design("y ~ factor(id)", table).factors["factor(id)"][0] == (*ids[:2],)


def test_large_ids_are_distinct_tasks(data):
    data["id"] = 2**60 + data.index % 2
    fit = rs.dirtyreg("y ~ dose", data, task="id")
    assert fit.params.columns.tolist() == [2**60, 2**60 + 1]
    np.testing.assert_allclose(fit.predict(data), fit.fittedvalues)


@pytest.mark.parametrize(("fitted", "new"), [("f4", "f8"), ("f8", "f4")])
def test_a_level_is_the_same_in_either_precision(fitted, new):
    frame = pd.DataFrame({"y": 1.0, "x": [0.1, 1 / 3, 0.7] * 2})
    built = design("y ~ factor(x) + I(x > 0.1)", frame.astype(fitted))
    assert built.spec.column_names[2] == "factor(x)[T.0.7]"
    for rows in (frame.astype(new), frame.astype(fitted).astype(new)):
        np.testing.assert_array_equal(built.spec.new_rows(rows)[0], built.X)


def test_new_data_takes_the_fitted_order_and_zone(data):
    frame = data.astype({"site": pd.CategoricalDtype(["Zürich", "North", "South"], ordered=True)})
    frame["t"] = pd.date_range("2020-01-01", periods=40, freq="h", tz="Asia/Tokyo")
    built = design("y ~ I(site > 'North') + I(site.cat.codes) + I(t.dt.hour)", frame)
    new = data.assign(t=frame.t.dt.tz_convert("UTC"))
    np.testing.assert_array_equal(built.spec.new_rows(new[5:7])[0], built.X[5:7])


def test_a_mostly_blank_column_is_refused_under_a_dot_and_announced_by_name(data):
    data["lab"] = data.dose.where(data.index < 8) ** 2
    with pytest.raises(rs.DataError, match=r"lab is blank in 32 of 40 rows.*'- lab'"):
        design("y ~ .", data)
    for formula in ("y ~ . + lab", "lab ~ dose"):
        (note,) = design(formula, data).notes
        assert note.warning == "MissingRowsWarning" and "lab (32)" in note.text
    assert design("y ~ . - lab", data.reindex(range(200))).notes[0].warning is None


@pytest.mark.parametrize("place", [0, 17, 40])
@pytest.mark.parametrize("label", ["Total", "Germany"])
@pytest.mark.parametrize("subset", [None, "site != 'North'"])
def test_a_totals_row_is_found_anywhere(data, place, label, subset):
    data = data.drop(columns="smoker").assign(dose=data.dose.mask(data.index == 3))
    total = pd.DataFrame([{**data.sum(numeric_only=True), "site": label}], ["sum"])
    frame = pd.concat([data[:place], total, data[place:]])
    with pytest.raises(rs.DataError, match=r"ow sum,? holds the totals of y"):
        design("y ~ .", frame, subset=subset)
    assert design("y ~ .", frame, subset=f"site != '{label}'").used.sum() == 39


def test_subtotals_are_found_by_their_label(data):
    subtotals = data.groupby("smoker", as_index=False).y.sum().assign(site="All sites")
    with pytest.raises(rs.DataError, match="'All sites' of site"):
        design("y ~ site + smoker", pd.concat([subtotals, data]))
    assert design("y ~ site", data.replace({"North": "All sites"})).used.all()


def test_a_lazy_frame_is_told_how_to_load(data):
    with pytest.raises(rs.DataError, match=r"dask DataFrame.*compute\(\)"):
        design("y ~ .", dd.from_pandas(data, npartitions=2))
    with pytest.raises(rs.DataError, match=r"polars LazyFrame.*collect\(\)"):
        design("y ~ .", pl.from_pandas(data).lazy())


@pytest.mark.parametrize("fitter", [rs.pmreg, rs.ltsreg, rs.sparselts])
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ dose + rare * smoker"])
@pytest.mark.parametrize("shifts", [[30], [30, -30], [20, 40, 60, -30], [9, 9, 9]])
def test_an_indicator_is_the_same_as_numbers_and_as_a_boolean(data, fitter, formula, shifts):
    data["rare"] = data.index < len(shifts)
    data.loc[data.rare, "y"] += shifts
    outcomes = []
    for dtype in (bool, int):
        with warnings.catch_warnings(record=True, action="always") as given:
            fit = fitter(formula, data.astype({"rare": dtype, "smoker": dtype}))
        outcomes.append((str(fit.summary()), [str(each.message) for each in given], fit.breakdown))
    assert outcomes[0] == outcomes[1]
