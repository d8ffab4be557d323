"""Subsets of rows from which the search for a trimmed fit starts."""

import numpy as np

from ..._kernels.linear import cholesky, inverse_root, solve
from ..._typing import Array
from ..regression.problem import Problem


def _lowest(scores: Array, count: int) -> Array:
    """Mark the ``count`` lowest scores in each row."""
    chosen = np.zeros(scores.shape, bool)
    lowest = np.argpartition(scores, count - 1, axis=1)[:, :count]
    chosen[np.arange(len(scores))[:, None], lowest] = True
    return chosen


def _numeric_points(problem: Problem) -> Array:
    """Copy the continuous predictors and the response."""
    return problem.data[np.append(problem.continuous, True)]


def _huber_residuals(problem: Problem) -> Array:
    """Residuals of a few reweighted fits, which lean towards the rows that agree."""
    data = problem.data
    root_weights = 1 / np.maximum(1.0, np.abs(data).max(axis=0) / 5)
    for _ in range(4):
        scaled = data * root_weights
        gram = scaled @ scaled.T
        resid = data[-1] - solve(cholesky(gram, problem.size), gram[-1]) @ data[:-1]
        sizes = np.abs(resid)
        root_weights = 1 / np.hypot(sizes, np.sort(sizes)[problem.n // 2] + 1e-9)
        root_weights /= root_weights.max()
    return resid


def central_starts(problem: Problem, h: int, sparse: bool) -> Array:
    """The rows nearest the median in (X, y), in X and in y, those off each end of the data,
    and those nearest to, above and below a gently reweighted plane.

    Half of the rows are taken, or ``h`` if so few could not carry the model.
    """
    points = _numeric_points(problem)
    in_x, in_y = np.einsum("ji,ji->i", points[:-1], points[:-1]), points[-1] ** 2
    # A far cluster inflates the MAD but not the direction of greatest spread, which points at it.
    points /= np.sqrt(1.0 + (in_x + in_y) / len(points))
    along = points[-1] + 1e-3 * np.sqrt(in_x)
    for _ in range(6):
        along = (points @ along) @ points
        along /= np.abs(along).max() + 1e-300
    scores = [in_x + in_y, in_x, in_y, along, -along]
    if not sparse:
        resid = _huber_residuals(problem)
        scores += [np.abs(resid), resid, -resid]
    count = min(h, (problem.n + (0 if sparse else problem.size) + 1) // 2)
    return _lowest(np.array(scores), count)


def _splitting_scores(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Project centred points on directions in which they are skewed or flat-topped.

    A cluster makes its direction so, however many columns there are. The directions start at the
    flattest columns, the first principal component and random rows, and take a few fixed-point
    steps of projection pursuit.
    """
    n = points.shape[1]
    points = points / np.sqrt(np.einsum("ij,ij->i", points, points) / n + 1e-300)[:, None]
    correlation = points @ points.T / n
    upper = cholesky(correlation, len(points))
    whitened = inverse_root(upper) @ points
    flattest = np.argsort(-np.abs(points).sum(axis=1).round(8))[: count // 3]
    component = points[:, rng.integers(n)]
    for _ in range(3):
        component = correlation @ (correlation @ component)
    anchors = whitened[:, rng.permutation(n)[:count]]
    directions = np.column_stack([upper[:, flattest], upper @ component, anchors]).T
    skewed = slice(len(directions) - count // 2, None)
    for _ in range(5):
        directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions) + 1e-300)[:, None]
        scores = directions @ whitened
        bent = scores.clip(-1.0, 1.0)
        slopes = (bent == scores).sum(axis=1)
        bent[skewed], slopes[skewed] = scores[skewed] * bent[skewed], 0
        directions = bent @ whitened.T - slopes[:, None] * directions
    return np.vstack([points[flattest[:2]], scores])


def half_space_starts(
    problem: Problem, h: int, count: int, sparse: bool, rng: np.random.Generator
) -> Array:
    """Leave out one end of the data, in the directions where the other ``h`` rows lie closest."""
    points = _numeric_points(problem)
    points /= np.maximum(1.0, np.maximum(points.max(axis=0), -points.min(axis=0)) / 1e3)
    points -= points.mean(axis=1, keepdims=True)
    if sparse:
        return _lowest(points[:, rng.permutation(problem.n)[:count]].T @ points, h)
    scores = _splitting_scores(points, 2 * count, rng)
    ordered = np.sort(scores, axis=1)
    widths = np.append(ordered[:, :h].std(axis=1), ordered[:, -h:].std(axis=1))
    return _lowest(
        np.vstack([scores, -scores])[np.argsort(widths.round(8), kind="stable")[:count]], h
    )


def elemental_starts(n: int, size: int, count: int, rng: np.random.Generator) -> Array:
    """Random subsets of just ``size`` rows, which have the best chance of being clean."""
    return _lowest(rng.random((count, n)), size)
