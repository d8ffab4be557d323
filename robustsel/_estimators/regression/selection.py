"""Choose terms by least squares on the kept rows, without a matrix of all columns by all."""

import numpy as np

from ..._kernels.eliminate import eliminate
from ..._typing import Array
from .problem import Problem


def selection_price(problem: Problem, blocks: Array, df: int) -> float:
    """The price of the selected blocks, on the scale of the log sum of squares."""
    priced = (blocks & (problem.penalty > 0)).nonzero()[0]
    count, first = int(problem.sizes[priced].sum()), max(df, 1) + 1
    share = sum(1 / left for left in range(first, first + count)) / max(count, 1)
    return float(problem.prices[priced].sum()) * share


def select_terms(problem: Problem, kept: Array, blocks: Array) -> Array:
    """From ``blocks``, add the terms that best explain the residuals and prune, until stable.

    With enough rows, simply prune the full model.
    """
    data, prices, sizes = problem.data, problem.prices, problem.sizes
    if problem.narrow:
        active, coef = np.ones(len(sizes), bool), np.zeros(problem.size)
        eliminate(data.compress(kept, axis=1), problem.bounds, prices, problem.floor, active, coef)
        return problem.with_margins(active)
    rows = kept.nonzero()[0]
    room = (2 * len(rows)) // 3
    lengths = problem.block_squares @ kept.astype(float) + 1e-300
    worth = sizes / (lengths * np.maximum(prices, 1))
    free = problem.with_margins(np.zeros(len(sizes), bool))
    best, best_value = free, np.inf
    trial, resid = blocks | free, np.zeros(problem.n)
    for _ in range(30):
        members = trial.nonzero()[0]
        if sizes[members].sum() > room:
            strength = problem.block_norms(data[:-1] @ (data[-1] * kept)) ** 2 / lengths
            ranks = np.argsort(-np.where(free | best, np.inf, strength)[members], kind="stable")
            members = members[ranks]
            trial[members[(sizes[members].cumsum() > room) & ~free[members]]] = False
            members = trial.nonzero()[0]
        piece = data.take([*problem.columns_of(trial).tolist(), -1], 0).take(rows, 1)
        active, coef = np.ones(len(members), bool), np.zeros(len(piece) - 1)
        bounds = np.zeros(len(members) + 1, np.int64)
        sizes[members].cumsum(out=bounds[1:])
        value = eliminate(piece, bounds, prices[members], problem.floor, active, coef)
        if value >= best_value - 1e-9:
            break
        chosen = members[active]
        best, best_value = np.zeros(len(sizes), bool), value
        best[chosen] = True
        resid[rows] = piece[-1] - coef @ piece[:-1]
        gain = problem.block_norms(data[:-1] @ resid) ** 2 * worth
        gain[chosen] = -1.0
        count = min(len(gain), max(4, min(len(rows) // 8, 8 + len(chosen))))
        trial = best.copy()
        trial[gain.argpartition(-count)[-count:]] = True
    return problem.with_margins(best)
