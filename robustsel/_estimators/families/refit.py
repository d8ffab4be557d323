"""The final fit of the selected terms to the kept rows, finite even if they are separated."""

from dataclasses import dataclass, replace

import numpy as np

from ..._typing import Array
from .family import BINOMIAL, GAMMA
from .newton import Solution, first_guess, maximize
from .outcome import Outcome
from .problem import FamilyProblem

_TOLERANCE = 1e-8
# On the way to infinity each Newton step moves some linear predictor by about 1, gaining nothing.
_STILL_MOVING = 0.1
_MOST_SUSPECTS = 20


@dataclass(frozen=True)
class FamilyRefit:
    """``coef`` covers all working columns. ``separating`` marks the blocks that predict some
    rows perfectly; if there are any, the estimates are Firth's."""

    coef: Array
    eta: Array
    separating: Array
    converged: bool


def _unpenalized(
    X: Array, outcome: Outcome, weights: Array, start: tuple[Array, Array] | None = None
) -> tuple[Solution, Array]:
    """Return the maximum, or a point far on the way to it, and a further step's coefficients."""
    ridge = np.zeros(len(X))
    start = start or first_guess(X, outcome, weights, ridge)
    near = maximize(X, outcome, weights, start, ridge, _TOLERANCE)
    last = maximize(X, outcome, weights, (near.coef, near.eta), ridge, np.inf)
    return replace(last, converged=near.converged), last.coef - near.coef


def _perfect_rows(solution: Solution, weights: Array) -> int:
    return int(np.count_nonzero((np.abs(solution.change) > _STILL_MOVING) & (weights > 0)))


def _separating(
    problem: FamilyProblem, weights: Array, blocks: Array, step: Array, perfect: int
) -> Array:
    """Shrink the blocks that are still moving to a set that predicts as many rows perfectly."""
    pilot = problem.pilot
    moves = np.zeros(pilot.size)
    moves[pilot.columns_of(blocks)] = step
    sizes = pilot.block_norms(moves) * (pilot.terms >= 0)
    named = sizes > 1e-3 * sizes.max()
    suspects = np.flatnonzero(named)
    for block in suspects[np.argsort(sizes[suspects])][-_MOST_SUSPECTS:]:
        trial = named.copy()
        trial[block] = False
        if trial.any():
            X = problem.columns(trial | (pilot.terms < 0))
            if _perfect_rows(_unpenalized(X, problem.outcome, weights)[0], weights) >= perfect:
                named = trial
    return named


def _firth(X: Array, outcome: Outcome, weights: Array) -> Solution:
    """Firth's (1993) estimates: each row gains half its leverage in events, and in failures."""
    ridge = np.zeros(len(X))
    solution = maximize(X, outcome, weights, first_guess(X, outcome, weights, ridge), ridge, np.inf)
    for _ in range(500):
        curvature = weights * outcome.family.slope(solution.mean)
        leverage = np.minimum(curvature * solution.variances(outcome), 1.0)
        grown = weights + leverage * (outcome.family is BINOMIAL)
        y = (weights * outcome.y + leverage / 2) / np.maximum(grown, 1e-300)
        start, augmented = (solution.coef, solution.eta), replace(outcome, y=y)
        moved = maximize(X, augmented, grown, start, ridge, 1e-3)
        solution = maximize(X, outcome, weights, (moved.coef, moved.eta), ridge, np.inf)
        solution = replace(solution, coef=moved.coef, eta=moved.eta, mean=moved.mean)
        if np.abs(moved.eta - start[1])[weights > 0].max() < 1e-9:
            return solution
    return replace(solution, converged=False)


def empty_levels(outcome: Outcome, kept: Array) -> Array:
    """Mark the rows of absorbed levels without an event. They say nothing about any slope."""
    empty = np.zeros(len(kept), bool)
    for codes in outcome.levels:
        empty |= (np.bincount(codes, outcome.y * kept) == 0)[codes]
    return empty


def _fill_empty_levels(outcome: Outcome, kept: Array, eta: Array) -> Array:
    """Give each absorbed level without an event half of one, as Firth's estimate would."""
    for codes in outcome.levels:
        empty = np.bincount(codes, outcome.y * kept) == 0
        expected = np.bincount(codes, outcome.family.mean(eta) * outcome.weights * kept)
        eta = eta - np.log(np.where(empty & (expected > 0), 2 * expected, 1.0))[codes]
    return eta


def refit_family(
    problem: FamilyProblem, kept: Array, blocks: Array, start: tuple[Array, Array] | None = None
) -> FamilyRefit:
    """Maximise the quasi-likelihood, from the coefficients and linear predictor in ``start``."""
    outcome, X = problem.outcome, problem.columns(blocks)
    weights = outcome.final_weights * (kept & ~empty_levels(outcome, kept))
    solution, step = _unpenalized(X, outcome, weights, start)
    separating = np.zeros(len(blocks), bool)
    if outcome.family is not GAMMA and (perfect := _perfect_rows(solution, weights)):
        separating = _separating(problem, weights, blocks, step, perfect)
        solution = _firth(X, outcome, weights)
    coef = np.zeros(problem.pilot.size)
    coef[problem.pilot.columns_of(blocks)] = solution.coef
    eta = _fill_empty_levels(outcome, kept, solution.eta)
    return FamilyRefit(coef, eta, separating, solution.converged)


def deviance(outcome: Outcome, kept: Array, mean: Array) -> float:
    return float(outcome.final_weights[kept] @ outcome.family.deviance(outcome.y[kept], mean[kept]))


def null_deviance(outcome: Outcome, kept: Array, intercept: bool) -> float:
    """The deviance of the kept rows without any term or absorbed effect."""
    outcome = replace(outcome, levels=())
    eta = outcome.offset
    if intercept:
        eta = _unpenalized(np.ones((1, len(kept))), outcome, outcome.final_weights * kept)[0].eta
    return deviance(outcome, kept, outcome.family.mean(eta))
