"""The one lasso core: weighted, with blocks of columns that enter and leave together.

Block ``t`` is ``coef[bounds[t]:bounds[t + 1]]``. The penalty is
``sum_t weights[t] * ||block t||``.
"""

import numpy as np

from .._typing import Array
from .compile import kernel
from .linear import add_rows, cholesky, dot, residuals, solve

_MAX_SWEEPS = 5000


@kernel
def block_norm(vector: Array, start: int, stop: int) -> float:
    if stop == start + 1:
        return abs(vector[start])
    return np.sqrt(dot(vector[start:stop], vector[start:stop]))


@kernel
def penalty_value(coef: Array, bounds: Array, weights: Array) -> float:
    total = 0.0
    if len(weights) == len(coef):  # without blocks, the loop runs in vector lanes
        for t in range(len(weights)):
            total += weights[t] * abs(coef[t]) if coef[t] != 0.0 else 0.0
        return total
    for t in range(len(weights)):
        size = block_norm(coef, bounds[t], bounds[t + 1])
        if size > 0.0:
            total += weights[t] * size
    return total


@kernel
def _move(gram: Array, slope: Array, coef: Array, j: int, value: float) -> float:
    """Set one coefficient, keep ``slope`` current, and return the squared change in the fit."""
    step = value - coef[j]
    if step != 0.0:
        coef[j] = value
        row = gram[j]
        for k in range(len(slope)):
            slope[k] -= step * row[k]
    return step * step * gram[j, j]


@kernel
def _newton_step(gram: Array, slope: Array, coef: Array, bounds: Array, weights: Array) -> bool:
    """Minimise over the nonzero blocks until a sign would flip; report whether one would."""
    active, gradient = np.empty(len(coef), np.int64), np.empty(len(coef))
    owner, norms = np.empty(len(coef), np.int64), np.empty(len(coef))
    size = 0
    for t in range(len(weights)):
        norm = block_norm(coef, bounds[t], bounds[t + 1])
        if norm > 0.0 or weights[t] == 0.0:
            for j in range(bounds[t], bounds[t + 1]):
                active[size], owner[size], norms[size] = j, t, max(norm, 1e-150)
                gradient[size] = slope[j] - 0.5 * weights[t] * coef[j] / norms[size]
                size += 1
    hessian = np.empty((size, size))
    for a in range(size):
        for b in range(a, size):
            hessian[a, b] = gram[active[a], active[b]]
        t = owner[a]
        if bounds[t + 1] - bounds[t] > 1:
            # This curvature bounds the block's norm from above, so the step cannot overshoot.
            hessian[a, a] += 0.5 * weights[t] / norms[a]
    direction = solve(cholesky(hessian, size), gradient)
    length, blocker = 1.0, -1
    for a in range(size):
        t, value = owner[a], coef[active[a]]
        kinked = bounds[t + 1] - bounds[t] == 1 and weights[t] > 0.0
        if kinked and value * (value + length * direction[a]) < 0.0:
            length, blocker = -value / direction[a], a
    for a in range(size):
        j = active[a]
        _move(gram, slope, coef, j, 0.0 if a == blocker else coef[j] + length * direction[a])
    return blocker >= 0


