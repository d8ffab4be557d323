"""The uncertainty that comes from flagged rows which may be the tail of the good ones.

Gaussian errors end well before the outliers begin. Skewed or heavy tails run on past the cutoff, so
another sample would flag other rows, and the sandwich of the kept rows alone is too narrow. The
study "real" in benchmarks/interval_coverage.py measures that.
"""

from dataclasses import replace

import numpy as np

from ..._typing import Array
from .sampling import Sampling
from .sandwich import Covariance

# The density of a t distribution with 3 degrees of freedom, the heaviest tail that still has a
# variance, falls by this power.
_TAIL_POWER = 4
_HOPELESS = 1e3  # times the largest kept residual; the chance is then 1e-12


def chances_of_being_good(resid: Array, kept: Array) -> Array:
    """1 for a flagged row within the kept rows' range of residuals, falling like a tail beyond."""
    reach = np.where(resid > 0, resid[kept].max(), -resid[kept].min())
    doubtful = ~kept & (np.abs(resid) < _HOPELESS * reach)
    chances = np.zeros(len(resid))
    chances[doubtful] = (
        reach[doubtful] / np.maximum(np.abs(resid), reach)[doubtful]
    ) ** _TAIL_POWER
    return chances


def with_doubtful_rows(
    covariance: Covariance,
    X: Array,
    resid: Array,
    kept: Array,
    precisions: Array | None,
    sampling: Sampling,
) -> Covariance:
    """Add the mean squared move of the coefficients, were each flagged row taken back by chance.

    ``X`` has the estimated columns, and all arrays have all rows.
    """
    chances = chances_of_being_good(resid * (1 if precisions is None else precisions**0.5), kept)
    rows, weights = np.flatnonzero(chances), sampling.final_weights(precisions, kept)
    chances, weights = chances[rows], np.ones(len(rows)) if weights is None else weights[rows]
    basis = X[rows] @ covariance.root.T
    gram = np.eye(len(covariance.root)) + basis.T * (chances * weights) @ basis
    moves = (basis * (weights * resid[rows])[:, None]) @ np.linalg.pinv(gram, hermitian=True)
    shift, copies = chances @ moves, 1 if sampling.counts is None else sampling.counts[rows]
    added = np.outer(shift, shift) + moves.T * (chances / copies) @ moves
    return replace(covariance, meat=covariance.meat + added)
