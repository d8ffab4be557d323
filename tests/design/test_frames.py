from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustsel as rs
from robustsel._design import build_design


def design(formula, data, **options):
    return build_design(formula, data, {}, **options)


CONTAINERS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda d: d.astype(object),
    "narrow": lambda d: d.astype({"dose": "float32", "income": "uint16"}),
    "half": lambda d: d.astype({"dose": "float16"}),
    "big-endian": lambda d: d.astype({"dose": ">f8"}),
    "sparse": lambda d: d.astype({"dose": pd.SparseDtype(float), "smoker": "Sparse[bool]"}),
    "decimal": lambda d: d.assign(dose=d.dose.map(Decimal)),
    "categorical": lambda d: d.astype({"site": "category", "smoker": "category"}),
    "unused level": lambda d: d.astype(
        {"site": pd.CategoricalDtype(["East", "North", "South", "Zürich"], ordered=True)}
    ),
    "dict": lambda d: {name: column.to_numpy() for name, column in d.items()},
    "lists": lambda d: d.to_dict("list"),
    "records": lambda d: d.to_records(index=False),
    "polars": pl.from_pandas,
    "polars categorical": lambda d: pl.from_pandas(d).cast({"site": pl.Categorical}),
    "arrow table": pa.Table.from_pandas,
    "repeated labels": lambda d: d.set_axis(["a"] * len(d)),
    "multi-index": lambda d: d.set_index([d.site.to_numpy(), d.index[::-1]]),
}


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_every_container_gives_the_same_design(data, kind, gaps):
    if gaps:
        data.loc[3, "dose"] = data.loc[7, "site"] = np.nan
    if kind == "polars categorical":  # its levels follow the order of appearance or of the text
        data = data.sort_values("site", ignore_index=True)
    formula = "y ~ . + log(income) + dose:site + I(dose > 5 & site == 'North')"
    plain, other = design(formula, data), design(formula, CONTAINERS[kind](data))
    assert other.spec.column_names == plain.spec.column_names
    assert other.used.sum() == len(data) - 2 * gaps
    np.testing.assert_array_equal(other.X, plain.X)
    np.testing.assert_array_equal(other.Y, plain.Y)
    np.testing.assert_array_equal(
        plain.spec.new_rows(CONTAINERS[kind](data))[0][plain.used], plain.X
    )


def test_declared_order_sets_the_reference_and_comparisons(data):
    order = ["Zürich", "North", "South"]
    enum = pl.from_pandas(data).cast({"site": pl.Enum(order)})
    assert design("y ~ site", enum).spec.column_names[1:] == ("site[T.North]", "site[T.South]")
    ordered = data.astype({"site": pd.CategoricalDtype(order, ordered=True)})
    assert (design("y ~ I(site > 'North')", ordered).X[:, 1] == (data.site == "South")).all()


def test_odd_names_are_shown_as_given_and_never_run():
    names = [
        "a b",
        "größe",
        "class",
        7,
        "TRUE",
        "1/0",
        "a:b",
        "log(y)",
        "`",
        "np",
        "C",
        "",
        ("t", 1),
    ]
    values = np.random.default_rng(0).normal(size=(30, len(names) + 2))
    frame = pd.DataFrame(values, columns=pd.Index([*names, "Intercept", "y"], tupleize_cols=False))
    for table in (frame, frame.astype(object)):
        built = design("y ~ .", table)
        assert built.spec.column_names == ("Intercept", *map(str, names), "`Intercept`")
        np.testing.assert_array_equal(built.X[:, 1:], values[:, :-1])
        np.testing.assert_array_equal(built.spec.new_rows(table.iloc[:, ::-1])[0], built.X)
    assert design("y ~ `7` + `1/0` + Q('a b') + class", frame).X[0, 1:].tolist() == [
        *values[0, [3, 5, 0, 2]]
    ]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda d: d.dose.astype(str), "z looks numeric"),
        (lambda d: d.dose.astype(object).mask(d.index == 4, "?"), r"z looks.*'\?' in row 4"),
        (lambda d: d.dose.astype(object).mask(d.index > 12, "<LOD"), "z looks.*LOD"),
        (lambda d: d.dose.map("{}%".format), "z looks numeric"),
        (lambda d: d.dose.map("{} mg".format), "z looks numeric"),
        (lambda d: d.income.map("${:,}".format), "z looks numeric"),
        (lambda d: [f"patient {k}" for k in d.index], "z has 40 different.*'- z'"),
        (lambda d: pd.Categorical(d.index), "z has 40 different"),
        (lambda d: pd.to_datetime(d.index % 3, unit="D"), "z holds dates.*'- z'"),
        (lambda d: pd.to_datetime(d.index % 3, unit="D", utc=True), "z holds dates"),
        (lambda d: pd.to_datetime(d.index % 3, unit="D").date, "z holds dates"),
        (lambda d: pd.to_datetime(d.index % 3, unit="D").to_period("D"), "z holds dates"),
        (lambda d: pd.to_timedelta(d.index % 3, unit="D"), "z holds dates"),
        (lambda d: ["2020-01-02", "2020-01-03"] * 20, "z holds dates"),
        (lambda d: ["1/2/20", "3 Jan 2020"] * 20, "z holds dates"),
        (lambda d: d.dose + 1j, "z holds complex"),
        (lambda d: [[1, 2]] * 40, "z holds lists"),
        (lambda d: d.dose.mask(d.index == 6, -np.inf), "z is infinite in row 6"),
        (lambda d: np.nan, "Leave out z"),
        (lambda d: None, "Leave out z"),
    ],
)
def test_unusable_columns_are_named_and_can_be_left_out(data, column, message):
    frame = data.assign(z=column(data))
    with pytest.raises(rs.DataError, match=message):
        design("y ~ .", frame)
    np.testing.assert_array_equal(design("y ~ . - z", frame).X, design("y ~ .", data).X)


