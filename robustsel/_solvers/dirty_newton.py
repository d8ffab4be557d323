"""Newton steps for the dirty model, which finish where correlation makes sweeping slow.

With the signs, the active groups and the ties of an l-infinity group held fixed, the objective
is smooth. A concave penalty is replaced by its tangent, which lies above it.
"""

from collections.abc import Callable

import numpy as np

from .._kernels.blocks import Blocks, objective_change
from .._kernels.prox import concave_slope
from .._typing import Array

_MOST_UNKNOWNS = 3000
_STEPS = 20


def newton_steps(blocks: Blocks, parts: Array, with_state: Callable[[Array], Array]) -> Array:
    """Improve the (2, columns, tasks) ``parts``, stepping on while the face keeps changing."""
    point = with_state(parts)
    for _ in range(_STEPS):
        if not 0 < np.count_nonzero(parts) <= _MOST_UNKNOWNS:
            break
        flat = parts.reshape(2, -1)
        direction = _direction(blocks, flat, point[parts.size :].reshape(blocks.tasks, -1))
        edge = _first_edge(blocks, flat, direction)
        for step in (1.0, *([edge] if edge < 1 else []), *min(edge, 1) * 0.25 ** np.arange(1, 6)):
            trial = with_state(_moved(blocks, flat, step * direction).reshape(parts.shape))
            if objective_change(blocks, point, trial) < 0:
                break
        else:
            break
        point, parts = trial, trial[: parts.size].reshape(parts.shape)
        if step == 1 and edge >= 1:
            break
    return parts


def _levels(blocks: Blocks, grouped: Array) -> Array:
    """The norm of each entry's group."""
    combine = np.maximum if blocks.max_norm else np.hypot
    return combine.reduceat(np.abs(grouped), blocks.bounds[:-1]).repeat(np.diff(blocks.bounds))


def _direction(blocks: Blocks, parts: Array, state: Array) -> Array:
    sparse, grouped = parts
    levels = _levels(blocks, grouped)
    own, shared = np.flatnonzero(sparse), np.flatnonzero(grouped)
    columns, tasks = np.divmod(np.concatenate((own, shared)), blocks.tasks)
    hessian, gradient = np.zeros((len(columns),) * 2), np.empty(len(columns))
    for task in np.unique(tasks):
        places, rows = np.flatnonzero(tasks == task), blocks.rows[task % len(blocks.rows)]
        rows = rows[columns[places]]
        hessian[np.ix_(places, places)] = (
            rows @ rows.T if blocks.factored else rows[:, columns[places]]
        )
        gradient[places] = -(
            rows @ state[task] if blocks.factored else state[task, columns[places]]
        )

    def slopes(sizes: Array, lams: Array) -> Array:
        pairs = zip(sizes, lams, strict=True)
        return np.array([concave_slope(*pair, blocks.kind, blocks.gamma) for pair in pairs])

    first = len(own)
    groups = np.searchsorted(blocks.bounds, shared, side="right") - 1
    weights, units = slopes(levels[shared], blocks.radii[groups]), grouped[shared] / levels[shared]
    gradient[:first] += np.sign(sparse[own]) * slopes(
        np.abs(sparse[own]), np.full(first, blocks.lam)
    )
    unknowns, signs = np.arange(len(columns)), np.ones(len(columns))
    if blocks.max_norm:
        # The entries at a group's level move as one.
        tied = np.flatnonzero(np.abs(units) == 1)
        _, leaders, tie = np.unique(groups[tied], return_index=True, return_inverse=True)
        gradient[first + tied[leaders]] += (weights * units)[tied[leaders]]
        unknowns[first + tied], signs[first + tied] = first + tied[leaders][tie], units[tied]
        unknowns = np.unique(unknowns, return_inverse=True)[1]
        merge = (unknowns == np.arange(unknowns.max() + 1)[:, None]) * signs
        hessian, gradient = merge @ hessian @ merge.T, merge @ gradient
    else:
        gradient[first:] += weights * units
        bend = np.eye(len(shared)) - np.outer(units, units) * (groups == groups[:, None])
        hessian[first:, first:] += (weights / levels[shared])[:, None] * bend
    # Along a flat direction the ridge gives a long step, which the first edge then cuts.
    np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-12) + 1e-100)
    direction = np.zeros(parts.shape)
    direction[0, own], direction[1, shared] = np.split(
        -np.linalg.solve(hessian, gradient)[unknowns] * signs, [first]
    )
    return direction


def _growth(blocks: Blocks, grouped: Array, direction: Array) -> tuple[Array, Array]:
    """The norm of each entry's group, and its rate of change."""
    levels, sizes = _levels(blocks, grouped), np.diff(blocks.bounds)
    units = grouped / np.where(levels > 0, levels, 1.0)
    if blocks.max_norm:
        units = np.trunc(units)
        units /= np.maximum(np.add.reduceat(np.abs(units), blocks.bounds[:-1]), 1).repeat(sizes)
    return levels, np.add.reduceat(units * direction, blocks.bounds[:-1]).repeat(sizes)


def _first_edge(blocks: Blocks, parts: Array, direction: Array) -> float:
    """The step at which an entry or a group reaches zero, or an entry its group's level."""
    levels, growth = _growth(blocks, parts[1], direction[1])
    rooms, rates = [np.abs(parts[0]), levels], [-np.sign(parts[0]) * direction[0], -growth]
    for sign in (-1, 1) if blocks.max_norm else ():
        rooms.append(levels - sign * parts[1])
        rates.append(sign * direction[1] - growth)
    room, rate = np.concatenate(rooms), np.concatenate(rates)
    closing = (room > 0) & (rate > room)
    return float((room[closing] / rate[closing]).min(initial=1.0))


def _moved(blocks: Blocks, parts: Array, step: Array) -> Array:
    """Take the step, and stop whatever meets an edge on that edge."""
    moved = parts + step
    levels, growth = _growth(blocks, parts[1], step[1])
    moved[0, np.sign(parts[0]) * moved[0] <= 1e-12 * np.abs(parts[0])] = 0.0
    moved[1, levels + growth <= 1e-12 * levels] = 0.0
    if blocks.max_norm:
        levels = levels + growth
        reached = np.abs(moved[1]) >= levels * (1 - 1e-12)
        moved[1, reached] = (np.sign(moved[1]) * levels)[reached]
    return moved
