"""Seeded stress cases for formula-driven robust regression (numpy and pandas only).

Every case is ``f(seed=0) -> (formula, DataFrame, truth)``.  ``CASES`` maps name to
function.

Keys of ``truth``
-----------------
kind       family of the fault
expect     "fit"            a good fit is owed
           "fit_or_refuse"  a good fit, or an error naming the cause
           "fit_or_warn"    a good fit, or a warning / error naming the cause
           "refuse"         only an error naming the cause is right
behaviour  the wanted behaviour in words
coef       true coefficients: "Intercept", column names, "g[T.level]" for factors
           (omitted terms are zero; with aliased columns only ``mean`` is unique)
mean       true regression function at each input row (NaN where undefined)
sigma      standard deviation of the noise in the good rows
outliers   row POSITIONS (not labels) that must be flagged
either     row positions that may be flagged or not
dropped    row positions that cannot be used (missing values)
mention    words of which a message should contain at least one
Optional:  tol (allowed RMS error of fitted values on good rows, in units of y),
           groups (row sets on which the fit is also checked separately), support,
           newdata / new_mean (prediction), same_as (case this one re-expresses),
           order (row i here is row order[i] there), max_false (allowed false-flag rate),
           unidentified (coefficients the data cannot determine).
"""

import numpy as np
import pandas as pd

CASES = {}
_BETA = {"Intercept": 1.0, "x1": 2.0, "x2": -1.5, "x3": 1.0}
_SIGMA = 0.5


def _case(func):
    CASES[func.__name__] = func
    return func


def _base(seed, n=100, p=3, n_out=10):
    """Gaussian design, three active slopes, ``n_out`` responses moved up by 20-30 sigma."""
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(rng.normal(size=(n, p)), columns=[f"x{j + 1}" for j in range(p)])
    mean = _BETA["Intercept"] + sum(_BETA[c] * df[c].to_numpy() for c in ("x1", "x2", "x3"))
    y = mean + _SIGMA * rng.normal(size=n)
    out = np.sort(rng.choice(n, n_out, replace=False))
    y[out] += rng.uniform(10, 15, n_out)
    df.insert(0, "y", y)
    truth = {
        "coef": dict(_BETA),
        "mean": mean,
        "sigma": _SIGMA,
        "outliers": out.tolist(),
        "either": [],
        "dropped": [],
        "mention": [],
    }
    return rng, df, truth


def _done(df, truth, kind, expect, behaviour, formula="y ~ .", **extra):
    truth.update(kind=kind, expect=expect, behaviour=behaviour, **extra)
    return formula, df, truth


def _good(df, truth):
    return np.setdiff1d(np.arange(len(df)), truth["outliers"])


def _add_effect(df, truth, effect):
    df["y"] += effect
    truth["mean"] = truth["mean"] + effect


def _add_factor(df, truth, labels, effects):
    df["g"] = [str(v) for v in labels]
    _add_effect(df, truth, np.array([effects[v] for v in df["g"]]))
    truth["coef"].update({f"g[T.{k}]": v for k, v in sorted(effects.items())[1:]})


def _three_levels(df, truth):
    _add_factor(df, truth, np.resize(list("abc"), len(df)), {"a": 0.0, "b": 2.0, "c": -2.0})


# ---------------------------------------------------------------- controls
@_case
def baseline(seed=0):
    _, df, t = _base(seed)
    return _done(df, t, "control", "fit", "Recover the slopes and flag the ten shifted rows.")


@_case
def no_outliers(seed=0):
    _, df, t = _base(seed, n_out=0)
    return _done(df, t, "control", "fit", "Stay near least squares; flag few or no rows.")


# ---------------------------------------------------------------- factors
@_case
def balanced_factor(seed=0):
    _, df, t = _base(seed)
    _three_levels(df, t)
    return _done(df, t, "factor", "fit", "An ordinary factor needs no special option.")


@_case
def rare_levels(seed=0):
    rng, df, t = _base(seed)
    labels = np.resize(list("ab"), len(df))
    rows = rng.choice(_good(df, t), 12, replace=False).reshape(4, 3)
    for level, r in zip("cdef", rows, strict=False):
        labels[r] = level
    _add_factor(df, t, labels, {"a": 0.0, "b": 1.0, "c": 6.0, "d": -6.0, "e": 5.0, "f": -5.0})
    return _done(
        df,
        t,
        "factor",
        "fit",
        "Estimate each three-row level; do not trim it away.",
        groups=rows.tolist(),
    )