@pytest.mark.parametrize(
    "levels",
    [("AA", "Aa", "aa"), ("AaBb", "aabb", "AABB"), ("1", "2", "3"), ("5 mg", "10 mg", "20 mg"),
     ("<18", "18-64", "65+"), ("2020Q1", "2020Q2", "2020Q3")],
)  # fmt: skip
def test_ordinary_levels_stay_levels(data, levels):
    assert design("y ~ z", data.assign(z=np.resize(levels, 40))).factors["z"][0] == (
        *sorted(levels),
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - dosse", "no column dosse. Did you mean dose"),
        ("y ~ . - log(dosse)", "Did you mean dose"),
        ("y ~ lg(dose)", "calls lg"),
        ("y ~ as.level(dose)", "calls as.level"),
        ("y ~ scale(dose^200)", "lose their digits"),
        ("y ~ poly(dose^200, 2)", "lose their digits"),
        ("y", "Expected '~'"),
        ("y ~ dose ~ site", "only one"),
        ("y ~ dose + (1 | site)", "Random effects"),
        ("y ~ I(1 < dose < 3)", "chained"),
        ("y ~ I(dose == '3')", "text with a number"),
        ("y ~ I(site %in% 1:2)", "text with a number"),
        ("y ~ log(site)", "site holds '"),
        ("y ~ sqrt(dose, income)", "number of arguments"),
        ("y ~ I(dose - dose[1])", "no position"),
        ("y ~ log(dose - 1)", "infinite in row"),
        ("y ~ dose - offset(income)", "cannot be removed"),
        ("y ~ dose:offset(income)", "interaction"),
        ("y ~ relevel(factor(income), 4000)", "position"),
        ("y ~ bs(dose, knots = 50)", "between the boundary"),
        ("site ~ dose", "site must be one numeric column"),
    ],
)
def test_mistakes_in_a_formula_are_explained(data, formula, message):
    data.loc[0, "dose"] = 1
    with pytest.raises((rs.FormulaError, rs.DataError), match=message):
        design(formula, data)


@pytest.mark.parametrize(
    "right", ["dose:smoker", "dose:I(0 * income)", "ns(dose, 2)", "scale(dose)"]
)
def test_infinity_cannot_hide(data, right):
    data.loc[5, "dose"] = np.inf
    with pytest.raises(rs.DataError, match=r"dose.* is infinite in row 5"):
        design(f"y ~ {right}", data)


def test_duplicate_names_and_other_objects_are_refused(data):
    with pytest.raises(rs.DataError, match="named dose"):
        design("y ~ .", data[["y", "dose", "dose"]])
    with pytest.raises(rs.DataError, match="not ndarray"):
        design("y ~ .", np.ones((9, 2)))
    with pytest.raises(rs.DataError, match="one length"):
        design("y ~ .", {"y": [1, 2, 3], "x": [1, 2]})


def test_gaps_are_counted_or_refused(data):
    data.loc[[2, 3], "dose"] = np.nan, -1
    built = design("y ~ log(dose) + site", data)
    assert np.flatnonzero(~built.used).tolist() == [2, 3]
    assert [note.warning for note in built.notes] == ["InvalidValueWarning", None]
    assert "undefined in 1 row" in built.notes[0].text and "2 rows" in built.notes[1].text
    with pytest.raises(rs.DataError, match="dose is missing in row 2"):
        design("y ~ .", data, missing="raise")


def test_the_callers_functions_see_each_row_once_and_cannot_change_the_frame(data):
    def spoil(x):
        x *= 2
        return x.sort_values()

    before = data.copy()
    built = build_design("y ~ spoil(dose) + dose.shift(1)", data, {"spoil": spoil})
    pd.testing.assert_frame_equal(data, before)
    np.testing.assert_array_equal(built.X[:, 1:], np.c_[2 * data.dose[1:], data.dose[:-1]])


def test_rows_from_outside_the_data_are_refused(data):
    for formula in ("y ~ log(z)", "y ~ I(frame.dose)", "y ~ I(frame['dose'])"):
        with pytest.raises(rs.FormulaError, match=r"not a column|is a frame"):
            build_design(formula, data, {"z": data.dose, "frame": data})


def test_new_data(data):
    frame = data.rename(columns={"income": "T"})
    formula = "y ~ I(dose * T / k) + site + I(dose - mean(dose[smoker]))"
    built = build_design(formula, frame, {"k": 1000})
    for row in (frame.iloc[4], frame.iloc[4].to_dict(), frame[4:5]):
        np.testing.assert_allclose(built.spec.new_rows(row)[0], built.X[4:5])
    holed = built.spec.new_rows({"dose": [1, None], "T": [1, 1], "site": [None, "South"]})[0]
    assert np.isnan(holed).tolist() == [[0, 0, 1, 1, 0], [0, 1, 0, 0, 1]]
    with pytest.raises(rs.FormulaError, match="no column T"):
        built.spec.new_rows(frame.drop(columns="T"))
    with pytest.raises(rs.DataError, match=r"site.*'West'"):
        built.spec.new_rows(frame.assign(site="West"))
    with pytest.raises(rs.DataError, match=r"dose was numeric.*'\?'"):
        design("y ~ dose", data).spec.new_rows({"dose": ["1", "?"]})
