"""Find the rows that lie far from the bulk of the others.

Half of the rows, those least outlying, form a reference that then admits every row it can
explain. A row is remote by its distance, by a single cell, or along a leading direction: in many
columns the distance alone would drown the other two.
"""

from dataclasses import dataclass

import numpy as np

from ..._records import saved_as
from ..._typing import Array
from .cutoffs import empirical_cutoff, gaussian_cutoff
from .forward_search import grown, search_rows
from .mahalanobis import principal_axes, ridge_distances
from .standardize import median_and_mad, robust_scores, robust_z

_LEADING = 10
_FALSE_SHARE = 0.03
_ROWS_PER_COLUMN = 3
_DISCRETE_REACH = 15.0
_TRUSTED_SHARE, _TRUSTED_ROWS = 0.6, 30


@saved_as("RemoteRows")
@dataclass(frozen=True)
class RemoteRows:
    """Each row's distance, as a multiple of its cutoff, and the column of its farthest cell.

    The search rested on ``h`` rows. Only rows beyond 1 can be ``flagged``. The distances are NaN
    if a quick test has made the search needless.
    """

    distances: Array
    columns: Array
    h: int
    flagged: Array

    @classmethod
    def none(cls, n: int) -> "RemoteRows":
        return cls(
            distances=np.full(n, np.nan), columns=np.zeros(n, np.intp), h=_majority(n),
            flagged=np.zeros(n, bool),
        )  # fmt: skip


