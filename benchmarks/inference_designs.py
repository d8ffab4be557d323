"""Simulated designs in which ordinary intervals fail. All have 5% of gross outliers."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter


@dataclass(frozen=True)
class Case:
    """The coefficient of ``term`` is ``truth``, and the term ``null`` has no effect."""

    data: pd.DataFrame
    term: str = "x0"
    truth: float = 1.0
    null: str | None = None
    options: dict = field(default_factory=dict)


def frame(rng, X, y, **columns):
    shifts = 10 * y.std() * (rng.random(len(y)) < 0.05)
    return pd.DataFrame(X).add_prefix("x").assign(**columns, y=y + shifts)


def variances(kind, n, rng):
    X, group = rng.normal(size=(n, 5)), rng.random(n) < 0.15
    if kind == "skewed x":
        X[:, 0] = np.exp(0.8 * X[:, 0])
    spreads = {
        "fan": np.exp(0.6 * X[:, 0]),
        "skewed x": 0.6 * X[:, 0],
        "noisy group": 1 + 3 * group,
    }
    y = X[:, :3].sum(axis=1) + spreads[kind] * rng.normal(size=n)
    return Case(frame(rng, X, y, group=group), null="group")


def clusters(sizes, term, rng):
    """x0 varies within clusters, and x1 and x2 only between them."""
    codes = np.arange(len(sizes)).repeat(sizes)
    X = rng.normal(size=(len(sizes), 4))[codes]
    X[:, [0, 3]] += rng.normal(size=(len(codes), 2))
    y = X[:, 0] + X[:, 1] + rng.normal(size=len(sizes))[codes] + rng.normal(size=len(codes))
    return Case(frame(rng, X, y, school=codes), term, null="x2", options={"cluster": "school"})


def two_ways(rng):
    firm, year = np.divmod(np.arange(900), 30)
    both = (
        rng.normal(size=(30, 4))[firm] + rng.normal(size=(30, 4))[year] + rng.normal(size=(900, 4))
    )
    data = frame(rng, both[:, :3], both[:, 0] + both[:, 3], firm=firm, year=year)
    return Case(data, null="x2", options={"cluster": ["firm", "year"]})


def serial(correlation, cov_type, rng):
    series = lfilter([1], [1, -correlation], rng.normal(size=(550, 4)), axis=0)[50:]
    data = frame(rng, series[:, :3], series[:, 0] + series[:, 3])
    return Case(data, null="x2", options={"cov_type": cov_type})


def confounded(n, p, kind, rng, double_selection=True):
    """The kind "decaying" follows the first design of Belloni, Chernozhukov and Hansen (2014)."""
    X = lfilter([np.sqrt(0.75)], [1, -0.5], rng.normal(size=(n, p + 10)), axis=1)[:, 10:]
    if kind == "decaying":
        index = 0.8 * X @ np.arange(1.0, p + 1) ** -2
        d, direct = index + rng.normal(size=n), 0.6 * index
    elif kind == "binary":
        d, direct = (
            1.0 * (X[:, :3].sum(axis=1) + rng.normal(size=n) > 0),
            0.15 * X[:, :3].sum(axis=1),
        )
    else:
        d, direct = X[:, :3].sum(axis=1) + 0.7 * rng.normal(size=n), 0.2 * X[:, :3].sum(axis=1)
    data = frame(rng, X, d + direct + X[:, 6] + rng.normal(size=n), d=d)
    return Case(data, "d", options={"keep": "d", "double_selection": double_selection})


def confounded_clusters(rng):
    """Whole schools are treated, by two of their ten traits."""
    codes, X = np.arange(60).repeat(10), rng.normal(size=(60, 10))
    d = X[:, 0] + X[:, 1] + 0.7 * rng.normal(size=60)
    y = (d + 0.3 * (X[:, 0] + X[:, 1]) + rng.normal(size=60))[codes] + rng.normal(size=600)
    data = frame(rng, X[codes], y, d=d[codes], school=codes)
    return Case(data, "d", options={"keep": "d", "cluster": "school"})


def survey(kind, n, rng):
    """Rows are sampled by their stratum, whose slopes differ, or by their own error."""
    size = 30 * n
    X, error, rare = rng.normal(size=(size, 4)), rng.normal(size=size), rng.random(size) < 0.2
    if kind == "strata":
        # The population's slopes are 1 and 0, and those of the sample are not.
        y = X[:, 0] * np.where(rare, 1.8, 0.8) + X[:, 2] * np.where(rare, 0.6, -0.15) + error
        chance = np.where(rare, 8.0, 1.0)
    else:
        y, chance = X[:, 0] + error, 1 + 5 * (error * (X[:, 0] + X[:, 2]) > 0)
    drawn = rng.random(size) < n * chance / chance.sum()
    data = frame(rng, X[drawn], y[drawn], weight=1 / chance[drawn])
    return Case(data, null="x2", options={"survey_weights": "weight"})


VARIANCES = {
    f"{kind}, {n} rows": partial(variances, kind, n)
    for kind in ("fan", "skewed x", "noisy group")
    for n in (200, 1000)
}
CLUSTERS = {
    "40 of 15, within": partial(clusters, [15] * 40, "x0"),
    "40 of 15, between": partial(clusters, [15] * 40, "x1"),
    "40 of 2 to 41, between": partial(clusters, np.arange(2, 42), "x1"),
    "30 by 30": two_ways,
}
SERIAL = {
    f"{rho}, {kind}": partial(serial, rho, kind) for rho in (0.5, 0.8) for kind in ("HAC", "HC3")
}
CONFOUNDED = {
    f"{kind}, {n} by {p}": partial(confounded, n, p, kind)
    for n, p in ((200, 20), (100, 200))
    for kind in ("plain", "binary", "decaying")
} | {
    "60 clusters": confounded_clusters,
    "plain, 200 by 20, single": partial(confounded, 200, 20, "plain", double_selection=False),
}
SURVEY = {
    f"{kind}, {n} rows": partial(survey, kind, n)
    for kind in ("strata", "error")
    for n in (300, 2000)
}
