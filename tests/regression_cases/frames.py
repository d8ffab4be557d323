"""Missing rows, labels, order, formulas and prediction."""

import numpy as np
import pandas as pd

from .building import (
    case,
    finished,
    gaussian_data,
    good_rows,
    three_levels,
)


def _with_gaps(seed):
    _, df, t = gaussian_data(seed)
    rows = good_rows(df, t)[[0, 3, 7, 20, 41]]
    df.loc[rows[:3], "x2"] = np.nan
    df.loc[rows[3:], "y"] = np.nan
    t["mean"][rows[:3]] = np.nan
    t.update(dropped=rows.tolist(), mention=["missing"])
    return df, t


@case
def nan_rows(seed=0):
    """Report five unused rows; per-row output still lines up with the input."""
    df, t = _with_gaps(seed)
    return finished(
        df,
        t,
    )


@case
def all_nan_column(seed=0):
    """Name the column that leaves no complete row."""
    _, df, t = gaussian_data(seed)
    df["empty"] = np.nan
    return finished(
        df,
        t,
        refused=True,
        dropped=list(range(len(df))),
        mention=["empty"],
    )


@case
def duplicate_index_with_nan(seed=0):
    """Drop by position: a complete row sharing a label with a gap stays in."""
    df, t = _with_gaps(seed)
    df.index = np.arange(len(df)) % 50
    return finished(
        df,
        t,
        same_as="nan_rows",
    )


@case
def shuffled_rows(seed=0):
    rng, df, t = gaussian_data(seed)
    order = rng.permutation(len(df))
    t.update(mean=t["mean"][order], outliers=np.flatnonzero(np.isin(order, t["outliers"])).tolist())
    return finished(df.iloc[order], t, same_as="baseline", order=order.tolist())


@case
def predict_new_level(seed=0):
    """predict() names the column and level; it never uses the reference level."""
    _, df, t = gaussian_data(seed)
    three_levels(df, t)
    new = pd.DataFrame({"x1": 0.0, "x2": 0.0, "x3": 0.0, "g": ["b", "unseen", "c"]})
    return finished(
        df,
        t,
        newdata=new,
        new_mean=np.array([3.0, np.nan, -1.0]),
        mention=["unseen"],
    )


@case
def predict_reordered(seed=0):
    """Match columns by name; one prediction per row, NaN for the gap."""
    _, df, t = gaussian_data(seed)
    three_levels(df, t)
    new = pd.DataFrame(
        {"g": "c", "x3": [1.0, np.nan, 0.0], "x2": 0.0, "x1": [0.0, 0.0, 1.0]}, index=[9, 4, 4]
    )
    return finished(
        df,
        t,
        newdata=new,
        new_mean=np.array([0.0, np.nan, 1.0]),
    )


@case
def awkward_names(seed=0):
    """The dot takes any column name and reports it unchanged."""
    _, df, t = gaussian_data(seed)
    names = {"x1": "body mass (kg)", "x2": "2nd.dose", "x3": "class"}
    t["coef"] = {names.get(c, c): b for c, b in t["coef"].items()}
    return finished(
        df.rename(columns=names),
        t,
        same_as="baseline",
    )


@case
def wide_dot(seed=0):
    """Expand the dot without recursion (a parser test: accuracy is not owed)."""
    _, df, t = gaussian_data(seed, n=60, p=1200, n_out=6)
    return finished(
        df,
        t,
        tol=np.inf,
        max_false=1.0,
        mention=["rows"],
    )


@case
def stray_text_cell(seed=0):
    """Say that x2 looks numeric but holds text; do not build 100 dummies."""
    _, df, t = gaussian_data(seed)
    df["x2"] = ["?" if i == 17 else f"{v:.6f}" for i, v in enumerate(df["x2"])]
    return finished(
        df,
        t,
        refused=True,
        mention=["x2"],
    )
