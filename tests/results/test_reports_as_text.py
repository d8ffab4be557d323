import csv
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import robustsel as rs

NAMES = ["<b>x</b>", "a_$b$ & 5%", "=1+1", "\\input{z}"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 4)), [f"<i>{k}_" for k in range(60)], NAMES)
    return frame.assign(y=frame.sum(axis=1) + rng.normal(0, 0.1, 60) + 9 * (np.arange(60) < 3))


def test_names_stay_text(data):
    fit = rs.pmreg("y ~ .", data)
    for report in (fit.summary(), rs.compare(fit, fit, names=["<i>", "$"])):
        assert all(name in str(report) for name in NAMES)
        assert "<b>" not in report.as_html() and "<i>" not in report.as_html()
        assert r"a\_\$b\$ \& 5\%" in report.as_latex() and r"\input" not in report.as_latex()


def test_compare_lines_up_with_statsmodels(data):
    ols = sm.OLS(data.y, sm.add_constant(data[NAMES])).fit()
    table = rs.compare(rs.ltsreg("y ~ .", data), ols).sections[0]
    rows = {row[0]: row[1:] for row in table.rows}
    assert list(table.header) == ["", "(1) LTS", "(2) OLS"]
    assert float(rows["Intercept"][1]) == pytest.approx(ols.params["const"], rel=1e-3)
    assert float(rows["Scale"][1]) == pytest.approx(ols.scale**0.5, rel=1e-3)
    assert rows["Outliers"] == ("3", "")
    with pytest.raises(ValueError, match="own argument"):
        rs.compare([ols])


@pytest.mark.parametrize(("n", "p"), [(60, 2000), (50_000, 2)])
def test_large_fits_have_short_summaries(n, p):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, p)))
    frame["y"] = 5 * frame[0] + rng.normal(size=n) + 30 * (np.arange(n) < n // 5)
    lines = str(rs.pmreg("y ~ .", frame).summary()).splitlines()
    assert len(lines) < 70 and max(map(len, lines)) <= 90


def test_the_tables_of_a_summary_keep_levels_as_text():
    data = rs.datasets.load("stackloss").assign(g=["1st", "<LOD>, 5% & $x$", "ok"] * 7)
    data["=1+1"] = data.pop("Air.Flow")
    with warnings.catch_warnings(action="ignore"):
        table = rs.ltsreg("stack.loss ~ .", data).summary().tables[1]
    name = "g[T.<LOD>, 5% & $x$]"
    assert name in [row[0] for row in table.data] and name in str(table)
    assert "&lt;LOD&gt;, 5% &amp;" in table._repr_html_()
    assert r"\textless{}LOD\textgreater{}, 5\% \& \$x\$" in table.as_latex_tabular()
    rows = list(csv.reader(table.as_csv().splitlines()))
    assert {name, "'=1+1"} <= {row[0].strip() for row in rows}
    assert len(set(map(len, rows))) == 1
