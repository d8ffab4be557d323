"""Choose the terms of a generalised linear model, by least squares on its linearisation."""

import numpy as np

from ..._typing import Array
from ..regression.design_effects import design_effects
from ..regression.problem import Problem
from ..regression.refit import least_squares
from ..regression.selection import select_terms
from .flags import KeptFit, RowJudge
from .problem import FamilyProblem

_MOST_STEPS = 8
_CLOSE = 0.05
_LEAST_VARIANCE = 0.25  # below it the classes are nearly separated, and the linearisation is poor


def _working_problem(problem: FamilyProblem, fit: KeptFit) -> tuple[Problem, Array]:
    """Fisher scoring from ``fit``, and its Pearson residuals under the fitted variances."""
    outcome, family, mean = problem.outcome, problem.outcome.family, fit.solution.mean
    weights = outcome.weights / fit.distribution.dispersion(outcome, mean) * fit.kept
    ratio = family.slope(mean) / family.variance(mean)
    score, curvature = weights * ratio * (outcome.y - mean), weights * ratio * family.slope(mean)
    # One wildly unlikely label must not cost the least-squares problem its digits.
    curvature = np.maximum(curvature, score**2 / (outcome.total * outcome.mass.max()))
    errors = score / np.sqrt(curvature + 1e-300)
    return problem.linearized(fit.solution.eta, score, curvature), errors


def _variance(working: Problem, fit: KeptFit, errors: Array) -> float:
    """The residual variance that the search will find, in the full model if it can fit that."""
    rows = int(np.count_nonzero(fit.kept))
    if not (working.narrow and rows > working.size):
        return max(float(errors @ errors) / max(rows - len(fit.solution.coef), 1), _LEAST_VARIANCE)
    coef = least_squares(working, np.arange(working.size), fit.kept)[0]
    errors = working.data[-1] - coef @ working.data[:-1]
    return max(float(errors @ errors), rows * working.rounding**2) / (rows - working.size)


def choose_terms(problem: FamilyProblem, fit: KeptFit, remoteness: Array) -> KeptFit:
    """Select on the kept rows of ``fit``, refit, and select again until a model recurs.

    A linearisation misjudges a model that is far away, above all one that separates the classes.
    So the likelihood decides among the models that were proposed.
    """
    kept, outcome, proposed = fit.kept, problem.outcome, dict[bytes, KeptFit]()
    for _ in range(_MOST_STEPS):
        (working, errors), prices = _working_problem(problem, fit), problem.prices
        if working.clusters and prices.any():
            root = least_squares(working, working.columns_of(fit.blocks), kept)[1]
            with np.errstate(divide="ignore", invalid="ignore"):  # a column that others span
                effects = design_effects(working, kept, fit.blocks, root, errors, None)
            prices = prices * np.where(
                effects > 1, np.maximum(effects * np.mean(errors[kept] ** 2), 1.0), 1.0
            )
        # The search divides by the residuals' variance, but here that is known to be 1.
        blocks = select_terms(working, kept, fit.blocks, prices / _variance(working, fit, errors))
        if (key := blocks.tobytes()) in proposed:
            break
        fit = proposed[key] = RowJudge(problem, blocks, remoteness).fit(kept, tolerance=_CLOSE)
    if len(proposed) == 1:
        return fit

    def criterion(each: KeptFit) -> float:
        densities = each.distribution.log_density(outcome, each.solution.mean)
        return prices[each.blocks].sum() - 2 * outcome.mass[kept] @ densities[kept]

    return min(proposed.values(), key=criterion)
