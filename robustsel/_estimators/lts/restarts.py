"""More starts for sparse LTS on wide data.

The more terms a fit has for its rows, the more local optima lie within a percent of the best. The
further starts are cheap because they see only the terms that came near entering some candidate.
"""

from dataclasses import replace

import numpy as np

from ..._typing import Array
from .search import Starts, Trimming

_ROUNDS_PER_CROWDING, _TRIALS, _POLISHED = 12, 16, 8
_MOST_ROWS = 600


def _likely_blocks(trimming: Trimming, candidates: Starts, count: int) -> Array:
    """Mark the free blocks, and the ``count`` others that come nearest to entering."""
    problem = trimming.problem
    X, y = problem.data[:-1], problem.data[-1]
    gradients = ((y - candidates.coefs @ X) * candidates.subsets) @ X.T
    strongest = np.add.reduceat(gradients * gradients, problem.bounds[:-1], axis=1).max(axis=0)
    likely = trimming.weights == 0
    likely[np.argsort(-strongest / (trimming.weights**2 + 1e-100), kind="stable")[:count]] = True
    return likely


def _trials(trimming: Trimming, best: Starts, rng: np.random.Generator) -> Starts:
    """Half are the best fit with some rows changed at random, and half are three random rows."""
    problem, half = trimming.problem, _TRIALS // 2
    draws = np.empty((_TRIALS, problem.n))
    draws[:, problem.order] = rng.random(draws.shape)
    shares = np.linspace(0.2, 0.6, half)[:, None]
    changed = np.where(best.subsets, draws[:half] > shares, draws[:half] < shares)
    fresh = draws[half:] <= np.sort(draws[half:])[:, 2:3]
    trials = Starts.from_subsets(np.vstack([changed, fresh]), problem.size)
    trials.coefs[:half] = best.coefs
    return trials


def restarted(trimming: Trimming, coefs: Array, rng: np.random.Generator) -> Array:
    """Return the best of the candidates ``coefs``, and any better one that restarts find."""
    problem = trimming.problem
    terms = int(np.count_nonzero(coefs[0]))
    patience = max(1, int(_ROUNDS_PER_CROWDING * min(terms / trimming.h, 0.5)) - 2)
    if problem.narrow or problem.n > _MOST_ROWS:
        return coefs
    candidates = trimming.advance(Starts.from_coefs(coefs, problem.n), 3).best(10, within=1.25)
    blocks = _likely_blocks(trimming, candidates, 20 + 5 * terms)
    columns = problem.columns_of(blocks)
    narrowed = replace(
        problem,
        data=problem.data[np.append(columns, problem.size)],
        bounds=np.append(0, problem.sizes[blocks].cumsum()),
    )
    ridge = trimming.ridge[columns] if len(trimming.ridge) else trimming.ridge
    trimming = replace(trimming, problem=narrowed, weights=trimming.weights[blocks], ridge=ridge)
    trials = Starts.from_coefs(candidates.coefs.take(columns, 1), problem.n)
    best, left = None, patience
    for _ in range(4 * patience):
        trials = trimming.advance(trials, 3)
        trials = trimming.advance(trials.best(_POLISHED, within=1.25), 8)
        trials = trimming.exchange_rows(trials.best(_POLISHED, within=1.1))
        trials = trimming.exchange_rows(trials.best(_POLISHED // 2, within=1.03)).best(1)
        if best is None or trials.objectives[0] < best.objectives[0] * (1 - 1e-7):
            best, left = trials, patience
        elif not (left := left - 1):
            break
        trials = _trials(trimming, best, rng)
    assert best is not None
    found = np.zeros(problem.size)
    found[columns] = best.coefs[0]
    return np.vstack([found, candidates.best(3).coefs])
