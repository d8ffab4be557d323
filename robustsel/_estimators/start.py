"""The robust start: a trimmed fit, reweighted."""

import numpy as np

from .._parallel import Workers
from .._typing import Array
from .problem import Problem
from .search import NO_PENALTY, Trimming, explore
from .vetting import Verdict, judge, vet


def candidates(explored: Array) -> Array:
    """The best few explored fits, and the central ones, which may follow another majority."""
    return np.vstack([explored[:3], explored[-5:]])


def _sparse_candidates(
    problem: Problem, h: int, rng: np.random.Generator, workers: Workers
) -> Array:
    """Sparse LTS fits at falling penalties, since the noise level that sets one is unknown."""
    shape = np.sqrt(problem.bounds[1:] - problem.bounds[:-1]) * (problem.penalty > 0)
    universal = 2 * np.sqrt(2 * h * np.log(problem.size + 1))
    found = []
    for noise in (0.35, 0.12, 0.04):
        trimming = Trimming(problem, h, noise * universal * shape, workers)
        coefs = explore(trimming, rng, effort=0.4)
        found.append(coefs[[0, 1, -5]])
    return np.vstack(found)


def robust_start(
    problem: Problem, h: int, sparse: bool, rng: np.random.Generator, workers: Workers
) -> Verdict:
    """Search by LTS or sparse LTS, and reweight."""
    if sparse:
        return vet(
            problem, _sparse_candidates(problem, h, rng, workers), h, not problem.narrow, workers
        )
    trimming = Trimming(problem, h, NO_PENALTY, workers)
    return vet(problem, candidates(explore(trimming, rng)), h, False, workers)


def recall_start(problem: Problem, flagged: Array, active: Array) -> Verdict:
    """Rebuild a start from its flags and the design's columns that it used."""
    blocks = active[problem.basis.columns[problem.bounds[:-1]]]
    return judge(problem, ~flagged, None if problem.narrow else blocks)
