"""Robust distances of rows in the space of their continuous predictors.

The centre and scatter are a minimum covariance determinant from deterministic starts, reweighted
until the kept rows settle. Each row is measured against the kept rows other than itself, so that
one F quantile serves all rows at any sample size.
"""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from .cutoffs import empirical_cutoff, gaussian_cutoff
from .forward_search import grown, search_rows
from .mahalanobis import leave_one_out_distances, squared_distances
from .standardize import robust_scores, robust_z, squared_lengths

_TAIL = 0.01
_ADMISSION_TAIL = 0.0005
_ROWS_PER_COLUMN = 4


@dataclass(frozen=True)
class Distances:
    """Each row's distance in ``columns``, and the one that about 1% of Gaussian rows exceed."""

    values: Array
    cutoff: float
    columns: Array


def _concentrated(Z: Array) -> Array:
    """List the half of the rows whose scatter has the smallest determinant found."""
    n, size = Z.shape
    h, lengths = (n + size + 1) // 2, np.linalg.norm(Z, axis=1)
    starts = [lengths]
    for bounded in (np.tanh(Z), Z / (lengths[:, None] + 1e-300)):
        starts.append(squared_lengths(robust_z(Z @ np.linalg.eigh(bounded.T @ bounded)[1])))
    found = []
    for squared in starts:
        lowest = np.inf
        for _ in range(30):
            rows = np.argsort(squared, kind="stable")[:h]
            squared, volume = squared_distances(Z, rows)
            if volume > lowest - 1e-9:
                break
            lowest = volume
        found.append((round(volume, 8), rows))
    return min(found, key=lambda pair: pair[0])[1]


def _mahalanobis(Z: Array) -> tuple[Array, float]:
    sample, size = search_rows(Z, per_column=10), Z.shape[1]
    part = Z[sample]

    def admitted_by(reference: Array) -> Array:
        cutoff = gaussian_cutoff(size, len(reference), _ADMISSION_TAIL)
        return np.flatnonzero(leave_one_out_distances(part, reference) <= cutoff)

    kept = grown(_concentrated(part), admitted_by)
    return leave_one_out_distances(Z, sample[kept]), gaussian_cutoff(size, len(kept), _TAIL)


def _euclidean(Z: Array) -> tuple[Array, float]:
    """With too few rows for a scatter matrix, the cutoff comes from the distances themselves."""
    from scipy.special import ndtri

    squared = squared_lengths(Z)
    return squared, empirical_cutoff(squared, -ndtri(_TAIL))


def robust_distances(X: Array, numeric: Array, selected: Array) -> Distances:
    """Measure rows in the continuous ones of the ``numeric`` columns, given as a mask.

    With too few rows for all of those, the ``selected`` ones serve if there are any.
    """
    n, columns = len(X), np.flatnonzero(numeric)
    Z, unused = robust_scores(X.T[columns].T)
    if n < _ROWS_PER_COLUMN * np.sum(~unused) and selected[columns[~unused]].any():
        unused |= ~selected[columns]
    if unused.any():
        Z, columns = Z[:, ~unused], columns[~unused]
    if not len(columns):
        return Distances(values=np.zeros(n), cutoff=0.0, columns=columns)
    squared, cutoff = (_mahalanobis if n >= _ROWS_PER_COLUMN * len(columns) else _euclidean)(Z)
    return Distances(values=np.sqrt(squared), cutoff=float(np.sqrt(cutoff)), columns=columns)
