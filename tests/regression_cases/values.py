"""Exact fits, ties, units, wild cells and leverage clusters."""

import numpy as np

from .building import (
    SIGMA,
    add_effect,
    case,
    finished,
    gaussian_data,
    good_rows,
)


def _exact(seed, n_out):
    rng, df, t = gaussian_data(seed, n_out=n_out)
    y = t["mean"].copy()
    y[t["outliers"]] += rng.choice([-1, 1], n_out) * rng.uniform(2, 12, n_out)
    df["y"] = y
    t.update(sigma=0.0, tol=1e-4, max_false=0.0, mention=["exact"])
    return df, t


@case
def exact_fit_all(seed=0):
    """Return the plane, scale 0, no flags from rounding."""
    df, t = _exact(seed, 0)
    return finished(df, t)


@case
def exact_fit_60(seed=0):
    """Return the plane; flag exactly the 40 rows off it."""
    df, t = _exact(seed, 40)
    return finished(df, t)


@case
def constant_y(seed=0):
    """Intercept only, no flags, and say why."""
    _, df, t = gaussian_data(seed, n_out=0)
    df["y"] = 4.2
    t.update(coef={"Intercept": 4.2}, mean=np.full(len(df), 4.2), sigma=0.0)
    return finished(
        df,
        t,
        tol=1e-4,
        max_false=0.0,
        mention=["constant"],
    )


def _discrete(seed, draw):
    """``draw(rng, x1)`` gives (y, E[y | x]); the truth is the best line through E[y | x]."""
    rng, df, t = gaussian_data(seed, n=150, n_out=0)
    y, expectation = draw(rng, df["x1"].to_numpy())
    df["y"] = y.astype(float)
    design = np.column_stack([np.ones(len(df)), df["x1"]])
    b = np.linalg.lstsq(design, expectation, rcond=None)[0]
    t.update(
        coef={"Intercept": float(b[0]), "x1": float(b[1])},
        mean=design @ b,
        sigma=float(np.std(y - design @ b)),
        mention=["tied", "exact"],
    )
    t["tol"] = 0.6 * t["sigma"]
    return df, t


@case
def tied_y(seed=0):
    """Keep the trend; do not call every answer other than 3 an outlier."""

    def draw(rng, x):  # five-point rating, about 60% of answers are 3
        latent = 3 + 0.4 * x
        return np.clip(np.round(latent + 0.4 * rng.normal(size=x.size)), 1, 5), latent

    df, t = _discrete(seed, draw)
    return finished(df, t, warning="TiesWarning")


@case
def zero_inflated_y(seed=0):
    """Keep the trend, not the plane y = 0; warn that most responses share one value."""

    def draw(rng, x):
        level = 6 + 1.5 * x
        return (rng.random(x.size) < 0.4) * (level + rng.normal(size=x.size)), 0.4 * level

    df, t = _discrete(seed, draw)
    return finished(
        df,
        t,
        warning="TiesWarning",
    )


def _x_units(seed, **factors):
    _, df, t = gaussian_data(seed)
    for column, k in factors.items():
        df[column] *= k
        t["coef"][column] /= k
    return finished(df, t, same_as="baseline")


def _y_units(seed, k):
    _, df, t = gaussian_data(seed)
    df["y"] *= k
    t.update(coef={c: b * k for c, b in t["coef"].items()}, mean=t["mean"] * k, sigma=SIGMA * k)
    return finished(df, t, same_as="baseline")


@case
def x_tiny_units(seed=0):
    return _x_units(seed, x1=1e-8)


@case
def x_mixed_units(seed=0):
    return _x_units(seed, x1=1e-8, x2=1e12)


@case
def y_huge_units(seed=0):
    return _y_units(seed, 1e12)


def _x_offset(seed, spread):
    _, df, t = gaussian_data(seed)
    df["x1"] = 1e9 + spread * df["x1"]
    t["coef"]["x1"] /= spread
    t["coef"]["Intercept"] -= 1e9 * t["coef"]["x1"]
    return finished(df, t, same_as="baseline")


@case
def timestamp_days(seed=0):
    return _x_offset(seed, 86400.0)


@case
def y_offset(seed=0):
    _, df, t = gaussian_data(seed)
    add_effect(df, t, 1e9)
    t["coef"]["Intercept"] += 1e9
    return finished(df, t, same_as="baseline")


def _spoil(seed, column, value, count=1):
    rng, df, t = gaussian_data(seed)
    rows = np.sort(rng.choice(good_rows(df, t), count, replace=False)).tolist()
    df.loc[rows, column] = value
    t["outliers"] = sorted(t["outliers"] + rows)
    if column != "y":
        t["mean"][rows] = np.nan
    return df, t, rows


@case
def huge_cell_y(seed=0):
    """Flag the row; no overflow reaches the estimates."""
    df, t, _ = _spoil(seed, "y", 1e300)
    return finished(df, t)


@case
def sentinel_x(seed=0):
    """Flag the -999 rows; x1 keeps its slope."""
    df, t, _ = _spoil(seed, "x1", -999.0, 8)
    return finished(df, t)


def _infinite(seed, column):
    """Refuse, naming the column and row of the infinite value."""
    df, t, rows = _spoil(seed, column, np.inf)
    t["outliers"] = [i for i in t["outliers"] if i not in rows]
    return finished(
        df,
        t,
        refused=True,
        either=rows,
        mention=[column],
    )


@case
def inf_x(seed=0):
    return _infinite(seed, "x2")


def _leverage(seed, percent):
    """Follow the majority and flag the cluster."""
    rng, df, t = gaussian_data(seed, n_out=0)
    rows = np.sort(rng.choice(len(df), percent, replace=False))
    df.loc[rows, ["x1", "x2", "x3"]] = [6.0, 0.0, 0.0] + 0.5 * rng.normal(size=(percent, 3))
    df.loc[rows, "y"] = -12.0 + 0.5 * rng.normal(size=percent)
    t["mean"][rows] = np.nan
    t["outliers"] = rows.tolist()
    return finished(df, t)


@case
def leverage_20(seed=0):
    return _leverage(seed, 20)


@case
def leverage_30(seed=0):
    return _leverage(seed, 30)


@case
def leverage_40(seed=0):
    return _leverage(seed, 40)
