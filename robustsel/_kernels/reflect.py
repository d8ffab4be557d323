"""Peaceman-Rachford splitting with Halpern's anchor, for the k-support and OWL selectors.

The saddle problem is ``R(theta) + v'(c - H theta) - lam R(v)``. Arrays with two rows hold the
primal and the dual side. The iterate ``w`` is a point plus ``steps`` times its subgradient.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .compile import kernel
from .prox import k_support_prox, owl_prox, sort_by_size


class Saddle(NamedTuple):
    """H is ``vectors' diag(values) vectors``. The norm is k-support, or OWL if ``k`` is 0."""

    vectors: Array
    values: Array
    c: Array
    lam: float
    k: int
    weights: Array
    orders: Array
    steps: Array


@kernel
def _prox(saddle: Saddle, side: int, w: Array, out: Array) -> None:
    step, order = saddle.steps[side] * (saddle.lam if side else 1.0), saddle.orders[side]
    sort_by_size(w, order)
    if saddle.k:
        k_support_prox(w, order, saddle.k, step, out)
    else:
        owl_prox(w, order, saddle.weights, step, out)


@kernel
def displacement(saddle: Saddle, w: Array, point: Array, out: Array) -> float:
    """Write the prox of ``w`` and the splitting's step from it. Returns that step's length."""
    tau, sigma, size = saddle.steps[0], saddle.steps[1], w.shape[1]
    for side in range(2):
        _prox(saddle, side, w[side], point[side])
    a, b, primal, dual = np.empty(size), np.empty(size), out[0], out[1]
    for j in range(size):
        primal[j] = point[0, j] - w[0, j]
        dual[j] = point[1, j] - w[1, j] + sigma * saddle.c[j]
        a[j], b[j] = primal[j] + point[0, j], dual[j] + point[1, j]
    for i in range(len(saddle.values)):
        vector, h, along_a, along_b = saddle.vectors[i], saddle.values[i], 0.0, 0.0
        for j in range(size):
            along_a += vector[j] * a[j]
            along_b += vector[j] * b[j]
        damping = h / (1 + tau * sigma * h * h)
        first = tau * damping * (along_b - sigma * h * along_a)
        second = -sigma * damping * (along_a + tau * h * along_b)
        for j in range(size):
            primal[j] += first * vector[j]
            dual[j] += second * vector[j]
    total = 0.0
    for j in range(size):
        total += primal[j] ** 2 / tau + dual[j] ** 2 / sigma
    return np.sqrt(total)


@kernel
def prox_jacobians(saddle: Saddle, w: Array, out: Array) -> None:
    """Differentiate both proximal maps at ``w``, by differences: they are piecewise smooth."""
    size = w.shape[1]
    base = np.empty(size)
    for side in range(2):
        row, nudge = w[side], 1e-300
        for j in range(size):
            nudge = max(nudge, 1e-8 * abs(row[j]))
        _prox(saddle, side, row, base)
        for j in range(size):
            saved = row[j]
            row[j] += nudge
            _prox(saddle, side, row, out[side, j])
            row[j] = saved
            for i in range(size):
                out[side, j, i] = (out[side, j, i] - base[i]) / nudge


@kernel
def reflect(saddle: Saddle, w: Array, anchor: Array, progress: Array, most: int) -> float:
    """Iterate ``most`` times, restarting from each clear gain. Returns the last step's length.

    ``progress`` carries over between calls: iterations since the restart, iterations in all,
    and the step's length at the restart and last time.
    """
    size = w.shape[1]
    point, step, length = np.empty((2, size)), np.empty((2, size)), 0.0
    for _ in range(most):
        length = displacement(saddle, w, point, step)
        since, total, first, last = progress[0], progress[1], progress[2], progress[3]
        stalled = last < length <= 0.6 * first or since >= 0.2 * total + 10
        if since == 0 or length <= 0.2 * first or stalled:
            since, progress[2] = 0.0, length
            for side in range(2):
                for j in range(size):
                    anchor[side, j] = w[side, j]
        share = 1 / (since + 2)
        for side in range(2):
            for j in range(size):
                w[side, j] = share * anchor[side, j] + (1 - share) * (
                    w[side, j] + 2 * step[side, j]
                )
        progress[0], progress[1], progress[3] = since + 1, total + 1, length
    return length