@_case
def singleton_level(seed=0):
    rng, df, t = _base(seed)
    labels = np.resize(list("ab"), len(df))
    row = int(rng.choice(_good(df, t)))
    labels[row] = "c"
    _add_factor(df, t, labels, {"a": 0.0, "b": 1.0, "c": 6.0})
    return _done(
        df,
        t,
        "factor",
        "fit",
        "Fit the rest; say that the lone row of level c cannot be checked.",
        either=[row],
        mention=["g"],
    )


@_case
def many_levels(seed=0):
    rng, df, t = _base(seed, n=120, n_out=0)
    names = [f"s{k:02d}" for k in range(20)]
    effects = dict(zip(names, [0.0, *(3 * rng.normal(size=19)).tolist()], strict=False))
    _add_factor(df, t, np.repeat(names, 6), effects)
    t["outliers"] = list(range(0, 120, 12))  # never two in one level
    df.loc[t["outliers"], "y"] += 12.0
    return _done(
        df,
        t,
        "factor",
        "fit",
        "Fit all 20 levels; no level may follow its single outlier.",
        groups=np.arange(120).reshape(20, 6).tolist(),
    )


@_case
def level_all_outlying(seed=0):
    _, df, t = _base(seed, n_out=0)
    labels = np.resize(list("ab"), len(df))
    rows = np.arange(40, 46)
    labels[rows] = "c"
    _add_factor(df, t, labels, {"a": 0.0, "b": 1.0, "c": 0.0})
    df.loc[rows, "y"] += np.array([-90.0, -55.0, -20.0, 25.0, 60.0, 95.0])
    return _done(
        df,
        t,
        "factor",
        "fit_or_warn",
        "Keep the other terms right; warn that level c has no agreeing rows, "
        "instead of reporting an effect that rests on one of them.",
        either=rows.tolist(),
        mention=["g"],
        unidentified=["g[T.c]"],
    )


@_case
def sparse_dummy(seed=0):
    rng, df, t = _base(seed)
    rows = np.sort(rng.choice(_good(df, t), 12, replace=False))
    df["flag"] = np.isin(np.arange(len(df)), rows).astype(float)
    _add_effect(df, t, 4.0 * df["flag"].to_numpy())
    t["coef"]["flag"] = 4.0
    return _done(
        df,
        t,
        "factor",
        "fit",
        "A 0/1 column with zero MAD is a normal predictor.",
        groups=[rows.tolist()],
    )


# ---------------------------------------------------------------- rank
@_case
def constant_column(seed=0):
    _, df, t = _base(seed)
    df["const7"] = 7.0
    return _done(
        df, t, "rank", "fit_or_refuse", "Set the column aside and name it.", mention=["const7"]
    )


@_case
def duplicate_column(seed=0):
    _, df, t = _base(seed)
    df["x1copy"] = df["x1"]
    return _done(
        df,
        t,
        "rank",
        "fit_or_refuse",
        "Keep the first twin and name the second.",
        mention=["x1copy"],
    )


@_case
def near_collinear(seed=0):
    rng, df, t = _base(seed)
    df["x1near"] = df["x1"] + 1e-6 * rng.normal(size=len(df))
    return _done(
        df, t, "rank", "fit_or_refuse", "Fitted values and flags stay right.", mention=["x1near"]
    )


# ---------------------------------------------------------------- exact fits and ties
def _exact(seed, n_out):
    rng, df, t = _base(seed, n_out=n_out)
    y = t["mean"].copy()
    y[t["outliers"]] += rng.choice([-1, 1], n_out) * rng.uniform(2, 12, n_out)
    df["y"] = y
    t.update(sigma=0.0, tol=1e-4, max_false=0.0, mention=["exact"])
    return df, t


@_case
def exact_fit_all(seed=0):
    df, t = _exact(seed, 0)
    return _done(df, t, "exact", "fit", "Return the plane, scale 0, no flags from rounding.")


@_case
def exact_fit_60(seed=0):
    df, t = _exact(seed, 40)
    return _done(df, t, "exact", "fit", "Return the plane; flag exactly the 40 rows off it.")


@_case
def constant_y(seed=0):
    _, df, t = _base(seed, n_out=0)
    df["y"] = 4.2
    t.update(coef={"Intercept": 4.2}, mean=np.full(len(df), 4.2), sigma=0.0)
    return _done(
        df,
        t,
        "exact",
        "fit_or_refuse",
        "Intercept only, no flags, and say why.",
        tol=1e-4,
        max_false=0.0,
        mention=["constant"],
    )


def _discrete(seed, draw):
    """``draw(rng, x1)`` gives (y, E[y | x]); the truth is the best line through E[y | x]."""
    rng, df, t = _base(seed, n=150, n_out=0)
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


