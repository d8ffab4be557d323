"""The mean and covariance of rows with missing cells, by the EM algorithm.

It is right if whether a cell is missing depends only on what was observed (Dempster, Laird and
Rubin, 1977). As in Schneider (2001), the regressions that fill the gaps have a ridge, chosen by
cross-validation, so that any number of columns will do. It vanishes as the rows grow many.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from ..distances.mahalanobis import predictive_ridge
from .moments import column_means, standard_scores

_STEPS, _TOLERANCE = 300, 1e-5
_RIDGE_STEPS = (0, 1, 2, 4, 6, 9, 13)
_BATCH = 2_000_000  # the most cells in a stack of small matrices


@dataclass(frozen=True)
class Completed:
    """Standard ``scores`` with conditional means in the gaps, and the estimates."""

    scores: Array
    correlation: Array
    location: Array
    scales: Array
    ridge: float


def observed_scores(X: Array, gaps: Array) -> tuple[Array, Array, Array]:
    """Standardise each column by its observed cells; gaps get 0. Also return means and scales."""
    share = np.maximum(1 - gaps.mean(axis=0), 1 / len(X))
    means = column_means(np.where(gaps, 0.0, X)) / share
    # Rounding must not carry the mean of a constant column off its value.
    means = np.fmax(np.fmin(means, np.fmax.reduce(X)), np.fmin.reduce(X))
    scores, scales = standard_scores(np.where(gaps, means, X))
    return scores * np.sqrt(share), means, scales / np.sqrt(share)


def _batches(gaps: Array) -> Iterator[tuple[Array, Array]]:
    """Rows with equally many gaps, as a column, and the columns of the gaps of each."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows, step = np.flatnonzero(counts == count), max(1, _BATCH // count**2)
        for part in np.split(rows, range(step, len(rows), step)):
            yield part[:, None], np.nonzero(gaps[part])[1].reshape(-1, count)


def _precision(covariance: Array, ridge: float) -> Array:
    return np.linalg.inv(covariance + ridge * np.eye(len(covariance))) * (1 + ridge)


def _expected(
    centred: Array, batches: list[tuple[Array, Array]], precision: Array, noise: Array | None = None
) -> Array:
    """Fill the gaps, which hold 0, with conditional means, or with draws given standard ``noise``.

    Return the sum of the rows' conditional covariances.
    """
    p, gradients = len(precision), centred @ precision
    spread = np.zeros(p * p)
    for rows, columns in batches:
        places = columns[:, :, None] * p + columns[:, None, :]
        covariances = np.linalg.inv(precision.ravel()[places])
        centred[rows, columns] = -np.einsum("rij,rj->ri", covariances, gradients[rows, columns])
        if noise is not None:
            roots = np.linalg.cholesky(covariances)
            centred[rows, columns] += np.einsum("rij,rj->ri", roots, noise[rows, columns])
        np.add.at(spread, places.ravel(), covariances.ravel())
    return spread.reshape(p, p)


def completed(X: Array, gaps: Array) -> Completed:
    """Estimate from (rows, columns) data. A column without variation gets a scale of 0."""
    (observed, means, scales), (n, p) = observed_scores(X, gaps), X.shape
    batches, center, filled = list(_batches(gaps)), np.zeros(p), observed
    covariance = observed.T @ observed / n
    np.fill_diagonal(covariance, 1.0)
    for step in range(_STEPS):
        if step in _RIDGE_STEPS:
            ridge = predictive_ridge(filled) if scales.any() else 1.0
        filled = np.where(gaps, 0.0, observed - center)
        spread = _expected(filled, batches, _precision(covariance, ridge))
        shift, before = filled.mean(axis=0), covariance
        center += shift
        filled -= shift
        covariance = (filled.T @ filled + (spread + spread.T) / 2) / n
        if step >= _RIDGE_STEPS[-1] and np.abs(covariance - before).max() < max(
            _TOLERANCE, ridge / 1000
        ):
            break
    spreads = np.sqrt(np.where(scales > 0, covariance.diagonal(), np.inf))
    return Completed(
        scores=filled / spreads, correlation=covariance / np.outer(spreads, spreads),
        location=means + scales * center, scales=scales * np.sqrt(covariance.diagonal()),
        ridge=ridge,
    )  # fmt: skip


def imputed(scores: Array, gaps: Array, model: Completed) -> Array:
    """Draw each missing cell given the rest of its row, in the standard units of ``model``.

    Rows then vary as complete ones do. The draws do not depend on the order of the rows.
    """
    filled = np.where(gaps, 0.0, (scores - model.location) / np.maximum(model.scales, 1e-9))
    noise = np.empty(filled.shape)
    noise[np.argsort(np.abs(filled).sum(axis=1))] = np.random.default_rng(0).normal(size=gaps.shape)
    _expected(filled, list(_batches(gaps)), _precision(model.correlation, model.ridge), noise)
    return filled


def conditional_rows(centred: Array, precision: Array) -> tuple[Array, Array]:
    """Complete rows by conditional means, and give the log density of their observed cells.

    Both are NaN for a row with nothing observed.
    """
    gaps = np.isnan(centred)
    filled, batches = np.where(gaps, 0.0, centred), list(_batches(gaps))
    _expected(filled, batches, precision)
    volumes = np.full(len(filled), np.linalg.slogdet(precision)[1])
    for rows, columns in batches:
        blocks = precision[columns[:, :, None], columns[:, None, :]]
        volumes[rows[:, 0]] -= np.linalg.slogdet(blocks)[1]
    filled[gaps.all(axis=1)] = np.nan
    squares = np.einsum("ij,ij->i", filled @ precision, filled)
    return filled, (volumes - squares - np.sum(~gaps, axis=1) * np.log(2 * np.pi)) / 2


def pair_counts(gaps: Array) -> Array:
    """For each two columns, the number of rows that have both."""
    present = (~gaps).astype(float)
    return present.T @ present


def effective_rows(gaps: Array) -> int:
    """The rows that the worst-observed column shares with another, on average.

    Any larger number would let the noise in that column's correlations pass for edges.
    """
    present = ~gaps
    shared = (present.sum(axis=1) - 1.0) @ present / (gaps.shape[1] - 1)
    return max(round(shared.min()), 3)
