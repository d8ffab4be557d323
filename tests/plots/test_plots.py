"""Every plot renders, keeps users' text literal, and stays light with many rows."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import robustsel as rs
from robustsel.plots.style import label_points, scatter

AWKWARD = r"_a$\bad{$"


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def rendered_text(drawn):
    with plt.rc_context({"svg.fonttype": "none"}):
        stream = io.StringIO()
        drawn.figure.savefig(stream, format="svg")
    return stream.getvalue()


@pytest.fixture(scope="module")
def fit():
    data = rs.datasets.simulate_pmreg(n=50, p=4, contamination=0.02, vertical=8).data
    return rs.pmreg("y ~ .", data.rename(columns={"x1": AWKWARD}, index={0: AWKWARD}))


@pytest.mark.parametrize(
    "draw",
    [
        lambda fit: fit.plot(),
        lambda fit: fit.path.plot(),
        lambda fit: fit.path.plot("shifts"),
        lambda fit: fit.stability(5).plot(),
        lambda fit: fit.monitor([0.6, 0.9]).plot(),
    ],
)
def test_names_and_labels_are_drawn_as_typed(fit, draw):
    assert f">{AWKWARD}<" in rendered_text(draw(fit))


def test_plots_use_the_given_axes(fit):
    stress = fit.stress([0, 0.2], repeats=1)
    for draw, kinds in (
        (fit.plot, [("map",), ("qq",)]),
        (fit.path.plot, [("criterion",), ("surface",)]),
        (stress.plot, [()]),
    ):
        for kind in kinds:
            ax = Figure().subplots()
            assert draw(*kind, ax=ax) is ax and ax.get_title() in rendered_text(ax)
    assert not plt.get_fignums()
    with pytest.raises(ValueError, match="4 matplotlib Axes"):
        fit.plot(ax=Figure().subplots(1, 2))
    assert fit.plot(ax=Figure().subplots()).get_title() == "Outlier map"
    with pytest.raises(ValueError, match="kind"):
        fit.plot("pie")


@pytest.mark.parametrize("case", ["exact", "wild", "empty"])
def test_awkward_fits_still_plot(case):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=40)})
    data["y"] = 2 * data.x + (case != "exact") * rng.normal(size=40)
    data.loc[37, "y"] = 1e300 if case == "wild" else 50
    fit = rs.pmreg("y ~ 1" if case == "empty" else "y ~ x", data)
    assert ">37<" in rendered_text(fit.plot("map"))
    assert "Shift path" in rendered_text(fit.path.plot("shifts"))
    assert "Coefficient path" in rendered_text(fit.path.plot())


def test_a_million_points_are_thinned_without_losing_a_stray_one():
    x, y = np.random.default_rng(0).normal(size=(2, 1_000_000))
    y[123] = 8.0
    ax = Figure().subplots()
    scatter(ax, x, y)
    drawn = ax.lines[0].get_ydata()
    assert len(drawn) < 50_000 and 8.0 in drawn


def test_labels_do_not_overlap():
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    ax = plt.subplots()[1]
    ax.plot([-30, 30], [-30, 30])
    label_points(ax, x, y, [f"row {k}" for k in range(60)])
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent().padded(-2) for text in ax.texts]
    assert boxes and not any(a.overlaps(b) for k, a in enumerate(boxes) for b in boxes[:k])


def test_an_outlier_is_labelled_before_remote_good_rows():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=200), np.linspace(8, 60, 30)]
    y = x + np.r_[5.5, rng.normal(size=229)]
    ax = rs.ltsreg("y ~ x", {"x": x, "y": y}).plot("map")
    assert "0" in [text.get_text() for text in ax.texts]