@kernel
def lasso_on_gram(
    gram: Array, slope: Array, coef: Array, bounds: Array, weights: Array, tolerance: float
) -> bool:
    """Minimise ``d' gram d - 2 slope' d + penalty(coef + d)``, updating ``coef`` and ``slope``.

    Coordinate descent finds the signs, and Newton steps finish where it would crawl. It has
    converged when no move changes the squared fit by more than ``tolerance``.
    """
    proposal = np.empty(len(coef))
    for sweep in range(_MAX_SWEEPS):
        largest = 0.0
        for t in range(len(weights)):
            start, stop = bounds[t], bounds[t + 1]
            if stop == start + 1:
                curvature = gram[start, start]
                value = curvature * coef[start] + slope[start]
                room = abs(value) - 0.5 * weights[t]
                value = (
                    np.copysign(room / curvature, value) if min(room, curvature) > 1e-300 else 0.0
                )
                if value != coef[start]:
                    largest = max(largest, _move(gram, slope, coef, start, value))
                continue
            curvature = 1e-300
            for j in range(start, stop):
                row_sum = 0.0
                for k in range(start, stop):
                    row_sum += abs(gram[j, k])
                curvature = max(curvature, row_sum)
            for j in range(start, stop):
                proposal[j] = curvature * coef[j] + slope[j]
            norm = block_norm(proposal, start, stop)
            shrink = 0.0
            if norm > 0.5 * weights[t] and curvature > 1e-300:
                shrink = (1.0 - 0.5 * weights[t] / norm) / curvature
            for j in range(start, stop):
                largest = max(largest, _move(gram, slope, coef, j, shrink * proposal[j]))
        if largest <= tolerance:
            return True
        if sweep % 8 == 7:
            for _ in range(1 + sweep // 8):
                if not _newton_step(gram, slope, coef, bounds, weights):
                    break
    return False


@kernel
def lasso_on_rows(
    data: Array,
    chosen: Array,
    coef: Array,
    bounds: Array,
    weights: Array,
    ridge: Array,
    tolerance: float,
    max_rounds: int,
    resid: Array,
) -> bool:
    """Minimise the chosen rows' squared error plus the penalty, from and into ``coef``.

    A ``ridge`` that is not empty adds ``sum_j ridge[j] * coef[j] ** 2``.
    Each round solves on the nonzero blocks and the worst violators, so no Gram matrix of all
    columns is built. ``tolerance`` is relative to the objective. ``resid`` gets every residual.
    """
    n, n_blocks = len(chosen), len(weights)
    rows, masked = np.empty(n + 1, np.int64), np.empty(n)
    count = 0
    for i in range(n):
        rows[count] = i
        count += chosen[i]
    excess, single = np.empty(n_blocks), n_blocks == len(coef)
    columns, inner_bounds = np.empty(len(coef), np.int64), np.zeros(n_blocks + 1, np.int64)
    inner_weights = np.empty(n_blocks)
    solved = False
    residuals(data, coef, resid)
    for _ in range(max_rounds):
        for i in range(n):
            masked[i] = resid[i] if chosen[i] else 0.0
        gradient = np.dot(data, masked)
        n_active = n_violators = 0
        highest = 1.0
        for t in range(n_blocks):
            size_now = abs(coef[t]) if single else block_norm(coef, bounds[t], bounds[t + 1])
            if weights[t] == 0.0 or size_now > 0.0:
                excess[t] = np.inf
                n_active += 1
            else:
                strength = (
                    abs(gradient[t]) if single else block_norm(gradient, bounds[t], bounds[t + 1])
                )
                excess[t] = 2.0 * strength / weights[t]
                n_violators += excess[t] > 1.0 + 1e-9
                highest = max(highest, excess[t])
        if solved and n_violators == 0:
            return True
        # Raise the bar until few enough violators pass; near-violators join if there is room.
        room, low, bar = 10 + n_active // 2, 0.9, 0.9
        for _attempt in range(30):
            passing = -n_active
            for t in range(n_blocks):
                passing += excess[t] > bar
            if passing > 2 * room:
                low = bar
            elif passing >= room or bar == low:
                break
            else:
                highest = bar
            bar = np.sqrt(low * highest) * (1.0 - 1e-12)
        size = blocks = 0
        for t in range(n_blocks):
            if excess[t] > bar:
                for j in range(bounds[t], bounds[t + 1]):
                    columns[size] = j
                    size += 1
                inner_weights[blocks] = weights[t]
                blocks += 1
                inner_bounds[blocks] = size
        gram, slope, inner = np.zeros((size, size)), np.empty(size), np.empty(size)
        add_rows(gram, data, columns[:size], rows[:count], 1.0)
        for a in range(size):
            slope[a], inner[a] = gradient[columns[a]], coef[columns[a]]
        for a in range(size if len(ridge) else 0):
            gram[a, a] += ridge[columns[a]]
            slope[a] -= ridge[columns[a]] * inner[a]
        goal = tolerance * (dot(masked, masked) + penalty_value(coef, bounds, weights)) + 1e-26
        solved = lasso_on_gram(gram, slope, inner, inner_bounds, inner_weights[:blocks], goal)
        for a in range(size):
            coef[columns[a]] = inner[a]
        residuals(data, coef, resid)
    return False


@kernel
def optimality_gap(
    slope: Array, coef: Array, bounds: Array, weights: Array, lengths: Array
) -> float:
    """The largest violation of the optimality conditions, relative to each column's length."""
    largest = 0.0
    for t in range(len(weights)):
        start, stop = bounds[t], bounds[t + 1]
        norm = block_norm(coef, start, stop)
        if norm == 0.0:
            excess = block_norm(slope, start, stop) - 0.5 * weights[t]
            largest = max(largest, excess / lengths[start])
            continue
        for j in range(start, stop):
            largest = max(largest, abs(slope[j] - 0.5 * weights[t] * coef[j] / norm) / lengths[j])
    return largest
