"""Block coordinate descent for the sparse plus group-sparse penalty, on a working set.

Entry ``e`` is the coefficient of column ``e // tasks`` in task ``e % tasks``. A point is one
vector: the sparse part, the grouped part, and then each task's state. Moving a coefficient
subtracts its row of ``rows[design]`` from its task's state. Those are rows of the Gram matrix
and the state is minus the gradient, or, if ``factored``, columns of X and the residuals.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .compile import kernel
from .prox import L1, SCAD, concave_slope, concave_value, dirty_prox_group, soft

_DEPTH = 6  # sweeps between extrapolations


class Blocks(NamedTuple):
    """Group ``g`` owns the entries ``bounds[g]:bounds[g + 1]``.

    ``squares`` is the loss's curvature in each entry, and ``curvature`` bounds it in each group.
    """

    rows: Array
    length: int
    factored: bool
    tasks: int
    bounds: Array
    squares: Array
    curvature: Array
    lam: float
    radii: Array
    max_norm: bool
    kind: int
    gamma: float


@kernel
def _size(values: Array, start: int, stop: int, max_norm: bool) -> float:
    total = 0.0
    for e in range(start, stop):
        total = max(total, abs(values[e])) if max_norm else total + values[e] ** 2
    return total if max_norm else np.sqrt(total)


@kernel
def _keep_cheapest_split(
    sparse: Array, grouped: Array, start: int, stop: int, lam: float, radius: float,
    max_norm: bool, kind: int, gamma: float,
) -> None:  # fmt: skip
    """Move a whole group into one part where a concave penalty then charges less."""
    mixed = concave_value(_size(grouped, start, stop, max_norm), radius, kind, gamma)
    apart, size = 0.0, 0.0
    for e in range(start, stop):
        whole = abs(sparse[e] + grouped[e])
        mixed += concave_value(abs(sparse[e]), lam, kind, gamma)
        apart += concave_value(whole, lam, kind, gamma)
        size = max(size, whole) if max_norm else size + whole * whole
    together = concave_value(size if max_norm else np.sqrt(size), radius, kind, gamma)
    if min(apart, together) < mixed * (1 - 1e-12):
        for e in range(start, stop):
            whole = sparse[e] + grouped[e]
            sparse[e], grouped[e] = (whole, 0.0) if apart <= together else (0.0, whole)


@kernel
def _entry_step(
    target: float, square: float, cap: float, lam: float, kind: int, gamma: float
) -> float:
    """The best value of one entry if its problem is clearly convex, else that under the tangent."""
    bend = (gamma - (kind == SCAD)) * square
    if kind == L1 or bend < 1.2:
        return soft(target, cap / square)
    if abs(target) >= gamma * lam:
        return target
    if kind == SCAD and abs(target) <= lam + lam / square:
        return soft(target, lam / square)
    return soft(target, gamma * lam / bend) / (1 - 1 / bend)


@kernel
def _gradient(
    rows: Array, point: Array, design: int, column: int, first: int, length: int
) -> float:
    row, state, total = rows[design, column], point[first : first + length], 0.0
    for i in range(length):
        total += row[i] * state[i]
    return total


@kernel
def _move(
    rows: Array, point: Array, design: int, column: int, first: int, length: int, change: float
) -> None:
    row, state = rows[design, column], point[first : first + length]
    for i in range(length):
        state[i] -= change * row[i]


@kernel
def sweep(blocks: Blocks, point: Array, work: Array, move: bool) -> float:
    """Take a proximal step in each group, under the tangent of the penalty at the current point.

    Returns the longest step on the gradient's scale. Without ``move`` the point stays, and that
    number measures how far it is from stationary.
    """
    rows, length, factored, tasks, bounds, squares, curvature, lam, radii, max_norm, kind, gamma = (
        blocks
    )
    count, own, worst = bounds[-1], len(rows) > 1, 0.0
    old_sparse, old_grouped = point[:count], point[count : 2 * count]
    target, caps, sparse, grouped = work[0], work[1], work[2], work[3]
    first_column = 0
    for g in range(len(radii)):
        start, stop, entrywise = bounds[g], bounds[g + 1], radii[g] == np.inf
        column, task = first_column, 0
        for e in range(start, stop):
            first = 2 * count + task * length
            if factored:
                gradient = _gradient(rows, point, task * own, column, first, length)
            else:
                gradient = point[first + column]
            cap, old = concave_slope(abs(old_sparse[e]), lam, kind, gamma), old_sparse[e]
            if not entrywise:
                target[e] = old + old_grouped[e] + gradient / curvature[g]
                caps[e] = cap / curvature[g]
            elif (old != 0 or abs(gradient) > cap) and squares[e] > 0:
                new = _entry_step(old + gradient / squares[e], squares[e], cap, lam, kind, gamma)
                worst = max(worst, squares[e] * (abs(new - old) - 1e-15 * abs(old)))
                if move:
                    old_sparse[e] = new
                    _move(rows, point, task * own, column, first, length, new - old)
            column, task = (column + 1, 0) if task + 1 == tasks else (column, task + 1)
        if not entrywise:
            radius = concave_slope(_size(old_grouped, start, stop, max_norm), radii[g], kind, gamma)
            dirty_prox_group(
                target, start, stop, caps, radius / curvature[g], max_norm, sparse, grouped
            )
            if kind != L1:
                _keep_cheapest_split(
                    sparse, grouped, start, stop, lam, radii[g], max_norm, kind, gamma
                )
            column, task = first_column, 0
            for e in range(start, stop):
                old = old_sparse[e] + old_grouped[e]
                change = sparse[e] + grouped[e] - old
                step = max(abs(change), abs(sparse[e] - old_sparse[e]) * (kind != L1))
                worst = max(worst, curvature[g] * (step - 1e-15 * abs(old)))
                if move:
                    old_sparse[e], old_grouped[e] = sparse[e], grouped[e]
                    if change != 0:
                        first = 2 * count + task * length
                        _move(rows, point, task * own, column, first, length, change)
                column, task = (column + 1, 0) if task + 1 == tasks else (column, task + 1)
        first_column = column
    return worst


@kernel
def objective_change(blocks: Blocks, old: Array, new: Array) -> float:
    """The objective at ``new`` less that at ``old``, summed so that small changes survive."""
    count, change = blocks.bounds[-1], 0.0
    lam, kind, gamma = blocks.lam, blocks.kind, blocks.gamma
    if blocks.factored:
        for i in range(2 * count, len(old)):
            change += (new[i] - old[i]) * (new[i] + old[i]) / 2
    for e in range(count):
        step = (new[e] - old[e]) + (new[count + e] - old[count + e])
        if step != 0 and not blocks.factored:
            i = 2 * count + (e % blocks.tasks) * blocks.length + e // blocks.tasks
            change -= step * (new[i] + old[i]) / 2
        if new[e] != old[e]:
            change += concave_value(abs(new[e]), lam, kind, gamma) - concave_value(
                abs(old[e]), lam, kind, gamma
            )
    for g in range(len(blocks.radii)):
        start, stop, radius = (
            count + blocks.bounds[g],
            count + blocks.bounds[g + 1],
            blocks.radii[g],
        )
        if radius < np.inf:
            after = concave_value(_size(new, start, stop, blocks.max_norm), radius, kind, gamma)
            change += after - concave_value(
                _size(old, start, stop, blocks.max_norm), radius, kind, gamma
            )
    return change


@kernel
def _extrapolate(history: Array, count: int, out: Array) -> None:
    """Anderson's mixture of the points in ``history``: that whose last step would be shortest."""
    system, weights = np.empty((_DEPTH, _DEPTH)), np.empty(_DEPTH)
    for a in range(_DEPTH):
        weights[a] = 1.0
        for b in range(a + 1):
            total = 0.0
            for e in range(2 * count):
                total += (history[a + 1, e] - history[a, e]) * (history[b + 1, e] - history[b, e])
            system[a, b] = system[b, a] = total
        system[a, a] *= 1 + 1e-10
    for a in range(_DEPTH):
        for b in range(_DEPTH):
            if b != a:
                factor = system[b, a] / system[a, a]
                weights[b] -= factor * weights[a]
                for c in range(_DEPTH):
                    system[b, c] -= factor * system[a, c]
    total = 0.0
    for a in range(_DEPTH):
        weights[a] /= system[a, a]
        total += weights[a]
    for i in range(len(out)):
        out[i] = history[_DEPTH, i]
    for a in range(_DEPTH - 1):
        weight = weights[a] / total
        for i in range(len(out)):
            out[i] += weight * (history[a + 1, i] - history[_DEPTH, i])


@kernel
def descend(blocks: Blocks, point: Array, tolerance: float, most: int) -> int:
    """Sweep until stationary, and return the sweeps taken; ``most`` of them means not yet."""
    count = blocks.bounds[-1]
    work, trial = np.empty((4, count)), np.empty(len(point))
    history = np.empty((_DEPTH + 1, len(point)))
    for number in range(most):
        slot = number % (_DEPTH + 1)
        if slot == 0 and number:
            _extrapolate(history, count, trial)
            if objective_change(blocks, point, trial) < 0:
                for i in range(len(point)):
                    point[i] = trial[i]
        for attempt in range(2):
            worst = sweep(blocks, point, work, attempt == 0)
            if worst > tolerance:
                break
        if worst <= tolerance:
            return number
        for i in range(len(point)):
            history[slot, i] = point[i]
    return most
