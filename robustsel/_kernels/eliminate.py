"""Backward elimination of blocks of columns."""

import numpy as np

from .._typing import Array
from .compile import kernel
from .linear import add_rows, cholesky, dot, inverse_root, residuals, solve


@kernel
def eliminate(
    data: Array, bounds: Array, prices: Array, floor: float, active: Array, best_coef: Array
) -> float:
    """Drop the weakest priced block again and again, and keep the best model met.

    A model's value is the log of its sum of squares, plus for each column its share of the
    block's price divided by the degrees of freedom that were left for it. Writes the best
    model into ``active`` and ``best_coef``, and returns its value.
    """
    size, n = len(data) - 1, data.shape[1]
    gram, resid = np.zeros((size + 1, size + 1)), np.empty(n)
    add_rows(gram, data, np.arange(size + 1), np.arange(n), 1.0)
    upper = cholesky(gram, size)
    coef, root = solve(upper, gram[size]), inverse_root(upper)
    inverse = np.dot(root.T.copy(), root)
    residuals(data, coef, resid)
    rss, df, best = dot(resid, resid), n - size, np.inf
    present, pivot = active.copy(), np.empty(size)
    while True:
        total_price, priced, weakest, lowest = 0.0, 0, -1, np.inf
        for t in range(len(prices)):
            if present[t] and prices[t] > 0.0:
                start, width = bounds[t], bounds[t + 1] - bounds[t]
                total_price += prices[t]
                priced += width
                loss = coef[start] * coef[start] / inverse[start, start]
                if width > 1:
                    corner = inverse[start : start + width, start : start + width].copy()
                    loss = dot(solve(cholesky(corner, width), coef[start:]), coef[start:])
                if loss / prices[t] < lowest:
                    weakest, lowest = t, loss / prices[t]
        value = np.log(max(rss, floor * floor * n))
        for k in range(priced):
            value += total_price / priced / (max(df, 1) + 1 + k)
        if value < best:
            best = value
            for t in range(len(prices)):
                active[t] = present[t]
            for j in range(size):
                best_coef[j] = coef[j]
        if weakest < 0:
            return best
        present[weakest] = False
        for j in range(bounds[weakest], bounds[weakest + 1]):
            scale, value = 1.0 / max(inverse[j, j], 1e-300), coef[j]
            for k in range(size):
                pivot[k] = inverse[j, k]
            rss += value * value * scale
            df += 1
            for a in range(size):
                weight, line = pivot[a] * scale, inverse[a]
                coef[a] -= weight * value
                for k in range(size):
                    line[k] -= weight * pivot[k]
            coef[j] = 0.0