@_case
def tied_y(seed=0):
    def draw(rng, x):  # five-point rating, about 60% of answers are 3
        latent = 3 + 0.4 * x
        return np.clip(np.round(latent + 0.4 * rng.normal(size=x.size)), 1, 5), latent

    df, t = _discrete(seed, draw)
    return _done(
        df, t, "ties", "fit", "Keep the trend; do not call every answer other than 3 an outlier."
    )


@_case
def zero_inflated_y(seed=0):
    def draw(rng, x):
        level = 6 + 1.5 * x
        return (rng.random(x.size) < 0.4) * (level + rng.normal(size=x.size)), 0.4 * level

    df, t = _discrete(seed, draw)
    return _done(
        df,
        t,
        "ties",
        "fit",
        "Keep the trend, not the plane y = 0; warn that most responses share one value.",
    )


# ---------------------------------------------------------------- sample size
@_case
def n_barely_above_p(seed=0):
    _, df, t = _base(seed, n=10, p=7, n_out=0)
    return _done(
        df,
        t,
        "size",
        "fit_or_warn",
        "Say that 10 rows cannot vet 8 coefficients; do not invent outliers.",
        tol=2 * _SIGMA,
        mention=["rows"],
    )


@_case
def p_above_n(seed=0):
    _, df, t = _base(seed, n=60, p=100, n_out=6)
    return _done(
        df,
        t,
        "size",
        "fit_or_refuse",
        "Sparse methods find x1..x3; dense ones refuse and point to a sparse one.",
        support=["x1", "x2", "x3"],
        tol=2 * _SIGMA,
        mention=["rows"],
    )


# ---------------------------------------------------------------- units and origins
_SAME = "Same fitted values, selection and flags as the case it re-expresses."


def _x_units(seed, **factors):
    _, df, t = _base(seed)
    for column, k in factors.items():
        df[column] *= k
        t["coef"][column] /= k
    return _done(df, t, "units", "fit", _SAME, same_as="baseline")


def _y_units(seed, k):
    _, df, t = _base(seed)
    df["y"] *= k
    t.update(coef={c: b * k for c, b in t["coef"].items()}, mean=t["mean"] * k, sigma=_SIGMA * k)
    return _done(df, t, "units", "fit", _SAME, same_as="baseline")


@_case
def x_tiny_units(seed=0):
    return _x_units(seed, x1=1e-8)


@_case
def x_mixed_units(seed=0):
    return _x_units(seed, x1=1e-8, x2=1e12)


@_case
def y_huge_units(seed=0):
    return _y_units(seed, 1e12)


def _x_offset(seed, spread):
    _, df, t = _base(seed)
    df["x1"] = 1e9 + spread * df["x1"]
    t["coef"]["x1"] /= spread
    t["coef"]["Intercept"] -= 1e9 * t["coef"]["x1"]
    return _done(df, t, "units", "fit", _SAME, same_as="baseline")


@_case
def timestamp_days(seed=0):
    return _x_offset(seed, 86400.0)


@_case
def y_offset(seed=0):
    _, df, t = _base(seed)
    _add_effect(df, t, 1e9)
    t["coef"]["Intercept"] += 1e9
    return _done(df, t, "units", "fit", _SAME, same_as="baseline")


# ---------------------------------------------------------------- wild cells
def _spoil(seed, column, value, count=1):
    rng, df, t = _base(seed)
    rows = np.sort(rng.choice(_good(df, t), count, replace=False)).tolist()
    df.loc[rows, column] = value
    t["outliers"] = sorted(t["outliers"] + rows)
    if column != "y":
        t["mean"][rows] = np.nan
    return df, t, rows


@_case
def huge_cell_y(seed=0):
    df, t, _ = _spoil(seed, "y", 1e300)
    return _done(df, t, "wild", "fit", "Flag the row; no overflow reaches the estimates.")


@_case
def sentinel_x(seed=0):
    df, t, _ = _spoil(seed, "x1", -999.0, 8)
    return _done(df, t, "wild", "fit", "Flag the -999 rows; x1 keeps its slope.")


def _infinite(seed, column):
    df, t, rows = _spoil(seed, column, np.inf)
    t["outliers"] = [i for i in t["outliers"] if i not in rows]
    return _done(
        df,
        t,
        "nonfinite",
        "fit_or_refuse",
        "Refuse, naming the column and row of the infinite value.",
        either=rows,
        mention=[column],
    )


@_case
def inf_x(seed=0):
    return _infinite(seed, "x2")


