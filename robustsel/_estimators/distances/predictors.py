"""Robust distances of rows in the space of their continuous predictors.

The centre and scatter are a minimum covariance determinant from deterministic starts, reweighted
until the kept rows settle. Each row is measured against the kept rows other than itself, so that
one F quantile serves all rows at any sample size.
"""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from ..shared.scaling import CELL_LIMIT, MAD_TO_SD, robust_location_scale
from ..shared.subsampling import evenly_spaced

_LEVEL = 0.99
_ROWS_PER_COLUMN = 4
_SAMPLE = 2000
_RIDGE = 1e-8


@dataclass(frozen=True)
class Distances:
    """Each row's distance in ``columns``, and the one that about 1% of Gaussian rows exceed."""

    values: Array
    cutoff: float
    columns: Array


def _standardized(X: Array, columns: Array) -> tuple[Array, Array]:
    """Return the columns that are continuous, as (columns, rows) on a robust scale."""
    Z = X.T[columns]
    center, spread, tied = robust_location_scale(Z)
    two_valued = ((Z.min(axis=1)[:, None] == Z) | (Z.max(axis=1)[:, None] == Z)).all(axis=1)
    if (discrete := tied | two_valued).any():
        Z, center, spread, columns = (each[~discrete] for each in (Z, center, spread, columns))
    with np.errstate(over="ignore"):
        Z -= center[:, None]
        Z /= spread[:, None]
    return np.clip(Z, -CELL_LIMIT, CELL_LIMIT, out=Z), columns


def _squared(Z: Array, reference: Array) -> tuple[Array, float]:
    """Squared distances from the ``reference`` rows, and their scatter's log determinant."""
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(reference)))
    values = np.maximum(values, _RIDGE * max(values[-1], 1.0))
    scores = (vectors / np.sqrt(values)).T @ Z
    scores -= ((vectors / np.sqrt(values)).T @ reference.mean(axis=1))[:, None]
    return np.einsum("ji,ji->i", scores, scores), float(np.log(values).sum())


def _concentrated(Z: Array) -> Array:
    """List the half of the rows whose scatter has the smallest determinant found."""
    size, n = Z.shape
    h, lengths = (n + size + 1) // 2, np.linalg.norm(Z, axis=0)
    starts = [lengths]
    for bounded in (np.tanh(Z), Z / (lengths + 1e-300)):
        scores = np.linalg.eigh(bounded @ bounded.T)[1].T @ Z
        center, spread, _ = robust_location_scale(scores)
        starts.append(np.linalg.norm((scores.T - center) / (spread + _RIDGE), axis=1))
    found = []
    for squared in starts:
        lowest = np.inf
        for _ in range(30):
            rows = np.argsort(squared, kind="stable")[:h]
            squared, volume = _squared(Z, Z[:, rows])
            if volume > lowest - 1e-9:
                break
            lowest = volume
        found.append((round(volume, 8), rows))
    return min(found, key=lambda pair: pair[0])[1]


def _cutoff(size: int, rows: int, level: float) -> float:
    """The squared distance that a new Gaussian row stays within, with probability ``level``."""
    from scipy.special import fdtri

    return float(size * (rows**2 - 1) / (rows * (rows - size)) * fdtri(size, rows - size, level))


def _held_out(Z: Array, reference: Array) -> Array:
    """Squared distances from the rows listed in ``reference``, each leaving itself out."""
    squared, m = _squared(Z, Z[:, reference])[0], len(reference)
    own = squared[reference]
    squared[reference] = (m - 2) * m**2 * own / (m - 1) / np.maximum((m - 1) ** 2 - m * own, 1e-9)
    return squared


def _mahalanobis(Z: Array) -> tuple[Array, float]:
    size, n = Z.shape
    count = min(n, max(_SAMPLE, 10 * size))
    sample = evenly_spaced(np.argsort(np.einsum("ji,ji->i", Z, Z)), count)
    part = Z[:, sample]
    kept = _concentrated(part)
    for _ in range(50):
        near = np.flatnonzero(_held_out(part, kept) <= _cutoff(size, len(kept), 0.9995))
        if len(grown := np.union1d(kept, near)) == len(kept):
            break
        kept = grown
    cutoff = _cutoff(size, len(kept), _LEVEL)
    return np.sqrt(_held_out(Z, sample[kept])), float(np.sqrt(cutoff))


def _euclidean(Z: Array) -> tuple[Array, float]:
    """With too few rows for a scatter matrix, the cutoff comes from the distances themselves."""
    from scipy.special import ndtri

    lengths = np.sqrt(np.einsum("ji,ji->i", Z, Z))
    roots = lengths ** (2 / 3)  # nearly Gaussian, by Wilson and Hilferty's transform
    middle = np.median(roots)
    reach = ndtri(_LEVEL) * MAD_TO_SD * np.median(np.abs(roots - middle))
    return lengths, float((middle + reach) ** 1.5)


def robust_distances(X: Array, numeric: Array, selected: Array) -> Distances:
    """Measure rows in the continuous ones of the ``numeric`` columns, given as a mask.

    With too few rows for all of those, the ``selected`` ones serve if there are any.
    """
    n = len(X)
    Z, columns = _standardized(X, np.flatnonzero(numeric))
    if n < _ROWS_PER_COLUMN * len(Z) and selected[columns].any():
        Z, columns = Z[selected[columns]], columns[selected[columns]]
    if not len(Z):
        return Distances(np.zeros(n), 0.0, columns)
    measure = _mahalanobis if n >= _ROWS_PER_COLUMN * len(Z) else _euclidean
    return Distances(*measure(Z), columns)
