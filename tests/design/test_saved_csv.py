"""However a CSV was saved, it gives the same design or an error that names the column."""

import io
import unicodedata

import numpy as np
import pandas as pd
import pytest

import robustsel as rs
from robustsel._design import build_design


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def read(text):
    return build_design("y ~ .", pd.read_csv(io.BytesIO(text.encode())), {})


def with_totals(frame, **labels):
    totals = frame[["dose", "income", "y"]].sum().to_dict()
    return pd.concat([frame, pd.DataFrame([totals | labels])])[frame.columns]


SAME = {
    "byte-order mark": lambda d: "\ufeff" + csv(d),
    "windows line ends": lambda d: csv(d).replace("\n", "\r\n"),
    "all quoted": lambda d: csv(d, quoting=1),
    "exponents": lambda d: csv(d, float_format="%.6e"),
    "empty rows": lambda d: csv(d) + ",,,,\n\n,,,,\n",
    "empty columns": lambda d: csv(d).replace("\n", ",,\n"),
    "padded levels": lambda d: csv(d).replace("North", " North\u00a0", 3),
    "padded booleans": lambda d: csv(d).replace("True", " True"),
    "invisible marks": lambda d: csv(d).replace("South", "South\u200b", 1),
    "decomposed accent": lambda d: csv(d).replace("ü", unicodedata.normalize("NFD", "ü"), 1),
    "padded predictor names": lambda d: csv(d).replace("income", " income "),
    "totals with blanks": lambda d: csv(with_totals(d, site="Total")),
}
REFUSED = {
    "saved index": (lambda d: d.to_csv(), "Unnamed: 0.*index_col"),
    "saved index, moved": (lambda d: csv(d.assign(**{"Unnamed: 0.1": d.index})), "Unnamed: 0.1"),
    "reset index": (lambda d: csv(d.reset_index()), "index only numbers the rows"),
    "padded response name": (lambda d: csv(d).replace(",y\n", ", y\n"), "' y'.*rename"),
    "upper-case header": (lambda d: csv(d.rename(columns=str.upper)), "Did you mean Y"),
    "semicolons": (lambda d: csv(d, sep=";", decimal=","), "sep="),
    "decimal commas": (lambda d: csv(d, decimal=","), "y looks numeric.*decimal="),
    "thousands": (lambda d: csv(d.assign(income=d.income.map("{:,}".format))), "income looks"),
    "title rows": (lambda d: "Report,,,,\n,,,,\n" + csv(d), "skiprows="),
    "units row": (lambda d: csv(d).replace("\n", "\nmg,EUR,,,kg\n", 1), "y looks.*'kg'"),
    "repeated header": (lambda d: csv(d[:20]) + csv(d[20:]), "y looks.*row 20"),
    "footnote": (lambda d: csv(d) + "Source: survey,,,,\n", "dose looks.*Source"),
    "error cell": (lambda d: csv(d).replace(f",{d.income[9]},", ",#DIV/0!,"), "income.*DIV.*row 9"),
    "empty named column": (lambda d: csv(d.assign(notes=None)), "Leave out notes"),
    "level in capitals": (lambda d: csv(d).replace("South", "SOUTH", 1), "site spells.*SOUTH"),
    "level with a stop": (lambda d: csv(d).replace("South", "South.", 1), "site spells"),
    "totals": (lambda d: csv(with_totals(d[["dose", "income", "y"]])), "totals of y, dose, income"),
    "labelled totals": (lambda d: csv(with_totals(d.drop(columns="smoker"), site="All")), "totals"),
    "rounded totals": (
        lambda d: csv(with_totals(d[["dose", "income", "y"]] / 7), float_format="%.2f"),
        "totals",
    ),
    "header only": (lambda d: csv(d[:0]), "no rows"),
}


@pytest.mark.parametrize("kind", SAME)
def test_same_design(data, kind):
    built, plain = read(SAME[kind](data)), read(csv(data))
    np.testing.assert_array_equal(built.X, plain.X)
    np.testing.assert_array_equal(built.Y, plain.Y)


@pytest.mark.parametrize("kind", REFUSED)
def test_refused_by_name(data, kind):
    save, message = REFUSED[kind]
    with pytest.raises((rs.DataError, rs.FormulaError), match=message):
        read(save(data))


@pytest.mark.parametrize(
    "condition", ["day > '2020-01-09'", "day %in% c('2020-01-10', '2020-02-01')"]
)
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d/%m/%Y", "%d.%m.%Y"])
def test_dates_held_as_text_are_compared_as_dates(data, spelling, condition):
    days = pd.to_datetime(["2020-01-02", "2020-01-10", "2020-02-01", "2019-12-31"] * 10)
    frame = data.assign(day=days.strftime(spelling))
    if spelling.endswith(("m/%Y", "m.%Y")):
        with pytest.raises(rs.FormulaError, match="day or the month first"):
            build_design("y ~ dose", frame, {}, subset=condition)
    else:
        used = build_design("y ~ dose", frame, {}, subset=condition).used
        assert used.tolist() == [False, True, True, False] * 10


def test_the_cell_at_fault_is_named_also_outside_the_subset(data):
    frame = pd.read_csv(io.StringIO(csv(data).replace("\n", "\nmg,EUR,,,kg\n", 1)))
    with pytest.raises(rs.DataError, match="'kg' in row 0"):
        build_design("y ~ .", frame, {}, subset="site == 'North'")


def test_small_healthy_samples_are_not_taken_for_totals():
    rng = np.random.default_rng(0)
    draws = [
        lambda: rng.normal(size=(8, 2)),
        lambda: rng.poisson(0.5, (8, 2)),
        lambda: rng.integers(-2, 3, (8, 2)),
        lambda: rng.normal(size=(8, 2)) - 999 * (np.arange(8) % 7 == 0)[:, None],
    ]
    for draw in draws * 250:
        assert build_design("y ~ x", pd.DataFrame(draw(), columns=["y", "x"]), {}).used.all()
