"""Simulated binary, count and positive responses, with bad rows of several kinds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

TRUTH = {
    "binomial": (0.0, (1.2, -1.0, 0.8)),
    "poisson": (1.0, (0.5, -0.4, 0.3)),
    "gamma": (1.0, (0.5, -0.4, 0.3)),
}
EFFECTS = [0, 2, 4]
# The first kind of each family is the headline design.
KINDS = {
    "binomial": [
        *("leverage", "near", "scattered", "cluster", "one column", "all columns", "rare"),
        *("weak", "weak and near"),
    ],
    "poisson": [
        *("inflated", "added", "vertical", "zeros", "sparse", "overdispersed", "cluster"),
        *("mild", "along the slope"),
    ],
    "gamma": [
        *("inflated", "vertical", "deflated", "skewed", "cluster"),
        *("mild", "mild skewed", "along the slope"),
    ],
}


@dataclass(frozen=True)
class Sample:
    data: pd.DataFrame
    bad: np.ndarray
    params: np.ndarray
    covariance: np.ndarray

    def error(self, params):
        """The root mean square error of the linear predictor at a new good row."""
        gap = np.asarray(params) - self.params
        return float(np.sqrt(gap[0] ** 2 + gap[1:] @ self.covariance @ gap[1:]))


def _response(family, kind, eta, rng):
    if family == "binomial":
        return (rng.random(len(eta)) < 1 / (1 + np.exp(-eta))).astype(float)
    mean = np.exp(eta)
    if family == "gamma":
        if kind == "lognormal":
            return mean * rng.lognormal(-0.5, 1.0, len(eta))
        shape = 2.0 if "skewed" in kind else 5.0
        return mean * rng.gamma(shape, 1 / shape, len(eta))
    if kind in ("overdispersed", "very overdispersed"):
        shape = 3.0 if kind == "overdispersed" else 0.7
        mean = mean * rng.gamma(shape, 1 / shape, len(eta))
    if kind == "zero-inflated":
        mean = mean * (rng.random(len(eta)) < 0.7) / 0.7
    return rng.poisson(mean).astype(float)


def _spoil_labels(kind, X, y, slopes, rng):
    signs = np.sign(slopes)
    if kind == "scattered":
        return 4 * X, (X @ slopes < 0).astype(float)
    moved = {
        "leverage": X + 3 * signs,
        "near": X + 2 * signs,
        "cluster": 0.2 * X + 2 * signs,
        "one column": X + 5 * (np.arange(len(slopes)) == 0),
        "all columns": X + 4,
        "rare": X + 3 * signs,
        "weak": X + 3 * signs,
        "weak and near": X + 2 * signs,
    }[kind]
    return moved, np.zeros(len(y))


def _spoil_amounts(family, kind, X, y, slopes, rng):
    half = (np.arange(len(y)) % 2 == 0)[:, None]
    signs = np.sign(slopes)
    if kind == "zeros":
        return X + 3 * signs, np.zeros(len(y))
    if kind == "cluster":
        return 0.2 * X - 2 * signs, y * 0 + 30 + np.arange(len(y)) % 5
    if kind == "deflated":
        return X + 3 * signs * half, y / 30
    if kind == "along the slope":
        X = X + 3 * half * (np.arange(len(slopes)) == 0)
    elif kind != "vertical":
        X = X - 3 * signs * half
    if family == "gamma":
        return X, y * {"skewed": 30, "mild": 5}.get(kind, 10)
    if kind == "mild":
        return X, 3 * y + 5
    if kind == "added":
        return X, y + rng.poisson(15, len(y))
    return X, (10 * y + 30 if kind == "overdispersed" else 5 * y + 10)


def simulate(family, kind, share, seed, n=400, p=10):
    """Columns correlate by 0.5 with their neighbours, and three of them have an effect."""
    rng = np.random.default_rng([seed, n, p])
    covariance = 0.5 ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    X = rng.standard_normal((n, p)) @ np.linalg.cholesky(covariance).T
    intercept, slopes = TRUTH[family][0], np.zeros(p)
    intercept = {"rare": -2.5, "sparse": -1.0, "zero-inflated": 2.0}.get(kind, intercept)
    slopes[EFFECTS] = np.multiply(TRUTH[family][1], 0.6 if "weak" in kind else 1.0)
    y, bad = _response(family, kind, intercept + X @ slopes, rng), np.arange(n) < round(share * n)
    if bad.any() and family == "binomial":
        X[bad], y[bad] = _spoil_labels(kind, X[bad], y[bad], slopes, rng)
    elif bad.any():
        X[bad], y[bad] = _spoil_amounts(family, kind, X[bad], y[bad], slopes, rng)
    data = pd.DataFrame(X).add_prefix("x").assign(y=y)
    return Sample(data, bad, np.append(intercept, slopes), covariance)
