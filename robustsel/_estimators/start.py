"""The robust start: a trimmed fit, reweighted."""

import numpy as np

from .._parallel import Workers
from .._typing import Array
from .problem import Problem
from .search import NO_PENALTY, Trimming, explore
from .trimming_size import resolve_h
from .verdict import Verdict, judge
from .vetting import vet


def _sparse_candidates(
    problem: Problem, h: int, rng: np.random.Generator, workers: Workers
) -> Array:
    """Sparse LTS fits at falling penalties, since the noise level that sets one is unknown."""
    shape = np.sqrt(problem.bounds[1:] - problem.bounds[:-1]) * (problem.penalty > 0)
    found = []
    # Half of the rows may be too few to find the terms, so a milder trimming is tried as well.
    mild = max(h, int(0.8 * problem.n))
    for rows, noise in ((h, 0.3), (h, 0.08), (mild, 0.2), (mild, 0.06)):
        universal = 2 * noise * np.sqrt(2 * rows * np.log(problem.size + 1))
        trimming = Trimming(problem, rows, universal * shape, workers)
        explored = explore(trimming, rng, effort=0.4)
        found += [explored.best[:1], explored.central[: None if problem.narrow else 1]]
    return np.vstack(found)


def robust_start(
    problem: Problem, h: int, sparse: bool, rng: np.random.Generator, workers: Workers
) -> Verdict:
    """Search by LTS or sparse LTS, and reweight."""
    if sparse:
        candidates = _sparse_candidates(problem, h, rng, workers)
    else:
        candidates = explore(Trimming(problem, h, NO_PENALTY, workers), rng).rivals
    return vet(problem, candidates, h, sparse or problem.narrow, workers)


def highest_breakdown_start(
    problem: Problem, rng: np.random.Generator, workers: Workers
) -> Verdict:
    """The start that pmreg makes by default."""
    sparse = not problem.narrow
    return robust_start(problem, resolve_h(None, problem, sparse), sparse, rng, workers)


def recall_start(problem: Problem, flagged: Array, active: Array) -> Verdict:
    """Rebuild a start from its flags and the design's columns that it used."""
    blocks = active[problem.basis.columns[problem.bounds[:-1]]]
    return judge(problem, ~flagged, blocks, rounds=0)
