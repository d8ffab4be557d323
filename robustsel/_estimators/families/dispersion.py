"""Fit the distribution of the good rows about their means.

Dispersions are moment estimates, which a long tail raises more than it raises the maximum
likelihood estimates. That errs on the side of keeping a row.
"""

import math

import numpy as np

from ..._typing import Array
from .distributions import (
    T_DF,
    Bernoulli,
    BetaBinomial,
    Distribution,
    Gamma,
    LogNormal,
    LogStudent,
    NegativeBinomial,
)
from .family import BINOMIAL, POISSON
from .outcome import Outcome

_LARGEST_CORRELATION = 0.95
# A zero is unexpected below this probability, and so many such zeros are not yet a pattern.
_UNEXPECTED, _STRAY_ZEROS = 0.05, 2


def _negative_binomial(
    outcome: Outcome, mean: Array, mass: Array, squares: Array, ordinary: Array
) -> NegativeBinomial:
    """Regress the squared Pearson residuals, less 1, on the mean, with slopes of at least 0."""
    expected, excess = np.clip(mean * outcome.size, 1e-30, 1e30), squares - 1
    linear, quadratic = 0.0, max(float(mass @ excess) / float(mass @ expected), 0.0)
    for _ in range(2):
        dispersion = 1 + linear + quadratic * expected
        # A squared residual varies more where a single event is rare.
        weights = mass / (dispersion**2 * (2 + dispersion / expected))
        slopes = weights * expected
        s0, s1, s2 = float(weights.sum()), float(slopes.sum()), float(slopes @ expected)
        t0, t1 = float(weights @ excess), float(slopes @ excess)
        linear, quadratic = t0 * s2 - t1 * s1, t1 * s0 - t0 * s1
        if min(linear, quadratic) > 0 and (determinant := s0 * s2 - s1 * s1) > 1e-9 * s0 * s2:
            linear, quadratic = linear / determinant, quadratic / determinant
        elif t0 > 0 and t0 * t0 * s2 > 1.000001 * max(t1, 0.0) ** 2 * s0:
            linear, quadratic = t0 / s0, 0.0
        else:
            linear, quadratic = 0.0, max(t1, 0.0) / (s2 + 1e-300)
    chances = np.exp(NegativeBinomial(linear, quadratic).log_zero(outcome, mean))
    # Flagged rows count too, or the flags would explain away the very zeros at issue.
    watched = outcome.mass * (ordinary & (chances < _UNEXPECTED))
    strays = float(watched @ (outcome.y == 0)) - _STRAY_ZEROS
    return NegativeBinomial(linear, quadratic, strays / watched.sum() if strays > 0 else 0.0)


def _log_distributions(
    outcome: Outcome, mean: Array, mass: Array, inflation: float
) -> tuple[LogNormal, LogStudent]:
    """The first step fits a Gaussian to the logs, and the others are EM steps for a t."""
    logs, total, fits = outcome.linked - np.log(mean), float(mass.sum()), []
    weights = precision = mass * outcome.size
    for _ in range(4):
        center = float(weights @ logs / weights.sum())
        squares = (logs - center) ** 2
        variance = max(float(weights @ squares) / total, outcome.least_variance)
        fits.append((center, variance * inflation))
        weights = precision * (T_DF + 1) / (T_DF + squares * outcome.size / variance)
    return LogNormal(fits[0][1]), LogStudent(fits[-1][0], math.sqrt(fits[-1][1]))


def fit_distribution(
    outcome: Outcome, mean: Array, kept: Array, estimated: float, ordinary: Array
) -> Distribution:
    """Fit to the kept rows, on which ``estimated`` coefficients were spent.

    ``ordinary`` marks the rows whose predictors are not remote.
    """
    if outcome.binary:
        return Bernoulli()
    mass = outcome.mass * kept
    total = float(mass.sum())
    inflation = total / max(total - estimated, 0.5)
    squares = (outcome.y - mean) * kept
    squares *= squares * (inflation * outcome.size) / outcome.family.variance(mean)
    if outcome.family is POISSON:
        return _negative_binomial(outcome, mean, mass, squares, ordinary)
    if outcome.family is BINOMIAL:
        correlation = float(mass @ (squares - 1)) / (float(mass @ (outcome.size - 1)) + 1e-300)
        return BetaBinomial(min(max(correlation, 0.0), _LARGEST_CORRELATION))
    candidates = (
        Gamma(max(float(mass @ squares) / total, outcome.least_variance)),
        *_log_distributions(outcome, mean, mass, inflation),
    )
    return max(candidates, key=lambda each: float(mass @ each.log_density(outcome, mean)))
