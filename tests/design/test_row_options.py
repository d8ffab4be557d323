import numpy as np
import pandas as pd
import polars as pl
import pytest

import robustsel as rs
from robustsel._design import build_design


@pytest.mark.parametrize(
    "subset",
    [
        lambda d: "site != 'North'",
        lambda d: "site %in% c('South', 'Zürich') & day >= '2020-01-01'",
        lambda d: d.site != "North",
        lambda d: (d.site != "North")[::-1],
        lambda d: (d.site != "North").tolist(),
        lambda d: (d.site != "North").astype("boolean").mask(d.site == "North"),
        lambda d: pl.Series((d.site != "North").to_numpy()),
        lambda d: d.index[d.site != "North"],
    ],
)
def test_a_subset_is_the_same_as_fewer_rows(data, subset):
    data = data.assign(day=pd.date_range("2020-01-01", periods=40)).rename("row {}".format)
    data["dose"] = data.dose.mask(data.site == "North", np.inf)
    formula, chosen = "y ~ ns(dose, 3) + site + income", data.site != "North"
    built = build_design(formula, data, {}, subset=subset(data))
    assert (built.used == chosen).all()
    np.testing.assert_array_equal(built.X, build_design(formula, data[chosen], {}).X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subset": [True] * 39}, "each of the 40 rows"),
        ({"subset": [0, 1] * 20}, "booleans"),
        ({"subset": [1, 99]}, "not in the index: 99"),
        ({"subset": "dose"}, "True or False"),
        ({"subset": "dose > 99"}, "no rows"),
        ({"subset": "dose > 2 and smoker"}, "'&'"),
        ({"subset": np.ones((40, 2), bool)}, "boolean mask"),
        ({"subset": lambda d: d.smoker}, "boolean mask"),
        ({"weights": "incom"}, "Did you mean income"),
        ({"weights": "site"}, "not a number"),
        ({"weights": "-income"}, "in row 0"),
        ({"weights": "poly(income, 2)"}, "one value for each row"),
        ({"weights": [1.0] * 39}, "39 values for 40 rows"),
        ({"weights": 2}, "one value for each row"),
        ({"weights": np.zeros(40)}, "every row"),
        ({"weights": pd.Series(1.0, range(1, 41))}, "index"),
        ({"weights": [1] * 39 + [None], "missing": "raise"}, "missing in row 39"),
    ],
)
def test_bad_options_are_explained(data, options, message):
    with pytest.raises((rs.DataError, rs.FormulaError), match=message):
        build_design("y ~ .", data, {}, **options)


def test_a_dot_skips_a_column_of_weights_but_not_what_they_are_computed_from(data):
    assert "income" not in build_design("y ~ .", data, {}, weights="income").spec.term_names
    built = build_design("y ~ .", data, {}, weights="1 / income^2")
    assert "income" in built.spec.term_names
    np.testing.assert_allclose(built.weights, 1 / data.income**2)


def test_weights_subset_and_gaps_stay_aligned(data):
    data.loc[3, "dose"] = np.nan
    weights = [-1, 0, None, *range(3, 40)]
    built = build_design("y ~ . + offset(2 * dose)", data, {}, weights=weights, subset=range(1, 40))
    assert built.weights.tolist() == np.flatnonzero(built.used).tolist() == list(range(4, 40))
    np.testing.assert_allclose(built.target, (data.y - 2 * data.dose)[4:])


@pytest.mark.parametrize("fitter", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_an_offset_is_a_shifted_response(data, fitter):
    fit = fitter("y ~ dose + offset(log(income))", data)
    shifted = fitter("y - log(income) ~ dose", data)
    np.testing.assert_allclose(fit.params, shifted.params)
    np.testing.assert_allclose(fit.predict(data), shifted.predict(data) + np.log(data.income))
