"""Make an estimate fit to invert, by a floor on the eigenvalues of its correlations.

Thresholding controls each entry's error but not the smallest eigenvalues, on which an inverse
rests. The floor is the one under which held-out rows are most likely.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dpstrf

from ..._solvers.superposition import penalized_sum
from ..._typing import Array
from ...norms import Norm
from .held_out import Folds
from .moments import as_correlation, from_spectrum, shrunk

_SINGULAR = 1e-10
_FLOORS = np.append(np.geomspace(1e-7, 0.01, 11)[:-1], 0.01 * 1.5 ** np.arange(9))
_FLOORS = np.append(_FLOORS, np.arange(0.35, 1, 0.1))
_WORTH = 0.01  # in log-likelihood a column: a smaller gain does not pay for the bias
_RELIEF, _RELIEFS = 0.25, 3  # the step by which penalties are lowered, and the most steps
_COLUMNS_SCORED = 1000  # over all folds; the loss is a mean over columns, so wide data needs few


def is_definite(covariance: Array, floor: float = _SINGULAR) -> bool:
    """Whether all eigenvalues of the correlations exceed ``floor``."""
    padded = as_correlation(covariance)
    np.fill_diagonal(padded, 1 - floor)
    return (
        covariance.diagonal().min() > 0 and not dpotrf(padded.T, overwrite_a=True, clean=False)[1]
    )


def _floored(values: Array, floor: float) -> Array:
    """Take the rising eigenvalues of correlations to the nearest that are not negative and have
    the same sum. Then shrink them towards 1 until the least reaches the floor."""
    cuts = (np.cumsum(values[::-1]) - values.sum()) / np.arange(1, len(values) + 1)
    values = np.maximum(values - cuts.max(), 0)
    return values + (1 - values) * (
        (floor - values[0]) / (1 - values[0]) if values[0] < floor else 0
    )


def repaired(covariance: Array, floor: float) -> tuple[Array, float | None]:
    """Keep the variances. Also return the least eigenvalue, if that was below the floor."""
    if is_definite(covariance, floor):
        return covariance, None
    values, vectors = np.linalg.eigh(as_correlation(covariance))
    scales, lowest = np.sqrt(np.maximum(covariance.diagonal(), 0)), float(values[0])
    if lowest >= 0:  # the same as below, but zeros stay exact
        correlation = shrunk(as_correlation(covariance), (floor - lowest) / (1 - lowest))
    else:
        correlation = from_spectrum(_floored(values, floor), vectors)
    return correlation * np.outer(scales, scales), lowest


def _fold_losses(folds: Folds, norms: Sequence[Norm], lams: Array, fold: int) -> Array:
    """The held-out negative log-likelihood a column under each floor, up to a constant."""
    estimate = penalized_sum(folds.training(fold), norms, lams * folds.inflation[fold] / folds.unit)
    correlation, scales, test = folds.standardized(fold, estimate)
    values, vectors = np.linalg.eigh(correlation)
    # Rows with the held-out cross-products, and no more of them than its rank.
    factor, pivots, rank, _ = dpstrf(test, overwrite_a=True)
    rows = np.triu(factor[:rank])[:, np.argsort(pivots)]
    squares, losses = vectors**2, np.empty(len(_FLOORS))
    first = max(int(np.sum(values[0] >= _FLOORS)) - 1, 0)  # lower floors change nothing
    for k, floor in enumerate(_FLOORS[first:], first):
        raised = _floored(values, floor)
        variances = squares @ raised
        fit = np.sum(((rows * np.sqrt(variances)) @ vectors) ** 2 / raised)
        losses[k] = fit + np.log(raised).sum() - np.log(variances).sum()
    losses[:first] = losses[first]
    return (losses / 2 + np.log(scales).sum()) / len(values)


def _losses(folds: Folds, norms: Sequence[Norm], lams: Array) -> Array:
    p = folds.moments.p
    used = range(min(len(folds.tests), -(-_COLUMNS_SCORED // p)))
    each = partial(_fold_losses, folds, norms, lams)
    return np.mean(folds.workers.map(each, used, 1e-9 * p**3, "repair"), axis=0)


def _best(losses: Array) -> float:
    return float(_FLOORS[np.flatnonzero(losses <= losses.min() + 1e-9)[-1]])


def tuned_repair(
    folds: Folds, norms: Sequence[Norm], lams: Array, tuned: Array, estimate: Array
) -> tuple[Array, float]:
    """The penalties and the best floor, which is 0 if the ``estimate`` at ``lams`` needs none.

    Where thresholding is what did the damage, the ``tuned`` penalties are lowered too.
    """
    losses = _losses(folds, norms, lams)
    if is_definite(estimate, _FLOORS[np.argmax(losses <= losses.min() + _WORTH)]):
        return lams, 0.0
    for _ in range(_RELIEFS if tuned.any() else 0):
        lower = np.where(tuned, _RELIEF * lams, lams)
        if (trial := _losses(folds, norms, lower)).min() > losses.min() - _WORTH:
            break
        lams, losses = lower, trial
    return lams, _best(losses)
