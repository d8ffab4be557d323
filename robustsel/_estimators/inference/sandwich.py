"""Covariances of coefficients, as pure functions of a fit's bread and scores."""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from .meat import cluster_meat, hac_meat, hc3_meat
from .sampling import Sampling

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Scores:
    """A weighted least-squares fit, or the last step of an iteratively reweighted one.

    The bread ``inv(X' W X)`` is ``root.T @ root``, and ``basis`` is ``sqrt(W) X root.T``, whose
    columns are orthonormal. ``resid`` is times the root weights too, so a row's score is its
    ``basis`` times its ``resid``. In this form a column far from the origin, such as a time
    stamp, costs no digits.
    """

    root: Array
    basis: Array
    resid: Array


def _inverse_root(X: Array) -> Array:
    """The root of ``inv(X' X)``, without the columns that the earlier ones span in these rows."""
    columns = np.arange(X.shape[1])
    upper = np.asarray(np.linalg.qr(X, mode="r"))
    while (
        spanned := np.abs(upper.diagonal()) <= _ROUNDING * np.abs(upper).max(0, initial=0)
    ).any():
        columns = np.delete(columns, spanned.argmax())
        upper = np.asarray(np.linalg.qr(np.delete(upper, spanned.argmax(), axis=1), mode="r"))
    root = np.zeros((len(columns), X.shape[1]))
    root[:, columns] = np.linalg.inv(upper).T
    return root


def least_squares_scores(X: Array, resid: Array, weights: Array | None, intercept: bool) -> Scores:
    """Take the estimated columns of the kept rows. The ``intercept``, if any, is the first."""
    weights = np.ones(len(X)) if weights is None else weights
    center, root_weights = np.zeros(X.shape[1]), np.sqrt(weights)
    if intercept:
        center[1:] = weights @ X[:, 1:] / weights.sum()
    centered = (X - center) * root_weights[:, None]
    root = _inverse_root(centered)
    basis = centered @ root.T
    if intercept:
        root[:, 0] -= root @ center
    return Scores(root=root, basis=basis, resid=resid * root_weights)


@dataclass(frozen=True)
class Covariance:
    """The matrix ``root.T @ meat @ root``, and the degrees of freedom of tests that use it."""

    root: Array
    meat: Array
    df: float

    def of(self, rows: Array) -> Array:
        """The covariance matrix of the rows' combinations of the coefficients."""
        rotated = rows @ self.root.T
        return rotated @ self.meat @ rotated.T

    def variances(self, rows: Array) -> Array:
        """The diagonal of :meth:`of`."""
        with np.errstate(over="ignore", invalid="ignore"):
            rotated = rows @ self.root.T
            return np.maximum(np.einsum("ij,ij->i", rotated @ self.meat, rotated), 0.0)


def estimate_covariance(
    scores: Scores,
    sampling: Sampling,
    kept: Array,
    *,
    variance: float,
    df_resid: float,
    trimming: float = 1.0,
    absorbed: int | None = None,
    leverage: Array | float = 0.0,
) -> Covariance:
    """Return the covariance that ``sampling`` asks for, from the scores of the ``kept`` rows.

    ``variance`` is that of a good row's error at weight 1. Rows are flagged around the fitted
    plane and not the true one, which shrinks the slope of the estimating equations by the factor
    ``trimming``. With fixed effects, ``absorbed`` is the number of them that counts against the
    rows in a clustered or HAC covariance, and ``leverage`` is their share of each row's leverage.
    """
    basis, resid, df = scores.basis, scores.resid, df_resid
    if sampling.cov_type == "nonrobust":
        meat = variance / trimming * np.eye(len(scores.root))
        return Covariance(root=scores.root, meat=meat, df=df)
    counts = 1.0 if sampling.counts is None else sampling.counts[kept]
    rows = float(np.sum(counts * np.ones(len(resid))))
    spare = rows - len(scores.root) - (absorbed or 0)
    if sampling.clusters:
        df = min(sampling.cluster_counts(kept)) - 1
    if min(df, df_resid, spare) <= 0 or not variance > 0:
        meat = np.full((len(scores.root),) * 2, 0.0 if variance == 0 else np.nan)
    elif sampling.clusters:
        jackknife = sampling.cov_type == "HC3"
        # R's sandwich adjusts each way for its own clusters, and fixest both for the fewer.
        fewest = None if absorbed is None else int(df) + 1
        clusters = [codes[kept] for codes in sampling.clusters]
        meat = cluster_meat(basis, resid, clusters, jackknife, fewest)
        meat *= 1 if jackknife else (rows - 1) / spare
    elif sampling.maxlags is not None:
        meat = hac_meat(basis, resid, kept, sampling.maxlags) * rows / spare
    else:
        meat = hc3_meat(basis, resid, counts, leverage, variance)
    # With no flags the fit is plain least squares, and so is its sandwich.
    return Covariance(root=scores.root, meat=meat / (1 if kept.all() else trimming**2), df=df)
