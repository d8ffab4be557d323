"""Choose terms by least squares on the kept rows."""

import numpy as np

from ..._kernels.linear import add_rows, cholesky, residuals, solve
from ..._kernels.stepwise import stepwise
from ..._typing import Array
from .problem import Problem

_SPARE_SHARE = 1.5
_UNRELATED = np.empty((0, 2), np.int64)


def _stepwise(
    data: Array, rows: Array, bounds: Array, prices: Array, within: Array, floor: float,
    thorough: bool,
) -> tuple[Array, float]:  # fmt: skip
    size = len(data) - 1
    gram, resid = np.zeros((size + 1, size + 1)), np.empty(data.shape[1])
    add_rows(gram, data, np.arange(size + 1), rows, 1.0)
    residuals(data, solve(cholesky(gram, size), gram[-1]), resid)
    resid, chosen = resid[rows], np.empty(len(prices), bool)
    rss, least = float(resid @ resid), floor**2 * len(rows)
    return chosen, stepwise(gram, rss, len(rows), bounds, prices, within, least, thorough, chosen)


def prune_columns(data: Array, price: float, floor: float) -> Array:
    """Mark the columns that backward elimination keeps. The response is last in ``data``."""
    size, rows = len(data) - 1, np.arange(data.shape[1])
    prices = np.full(size, price)
    return _stepwise(data, rows, np.arange(size + 1), prices, _UNRELATED, floor, False)[0]


def _pruned(problem: Problem, kept: Array, members: Array, prices: Array) -> tuple[Array, float]:
    data = problem.data.take([*problem.columns_of(members).tolist(), -1], 0)
    bounds, best = np.append(0, problem.sizes[members].cumsum()), members.copy()
    best[members], value = _stepwise(
        data, kept.nonzero()[0], bounds, prices[members], _UNRELATED, problem.floor, False
    )
    return best, value


def _residuals(problem: Problem, kept: Array, blocks: Array) -> Array:
    piece = problem.data[np.append(problem.columns_of(blocks), problem.size)] * kept
    gram = piece @ piece.T
    return piece[-1] - solve(cholesky(gram, len(gram) - 1), gram[-1]) @ piece[:-1]


def select_terms(
    problem: Problem,
    kept: Array,
    blocks: Array,
    prices: Array | None = None,
    thorough: bool = True,
    whole: bool = False,
) -> Array:
    """Mark the blocks of the best model found, at the problem's ``prices`` unless others are given.

    Unless ``thorough``, the search is backward only. Wide data has no Gram matrix of all columns,
    unless the ``whole`` model is known to fit. There the search starts from ``blocks``, adds the
    terms that best explain the residuals and prunes, until that gains nothing.
    """
    data, sizes = problem.data, problem.sizes
    prices = problem.prices if prices is None else prices
    if not prices.any():
        return np.ones(len(sizes), bool)
    if problem.narrow or whole:
        pairs = [(block, part) for block, parts in problem.margins.items() for part in parts]
        within = np.array(pairs, np.int64) if pairs else _UNRELATED
        return _stepwise(
            data, kept.nonzero()[0], problem.bounds, prices, within, problem.rounding, thorough
        )[0]
    rows = int(np.count_nonzero(kept))
    room = (2 * rows) // 3
    lengths = problem.block_squares @ kept.astype(float) + 1e-300
    worth = sizes / (lengths * np.maximum(prices, 1))
    free = problem.with_margins(np.zeros(len(sizes), bool))
    best, lowest, trial = free, np.inf, blocks | free
    for _ in range(30):
        if sizes[trial].sum() > room:
            members = trial.nonzero()[0]
            strength = problem.block_norms(data[:-1] @ (data[-1] * kept)) ** 2 / lengths
            ranks = np.argsort(-np.where(free | best, np.inf, strength)[members], kind="stable")
            members = members[ranks]
            trial[members[(sizes[members].cumsum() > room) & ~free[members]]] = False
        chosen, value = _pruned(problem, kept, trial, prices)
        if value >= lowest - 1e-9:
            break
        best, lowest = chosen, value
        gain = problem.block_norms(data[:-1] @ _residuals(problem, kept, best)) ** 2 * worth
        gain[best] = -1.0
        count = min(len(gain), max(4, min(rows // 8, 8 + int(np.count_nonzero(best)))))
        trial = best.copy()
        trial[gain.argpartition(-count)[-count:]] = True
    if thorough and rows > _SPARE_SHARE * problem.size:
        # Collinear columns can be needed together, though none helps alone.
        chosen, value = _pruned(problem, kept, np.ones(len(sizes), bool), prices)
        best = chosen if value < lowest - 1e-9 else best
    return problem.with_margins(best)
