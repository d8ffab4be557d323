"""Choose the terms of a generalised linear model, by least squares on its linearisation."""

import numpy as np

from ..._typing import Array
from ..regression.problem import Problem
from ..regression.selection import select_terms
from .flags import KeptFit, RowJudge
from .problem import FamilyProblem

_MOST_STEPS = 8
_CLOSE = 0.05
_LARGEST_SHARE = 0.05


def working_problem(problem: FamilyProblem, fit: KeptFit) -> Problem:
    """Fisher scoring from ``fit``, with rows weighted by their fitted inverse variances."""
    outcome, family, mean = problem.outcome, problem.outcome.family, fit.solution.mean
    weights = outcome.weights / fit.distribution.dispersion(outcome, mean) * fit.kept
    ratio = family.slope(mean) / family.variance(mean)
    score, curvature = weights * ratio * (outcome.y - mean), weights * ratio * family.slope(mean)
    # An unlikely label has a huge Pearson residual, and would pass for noise in all the rows.
    most = _LARGEST_SHARE * max(problem.n, 200) * np.maximum(outcome.mass, 1.0)
    return problem.linearized(fit.solution.eta, score, np.maximum(curvature, score**2 / most))


def choose_terms(problem: FamilyProblem, fit: KeptFit, remoteness: Array) -> KeptFit:
    """Select on the kept rows of ``fit``, refit, and select again until a model recurs.

    A linearisation misjudges a model that is far away, above all one that separates the classes.
    So the likelihood decides among the models that were proposed.
    """
    kept, proposed = fit.kept, dict[bytes, KeptFit]()
    for _ in range(_MOST_STEPS):
        blocks = select_terms(working_problem(problem, fit), kept, fit.blocks)
        if (key := blocks.tobytes()) in proposed:
            break
        fit = proposed[key] = RowJudge(problem, blocks, remoteness).fit(kept, tolerance=_CLOSE)
    if len(proposed) == 1:
        return fit
    outcome = problem.outcome

    def criterion(each: KeptFit) -> float:
        densities = each.distribution.log_density(outcome, each.solution.mean)
        return problem.pilot.prices[each.blocks].sum() - 2 * outcome.mass[kept] @ densities[kept]

    return min(proposed.values(), key=criterion)
