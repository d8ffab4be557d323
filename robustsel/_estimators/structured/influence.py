"""Decide whether flagged rows are wild enough, and matter enough, to be left out by default.

Leaving out the ordinary tail of real data costs more than it gains. The limits are those at which
``benchmarks/structured_robust.py`` meets both its simulated wild rows and its real data.
"""

import numpy as np

from ..._typing import Array
from ..shared.scaling import CELL_LIMIT
from .task_data import TaskData
from .task_form import centre_and_measure

_WILD = 5.0  # as a normal score
_WILD_IN_A_TASK = 10.0
_INFLATION = 0.6  # of the error variance; the error of the slopes then grows by a quarter
_SHIFT = 10.0  # Cook's distance of the slopes, which move by about three standard errors each
_ABSORBED = 0.3  # share of the flagged rows' squared errors that a fit to all rows removes
_CURVED = 0.1  # share of the kept rows' variance that a bend explains
_ADJOINING = 1.5  # times the farthest kept row's distance
_KNOTS = (0.8, 0.95)  # quantiles at which a bend is sought


def _columns_in_use(data: TaskData, active: Array, flagged: Array) -> Array:
    """The weighted (rows, columns) design, on the kept rows' scale."""
    first = int(data.intercept)
    slopes = data.X.T[first:][active[first:]]
    means, spreads = centre_and_measure([slopes.compress(~flagged, 1)], data.intercept)
    with np.errstate(over="ignore"):
        slopes = (slopes - means)[spreads > 0] / spreads[spreads > 0, None]
    X = np.vstack([np.ones((first, len(flagged))), slopes.clip(-CELL_LIMIT, CELL_LIMIT)]).T
    return X if data.weights is None else X * np.sqrt(data.weights / data.weights.max())[:, None]


def _ends_a_curve(X: Array, scores: Array, flagged: Array, shift: Array) -> bool:
    """Whether the flagged rows only continue a curve that the kept rows already follow.

    Then they are no errors, and the best line is that of all rows. They must pull the fit well
    towards them and lie next to the kept rows, whose own errors must bend their way.
    """
    kept, sign = ~flagged, np.sign(scores[flagged].sum())
    position = sign * (shift - shift[kept].mean())
    if shift @ shift < _ABSORBED * np.sum(scores[flagged] ** 2):
        return False
    if np.quantile(position[flagged], 0.1) > _ADJOINING * position[kept].max():
        return False
    hinges = np.maximum(position[kept, None] - np.quantile(position[kept], _KNOTS), 0.0)
    hinges -= X[kept] @ np.linalg.lstsq(X[kept], hinges, rcond=None)[0]
    # The bend must explain a share of the variance, and have a t statistic of at least 4.
    least = np.sqrt(max(16.0, _CURVED * len(hinges))) * (np.linalg.norm(hinges, axis=0) + 1e-9)
    return bool((sign * scores[kept] @ hinges > least).any())


def _moves_one_design(X: Array, scores: Array, flagged: Array) -> bool:
    kept, size = np.count_nonzero(~flagged), X.shape[1]
    df, outside = max(kept - size, 1), X[flagged]
    inverse = np.linalg.pinv(X[~flagged].T @ X[~flagged], 1e-10, hermitian=True)
    leverage = np.sum(outside @ inverse * outside, axis=1)
    squares = scores[flagged] ** 2 * df / kept
    # The squared t statistic on these degrees of freedom that is as rare as a wild normal score.
    limit = df * np.expm1(_WILD**2 / (df - 0.5))
    if squares.max() <= limit:
        return False
    units = np.abs(X).max(axis=0) + 1e-300
    shift = X / units @ np.linalg.lstsq(X / units, scores * flagged, rcond=None)[0]
    moved = np.sum((shift - shift.mean()) ** 2) > _SHIFT * max(size - 1, 1)
    # A remote row owes part of its error to the slopes' own, which inflates no variance.
    wild = squares > limit * (1 + leverage.clip(0.0, 1.0))
    if not moved and squares[wild].sum() <= _INFLATION * kept:
        return False
    return not _ends_a_curve(X, scores, flagged, shift)


def _moves_tasks(row_sets: list[Array], scores: Array, flagged: Array) -> bool:
    """Wild rows must inflate the variance of all tasks, or far wilder ones that of their own."""
    sizes = np.where(flagged, np.abs(scores), 0.0)
    for rows in row_sets:
        # A task's intercept shrinks its kept rows' errors, and adds to those of the others.
        kept = max(int(np.count_nonzero(~flagged[rows])), 2)
        sizes[rows] *= np.sqrt((kept - 1) / (kept + 1))

    def inflate(rows: Array | slice, wild: float) -> bool:
        own = sizes[rows]
        return bool(np.sum(own[own > wild] ** 2) > _INFLATION * np.count_nonzero(~flagged[rows]))

    return inflate(slice(None), _WILD) or any(inflate(rows, _WILD_IN_A_TASK) for rows in row_sets)


def moves_estimate(data: TaskData, scores: Array, flagged: Array, active: Array) -> bool:
    """Judge the flagged rows by their (rows, responses) standardised errors.

    They matter if some are wild, and keeping them would inflate the error variance or shift the
    least-squares slopes of the ``active`` columns.
    """
    if not (np.abs(scores[flagged]) > _WILD).any():
        return False
    if len(row_sets := data.row_sets()) > 1:
        return _moves_tasks(row_sets, scores[:, 0], flagged)
    X = _columns_in_use(data, active, flagged)
    return any(_moves_one_design(X, own, flagged) for own in scores.T)
