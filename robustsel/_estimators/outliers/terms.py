"""Choose the terms on the kept rows, at prices that allow for the errors found."""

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


def _spread_effects(problem: Problem, fit: Partition, whole: bool) -> Array | float:
    """The design effects of unequal spread. They are 1 for a term that weighted least squares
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
    return np.where(select_terms(weighted, fit.kept, fit.blocks, whole=whole), 1.0, effects)


def choose_terms(problem: Problem, fit: Partition) -> tuple[Array, Array]:
    """Return the prices of the blocks and those chosen, given plain least squares on them."""
    prices, whole = problem.prices, problem.narrow or bool(fit.blocks.all())
    if prices.any():
        effects = 1.0 if fit.gaussian else _spread_effects(problem, fit, whole)
        clustered = design_effects(problem, fit.kept, fit.blocks, fit.root, fit.errors, None)
        prices = prices * np.maximum(effects, clustered)
    return prices, select_terms(problem, fit.kept, fit.blocks, prices, whole=whole)
