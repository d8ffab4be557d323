"""Promises that hold for every type of column and every container."""

import datetime
import operator
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustsel as rs
from robustsel._design import build_design, read_grouping

N = 12
SETTINGS = settings(derandomize=True, deadline=None, max_examples=6, database=None)
ORDER = ["w", "u", "x", "v"]
DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3, 30)]
HOURS = [f"2020-06-01 {hour:02}:00" for hour in (0, 1, 2, 23)]
FRACTIONS, BIG = [0.1, 0.2, 0.3, 0.7], [2**53, 2**53 + 1, 2**62 + 1, 2**62 + 2]


def zoned(cells):
    return pd.Series(pd.to_datetime(cells)).dt.tz_localize("Asia/Tokyo")


def arrow(column):
    return pa.table({"c": column}).to_pandas(types_mapper=pd.ArrowDtype)["c"]


def ordered(cells):
    return pd.Series(pd.Categorical(cells, ORDER, ordered=True))


# The values of a column, and how it holds them.
COLUMNS = {
    **{
        dtype: (FRACTIONS, lambda cells, dtype=dtype: pd.Series(cells, dtype=dtype))
        for dtype in ("float64", "float32", "Float32", "float32[pyarrow]")
    },
    **{
        dtype: (BIG, lambda cells, dtype=dtype: pd.Series(pd.array(cells, dtype=dtype)))
        for dtype in ("Int64", "int64[pyarrow]", "object")
    },
    "UInt64": ([2**64 - k for k in (4, 3, 2, 1)], lambda c: pd.Series(pd.array(c, dtype="UInt64"))),
    "Int8": ([-128, 0, 1, 127], lambda cells: pd.Series(cells, dtype="Int8")),
    "decimal": (FRACTIONS, lambda cells: pd.Series([v and Decimal(str(v)) for v in cells])),
    "decimal ids": (BIG, lambda cells: pd.Series([v and Decimal(v) for v in cells])),
    "text": (sorted(ORDER), pd.Series),
    "ordered": (ORDER, ordered),
    "padded": (ORDER, lambda cells: ordered(cells).cat.rename_categories(" {} ".format)),
    "dictionary": (ORDER, lambda cells: arrow(ordered(cells))),
    "dates": (DAYS, pd.Series),
    "arrow dates": (DAYS, lambda cells: arrow(pa.array(cells, pa.date32()))),
    "midnights": (DAYS, lambda cells: pd.Series(pd.to_datetime(cells))),
    "zoned": (HOURS, zoned),
    "arrow zoned": (HOURS, lambda cells: arrow(zoned(cells))),
}
CONTAINERS = {
    "pandas": lambda frame: frame,
    "dict": lambda frame: dict(frame.items()),
    "arrow": pa.Table.from_pandas,
    "arrow columns": lambda frame: {n: pa.table(frame)[n] for n in frame},
    "polars": lambda frame: pl.from_arrow(pa.table(frame)),
}
OPERATORS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    "%in%": operator.eq,
}  # fmt: skip
PICKS = st.permutations([0, 1, 2, 3] * 2 + [0, 3]).flatmap(
    lambda picks: st.sampled_from([[*picks, 1, 2], [None, *picks, None]])
)


def frame_of(kind, picks):
    values, hold = COLUMNS[kind]
    cells = [None if k is None else values[k] for k in picks]
    return pd.DataFrame({"y": np.sin(np.arange(N)), "x": np.arange(N) ** 1.5, "c": hold(cells)})


def contained(frame, kind, container):
    table = CONTAINERS[container](frame)
    if container == "polars" and kind in ("ordered", "padded", "dictionary"):
        order = [f" {level} " if kind == "padded" else level for level in ORDER]
        table = table.cast({"c": pl.String}).cast({"c": pl.Enum(order)})
    return table


def typed(value):
    return repr(str(value) if isinstance(value, datetime.date) else value)


@pytest.mark.parametrize("kind", COLUMNS)
@SETTINGS
@given(
    PICKS, st.sampled_from(list(OPERATORS)), st.integers(1, 2), st.booleans()
)  # fmt: skip
def test_a_subset_picks_the_rows_that_pandas_picks(kind, picks, sign, pick, by_name):
    """Each kind lists its values in order, so pandas can compare their positions."""
    ranks, value = pd.Series(picks, dtype="Int64"), COLUMNS[kind][0][pick]
    expected = OPERATORS[sign](ranks, pick).fillna(False).tolist()
    condition = f"c {sign} {'limit' if by_name else typed(value)}"
    for container in CONTAINERS:
        table = contained(frame_of(kind, picks), kind, container)
        used = build_design("y ~ x", table, {"limit": value}, subset=condition).used
        assert used.tolist() == expected, container


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_distinct_values_are_distinct_levels_in_their_order(kind, container):
    picks = [3, None, 0, 1, 2, 0, 1, 2, 3, 3, 0, 1]
    table = contained(frame_of(kind, picks), kind, container)
    assert read_grouping(table, "c")[1].tolist() == [-1 if k is None else k for k in picks]
    codes = build_design("y ~ factor(c)", table, {}).factors["factor(c)"][1]
    assert codes.tolist() == [k for k in picks if k is not None]


ROW_BY_ROW = ["factor(c)", "I(c > limit)", "x:I(c == limit)", "same(c)", "I(x - x.mean())"]
ACROSS_ROWS = ["x.rank()", "I(x - x.groupby(c).transform('mean'))", "c.duplicated()", "capped(x)"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", COLUMNS)
@SETTINGS
@given(
    PICKS,
    st.sampled_from(ROW_BY_ROW + ACROSS_ROWS),
    st.lists(st.integers(1, N - 2), min_size=1, max_size=5),
    st.lists(st.sampled_from(list(CONTAINERS)), min_size=2, max_size=2),
)
def test_fitted_rows_get_their_fitted_values_or_a_refusal(kind, picks, term, rows, containers):
    frame = frame_of(kind, picks)
    env = {
        "limit": COLUMNS[kind][0][1],
        "same": lambda c: c.isna() * 1.0,
        "capped": lambda x: x.clip(upper=x.quantile(0.95)),
    }
    design = build_design(f"y ~ {term}", contained(frame, kind, containers[0]), env)
    new = contained(frame.iloc[rows].reset_index(drop=True), kind, containers[1])
    if term in ACROSS_ROWS:
        with pytest.raises(rs.FormulaError, match="depends on the other rows"):
            design.spec.new_rows(new)
    else:
        fitted = design.X[np.cumsum(design.used)[rows] - 1]
        np.testing.assert_array_equal(design.spec.new_rows(new)[0], fitted)


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize("kind", COLUMNS)
@settings(SETTINGS, max_examples=2)
@given(PICKS, st.booleans())
def test_whatever_saves_also_loads(kind, picks, nested):
    frame = frame_of(kind, picks)
    frame = frame.set_index([frame.c, frame.x] if nested else frame.c)
    limit = COLUMNS[kind][0][1]  # noqa: F841  (the formula reads it)
    fit = rs.ltsreg("y ~ x + I(c > limit) + I(x * c.isna())", frame)
    loaded = pickle.loads(pickle.dumps(fit))
    assert loaded.resid.index.dropna().tolist() == frame.index.dropna().tolist()
    np.testing.assert_array_equal(loaded.predict(frame), fit.fittedvalues)