# ---------------------------------------------------------------- missing rows, labels, order
def _with_gaps(seed):
    _, df, t = _base(seed)
    rows = _good(df, t)[[0, 3, 7, 20, 41]]
    df.loc[rows[:3], "x2"] = np.nan
    df.loc[rows[3:], "y"] = np.nan
    t["mean"][rows[:3]] = np.nan
    t.update(dropped=rows.tolist(), mention=["missing"])
    return df, t


@_case
def nan_rows(seed=0):
    df, t = _with_gaps(seed)
    return _done(
        df,
        t,
        "rows",
        "fit_or_refuse",
        "Report five unused rows; per-row output still lines up with the input.",
    )


@_case
def all_nan_column(seed=0):
    _, df, t = _base(seed)
    df["empty"] = np.nan
    return _done(
        df,
        t,
        "rows",
        "refuse",
        "Name the column that leaves no complete row.",
        dropped=list(range(len(df))),
        mention=["empty"],
    )


@_case
def duplicate_index_with_nan(seed=0):
    df, t = _with_gaps(seed)
    df.index = np.arange(len(df)) % 50
    return _done(
        df,
        t,
        "rows",
        "fit_or_refuse",
        "Drop by position: a complete row sharing a label with a gap stays in.",
        same_as="nan_rows",
    )


@_case
def shuffled_rows(seed=0):
    rng, df, t = _base(seed)
    order = rng.permutation(len(df))
    t.update(mean=t["mean"][order], outliers=np.flatnonzero(np.isin(order, t["outliers"])).tolist())
    return _done(df.iloc[order], t, "rows", "fit", _SAME, same_as="baseline", order=order.tolist())


# ---------------------------------------------------------------- clustered leverage
def _leverage(seed, percent):
    rng, df, t = _base(seed, n_out=0)
    rows = np.sort(rng.choice(len(df), percent, replace=False))
    df.loc[rows, ["x1", "x2", "x3"]] = [6.0, 0.0, 0.0] + 0.5 * rng.normal(size=(percent, 3))
    df.loc[rows, "y"] = -12.0 + 0.5 * rng.normal(size=percent)
    t["mean"][rows] = np.nan
    t["outliers"] = rows.tolist()
    return _done(df, t, "leverage", "fit", "Follow the majority and flag the cluster.")


@_case
def leverage_20(seed=0):
    return _leverage(seed, 20)


@_case
def leverage_30(seed=0):
    return _leverage(seed, 30)


@_case
def leverage_40(seed=0):
    return _leverage(seed, 40)


# ---------------------------------------------------------------- formula and prediction
@_case
def predict_new_level(seed=0):
    _, df, t = _base(seed)
    _three_levels(df, t)
    new = pd.DataFrame({"x1": 0.0, "x2": 0.0, "x3": 0.0, "g": ["b", "unseen", "c"]})
    return _done(
        df,
        t,
        "predict",
        "fit",
        "predict() names the column and level; it never uses the reference level.",
        newdata=new,
        new_mean=np.array([3.0, np.nan, -1.0]),
        mention=["unseen"],
    )


@_case
def predict_reordered(seed=0):
    _, df, t = _base(seed)
    _three_levels(df, t)
    new = pd.DataFrame(
        {"g": "c", "x3": [1.0, np.nan, 0.0], "x2": 0.0, "x1": [0.0, 0.0, 1.0]}, index=[9, 4, 4]
    )
    return _done(
        df,
        t,
        "predict",
        "fit",
        "Match columns by name; one prediction per row, NaN for the gap.",
        newdata=new,
        new_mean=np.array([0.0, np.nan, 1.0]),
    )


@_case
def awkward_names(seed=0):
    _, df, t = _base(seed)
    names = {"x1": "body mass (kg)", "x2": "2nd.dose", "x3": "class"}
    t["coef"] = {names.get(c, c): b for c, b in t["coef"].items()}
    return _done(
        df.rename(columns=names),
        t,
        "formula",
        "fit",
        "The dot takes any column name and reports it unchanged.",
        same_as="baseline",
    )


@_case
def wide_dot(seed=0):
    _, df, t = _base(seed, n=60, p=1200, n_out=6)
    return _done(
        df,
        t,
        "formula",
        "fit_or_refuse",
        "Expand the dot without recursion (a parser test: accuracy is not owed).",
        tol=np.inf,
        max_false=1.0,
        mention=["rows"],
    )


@_case
def stray_text_cell(seed=0):
    _, df, t = _base(seed)
    df["x2"] = ["?" if i == 17 else f"{v:.6f}" for i, v in enumerate(df["x2"])]
    return _done(
        df,
        t,
        "formula",
        "refuse",
        "Say that x2 looks numeric but holds text; do not build 100 dummies.",
        mention=["x2"],
    )
