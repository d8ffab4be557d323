"""Stability, the bootstrap, monitoring and the stress test."""

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import robustsel as rs
from robustsel._estimators.resampling.bootstrap import top_up


@pytest.fixture(scope="module")
def sample():
    return rs.datasets.simulate_pmreg(leverage=4.0)


@pytest.fixture(scope="module")
def fit(sample):
    return rs.pmreg("y ~ .", sample.data)


def test_stability_separates_signal_from_noise(sample, fit):
    found = fit.stability(60)
    assert (found.terms[:3] == 1).all() and found.terms[5:].mean() < 0.1
    # Copies of a row would pass for a tight majority, and many good rows would be flagged.
    assert (found.rows[sample.outliers] == 1).all() and found.rows[~sample.outliers].mean() < 0.03
    assert "x1" in str(found)


def test_the_order_of_rows_does_not_change_the_resamples(sample, fit):
    shuffled = rs.pmreg("y ~ .", sample.data.sample(frac=1, random_state=0))
    pd.testing.assert_series_equal(shuffled.stability(10).rows.sort_index(), fit.stability(10).rows)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1), st.integers(1, 6))
def test_levels_are_topped_up_no_further_than_needed(rows, least):
    codes, before = map(np.array, zip(*rows, strict=True))
    present = before.copy()
    top_up(present, codes, least, np.random.default_rng(0))
    wanted = np.maximum(np.bincount(codes, before), np.minimum(np.bincount(codes), least))
    assert (present >= before).all() and np.array_equal(np.bincount(codes, present), wanted)


def test_a_rare_reference_level_is_never_lost():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"g": ["a"] * 3 + ["b", "c"] * 40, "x": rng.normal(size=83)})
    data["y"] = data.x + 8 * (data.g == "a") + 0.5 * rng.normal(size=83)
    fit = rs.pmreg("y ~ x + g", data)
    found = fit.stability(40)
    assert found.terms["g"] == 1 and found.rows[:3].max() < 0.2
    lower, upper = fit.conf_int(method="bootstrap", n_resamples=40).loc["g[T.b]"]
    assert -9.5 < lower < -8 < upper < -6.5


def test_the_bootstrap_sees_unequal_variances():
    import statsmodels.formula.api as smf

    rng = np.random.default_rng(2)
    x = rng.normal(size=300)
    data = pd.DataFrame({"x": x, "y": x + (0.5 + 0.5 * np.abs(x)) * rng.uniform(-1, 1, 300)})
    fit = rs.ltsreg("y ~ x", data)
    sandwich = smf.ols("y ~ x", data).fit(cov_type="HC1").conf_int()
    boot, plain, expected = (
        np.ptp(limits.loc["x"])
        for limits in (fit.conf_int(method="bootstrap"), fit.conf_int(), sandwich)
    )
    assert boot >= plain and boot == pytest.approx(expected, rel=0.35)


def test_a_dask_cluster_gives_the_serial_answer(fit):
    serial = fit.stability(8), fit.conf_int(0.2, method="bootstrap", n_resamples=10)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, scheduler_kwargs={"dashboard": False}, **options
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = fit.stability(8), fit.conf_int(0.2, method="bootstrap", n_resamples=10)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    pd.testing.assert_series_equal(spread[0].terms, serial[0].terms, check_exact=True)
    pd.testing.assert_series_equal(spread[0].rows, serial[0].rows, check_exact=True)
    pd.testing.assert_frame_equal(spread[1], serial[1], check_exact=True)


def test_the_progress_bar_counts_refits(fit, capsys):
    fit.stability(3, progress=True)
    assert "stability" in capsys.readouterr().err
    fit.stability(3, progress=False)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("method", [rs.pmreg, rs.ltsreg])
def test_monitoring_is_the_fit_at_each_h(sample, method):
    found = method("y ~ .", sample.data).monitor([0.6, 75])
    for h in (60, 75):
        direct = method("y ~ .", sample.data, h=h)
        np.testing.assert_allclose(found.params.loc[h], direct.params)
        np.testing.assert_array_equal(found.outliers[h], direct.outliers)


@pytest.mark.parametrize("kind", ["leverage", "vertical"])
def test_stress_holds_below_the_bound_and_breaks_above(fit, kind):
    table = fit.stress([0, 0.15, 0.6], kind=kind, repeats=3).table
    assert table["share"].tolist() == pytest.approx([0.1, 0.25, 0.7])
    assert table["bias"][0] < 1e-9 and table["bias"][15] < 1 < 5 < table["bias"][60]
    assert table["ols_bias"][15] > 5 and table["caught"][15] == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.stability(0),
        lambda fit: fit.stability(n_jobs=0),
        lambda fit: fit.conf_int(method="boot"),
        lambda fit: fit.conf_int(method="bootstrap", n_resamples=5),
        lambda fit: fit.monitor([]),
        lambda fit: fit.monitor([10]),
        lambda fit: fit.stress([5]),
        lambda fit: fit.stress(kind="other"),
        lambda fit: fit.stress(size=np.inf),
    ],
)
def test_bad_options_are_refused(fit, call):
    with pytest.raises(ValueError):
        call(fit)
