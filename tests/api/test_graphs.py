"""What both graph fits promise on awkward data."""

from functools import partial

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform

import robustsel as rs

FITS = {
    "auto": rs.dirtygraph,
    "mcp": partial(rs.dirtygraph, penalty="mcp"),
    "groups": partial(
        rs.dirtygraph, penalty="l1", groups={"a": ["v0", "v1", "v2"], "b": ["v3", "v4"]}
    ),
    "latent": rs.latentgraph,
}
every_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


def chain(n=200, d=10, rho=0.6):
    covariance = rho ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    X = np.random.default_rng(0).normal(size=(n, d)) @ np.linalg.cholesky(covariance).T
    return pd.DataFrame(X).add_prefix("v")


def share_of_chain(result):
    """How many of the strongest edges join neighbours."""
    count = len(result.precision) - 1
    pairs = result.edges.head(count).itertuples()
    return sum(int(edge.target[1:]) - int(edge.source[1:]) == 1 for edge in pairs) / count


def assert_sound(result):
    np.linalg.cholesky(result.precision)
    identity = np.eye(len(result.precision))
    np.testing.assert_allclose(result.precision @ result.covariance, identity, atol=1e-6)
    assert result.converged


@every_fit
def test_the_graph_depends_on_no_units_order_or_form(fit):
    data, units = chain(), np.logspace(-8, 12, 10)
    base = fit("~ .", data)
    assert share_of_chain(base) == 1
    assert_sound(base)
    scaled = fit("~ .", data * units + 1e3 * units)
    pd.testing.assert_frame_equal(scaled.edges, base.edges, atol=1e-6)
    np.testing.assert_allclose(scaled.precision * np.outer(units, units), base.precision, atol=1e-5)
    shuffled = fit("~ .", data.iloc[::-1, ::-1]).precision.iloc[::-1, ::-1]
    np.testing.assert_allclose(shuffled, base.precision, atol=1e-3)
    given = fit(cov=data.cov(ddof=0), nobs=200)
    pd.testing.assert_frame_equal(given.precision, base.precision, atol=1e-6)


@every_fit
@pytest.mark.parametrize(("n", "d", "rho"), [(20, 40, 0.9), (40, 40, 0.9), (200, 10, 0.999)])
def test_wide_and_nearly_collinear_data(fit, n, d, rho):
    result = fit("~ .", chain(n, d, rho))
    assert_sound(result)
    assert share_of_chain(result) > 0.6


@every_fit
@pytest.mark.parametrize("n", [3, 5])
def test_very_few_rows(fit, n):
    result = fit(cov=chain(n).cov(), nobs=n)
    assert_sound(result)
    assert result.n_edges < 10


@every_fit
def test_a_strong_common_cause(fit):
    rng = np.random.default_rng(1)
    result = fit("~ .", chain(60, 20) + np.outer(rng.normal(size=60), rng.uniform(3, 6, 20)))
    assert_sound(result)
    assert share_of_chain(result) > 0.7
    assert getattr(result, "rank", 1) == 1


@every_fit
def test_independent_columns_get_no_edges(fit):
    assert fit("~ .", chain(300, 20, 0.0)).edges.empty


@every_fit
def test_redundant_columns(fit):
    data = chain()
    with pytest.warns(rs.AliasedColumnWarning, match="const7|twin"):
        result = fit("~ .", data.assign(const7=7.0, twin=2 * data.v3))
    pd.testing.assert_frame_equal(result.precision, fit("~ .", data).precision, atol=1e-6)
    with pytest.warns(rs.AliasedColumnWarning, match="combination of earlier columns: total"):
        result = fit("~ .", data.assign(total=data.v0 + data.v4 + data.v9))
    pd.testing.assert_frame_equal(result.precision, fit("~ .", data).precision, atol=1e-6)


@every_fit
@pytest.mark.filterwarnings("ignore::robustsel.WildRowsWarning")
def test_a_lack_of_distinct_rows_sets_no_column_aside(fit):
    result = fit("~ .", pd.concat([chain(9)] * 3))
    assert_sound(result)
    assert len(result.precision) == 10
    assert "singular" in str(result.summary())


def test_groups_take_the_name_of_a_text_column():
    data = chain().assign(sex=["f", "m"] * 100)
    by_term, by_column = (
        rs.dirtygraph("~ .", data, groups={"a": ["v0", name]}, lam=(np.inf, 0.1)).precision
        for name in ("sex", "sex[T.m]")
    )
    pd.testing.assert_frame_equal(by_term, by_column)


@pytest.mark.parametrize(
    "fit", [rs.dirtygraph, rs.latentgraph, partial(rs.elemcov, structure=("sparse", "lowrank"))]
)
def test_the_default_plot_draws_on_one_axes(fit):
    ax = Figure().subplots()
    assert fit("~ .", chain()).plot(ax=ax) is ax
    assert ax.has_data()


@every_fit
def test_sentinel_rows_make_no_silent_edge(fit):
    data, rows = chain(), [5, 50, 95, 140]
    data.loc[rows, ["v1", "v6"]] = -999.0
    with pytest.warns(rs.WildRowsWarning, match="robust=True"):
        assert_sound(fit("~ .", data, robust=False))
    result = fit("~ .", data)
    assert result.outliers[rows].all()
    assert share_of_chain(result) == 1
    assert result.partial_corr.loc["v1", "v6"] == 0


