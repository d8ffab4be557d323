"""Maximum quasi-likelihood by Newton's method, which is iteratively reweighted least squares."""

from dataclasses import dataclass

import numpy as np

from ..._kernels.linear import cholesky, inverse_root, solve
from ..._typing import Array
from .outcome import Outcome

_SAFE_STEP = 1.0  # no curvature changes by more than a factor of e within it
_LEAST_CURVATURE = 1e-30


@dataclass(frozen=True)
class Solution:
    """Coefficients, and the linear predictor ``eta`` with its offset and absorbed effects.

    The rest is from the last step: the ``change`` that it made to ``eta``, each row's
    ``curvature``, the columns ``centered`` on absorbed factors, and the information's Cholesky
    factor ``upper``.
    """

    coef: Array
    eta: Array
    mean: Array
    change: Array
    curvature: Array
    centered: Array
    upper: Array
    converged: bool

    def variances(self, outcome: Outcome) -> Array:
        """The variance of each row's linear predictor."""
        whitened = inverse_root(self.upper) @ self.centered
        return np.einsum("ji,ji->i", whitened, whitened) + self.effect_variances(outcome)

    def effect_variances(self, outcome: Outcome) -> Array | float:
        """The absorbed effects' share of that, which is rough if the factors are crossed."""
        if (absorber := outcome.absorber) is None:
            return 0.0
        return (1 / (absorber.totals(self.curvature) + 1e-9))[absorber.codes].sum(axis=0)


def _regress(
    X: Array, outcome: Outcome, weights: Array, pull: Array, ridge: Array, coef: Array
) -> tuple[Array, Array, Array, Array]:
    """Fit ``pull / weights``, with a ridge on the step plus ``coef``.

    Returns the step, the fitted values, the centred columns and the Cholesky factor.
    """
    effects = 0.0
    if outcome.levels:
        target = pull / np.maximum(weights, _LEAST_CURVATURE)
        both = outcome.centered(np.vstack([X, target]), weights)
        X, effects = both[:-1], target - both[-1]
    information = (X * weights) @ X.T
    information.flat[:: len(X) + 1] += ridge
    upper = cholesky(information, len(X))
    step = solve(upper, X @ pull - ridge * coef)
    return step, step @ X + effects, X, upper


def first_guess(X: Array, outcome: Outcome, weights: Array, ridge: Array) -> tuple[Array, Array]:
    """The coefficients and linear predictor of least squares on the linked response."""
    pull = weights * (outcome.linked - outcome.offset)
    coef, fitted, _, _ = _regress(X, outcome, weights, pull, ridge, np.zeros(len(X)))
    return coef, fitted + outcome.offset


def maximize(
    X: Array,
    outcome: Outcome,
    weights: Array,
    start: tuple[Array, Array],
    ridge: Array,
    tolerance: float,
    steps: int = 100,
) -> Solution:
    """Minimise the weighted deviance plus ``ridge @ coef**2``. ``X`` is (columns, rows).

    ``start`` holds coefficients and their linear predictor. It stops after a step that promised
    to gain at most ``tolerance``.
    """
    family, y = outcome.family, outcome.y

    def objective(mean: Array, coef: Array) -> float:
        return float(weights @ family.deviance(y, mean) + ridge @ (coef * coef))

    coef, eta = start
    mean, value, centered = family.mean(eta), None, X
    for _ in range(steps):
        score, curvature = family.derivatives(y, mean)
        score, curvature = weights * score, weights * curvature
        step, change, centered, upper = _regress(centered, outcome, curvature, score, ridge, coef)
        gain, trial = float(change @ score - step @ (ridge * coef)), family.mean(eta + change)
        if gain > tolerance and np.abs(change).max() > _SAFE_STEP:
            before = objective(mean, coef) if value is None else value
            for _ in range(200):
                if (value := objective(trial, coef + step)) <= before * (1 + 1e-13):
                    break
                step, change = step / 2, change / 2
                trial = family.mean(eta + change)
        else:
            value = None
        coef, eta, mean = coef + step, eta + change, trial
        if gain <= tolerance:
            break
    return Solution(
        coef=coef,
        eta=eta,
        mean=mean,
        change=change,
        curvature=curvature,
        centered=centered,
        upper=upper,
        converged=gain <= tolerance,
    )
