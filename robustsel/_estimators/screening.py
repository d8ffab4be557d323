"""Choose terms by least squares on the kept rows, without a matrix of all columns by all."""

import numpy as np

from .._kernels.eliminate import eliminate
from .._typing import Array
from .problem import Problem


def term_prices(problem: Problem) -> Array:
    """The squared score that each block must earn: about ``log n`` a column, more among many."""
    sizes = problem.bounds[1:] - problem.bounds[:-1]
    per_column = np.log(max(problem.n, 3))
    crowding = max(0.0, 2 * np.log(max(1, int(np.count_nonzero(problem.penalty)))) - per_column)
    return np.where(problem.penalty > 0, sizes * per_column + crowding + 1.0, 0.0)


def selection_price(problem: Problem, blocks: Array, df: int) -> float:
    """The price of the selected blocks, on the scale of the log sum of squares."""
    count = len(problem.columns_of(blocks & (problem.penalty > 0)))
    left = np.arange(max(df, 1) + 1.0, max(df, 1) + 1 + count)
    return float(term_prices(problem)[blocks].sum() * np.mean(1 / left)) if count else 0.0


def screen_terms(problem: Problem, kept: Array, blocks: Array) -> Array:
    """From ``blocks``, add the terms that best explain the residuals and prune, until stable.

    With enough rows, simply prune the full model.
    """
    prices, sizes = term_prices(problem), problem.bounds[1:] - problem.bounds[:-1]
    if problem.narrow:
        active, coef = np.ones(len(sizes), bool), np.zeros(problem.size)
        eliminate(
            problem.data.compress(kept, axis=1), problem.bounds, prices, problem.floor, active, coef
        )
        return problem.with_margins(active)
    rows = np.flatnonzero(kept)
    room = (2 * len(rows)) // 3
    columns_kept = problem.data.take(rows, axis=1)
    lengths = np.add.reduceat(
        np.einsum("ij,ij->i", columns_kept, columns_kept)[:-1], problem.bounds[:-1]
    )
    free = problem.with_margins(np.zeros(len(sizes), bool))
    best, best_value = free, np.inf
    trial = blocks | free
    for _ in range(30):
        members = np.flatnonzero(trial)
        if sizes[members].sum() > room:
            strength = problem.block_norms(columns_kept[:-1] @ columns_kept[-1]) ** 2 / (
                lengths + 1e-300
            )
            members = members[
                np.argsort(-np.where(free | best, np.inf, strength)[members], kind="stable")
            ]
            members = members[(sizes[members].cumsum() <= room) | free[members]]
            trial = np.isin(np.arange(len(sizes)), members)
            members = np.flatnonzero(trial)
        piece = columns_kept[np.append(problem.columns_of(trial), problem.size)]
        active, coef = np.ones(len(members), bool), np.zeros(len(piece) - 1)
        bounds = np.append(0, sizes[members].cumsum())
        value = eliminate(piece, bounds, prices[members], problem.floor, active, coef)
        if value >= best_value - 1e-9:
            break
        best, best_value = np.zeros(len(sizes), bool), value
        best[members[active]] = True
        pull = problem.block_norms(columns_kept[:-1] @ (piece[-1] - coef @ piece[:-1]))
        gain = np.where(best, -1.0, pull**2 * sizes / ((lengths + 1e-300) * np.maximum(prices, 1)))
        count = min(len(gain), max(4, min(len(rows) // 8, 8 + int(active.sum()))))
        trial = best.copy()
        trial[np.argpartition(-gain, count - 1)[:count]] = True
    return problem.with_margins(best)
