"""Stepwise selection of blocks of columns, by sweeping their Gram matrix.

A model's value is its sum of squares over a known variance, plus the prices of its blocks. Without
such a variance it is the log of the sum of squares, plus for each column its share of the price
divided by the degrees of freedom that were left for it, so that using them up gains nothing.
"""

import numpy as np

from .._typing import Array
from .compile import kernel
from .linear import RIDGE, cholesky, dot, solve

_TIE = 1e-8


@kernel
def _copy(source: Array, target: Array) -> None:
    for a in range(len(source)):
        for b in range(len(source)):
            target[a, b] = source[a, b]


@kernel
def _sweep(matrix: Array, bounds: Array, present: Array, block: int) -> None:
    """Add or drop a block. The pivots of the columns in the model are negative."""
    sign = -1.0 if present[block] else 1.0
    present[block] = not present[block]
    for j in range(bounds[block], bounds[block + 1]):
        pivot = matrix[j].copy()
        scale = sign / max(sign * pivot[j], 1e-300 if sign < 0 else 0.5 * RIDGE)
        for a in range(len(matrix)):
            weight, line = pivot[a] * scale, matrix[a]
            for b in range(len(matrix)):
                line[b] -= weight * pivot[b]
        for a in range(len(matrix)):
            matrix[a, j] = matrix[j, a] = sign * pivot[a] * scale
        matrix[j, j] = -scale


@kernel
def _best_step(
    matrix: Array, bounds: Array, prices: Array, within: Array, present: Array, rows: int,
    least: float, variance: float, adding: bool, barred: int,
) -> tuple[int, float, float]:  # fmt: skip
    """Return the best block to add or to drop, the value after that step, and the value now."""
    last, total, priced, df = len(matrix) - 1, 0.0, 0, rows
    for t in range(len(prices)):
        width = (bounds[t + 1] - bounds[t]) * present[t]
        total, priced, df = (
            total + prices[t] * present[t],
            priced + width * (prices[t] > 0),
            df - width,
        )
    rss, best, lowest = matrix[last, last], -1, np.inf
    now = _value(max(rss, least), variance, total, priced, df)
    sign = 1 if adding else -1
    for t in range(len(prices)):
        if present[t] == adding or prices[t] == 0.0 or t == barred:
            continue
        allowed = True
        for k in range(len(within)):  # an interaction needs the terms within it
            if adding:
                allowed &= within[k, 0] != t or present[within[k, 1]]
            else:
                allowed &= within[k, 1] != t or not present[within[k, 0]]
        start, width = bounds[t], bounds[t + 1] - bounds[t]
        if not allowed:
            continue
        change = matrix[last, start] ** 2 / max(sign * matrix[start, start], 1e-300)
        if width > 1:
            corner, right = np.empty((width, width)), matrix[last, start:]
            for a in range(width):
                for b in range(width):
                    corner[a, b] = sign * matrix[start + a, start + b] / RIDGE
            change = dot(solve(cholesky(corner, width), right), right) / RIDGE
        after, width = max(rss - sign * change, least), sign * width
        value = _value(after, variance, total + sign * prices[t], priced + width, df - width)
        if value < lowest - _TIE:
            best, lowest = t, value
    return best, lowest, now


@kernel
def _value(rss: float, variance: float, total: float, priced: int, df: int) -> float:
    if variance > 0.0:
        return rss / variance + total
    # The sum of 1 / left over the priced columns, as an integral.
    return np.log(rss) + total / max(priced, 1) * np.log1p(priced / (max(df, 1) + 0.5))


@kernel
def stepwise(
    gram: Array, rss: float, rows: int, bounds: Array, prices: Array, within: Array, least: float,
    thorough: bool, chosen: Array,
) -> float:  # fmt: skip
    """Mark the best model met in ``chosen``, and return its value.

    ``gram`` has the response last, and ``rss`` is the full model's, which a Gram matrix gives
    to few digits only. Each pair in ``within`` is a block and one that it needs. The search is
    backward. If ``thorough``, it takes the full model's variance as known, runs forward too, and
    then adds, drops and swaps single blocks.
    """
    variance = max(rss, least) / (rows - len(gram) + 1) if thorough and rows >= len(gram) else 0.0
    count, last = len(prices), len(gram) - 1
    matrix, saved, trial = gram.copy(), gram.copy(), gram.copy()
    present, lowest = np.zeros(count, np.bool_), np.inf
    for j in range(last):
        matrix[j, j] += RIDGE
    for t in range(count):
        _sweep(matrix, bounds, present, t)
    matrix[last, last] = rss
    for direction in range(1 + thorough):
        value, members, since = np.inf, present.copy(), 0
        while True:
            t, _, now = _best_step(
                matrix,
                bounds,
                prices,
                within,
                present,
                rows,
                least,
                variance,
                direction == 1,
                count,
            )
            since += 1
            if now < value - _TIE:
                value, members, since = now, present.copy(), 0
                _copy(matrix, saved)
            if t < 0 or (direction == 1 and since > 10):
                break
            _sweep(matrix, bounds, present, t)
        # Dropping a block, and then taking the best next step, covers every swap.
        t, fruitless = 0, 0
        while thorough and fruitless <= count:
            t, fruitless = (t + 1) % (count + 1), fruitless + 1
            if t < count and not (members[t] and prices[t] > 0.0):
                continue
            blocked = False
            for k in range(len(within)):
                blocked |= within[k, 1] == t and members[within[k, 0]]
            if blocked:
                continue
            others = members.copy()
            _copy(saved, trial)
            if t < count:
                _sweep(trial, bounds, others, t)
            step, after, now = _best_step(
                trial, bounds, prices, within, others, rows, least, variance, t >= 0, t
            )
            if min(after, now) < value - _TIE:
                if after < now:
                    _sweep(trial, bounds, others, step)
                value, members, fruitless = min(after, now), others, 0
                _copy(trial, saved)
        if value < lowest - _TIE:
            lowest = value
            for t in range(count):
                chosen[t] = members[t]
        least = max(least, 1e-11 * gram[last, last])  # the way back up has lost these digits
    return lowest
