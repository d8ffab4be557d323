"""Make an estimate fit to invert: shrink its correlations, and put a floor under their eigenvalues.

Thresholding controls each entry's error but not the smallest eigenvalues, on which an inverse
rests. The floor leaves the large eigenvalues nearly alone, and so does most of the work. Shrinkage
biases every correlation, but guards better against long tails. Held-out likelihood chooses both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dpstrf

from ..._solvers.superposition import penalized_sum
from ..._typing import Array
from ...norms import Norm
from .held_out import Folds
from .long_tails import PREMIUM, ledoit_wolf
from .moments import as_correlation, from_spectrum, shrunk

_SINGULAR = 1e-10
_FLOORS = np.concatenate(
    [np.geomspace(1e-7, 0.003, 8), 0.01 * 1.5 ** np.arange(9), np.arange(35, 100, 10) / 100]
)
_WORTH = 0.01  # in log-likelihood a column: a smaller gain does not pay for the bias
_RELIEF, _RELIEFS = 0.25, 3  # the step by which penalties are lowered, and the most steps
_COLUMNS_SCORED = 1000  # over all folds; the loss is a mean over columns, so wide data needs few


@dataclass(frozen=True)
class Repair:
    """``lams`` are the penalties of the estimate that is to be repaired."""

    lams: Array
    shrinkage: float
    floor: float


def is_definite(covariance: Array, floor: float = _SINGULAR) -> bool:
    """Whether all eigenvalues of the correlations exceed ``floor``."""
    padded = as_correlation(covariance)
    np.fill_diagonal(padded, 1 - floor)
    failed = dpotrf(padded.T, overwrite_a=True, clean=False)[1]
    return bool(covariance.diagonal().min() > 0 and not failed)


def _floored(values: Array, floor: float) -> Array:
    """Raise rising eigenvalues to a floor, and lower the others alike to keep their sum."""
    excess = values[::-1] - floor
    cuts = (np.cumsum(excess) - excess.sum()) / np.arange(1, len(values) + 1)
    return np.maximum(values - cuts.max(), floor)


def repaired(covariance: Array, shrinkage: float, floor: float) -> tuple[Array, float | None]:
    """Keep the variances. Also return the least eigenvalue that had to be raised, if any."""
    covariance = shrunk(covariance, shrinkage)
    if not floor or is_definite(covariance, floor):
        return covariance, None
    values, vectors = np.linalg.eigh(as_correlation(covariance))
    scales = np.sqrt(np.maximum(covariance.diagonal(), 0))
    correlation = from_spectrum(_floored(values, floor), vectors)
    return correlation * np.outer(scales, scales), float(values[0])


def _fold_losses(
    folds: Folds, norms: Sequence[Norm], lams: Array, shrinkages: Array, fold: int
) -> Array:
    """The held-out loss a column, up to a constant, for each shrinkage (rows) and each floor."""
    estimate = penalized_sum(folds.training(fold), norms, lams * folds.inflation[fold] / folds.unit)
    correlation, scales, test = folds.standardized(fold, estimate)
    spectrum, vectors = np.linalg.eigh(correlation)
    # Rows with the held-out cross-products, and no more of them than its rank.
    factor, pivots, rank, _ = dpstrf(test, overwrite_a=True)
    rows = np.triu(factor[:rank])[:, np.argsort(pivots)]
    squares, losses = vectors**2, np.empty((len(shrinkages), len(_FLOORS)))
    for values, out in zip(spectrum + np.outer(shrinkages, 1 - spectrum), losses, strict=True):
        first = max(int(np.sum(values[0] >= _FLOORS)) - 1, 0)  # lower floors change nothing
        for k, floor in enumerate(_FLOORS[first:], first):
            raised = _floored(values, floor)
            variances = squares @ raised
            fit = np.sum(((rows * np.sqrt(variances)) @ vectors) ** 2 / raised)
            out[k] = fit + np.log(raised / variances).sum()
        out[:first] = out[first]
    return (losses / 2 + np.log(scales).sum()) / len(scales)


def _losses(folds: Folds, norms: Sequence[Norm], lams: Array, shrinkages: Array) -> Array:
    p = folds.moments.p
    used = range(min(len(folds.tests), -(-_COLUMNS_SCORED // p)))
    each = partial(_fold_losses, folds, norms, lams, shrinkages)
    return np.mean(folds.workers.map(each, used, 1e-9 * p**3, "repair"), axis=0)


def tuned_repair(
    folds: Folds, norms: Sequence[Norm], lams: Array, tuned: Array, shrinkage: float | None,
    estimate: Array,
) -> Repair:  # fmt: skip
    """Tune the repair of the ``estimate`` at ``lams``, and the ``shrinkage`` unless it is given.

    Where thresholding is what harms the inverse, the ``tuned`` penalties are lowered too.
    """
    intensity, long_tails = ledoit_wolf(folds.moments)
    shares = np.array([0, 0.25, 0.5, 1] if long_tails else [0, 1])
    shrinkages = intensity * shares if shrinkage is None else np.array([shrinkage])
    first, table = lams, _losses(folds, norms, lams, shrinkages)
    for _ in range(_RELIEFS if tuned.any() else 0):
        lower = np.where(tuned, _RELIEF * lams, lams)
        if (trial := _losses(folds, norms, lower, shrinkages)).min() > table.min() - _WORTH:
            break
        lams, table = lower, trial
    excess = table.min(axis=1) - table.min()
    row = np.flatnonzero(excess <= PREMIUM)[-1] if long_tails else np.argmax(excess <= _WORTH)
    losses, shrinkage = table[row], float(shrinkages[row])
    floor = float(_FLOORS[np.flatnonzero(losses <= losses.min() + 1e-9)[-1]])
    if lams is first and is_definite(shrunk(estimate, shrinkage)):
        # A floor costs the exact zeros, so an estimate goes without if that is nearly as good,
        # or no worse than the estimator of Ledoit and Wolf.
        enough = losses.min() + _WORTH
        if losses[0] > enough:
            enough = max(
                enough, _losses(folds, norms[:1], np.zeros(1), np.array([intensity]))[0, 0]
            )
        if is_definite(shrunk(estimate, shrinkage), _FLOORS[np.argmax(losses <= enough)]):
            floor = 0.0
    return Repair(lams=lams, shrinkage=shrinkage, floor=floor)
