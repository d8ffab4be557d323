"""Subsets of rows from which the search for a trimmed fit starts."""

import numpy as np

from .._kernels.linear import cholesky, inverse_root
from .._typing import Array
from .problem import Problem


def _lowest(scores: Array, count: int) -> Array:
    """Mark the ``count`` lowest scores in each row."""
    chosen = np.zeros(scores.shape, bool)
    lowest = np.argpartition(scores, count - 1, axis=1)[:, :count]
    chosen[np.arange(len(scores))[:, None], lowest] = True
    return chosen


def central_starts(problem: Problem, h: int) -> Array:
    """The rows nearest the median in (X, y), in X and in y, and those off each end of the data.

    Half of the rows are taken, or ``h`` if so few could not carry the model.
    """
    points = np.vstack([problem.data[:-1][problem.continuous], problem.data[-1:]])
    squares = points * points
    in_x = squares[:-1].sum(axis=0)
    # A far cluster inflates the MAD but not the direction of greatest spread, which points at it.
    bounded = points / np.sqrt(1.0 + (in_x + squares[-1]) / len(points))
    along = bounded[-1] + 1e-3 * np.sqrt(in_x)
    for _ in range(6):
        along = (bounded @ along) @ bounded
        along /= np.abs(along).max() + 1e-300
    scores = np.array([in_x + squares[-1], in_x, squares[-1], along, -along])
    count = min(h, (problem.n + problem.size + 1) // 2 if problem.narrow else (problem.n + 1) // 2)
    return _lowest(scores, count)


def half_space_starts(problem: Problem, h: int, count: int, rng: np.random.Generator) -> Array:
    """For a random row, leave out the rows that lie furthest in its direction.

    In whitened data this removes a whole cluster whenever the row belongs to it, however many
    columns there are.
    """
    points = problem.data / np.maximum(1.0, np.abs(problem.data[-1]) / 1e3)
    if problem.narrow:
        points = inverse_root(cholesky(points @ points.T, len(points))) @ points
    points -= points.mean(axis=1, keepdims=True)
    anchors = rng.permutation(problem.n)[:count]
    scores = points[:, anchors].T @ points
    for _ in range(2):
        # Aim at the centre of the rows found so far.
        far = np.maximum(scores - 0.5 * scores.std(axis=1, keepdims=True), 0.0)
        scores = (np.sqrt(far) @ points.T) @ points
    return _lowest(scores, h)


def elemental_starts(n: int, size: int, count: int, rng: np.random.Generator) -> Array:
    """Random subsets of just ``size`` rows, which have the best chance of being clean."""
    return _lowest(rng.random((count, n)), size)
