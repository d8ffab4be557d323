"""Concentration steps: fit the h best rows, choose the h best again, and repeat."""

import numpy as np

from .._typing import Array
from .compile import kernel
from .lasso import lasso_on_gram, lasso_on_rows, penalty_value
from .linear import cholesky, dot, residuals, solve, update_gram


@kernel
def choose_smallest(resid: Array, h: int, chosen: Array, work: Array) -> float:
    """Mark the ``h`` smallest absolute residuals, and return their sum of squares."""
    n = len(resid)
    source, below, above = work[0], work[1], work[2]
    for i in range(n):
        source[i] = abs(resid[i])
    # Quickselect without branches: a mispredicted comparison costs more than two stores.
    count, rank, limit = n, h - 1, 0.0
    while count > 0:
        a, b, c = source[0], source[count // 2], source[count - 1]
        limit = max(min(a, b), min(max(a, b), c))
        n_below = n_above = 0
        for i in range(count):
            value = below[np.uint64(n_below)] = above[np.uint64(n_above)] = source[i]
            n_below += value < limit
            n_above += value > limit
        if rank < n_below:
            source, below, count = below, source, n_below
        elif rank >= count - n_above:
            rank -= count - n_above
            source, above, count = above, source, n_above
        else:
            break
    total, taken = 0.0, 0
    for i in range(n):
        inside = abs(resid[i]) < limit
        chosen[i] = inside
        taken += inside
        total += resid[i] * resid[i] if inside else 0.0
    for i in range(n):
        if taken == h:
            break
        if abs(resid[i]) == limit:
            chosen[i] = True
            taken += 1
            total += limit * limit
    return total


@kernel
def _penalty(coef: Array, bounds: Array, weights: Array | None, ridge: Array) -> float:
    if weights is None:
        return 0.0
    total = penalty_value(coef, bounds, weights)
    for j in range(len(ridge)):
        total += ridge[j] * coef[j] * coef[j]
    return total


@kernel
def concentrate(
    data: Array,
    h: int,
    bounds: Array,
    weights: Array | None,
    ridge: Array,
    subsets: Array,
    coefs: Array,
    objectives: Array,
    max_steps: int,
    tolerance: float,
) -> None:
    """Advance each start by up to ``max_steps`` fits, in place.

    The objective is the sum of the ``h`` smallest squared residuals, plus the lasso penalty if
    there are ``weights``, and any ``ridge``. A start is its subset of rows or, if that is empty,
    its coefficients.
    """
    size, n = len(data) - 1, data.shape[1]
    # numba compiles no branch that the type of ``weights`` rules out, so plain LTS needs no lasso.
    wide = weights is not None and (2 * size > h or size > 64 or len(ridge) > 0)
    columns = np.arange(0 if wide else size + 1)
    gram, resid, work = np.zeros((len(columns), len(columns))), np.empty(n), np.empty((3, n))
    current, trial = np.empty(n, np.bool_), np.empty(n, np.bool_)
    fitted, slope, scaled = np.empty(size), np.empty(size + 1), np.empty(len(bounds) - 1)
    for start in range(len(subsets)):
        chosen, coef = subsets[start], coefs[start]
        members = 0
        for i in range(n):
            members += chosen[i]
            current[i] = False
        objective, stride = np.inf, 2.0
        if members == 0:
            residuals(data, coef, resid)
            objective = choose_smallest(resid, h, chosen, work)
            objective += _penalty(coef, bounds, weights, ridge)
            members = h
        for step in range(max_steps):
            if update_gram(gram, data, columns, current, chosen) == 0:
                break
            if weights is None:
                fitted = solve(cholesky(gram, size), gram[size])
            else:
                for t in range(len(weights)):
                    scaled[t] = weights[t] * (members / h if step == 0 else 1.0)
                for j in range(size):
                    fitted[j] = coef[j]
                if wide:
                    rounds = 2 if tolerance > 1e-7 else 100
                    lasso_on_rows(
                        data, chosen, fitted, bounds, scaled, ridge, tolerance, rounds, resid
                    )
                else:
                    for j in range(size):
                        slope[j] = gram[size, j] - dot(coef, gram[j])
                    goal = tolerance * min(objective, gram[size, size]) + 1e-26
                    lasso_on_gram(gram, slope[:size], fitted, bounds, scaled, goal)
            if 2 <= step < max_steps - 1 and n > 20 * size:
                # On many rows the steps are short and keep their direction, so try a longer one.
                for j in range(size):
                    coef[j] += stride * (fitted[j] - coef[j])
                residuals(data, coef, resid)
                value = choose_smallest(resid, h, trial, work) + _penalty(
                    coef, bounds, weights, ridge
                )
                moved = False
                for i in range(n):
                    moved |= trial[i] != chosen[i]
                if value < objective and moved:
                    objective, stride = value, min(2.0 * stride, 16.0)
                    for i in range(n):
                        chosen[i] = trial[i]
                    continue
                stride = max(2.0, stride / 4.0)
            for j in range(size):
                coef[j] = fitted[j]
            residuals(data, coef, resid)
            objective = choose_smallest(resid, h, chosen, work)
            objective += _penalty(coef, bounds, weights, ridge)
        objectives[start] = objective
