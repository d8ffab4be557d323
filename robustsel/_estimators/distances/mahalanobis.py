"""Mahalanobis distances of rows from a reference set of rows.

Reference rows are measured with themselves left out, so that all distances are comparable.
"""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from .standardize import squared_lengths

_RIDGES = np.geomspace(1e-7, 10, 25)
_LEAST_SPREAD = 0.2
_LEAST_VARIANCE = 1e-8


@dataclass(frozen=True)
class RidgeDistances:
    """For each row, its squared distance, and its cells and principal scores in standard units."""

    squared: Array
    cells: Array
    scores: Array


def principal_axes(centred: Array) -> tuple[Array, Array]:
    """The nonzero variances of (rows, columns) data, largest first, and their directions."""
    m, p = centred.shape
    values, vectors = np.linalg.eigh(centred.T @ centred if p <= m else centred @ centred.T)
    large = np.flatnonzero(values > 1e-11 * values[-1])[::-1]
    values, vectors = values[large], vectors[:, large]
    return values / m, vectors if p <= m else centred.T @ (vectors / np.sqrt(values))


def _left_out(squared: Array, m: int) -> tuple[Array, Array]:
    """Distances as if each row were no part of the reference, and the determinant's ratio."""
    shrinkage = np.maximum(1 - squared / (m - 1), 1e-12)
    return squared * m / (m - 1) / shrinkage, shrinkage


def squared_distances(Z: Array, reference: Array) -> tuple[Array, float]:
    """From the rows listed in ``reference``, with the log determinant of their covariance."""
    rows = Z[reference]
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(rows.T)))
    values = np.maximum(values, _LEAST_VARIANCE * max(values[-1], 1.0))
    whitening = vectors / np.sqrt(values)
    scores = Z @ whitening
    scores -= rows.mean(axis=0) @ whitening
    return squared_lengths(scores), float(np.log(values).sum())


def leave_one_out_distances(Z: Array, reference: Array) -> Array:
    """Squared distances under the unbiased covariance of the other rows in ``reference``."""
    squared, m = squared_distances(Z, reference)[0], len(reference)
    squared[reference] = _left_out(squared[reference] * m / (m - 1), m)[0] * (m - 2) / (m - 1)
    return squared


def standard_cells(Z: Array, reference: Array) -> Array:
    """Robustly scaled data again, by the mean and the standard deviation of the ``reference``."""
    cells = Z - Z[reference].mean(axis=0)
    cells /= np.maximum(np.sqrt(np.mean(cells[reference] ** 2, axis=0)), _LEAST_SPREAD)
    return cells


def _best_ridge(squares: Array, variances: Array, p: int, least: float) -> tuple[float, Array]:
    """From squared principal scores, the ridge of best leave-one-out likelihood, and the squared
    leave-one-out distances under it."""
    ridges = np.maximum(_RIDGES, least)
    padded = variances[:, None] + ridges
    own, shrinkage = _left_out(squares @ (1 / padded), len(squares))
    volumes = np.log(padded).sum(axis=0) + (p - len(variances)) * np.log(ridges)
    best = np.argmin(volumes + np.mean(own + np.log(shrinkage), axis=0))
    return float(ridges[best]), own[:, best]


def predictive_ridge(cells: Array) -> float:
    """The ridge on the covariance of standard ``cells`` that best predicts a row from the rest."""
    variances, directions = principal_axes(cells)
    return _best_ridge((cells @ directions) ** 2, variances, cells.shape[1], 0.0)[0]


def ridge_distances(Z: Array, reference: Array, least_ridge: float) -> RidgeDistances:
    """Measure rows that are on a robust scale, with any number of columns.

    The correlations get the ridge that best predicts each reference row from the others.
    """
    p = Z.shape[1]
    cells = standard_cells(Z, reference)
    variances, directions = principal_axes(cells[reference])
    scores = cells @ directions
    squares = scores**2
    ridge, own = _best_ridge(squares[reference], variances, p, least_ridge)
    squared = squares @ (1 / (variances + ridge))
    if len(variances) < p:
        outside = squared_lengths(cells) - squares.sum(axis=1)
        squared += np.maximum(outside, 0) / ridge
    squared[reference] = own
    return RidgeDistances(squared=squared, cells=cells, scores=scores / np.sqrt(variances + ridge))
