"""The robust start: trimmed fits, reweighted."""

from dataclasses import replace

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..lts.search import (
    NO_PENALTY,
    QUICK,
    QUICK_SPARSE,
    START,
    THOROUGH,
    Effort,
    Trimming,
    explore,
    universal_penalty,
)
from ..lts.trimming_size import resolve_h
from ..regression.problem import Problem
from ..regression.refit import RobustFit
from .copies import JudgedRows, judged_rows
from .partition import Partition, fixed_partition
from .search import best_partition
from .terms import choose_terms

_SPARE_ROWS = 8
_FEW_COLUMNS = 20  # among so few, random subsets of rows are often clean


def _sparse_candidates(
    problem: Problem, h: int, rng: np.random.Generator, workers: Workers
) -> Array:
    """Sparse LTS fits at falling penalties, since the noise level that sets one is unknown."""
    shape = np.sqrt(problem.sizes) * (problem.penalty > 0)
    ample, found = problem.narrow and not problem.crowded, []
    # Half of the rows may be too few to find the terms, so a milder trimming is tried as well.
    mild = max(h, int(0.8 * problem.n))
    for rows, noise in ((h, 0.3), (h, 0.08), (mild, 0.2), (mild, 0.06)):
        trimming = Trimming(
            problem, rows, noise * universal_penalty(problem, rows) * shape, workers
        )
        explored = explore(trimming, rng, QUICK if ample else QUICK_SPARSE)
        found += [explored.best[:1], explored.central[: None if ample else 1]]
    return np.vstack(found)


def _as_start(problem: Problem, rows: JudgedRows, found: Partition, select: bool) -> Partition:
    """Turn a partition of the judged rows into plain least squares on the problem's own."""
    judged, plain = rows.problem, found
    if found.noise is not None or (select and judged.narrow and not found.blocks.all()):
        plain = fixed_partition(judged, found.kept, None if judged.narrow else found.blocks)
    plain = replace(plain, gaussian=found.gaussian and found.noise is None)
    prices, selected = choose_terms(judged, plain) if select else (None, None)
    start = plain
    if rows.places is not None:
        start = fixed_partition(problem, rows.spread(plain.kept), plain.blocks)
    return replace(
        start,
        capped=found.capped,
        disputed=found.disputed * problem.n // judged.n,
        gaussian=plain.gaussian,
        prices=prices,
        selected=selected,
    )


def reweight(problem: Problem, coefs: Array, h: int, select: bool, workers: Workers) -> Partition:
    """Turn the coefficients of trimmed fits to ``h`` rows into a start."""
    rows = judged_rows(problem)
    found = best_partition(rows.problem, coefs, h * rows.problem.n // problem.n, select, workers)
    return _as_start(problem, rows, found, select)


def robust_start(
    problem: Problem,
    h: float | None,
    start: str,
    rng: np.random.Generator,
    workers: Workers,
    effort: Effort = THOROUGH,
) -> tuple[Partition, int, bool]:
    """Search as ``start`` says, and reweight. Also returns ``h`` in rows, and if it was sparse.

    Where the full model fits but is crowded, "auto" takes candidates from both searches.
    """
    rows = judged_rows(problem)
    judged, candidates = rows.problem, []
    sparse = start == "sparselts" or (start == "auto" and not judged.narrow)
    size = resolve_h(h, problem, sparse)

    def trimmed(sparse: bool) -> int:
        if h is not None and judged is problem:
            return size
        return max(
            resolve_h(None, judged, sparse), 0 if h is None else size * judged.n // problem.n
        )

    both = start == "auto" and judged.crowded
    room = judged.n if h is None else trimmed(True)
    dense = not sparse or (both and judged.size + _SPARE_ROWS <= room)
    if not dense or (both and judged.size > _FEW_COLUMNS):
        candidates.append(_sparse_candidates(judged, trimmed(sparse), rng, workers))
    if dense:
        trimming = Trimming(judged, trimmed(False), NO_PENALTY, workers)
        lighter = START if effort is THOROUGH else effort
        candidates.append(explore(trimming, rng, lighter).alternatives)
    found = best_partition(judged, np.vstack(candidates), trimmed(sparse), True, workers)
    if sparse and dense and (found.blocks.all() or len(candidates) == 1):
        sparse, size = False, resolve_h(h, problem, False)
    return _as_start(problem, rows, found, True), size, sparse


def start_from_flags(
    problem: Problem, flagged: Array, columns: Array, gaussian: bool, select: bool
) -> Partition:
    """Make a start of given flags, which were judged under the design's ``columns``."""
    blocks = columns[problem.basis.columns[problem.bounds[:-1]]]
    rows = judged_rows(problem) if select else JudgedRows(problem)
    found = fixed_partition(rows.problem, rows.gather(~flagged), blocks)
    return _as_start(problem, rows, replace(found, gaussian=gaussian), select)


def recall_start(problem: Problem, fit: RobustFit, columns: Array, select: bool) -> Partition:
    """Rebuild the start of a fit."""
    start = start_from_flags(problem, fit.flagged, columns, fit.gaussian, select)
    return replace(start, capped=fit.capped, disputed=fit.disputed)
