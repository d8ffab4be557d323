"""Covariances of coefficients, as pure functions of a fit's bread and scores."""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array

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


def classical_covariance(scores: Scores, variance: float, df: float) -> Covariance:
    """The bread times one ``variance`` for all rows."""
    return Covariance(root=scores.root, meat=variance * np.eye(len(scores.root)), df=df)
