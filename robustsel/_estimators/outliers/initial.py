"""The robust start: a trimmed fit, reweighted."""

from dataclasses import replace

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..lts.search import NO_PENALTY, QUICK, THOROUGH, Effort, Trimming, explore, universal_penalty
from ..lts.trimming_size import resolve_h
from ..regression.problem import Problem
from .partition import Partition, judge, tightness
from .reweighting import reweight

_SPARE_ROWS = 8


def _sparse_candidates(
    problem: Problem, h: int, rng: np.random.Generator, workers: Workers
) -> Array:
    """Sparse LTS fits at falling penalties, since the noise level that sets one is unknown."""
    shape = np.sqrt(problem.sizes) * (problem.penalty > 0)
    found = []
    # Half of the rows may be too few to find the terms, so a milder trimming is tried as well.
    mild = max(h, int(0.8 * problem.n))
    for rows, noise in ((h, 0.3), (h, 0.08), (mild, 0.2), (mild, 0.06)):
        trimming = Trimming(
            problem, rows, noise * universal_penalty(problem, rows) * shape, workers
        )
        explored = explore(trimming, rng, QUICK)
        found += [explored.best[:1], explored.central[: None if problem.narrow else 1]]
    return np.vstack(found)


def robust_start(
    problem: Problem,
    h: int,
    sparse: bool,
    rng: np.random.Generator,
    workers: Workers,
    effort: Effort = THOROUGH,
) -> Partition:
    """Search by LTS or sparse LTS, and reweight."""
    if sparse:
        candidates = _sparse_candidates(problem, h, rng, workers)
    else:
        problem = replace(problem, narrow=True)
        candidates = explore(Trimming(problem, h, NO_PENALTY, workers), rng, effort).alternatives
    return reweight(problem, candidates, h, True, workers)


def _clearly_better(problem: Problem, one: Partition, other: Partition) -> bool:
    return tightness(problem, one, other) > 3 and not one.capped


def automatic_start(
    problem: Problem,
    h: float | None,
    rng: np.random.Generator,
    workers: Workers,
    effort: Effort = THOROUGH,
) -> tuple[Partition, int, bool]:
    """Return the start that suits the design, its ``h`` in rows, and whether it is sparse.

    Where the full model fits but is crowded, both run. The usual one stands unless the other's
    errors are clearly smaller: then the truth is not sparse, or needless columns hid outliers.
    """
    sparse = not problem.narrow
    rows = resolve_h(h, problem, sparse)
    start = robust_start(problem, rows, sparse, rng, workers, effort)
    if sparse and problem.size + _SPARE_ROWS <= (problem.n if h is None else rows):
        full_rows = resolve_h(h, problem, False)
        full = robust_start(problem, full_rows, False, rng, workers)
        if _clearly_better(problem, full, start):
            return full, full_rows, False
    elif not sparse and problem.crowded:
        lean = robust_start(replace(problem, narrow=False), rows, True, rng, workers)
        if _clearly_better(problem, lean, start):
            start = replace(judge(problem, lean.kept, rounds=0), disputed=lean.disputed)
    return start, rows, sparse


def recall_start(problem: Problem, flagged: Array, active: Array) -> Partition:
    """Rebuild a start from its flags and the design's columns that it used."""
    blocks = active[problem.basis.columns[problem.bounds[:-1]]]
    return judge(problem, ~flagged, blocks, rounds=0)
