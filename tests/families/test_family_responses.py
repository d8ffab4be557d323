"""The ways to give a binary, count or positive response, and the refusals."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from family_cases import FAMILIES, draw, glm

import robustsel as rs


@pytest.mark.parametrize(
    ("recode", "event"),
    [
        (lambda y: y == 1, "y"),
        (lambda y: y.astype("Int64"), "y = 1"),
        (lambda y: (y == 1).astype("boolean"), "y"),
        (lambda y: y.map({0: "no ", 1: "yes"}), "y = yes (against no)"),
        (lambda y: y.map({0: "no", 1: "yes"}).astype(object), "y = yes (against no)"),
        (
            lambda y: pd.Categorical.from_codes(2 * y.astype(int), ["well", "unused", "ill"]),
            "y = ill (against well)",
        ),
    ],
)
def test_a_binary_response_in_any_type(recode, event):
    data = draw("binomial")
    fit = rs.pmreg("y ~ .", data.assign(y=recode(data.y)), family="binomial")
    np.testing.assert_allclose(fit.params, rs.pmreg("y ~ .", data, family="binomial").params)
    assert dict(fit._facts())["Event"].startswith(event)


@pytest.mark.parametrize("left", ["I(y == 'no')", "relevel(factor(y), 'yes')"])
def test_the_event_can_be_chosen_and_gaps_are_dropped(left):
    data = draw("binomial")
    labelled = data.assign(y=data.y.map({0: "no", 1: "yes"}).mask(data.index == 3))
    fit = rs.pmreg(f"{left} ~ .", labelled, family="binomial")
    assert np.flatnonzero(fit.dropped).tolist() == [3]
    expected = -rs.pmreg("y ~ .", data.drop(3), family="binomial").params
    np.testing.assert_allclose(fit.params, expected, atol=1e-7)


def proportions():
    rng = np.random.default_rng(0)
    x, trials = rng.standard_normal(150), rng.integers(20, 60, 150)
    s = rng.binomial(trials, rng.beta(30 / (1 + np.exp(-x)), 30 / (1 + np.exp(x))))
    return pd.DataFrame({"x": x, "s": s, "f": trials - s, "n": trials})


def test_successes_and_failures():
    data = proportions()
    bad = data.x.nlargest(8).index
    data.loc[bad, ["s", "f"]] = np.c_[np.zeros(8, int), data.n[bad]]
    data.loc[0, ["s", "f", "n"]] = 0
    fit = rs.pmreg("cbind(s, f) ~ x", data, family="binomial")
    assert fit.outliers[bad].all()
    assert fit.outliers.sum() <= 10
    assert np.flatnonzero(fit.dropped).tolist() == [0]
    theirs = glm("s + f ~ x", data[~fit.outliers & ~fit.dropped], "binomial")
    np.testing.assert_allclose(fit.params, theirs.params, atol=1e-8)
    assert fit.dispersion == pytest.approx(theirs.pearson_chi2 / theirs.df_resid)
    shares = data.assign(p=(data.s / data.n).round(5))
    same = rs.pmreg("p ~ x", shares, family="binomial", weights="n")
    np.testing.assert_allclose(same.params, fit.params, atol=1e-8)


def test_a_rate_with_its_exposure_as_weights_is_the_count_with_an_offset():
    data = proportions().assign(t=lambda d: d.n / 7)
    rate = rs.pmreg("I(s / t) ~ x", data, family="poisson", weights="t")
    count = rs.pmreg("s ~ x + offset(log(t))", data, family="poisson")
    np.testing.assert_allclose(rate.params, count.params, atol=1e-8)
    np.testing.assert_allclose(rate.bse, count.bse, rtol=1e-6)


@pytest.mark.parametrize(
    ("family", "value", "cause"),
    [
        ("binomial", 2, "0 or 1"),
        ("binomial", 0.5, "trials"),
        ("poisson", -1, "negative"),
        ("poisson", 2.5, "whole numbers"),
        ("gamma", 0, "positive"),
    ],
)
def test_an_unsuitable_value_is_refused_by_name_and_row(family, value, cause):
    data = draw(family).rename(columns={"y": "visits"}, index="id{}".format)
    data.loc["id17", "visits"] = value
    with pytest.raises(rs.DataError, match=f"visits is {value} in row 'id17'.*{cause}"):
        rs.pmreg("visits ~ .", data, family=family, subset=data.index != "id2")


@pytest.mark.parametrize(
    ("left", "family", "message"),
    [
        ("g", "binomial", "g has 3 levels"),
        ("g", "poisson", "g must be one numeric column"),
        ("I(y + 1)", "binomial", r"write 'I\(I\(y \+ 1\) == 2\)"),
        ("I(0 * y)", "poisson", "no events"),
        ("I(0 * y + 1)", "binomial", "nothing but events"),
        ("cbind(y, y - 1)", "binomial", "y - 1 is -1 in row"),
        ("cbind(y, y)", "poisson", "needs one response"),
    ],
)
def test_other_refusals(left, family, message):
    data = draw("binomial").assign(g=list("abca") * 100)
    with pytest.raises(ValueError, match=message):
        rs.pmreg(f"{left} ~ x0", data, family=family)


def test_statsmodels_families_are_accepted_with_our_links():
    for name, family in (FAMILIES | {"gaussian": sm.families.Gaussian()}).items():
        data = draw("gamma" if name == "gaussian" else name)
        fits = [rs.pmreg("y ~ .", data, family=each) for each in (name, family)]
        assert fits[0].params.equals(fits[1].params)
    with pytest.raises(ValueError, match="log link only"):
        rs.pmreg("y ~ .", data, family=sm.families.Gamma())
    with pytest.raises(ValueError, match="binomial"):
        rs.pmreg("y ~ .", data, family="logit")


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize("family", FAMILIES)
def test_a_gaussian_fit_points_to_the_family(family):
    text = " ".join(note.text for note in rs.pmreg("y ~ .", draw(family)).notes)
    assert (f"family='{family}'" in text) == (family != "gamma")
