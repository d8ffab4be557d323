"""Controls, factors, rank and sample size."""

import numpy as np

from .building import (
    SIGMA,
    add_effect,
    add_factor,
    case,
    finished,
    gaussian_data,
    good_rows,
    three_levels,
)


@case
def baseline(seed=0):
    """Recover the slopes and flag the ten shifted rows."""
    _, df, t = gaussian_data(seed)
    return finished(df, t)


@case
def no_outliers(seed=0):
    """Stay near least squares; flag few or no rows."""
    _, df, t = gaussian_data(seed, n_out=0)
    return finished(df, t)


@case
def balanced_factor(seed=0):
    """An ordinary factor needs no special option."""
    _, df, t = gaussian_data(seed)
    three_levels(df, t)
    return finished(df, t)


@case
def rare_levels(seed=0):
    """Estimate each three-row level; do not trim it away."""
    rng, df, t = gaussian_data(seed)
    labels = np.resize(list("ab"), len(df))
    rows = rng.choice(good_rows(df, t), 12, replace=False).reshape(4, 3)
    for level, r in zip("cdef", rows, strict=False):
        labels[r] = level
    add_factor(df, t, labels, {"a": 0.0, "b": 1.0, "c": 6.0, "d": -6.0, "e": 5.0, "f": -5.0})
    return finished(
        df,
        t,
        groups=rows.tolist(),
    )


@case
def singleton_level(seed=0):
    """Fit the rest; say that the lone row of level c cannot be checked."""
    rng, df, t = gaussian_data(seed)
    labels = np.resize(list("ab"), len(df))
    row = int(rng.choice(good_rows(df, t)))
    labels[row] = "c"
    add_factor(df, t, labels, {"a": 0.0, "b": 1.0, "c": 6.0})
    return finished(
        df,
        t,
        warning="UnreliableLevelWarning",
        either=[row],
        mention=["g"],
    )


@case
def many_levels(seed=0):
    """Fit all 20 levels; no level may follow its single outlier."""
    rng, df, t = gaussian_data(seed, n=120, n_out=0)
    names = [f"s{k:02d}" for k in range(20)]
    effects = dict(zip(names, [0.0, *(3 * rng.normal(size=19)).tolist()], strict=False))
    add_factor(df, t, np.repeat(names, 6), effects)
    t["outliers"] = list(range(0, 120, 12))  # never two in one level
    df.loc[t["outliers"], "y"] += 12.0
    return finished(
        df,
        t,
        groups=np.arange(120).reshape(20, 6).tolist(),
    )


@case
def level_all_outlying(seed=0):
    """Keep the other terms right; warn that level c has no agreeing rows."""
    _, df, t = gaussian_data(seed, n_out=0)
    labels = np.resize(list("ab"), len(df))
    rows = np.arange(40, 46)
    labels[rows] = "c"
    add_factor(df, t, labels, {"a": 0.0, "b": 1.0, "c": 0.0})
    df.loc[rows, "y"] += np.array([-90.0, -55.0, -20.0, 25.0, 60.0, 95.0])
    return finished(
        df,
        t,
        warning="UnreliableLevelWarning",
        either=rows.tolist(),
        mention=["g"],
        unidentified=["g[T.c]"],
    )


@case
def sparse_dummy(seed=0):
    """A 0/1 column with zero MAD is a normal predictor."""
    rng, df, t = gaussian_data(seed)
    rows = np.sort(rng.choice(good_rows(df, t), 12, replace=False))
    df["flag"] = np.isin(np.arange(len(df)), rows).astype(float)
    add_effect(df, t, 4.0 * df["flag"].to_numpy())
    t["coef"]["flag"] = 4.0
    return finished(
        df,
        t,
        groups=[rows.tolist()],
    )


@case
def constant_column(seed=0):
    """Set the column aside and name it."""
    _, df, t = gaussian_data(seed)
    df["const7"] = 7.0
    return finished(df, t, warning="AliasedColumnWarning", mention=["const7"])


@case
def duplicate_column(seed=0):
    """Keep the first twin and name the second."""
    _, df, t = gaussian_data(seed)
    df["x1copy"] = df["x1"]
    return finished(
        df,
        t,
        warning="AliasedColumnWarning",
        mention=["x1copy"],
    )


@case
def near_collinear(seed=0):
    """Fitted values and flags stay right."""
    rng, df, t = gaussian_data(seed)
    df["x1near"] = df["x1"] + 1e-6 * rng.normal(size=len(df))
    return finished(df, t, warning="AliasedColumnWarning", mention=["x1near"])


@case
def n_barely_above_p(seed=0):
    """Say that 10 rows cannot vet 8 coefficients; do not invent outliers."""
    _, df, t = gaussian_data(seed, n=10, p=7, n_out=0)
    return finished(
        df,
        t,
        warning="FewRowsWarning",
        tol=2 * SIGMA,
        mention=["rows"],
    )


@case
def p_above_n(seed=0):
    """Sparse methods find x1..x3; dense ones refuse and point to a sparse one."""
    _, df, t = gaussian_data(seed, n=60, p=100, n_out=6)
    return finished(
        df,
        t,
        support=["x1", "x2", "x3"],
        tol=2 * SIGMA,
        mention=["rows"],
    )
