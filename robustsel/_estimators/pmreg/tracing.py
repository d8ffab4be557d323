"""Follow the shifts along their penalty, whatever the family."""

from collections.abc import Callable

import numpy as np

from ..._typing import Array

_MOST_SHIFTS = 500


def through(grid: Array, chosen: float) -> Array:
    """The grid with the chosen penalty in it, largest first."""
    return np.union1d(grid[np.abs(grid - chosen) > 1e-6 * chosen], chosen)[::-1]


def trace_shifts(mus: Array, shifts_at: Callable[[float], Array]) -> tuple[Array, Array, Array]:
    """Return the first rows to shift, their shifts, and each row's first penalty."""
    rows, shifts = np.empty(0, np.intp), np.zeros((len(mus), _MOST_SHIFTS))
    for k, mu in enumerate(mus):
        current = shifts_at(mu)
        if k == 0:
            entry = np.zeros(len(current))
        new = np.flatnonzero((current != 0) & (entry == 0))
        entry[new] = mu
        if room := _MOST_SHIFTS - len(rows):
            rows = np.append(rows, new[np.argsort(-np.abs(current[new]), kind="stable")[:room]])
        shifts[k, : len(rows)] = current[rows]
    return rows, shifts[:, : len(rows)], entry
