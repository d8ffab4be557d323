"""How much to shrink the correlations of rows with long tails.

The rows that an inverse gets most wrong are then too rare for the folds of cross-validation to
show. So the fits move towards the shrinkage of Ledoit and Wolf (2004), which rests on fourth
moments, as far as the folds find that cheap. ``benchmarks/covariance_real.py`` measures the effect.
"""

import numpy as np

from .moments import Moments

PREMIUM = 0.05  # the most held-out log-likelihood a column that is given up for it
_LONG_TAILS = 1.25  # the variance of the correlations, over that for Gaussian rows
_MOST = 0.9


def ledoit_wolf(moments: Moments) -> tuple[float, bool]:
    """Their shrinkage of the correlations, and whether the tails are long."""
    p, n, scores = moments.p, moments.n, moments.scores
    squares = float(np.vdot(moments.correlation, moments.correlation))
    noise = gaussian = p * p + squares  # n times the summed variances of the entries
    if scores is not None:
        noise = float(np.mean(np.einsum("ij,ij->i", scores, scores) ** 2)) - squares
    # Under one strong factor this is its kurtosis, whose standard error is the root of 24 / n.
    by_chance = 3 * squares * (24 / n) ** 0.5
    intensity = min(max(noise, 0.0) / n / max(squares - p, 1e-12), _MOST)
    return intensity, noise > _LONG_TAILS * gaussian + by_chance
