"""Least trimmed squares, raw and reweighted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ..outliers.initial import reweight
from ..regression.problem import Problem
from ..regression.refit import RobustFit, robust_fit, truncated_variance
from .search import NO_PENALTY, Trimming, explore, refine, usual_effort


@saved_as("RawFit")
@dataclass(frozen=True)
class RawFit:
    """A trimmed fit before reweighting, in the user's units."""

    params: Array
    subset: Array
    objective: float
    scale: float


# Fitted by simulation in benchmarks/lts_scale.py.
_SHORTFALL = (4.7, 1.13, 1.26, 0.16)


def small_sample_factor(
    n: int, size: int, h: int, constants: Sequence[float] = _SHORTFALL
) -> float:
    """Undo the shortfall of the raw scale that comes from fitting, and choosing, ``h`` rows."""
    if size >= h:
        return 1.0
    height, crowding, trimming, growth = constants
    shortfall = (
        height * (size / h) ** crowding * (1 - h / n) ** trimming * size**growth if size else 0
    )
    return math.sqrt(h / (h - size)) * math.exp(shortfall)


def raw_fit(problem: Problem, coef: Array, subset: Array, objective: float, size: int) -> RawFit:
    """Report a search's result; ``size`` is its number of free coefficients."""
    h = int(subset.sum())
    resid = (problem.data[-1] - coef @ problem.data[:-1])[subset]
    share = (
        1.0
        if h == problem.n
        else truncated_variance(NormalDist().inv_cdf(0.5 + 0.5 * h / problem.n))
    )
    scale = math.sqrt(resid @ resid / h / share) * small_sample_factor(problem.n, size, h)
    scale = 0.0 if scale <= problem.rounding else scale * problem.unit
    return RawFit(problem.basis.params(coef), subset, objective * problem.unit**2, scale)


def fit_lts(
    problem: Problem, h: int, rng: np.random.Generator, workers: Workers
) -> tuple[RobustFit, RawFit]:
    trimming = Trimming(problem, h, NO_PENALTY, workers)
    effort = usual_effort(problem, sparse=False)
    explored = explore(trimming, rng, effort)
    candidates = np.vstack([explored.best, explored.central])
    coef, subset, objective = refine(trimming, candidates, effort)
    partition = reweight(problem, np.vstack([coef, explored.alternatives[1:]]), h, False, workers)
    fit = robust_fit(problem, partition, h, False, partition.kept, partition.blocks)
    return fit, raw_fit(problem, coef, subset, objective, problem.size)