@pytest.mark.parametrize(("fit", "rank"), [(rs.dirtygraph, 0), (rs.latentgraph, 2)])
def test_wild_rows_cost_a_robust_fit_little(fit, rank):
    clean, wild = (
        rs.datasets.simulate_latent(n=1000, d=40, rank=rank, contamination=share)
        for share in (0, 0.05)
    )
    result = fit("~ .", wild.data)
    assert result.outliers[wild.outliers].all()
    assert wild.error(result.precision) <= 1.3 * clean.error(fit("~ .", clean.data).precision)


@every_fit
def test_edges_and_networkx_agree_with_the_matrix(fit):
    result = fit("~ .", chain().assign(alone=np.random.default_rng(5).normal(size=200)))
    graph, precision = result.to_networkx(), result.precision
    assert list(graph) == list(precision)
    assert graph.number_of_edges() == result.n_edges == len(result.edges)
    assert result.edges["partial_corr"].abs().is_monotonic_decreasing
    for a, b, size in graph.edges(data="partial_corr"):
        assert size == pytest.approx(-precision[a][b] / np.sqrt(precision[a][a] * precision[b][b]))
    assert result.edges["source"][0] in str(result.summary())


@every_fit
@pytest.mark.parametrize("rho", [0.0, 0.6])
def test_every_plot_draws(fit, rho):
    result = fit("~ .", chain(rho=rho).rename(columns={"v9": r"$\oops_{1$"}))
    assert len(result.plot().axes) == 3
    for kind in ("network", "components", "tuning"):
        result.plot(kind).figure.canvas.draw()
    ax = plt.subplots()[1]
    assert result.path.plot(ax=ax) is ax
    ax.figure.canvas.draw()
    plt.close("all")
    with pytest.raises(ValueError, match="kind"):
        result.plot("map")


@pytest.mark.parametrize(
    "fit", [rs.dirtygraph, partial(rs.dirtygraph, criterion="cv"), rs.latentgraph]
)
@pytest.mark.parametrize("form", ["rows", "gaps", "matrix"])
def test_stability_tells_real_edges_from_others(fit, form):
    data = chain(600, 5)
    if form == "gaps":
        data = data.mask(np.random.default_rng(0).random(data.shape) < 0.05)
    result = fit(cov=data.cov(), nobs=600) if form == "matrix" else fit(data)
    report = result.stability(20, progress=False)
    edges = report.edges
    pd.testing.assert_frame_equal(edges.iloc[: result.n_edges, :3], result.edges)
    assert (edges["frequency"][:4] == 1).all()
    assert (edges["lower"] <= edges["upper"]).all()
    # A partial correlation r has a standard error of about (1 - r^2) / sqrt(n).
    assert (edges["upper"] - edges["lower"])[:4].mean() == pytest.approx(0.11, rel=0.4)
    assert edges[["lower", "upper"]][4:].abs().min(axis=1).lt(0.08).all()
    assert edges["source"][0] in str(report)
    assert report.plot(ax=Figure().subplots()).has_data()


def test_stability_does_not_depend_on_the_workers():
    result = rs.dirtygraph(chain(d=5))
    with joblib.parallel_config(backend="threading"):
        shared = result.stability(6, n_jobs=2).edges
    pd.testing.assert_frame_equal(shared, result.stability(6).edges)
    assert not shared.equals(result.stability(6, rng=1).edges)


def clustered():
    """A dense graph of four clusters, whose columns are interleaved, and its groups."""
    own = np.equal.outer(np.arange(20) % 4, np.arange(20) % 4)
    noise = np.triu(np.random.default_rng(0).choice([-0.02, 0.02], (20, 20)), 1)
    precision = 1.2 * np.eye(20) - 0.2 * own + noise + noise.T
    groups = {f"_g{k}": list(range(k, 20, 4)) for k in range(4)}
    return rs.dirtygraph(cov=np.linalg.inv(precision), nobs=500, lam=0), groups


def test_the_network_keeps_clusters_together_and_colours_them():
    result, groups = clustered()
    ax = result.plot("network", groups=groups, ax=Figure().subplots())
    nodes = ax.collections[1]
    apart = squareform(pdist(nodes.get_offsets())) + 1e9 * np.eye(20)
    assert np.mean(apart.argmin(axis=1) % 4 == np.arange(20) % 4) >= 0.9
    colours = nodes.get_facecolors()
    assert len(np.unique(colours, axis=0)) == 4
    np.testing.assert_array_equal(colours[4:], colours[:-4])
    assert set(groups) <= {text.get_text().strip() for text in ax.get_legend().get_texts()}


def test_names_cover_no_other_name_and_lie_above_the_edges():
    data = chain(d=15).add_prefix("a long name ")
    ax = rs.dirtygraph(data).plot("network")
    ax.figure.canvas.draw()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 15
    assert min(text.get_zorder() for text in ax.texts) > ax.collections[0].get_zorder()
    plt.close("all")


def test_the_layout_and_a_threshold_can_be_given():
    result = clustered()[0]
    places = result.network_layout()
    for layout in (places[::-1], {int(name): xy for name, xy in places.iterrows()}):
        ax = result.plot(layout=layout, threshold=0.1, ax=Figure().subplots())
        np.testing.assert_array_equal(ax.collections[1].get_offsets(), places)
        assert len(ax.collections[0].get_segments()) == 40
    ax = result.plot(layout="circle", threshold=0.9, ax=Figure().subplots())
    np.testing.assert_allclose(np.hypot(*ax.collections[1].get_offsets().T), 1)
    for bad, message in ((places[1:], "no position for 0"), ("star", "layout must")):
        with pytest.raises(ValueError, match=message):
            result.plot("network", layout=bad)
