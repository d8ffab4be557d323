"""The data that the cases start from, and their register."""

import numpy as np
import pandas as pd

CASES = {}
BETA = {"Intercept": 1.0, "x1": 2.0, "x2": -1.5, "x3": 1.0}
SIGMA = 0.5


def case(func):
    CASES[func.__name__] = func
    return func


def gaussian_data(seed, n=100, p=3, n_out=10):
    """Gaussian design, three active slopes, ``n_out`` responses moved up by 20-30 sigma."""
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(rng.normal(size=(n, p)), columns=[f"x{j + 1}" for j in range(p)])
    mean = BETA["Intercept"] + sum(BETA[c] * df[c].to_numpy() for c in ("x1", "x2", "x3"))
    y = mean + SIGMA * rng.normal(size=n)
    out = np.sort(rng.choice(n, n_out, replace=False))
    y[out] += rng.uniform(10, 15, n_out)
    df.insert(0, "y", y)
    truth = {
        "coef": dict(BETA),
        "mean": mean,
        "sigma": SIGMA,
        "outliers": out.tolist(),
        "either": [],
        "dropped": [],
        "mention": [],
    }
    return rng, df, truth


def finished(df, truth, formula="y ~ .", **extra):
    truth.update(extra)
    return formula, df, truth


def good_rows(df, truth):
    return np.setdiff1d(np.arange(len(df)), truth["outliers"])


def add_effect(df, truth, effect):
    df["y"] += effect
    truth["mean"] = truth["mean"] + effect


def add_factor(df, truth, labels, effects):
    df["g"] = [str(v) for v in labels]
    add_effect(df, truth, np.array([effects[v] for v in df["g"]]))
    truth["coef"].update({f"g[T.{k}]": v for k, v in sorted(effects.items())[1:]})


def three_levels(df, truth):
    add_factor(df, truth, np.resize(list("abc"), len(df)), {"a": 0.0, "b": 2.0, "c": -2.0})
