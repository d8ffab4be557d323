"""Tell wild rows from the long tails and the subgroups of ordinary data.

In real data up to 40% of the rows are remote by Gaussian standards, and new rows will be just as
remote. So remote rows are wild only if a gap parts them from the others, or the others are
Gaussian, or they are extreme in most columns. The thresholds are set on the designs and the data
of ``benchmarks/covariance_robust.py``.
"""

import numpy as np

from ..._typing import Array
from .mahalanobis import standard_cells
from .standardize import robust_scores, squared_lengths

_GAP = 1.4  # the least ratio of a lone wild row's distance to the farthest good row's
_SUBGROUP_GAP = 5.0  # times wider
_CELL_CUTOFF = 4.0  # in standard deviations; about what the largest of many Gaussian cells reaches
_BAD_CELL = 1.5 * _CELL_CUTOFF
_MARGIN = 1.25  # of the cutoff; the lower quartile of a mere tail lies nearer
_EXTREME, _UNUSUAL = 3.0, 2.0  # a row's median cell, in standard deviations
_LEAST_SHARE, _LEAST_ROWS = 0.025, 3


def wild_rows(X: Array, distances: Array) -> Array:
    """Mark the wild rows, given each row's distance as a multiple of the Gaussian cutoff."""
    remote = distances > 1
    if not remote.any():
        return remote
    Z, discrete = robust_scores(X)
    wild = remote & _set_apart(Z, distances)
    if discrete.all() or not (rest := remote & ~wild).any():
        return wild
    cells = np.where(discrete, Z, standard_cells(Z, ~remote))
    if (gaussian := _is_gaussian(cells[~remote][:, ~discrete])) and (
        np.quantile(distances[rest], 0.25) > _MARGIN * _subgroup_allowance(cells, rest)
        or _have_bad_cells(cells, rest)
    ):
        return remote
    return wild | _extreme_in_most_columns(cells, remote, gaussian)


def _differ_elsewhere(cells: Array, rows: Array, columns: Array) -> bool:
    """Whether these rows have other means than the rest outside these columns.

    A subgroup does, even if one column marks it, as a gene marks a tissue. Bad cells do not.
    """
    others = np.clip(np.delete(cells, columns, axis=1), -_EXTREME, _EXTREME)
    shifts = others[rows].mean(axis=0) - others[~rows].mean(axis=0)
    # By chance, the mean squared shift is about the variance over the number of rows.
    return bool(np.mean(shifts**2) > (0.1 + 2 / rows.sum()) * others.var(axis=0).mean())


def _have_bad_cells(cells: Array, rows: Array) -> bool:
    """Whether these rows are far out in some columns, and ordinary in the others."""
    columns = np.flatnonzero(np.abs(np.median(cells[rows], axis=0)) > _EXTREME)
    return (
        np.median(np.abs(cells[rows]).max(axis=1)) > _BAD_CELL
        and len(columns) < cells.shape[1]
        and not _differ_elsewhere(cells, rows, columns)
    )


def _one_sidedness(rows: Array) -> float:
    """The squared length of the mean direction: 1 for a cluster, and 0 for scattered rows."""
    directions = rows / np.sqrt(squared_lengths(rows) + 1e-12)[:, None]
    return float(np.sum(directions.mean(axis=0) ** 2))


def _subgroup_allowance(cells: Array, group: Array) -> float:
    """How much farther a group must lie if it is large and to one side, as a subgroup would be."""
    return 1 + 3 * float(group.mean()) * _one_sidedness(cells[group])


def _is_gaussian(cells: Array) -> bool:
    """Whether standard columns have about the skewness and kurtosis of Gaussian ones.

    Jarque and Bera's statistic, over n / 6, has a mean and a standard deviation of 12 / n.
    """
    (n, p), squares = cells.shape, cells**2
    skewness, kurtosis = np.mean(squares * cells, axis=0), np.mean(squares**2, axis=0)
    return bool(np.mean(skewness**2 + (kurtosis - 3) ** 2 / 4) < 0.06 + 12 / n * (1 + 3 / p**0.5))


def _extreme_in_most_columns(cells: Array, remote: Array, gaussian: bool) -> Array:
    """Mark such rows if they outnumber those just short of it, which a tail's rows never do.

    Data that is not Gaussian may well have a subgroup, so there a cluster must lie farther out.
    """
    typical = np.where(remote, np.median(np.abs(cells), axis=1), 0.0)
    extreme = typical > _EXTREME
    count, nearly = extreme.sum(), np.sum(~extreme & (typical > _UNUSUAL))
    none = np.zeros(len(cells), bool)
    if count < max(_LEAST_SHARE * len(cells), _LEAST_ROWS):
        return none
    one_sided = _one_sidedness(cells[extreme])
    if gaussian:
        reach, allowance = np.median(typical[extreme]), np.sqrt(_subgroup_allowance(cells, extreme))
    else:  # scattered rows have a one-sidedness of about 1 / count
        reach, allowance = np.quantile(typical[extreme], 0.1), 1 + 0.85 * (one_sided - 2 / count)
    if count < (1.2 + 3 * one_sided) * nearly or reach < _EXTREME * allowance:
        return none
    return typical > np.quantile(typical[extreme], 0.05) / 2


def _set_apart(Z: Array, distances: Array) -> Array:
    """Mark the rows beyond a gap in any column, or in their distances.

    Rows that look like a subgroup need a far wider gap.
    """
    p, sizes = Z.shape[1], np.column_stack([np.abs(Z) / _CELL_CUTOFF, distances])
    tried = np.flatnonzero(sizes.max(axis=0) > _GAP)
    beyond = _beyond_a_gap(sizes[:, tried], p, 1.0)
    rows, columns = beyond.sum(axis=1) > 0, tried[beyond.any(axis=0) & (tried < p)]
    if (
        rows.sum() >= _LEAST_ROWS
        and 0 < len(columns) < p / 4
        and _differ_elsewhere(Z, rows, columns)
    ):
        return _beyond_a_gap(sizes[:, tried], p, _SUBGROUP_GAP).sum(axis=1) > 0
    return rows


def _beyond_a_gap(sizes: Array, columns: int, strictness: float) -> Array:
    """In each column of multiples of a cutoff, mark the rows that a gap parts from the others.

    In a tail of Pareto index g, the log ratio of the k-th largest value to the next is g / k times
    a standard exponential (Renyi, 1953). Hill's estimate of g comes from the rows below the gap.
    The gap must also exceed the spread of the rows above it, and grow with their share.
    """
    n = len(sizes)
    most, window = (n - 1) // 2, max(n // 8, min(5, n // 2 - 1), 1)
    ordered = -np.sort(-sizes, axis=0)
    logs = np.log(np.maximum(ordered, 1 / _CELL_CUTOFF))
    sums, k = np.cumsum(logs, axis=0), np.arange(1, most + 1)
    index = (sums[k + window - 1] - sums[k - 1]) / window - logs[k + window]
    by_chance = index * (2 + np.log(50 * columns) / k)[:, None]
    spread = 2 * (logs[k // 2] - logs[k - 1])
    least = np.maximum(np.maximum(by_chance, spread), np.log(_GAP * (1 + 8 * k / n))[:, None])
    parted = logs[k - 1] - np.maximum(logs[k], 0) > least + np.log(strictness)
    return sizes >= np.where(parted, ordered[:most], np.inf).min(axis=0, initial=np.inf)
