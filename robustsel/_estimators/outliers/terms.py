"""Choose the terms on the kept rows, at prices that allow for the errors found."""

import math
from dataclasses import replace

import numpy as np

from ..._typing import Array
from ..regression.design_effects import design_effects
from ..regression.problem import Problem
from ..regression.selection import select_terms
from ..shared.subsampling import evenly_spaced
from .covariates import spread_covariates
from .noise import choose_error_model
from .partition import Partition, fixed_partition

_SAMPLE_ROWS = 5000  # enough for a ratio of variances
_CUTOFF, _FAR = 3.5, 12.0  # in standard deviations; rows beyond the second are no group's tail
# A smaller design effect arises by chance. A larger one is understated, since the cutoff trims the
# group and its few rows give a t statistic.
_NOTICEABLE, _UNDERSTATED = 1.5, 2.0


def _spread_effects(problem: Problem, fit: Partition, whole: bool) -> Array | float:
    """The design effects of unequal spread. They are 1 for a slope that weighted least squares
    selects, since its evidence is then real, though ordinary least squares wastes it."""
    if problem.n > 2 * (count := max(_SAMPLE_ROWS, 20 * problem.size)):
        rows = evenly_spaced(problem.order, count)
        problem = problem.take(rows, np.arange(count))
        fit = fixed_partition(problem, fit.kept[rows], fit.blocks)
    covariates = spread_covariates(problem, fit.coef)
    noise = choose_error_model(fit.errors, fit.informative, covariates, fit.df, shapes=False)
    if noise is None or not len(noise.active):
        return 1.0
    roots, independent = noise.root_weights, replace(problem, clusters=())
    effects = design_effects(independent, fit.kept, fit.blocks, fit.root, fit.errors, 1 / roots)
    weighted = replace(problem, data=problem.data * roots)
    efficient = select_terms(weighted, fit.kept, fit.blocks, whole=whole)
    # A group's mean rests on its own rows, so weights add no evidence on it.
    numeric = problem.continuous[problem.bounds[:-1]]
    return np.where(efficient & numeric, 1.0, effects)


def _level_effects(problem: Problem, fit: Partition) -> Array:
    """The sandwich's design effects of the indicators and factors.

    A small group can be too noisy for its mean to be known, and too small for the noise model to
    pay for its spread. Its flagged rows then count as if they lay at the cutoff.
    """
    scale = math.sqrt(fit.rss / max(fit.df, 1)) + problem.floor
    sizes = np.minimum(np.abs(fit.errors), _CUTOFF * scale) + 1e-9 * scale
    rows = fit.kept | (np.abs(fit.errors) < _FAR * scale)
    independent = replace(problem, clusters=())
    effects = design_effects(independent, rows, fit.blocks, fit.root, fit.errors, sizes)
    discrete = ~problem.continuous[problem.bounds[:-1]]
    return np.where(discrete & (effects > _NOTICEABLE), effects * _UNDERSTATED, 1.0)


def choose_terms(problem: Problem, fit: Partition) -> tuple[Array, Array]:
    """Return the prices of the blocks and those chosen, given plain least squares on them."""
    prices, whole = problem.prices, problem.narrow or bool(fit.blocks.all())
    if prices.any():
        effects = design_effects(problem, fit.kept, fit.blocks, fit.root, fit.errors, None)
        if not fit.gaussian:
            effects = np.maximum(effects, _spread_effects(problem, fit, whole))
        elif problem.noisy and whole and problem.groups and problem.n < _SAMPLE_ROWS:
            effects = np.maximum(effects, _level_effects(problem, fit))
        prices = prices * effects
    return prices, select_terms(problem, fit.kept, fit.blocks, prices, whole=whole)
