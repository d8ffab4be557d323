"""Plots, reports and saving of every kind of dirtyreg and dantzig result."""

import pickle
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import robustsel as rs

AWKWARD = "<b>$a_$"
DATA = rs.datasets.simulate_tasks(n=60, p=6, tasks=2, shared=2, private=1, one_design=True).data
DATA = DATA.rename(columns={"x1": AWKWARD}).assign(site=["north", "south"] * 30)
DIRTY = {"lam": (0.15, 0.18)}
CALLS = {
    "single": (rs.dirtyreg, "y1 ~ . - y2 - site", {"groups": {"g": [AWKWARD, "x2"]}, **DIRTY}),
    "cbind": (rs.dirtyreg, "cbind(y1, y2) ~ . - site", DIRTY),
    "task": (rs.dirtyreg, "y1 ~ . - y2", {"task": "site", **DIRTY}),
    "dantzig": (rs.dantzig, "y1 ~ . - y2", {"norm": rs.norms.OWL(np.linspace(2, 1, 7))}),
}


@cache
def _fit(name, robust):
    function, formula, options = CALLS[name]
    return function(formula, DATA, robust=robust, **options)


@pytest.fixture(params=[(name, robust) for name in CALLS for robust in (False, True)], ids=str)
def fit(request):
    yield _fit(*request.param)
    plt.close("all")


def test_names_stay_text(fit):
    summary = fit.summary()
    assert AWKWARD in str(summary)
    assert AWKWARD not in summary.as_html() + summary.as_latex()
    assert "\n" not in repr(fit)
    ax = fit.plot()
    ax.figure.draw_without_rendering()
    assert any(r"<b>\$a_\$" in text.get_text() for text in [*ax.texts, *ax.get_yticklabels()])


def test_a_pickled_fit_still_works(fit):
    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy.summary()) == str(fit.summary())
    assert_allclose(copy.predict(DATA), fit.fittedvalues)
    assert_allclose(copy.at(0.3).params, fit.at(0.3).params)


def test_the_heat_map_shows_both_parts():
    fit = _fit("cbind", False)
    parts = pd.concat([fit.grouped, fit.sparse], axis=1)
    shown = fit.plot().images[0].get_array()
    assert np.array_equal(~shown.mask, parts[parts.any(axis=1)] != 0)
    assert fit.at(99).plot().get_title() == "No predictor is selected"
    plt.close("all")


def test_only_robust_fits_of_one_response_have_diagnostics():
    assert len(_fit("dantzig", True).plot("panel").axes) == 4
    assert len(_fit("task", True).plot("panel").axes) == 4
    assert _fit("cbind", True).plot("path").lines
    assert len(_fit("task", True).outlier_table(all_rows=True)) == 60
    with pytest.raises(ValueError, match="kind must be"):
        _fit("single", False).plot("qq")
    plt.close("all")


@pytest.mark.parametrize(("name", "task"), [("cbind", "y2"), ("task", "south")])
def test_outliers_of_several_tasks_have_a_task_and_a_kind(name, task):
    function, formula, options = CALLS[name]
    data = DATA.copy()
    data.loc[[5, 7], "y2" if name == "cbind" else "y1"] += 40
    data.loc[7, "x5"] = 15
    fit = function(formula, data, robust=True, **options)
    table = fit.outlier_table().loc[[5, 7]]
    assert table["kind"].tolist() == ["vertical outlier", "bad leverage"]
    assert table["task"].tolist() == [task, task]
    assert_allclose(table["shift"], 40, atol=3)
    assert_allclose(table["std_resid"], table["shift"] / fit.scale[task])