def _majority(n: int) -> int:
    """Over half of the rows. Fewer than four could show no spread to judge by."""
    return max(n // 2 + 1, min(n, 4))


def _rounding_variance(Z: Array) -> float:
    """The variance that rounding to the columns' grids adds. No finer pattern can be trusted."""
    gaps = np.diff(np.sort(Z, axis=0), axis=0)
    return float(np.mean(np.where(gaps > 0, gaps, 1.0).min(axis=0, initial=1.0) ** 2) / 12)


def _cluster_axes(Z: Array) -> Array:
    """The leading directions of all rows, with far ones drawn in. A cluster makes one of them."""
    lengths = np.linalg.norm(Z, axis=1)
    bounded = Z * np.minimum(1, 1.5 * np.median(lengths) / (lengths + 1e-300))[:, None]
    return principal_axes(bounded - bounded.mean(axis=0))[1][:, :_LEADING]


def _least_outlying(Z: Array, axes: Array, h: int, ridge: float) -> Array:
    """List ``h`` rows that stand out in no way. A tight cluster stands out by being too near."""
    cells, along = np.abs(Z).max(axis=1), np.abs(robust_z(Z @ axes)).max(axis=1)
    prior = np.maximum(along - 3, robust_z(np.log1p(cells)) - 2)
    outlyingness = np.maximum(prior, robust_z(np.linalg.norm(Z, axis=1) ** (2 / 3)))
    for _ in range(3):
        excess = robust_z(np.cbrt(ridge_distances(Z, np.argsort(outlyingness)[:h], ridge).squared))
        outlyingness = np.maximum.reduce([prior, excess, -excess - 2])
    return np.argsort(outlyingness)[:h]


def _largest_ratios(values: Array, bulk: Array, m: int, level: float) -> Array:
    """Each row's largest ratio of a coordinate to its cutoff, for a reference of ``m`` rows."""
    from scipy.special import ndtri, stdtrit

    (n, count), largest = values.shape, np.abs(values).max(axis=1)
    center, spread = median_and_mad(np.sqrt(largest[bulk]))
    tail = level / 2 / count
    gaussian = -stdtrit(m - 1, tail)
    cutoff = max(gaussian * np.sqrt(1 + 2 / m), (center - ndtri(level) * spread) ** 2)
    # More rows just beyond the cutoff than just within are no tail but a cluster, whose near edge
    # lies inside. There the cutoff is drawn in, at the price of a small share of false flags.
    near = (largest > 0.6 * cutoff) & (largest < 1.6 * cutoff)
    votes, edge, ratios = np.where(largest[near] > cutoff, 1, -1), values[near], []
    for side in (1, -1):
        crowds = np.bincount(np.hstack([edge, -edge][::side]).argmax(axis=1), votes, count)
        tails = np.maximum(tail, _FALSE_SHARE * (crowds[:count] - 2) / n)
        ratios.append((values * (-side * gaussian / cutoff / stdtrit(m - 1, tails))).max(axis=1))
    return np.maximum(*ratios)


def _distances(Z: Array, axes: Array, reference: Array, ridge: float, searched: int) -> Array:
    """Each row's largest ratio to a cutoff that Gaussian rows rarely pass.

    Where the bulk spreads more than Gaussian rows would, the cutoffs widen to suit. The
    reference was chosen among ``searched`` of the rows.
    """
    from scipy.special import chdtri, ndtri, stdtrit

    (n, p), m = Z.shape, len(reference)
    level = float(np.clip(0.02 / n, 5e-5, 5e-4))
    found, reach = ridge_distances(Z, reference, ridge), -ndtri(level)
    # Outliers inflate the spread of all rows, but a small reference may be tight by selection.
    bulk = reference if m >= max(_TRUSTED_SHARE * searched, _TRUSTED_ROWS) else np.arange(n)
    if m >= _ROWS_PER_COLUMN * p:
        gaussian = gaussian_cutoff(p, m, level) / gaussian_cutoff(p, m, 0.5)
    else:
        gaussian, reach = chdtri(p, level) / chdtri(p, 0.5), -stdtrit(max(n / 2, 3), level)
    # Near copies of one row can pull the median down to nothing, but not the mean.
    typical = max(
        np.median(np.cbrt(found.squared[bulk])) ** 3, 0.9 * min(found.squared[reference].mean(), p)
    )
    cutoff = max(typical * gaussian, empirical_cutoff(found.squared[bulk], reach))
    ratios = [np.sqrt(found.squared / cutoff)]
    along = Z @ axes
    along -= along[reference].mean(axis=0)
    along /= np.sqrt(np.mean(along[reference] ** 2, axis=0) + ridge + 1e-7)
    for values in (found.cells, np.hstack([found.scores[:, :_LEADING], along])):
        ratios.append(_largest_ratios(values, bulk, m, level))
    return np.maximum.reduce(ratios)


def _continuous_distances(Z: Array) -> Array:
    sample = search_rows(Z, per_column=8)
    part, count = Z[sample], len(sample)
    axes, ridge = _cluster_axes(part), _rounding_variance(part)
    distances = np.empty(count)

    def admitted_by(reference: Array) -> Array:
        distances[:] = _distances(part, axes, reference, ridge, count)
        # The nearest rows come first, lest a lenient start let in the edge of a cluster.
        room = len(reference) + count // 8 + 1
        return np.argsort(distances, kind="stable")[: min(room, np.sum(distances <= 1))]

    reference = grown(np.sort(_least_outlying(part, axes, _majority(count), ridge)), admitted_by)
    if count == len(Z):
        return distances[sample.argsort()]
    return _distances(Z, axes, sample[reference], ridge, count)


def remote_rows(X: Array) -> RemoteRows:
    """Flag the remote rows of (rows, columns) data, but always fewer than half."""
    (Z, discrete), h = robust_scores(X), _majority(len(X))
    distances = np.abs(Z[:, discrete]).max(axis=1, initial=0.0) / _DISCRETE_REACH
    if not discrete.all():
        continuous = Z[:, ~discrete] if discrete.any() else Z
        distances = np.maximum(distances, _continuous_distances(continuous))
    distances /= max(1.0, np.partition(distances, h - 1)[h - 1])
    return RemoteRows(
        distances=distances, columns=np.abs(Z).argmax(axis=1), h=h, flagged=distances > 1
    )
