"""Find the few wild rows that would drive a least-squares loss.

A cheap screen names suspects. Only if there are any is the model refitted without them.
"""

from dataclasses import replace

import numpy as np

from ..._typing import Array
from ..shared.scaling import CELL_LIMIT, MAD_TO_SD, robust_location_scale
from .cross_validation import FOLDS
from .noise_level import forward_columns, least_squares_on
from .task_form import TaskForm, centre_and_measure, task_form

_WILD = 5.0  # standard deviations
_MOST_SUSPECTS = 0.3
_FEWEST_ROWS = 10
_GAP = 4.0  # the ratio of two neighbouring distances from the median


def _suspicion(X: Array, y: Array, raw: Array, resid: Array, used: Array) -> Array:
    """Above 1 for a row far out in its response, its residual, its predictors or one cell.

    ``raw`` is ``y`` before centring, which a huge cell turns into ties.
    """
    n, squares = len(y), X * X
    squares *= n / (squares.sum(axis=1, keepdims=True) + 1e-300)
    values = np.array([y, resid, np.sqrt(squares.sum(axis=0)), np.sqrt(squares[used].sum(axis=0))])
    values -= np.sort(values)[:, n // 2, None]
    spreads = np.sort(np.abs(values))
    spreads = MAD_TO_SD * spreads[:, n // 2] + 1e-12 * spreads[:, -1] + 1e-300
    values[:2] = np.abs(values[:2])
    if values[0].any() and np.count_nonzero(raw == np.sort(raw)[n // 2]) > n / 4:
        # Beside many tied responses, as in counts, every other one would look wild.
        spreads[:2] = MAD_TO_SD * np.median(values[0, values[0] > 0])
    cell = np.sqrt(squares.max(axis=0, initial=0.0) / min(40, 0.8 * n))
    return np.maximum((values / (4.5 * spreads[:, None])).max(axis=0), cell)


def _detached(X: Array, raw: Array, columns: Array, rows: Array) -> Array:
    """Mark the rows with a cell beyond a wide gap, however many such cells inflate the spread.

    A long tail has no such gap. ``X`` is the working form of these columns and rows of ``raw``.
    """
    n, squares = len(rows), X * X
    # Such cells squeeze the others towards the mean, so few columns need sorting.
    small = np.count_nonzero(squares < squares.sum(axis=1, keepdims=True) / (2 * n), axis=1)
    squeezed = columns[small > 0.65 * n]
    if not len(squeezed):
        return np.zeros(n, bool)
    cells = raw.T[squeezed[:, None], rows] / 2  # so that no difference overflows
    center, spread, tied = robust_location_scale(cells)
    distances = np.abs(cells - center[:, None])[~tied]
    tail = np.sort(distances)[:, -int(_MOST_SUSPECTS * n) - 1 :]
    gaps = tail[:, 1:] / _GAP > np.maximum(tail[:, :-1], 3 * spread[~tied, None])
    limits = np.where(gaps, tail[:, 1:], np.inf).min(axis=1, keepdims=True)
    return (distances >= limits).any(axis=0)


def _stepwise_error(X: Array, y: Array) -> float:
    """The cross-validated variance of a stepwise fit, whose own residuals flatter it."""
    total, folds = 0.0, np.argsort(np.argsort(y)) % FOLDS
    for fold in range(FOLDS):
        train, target = X[:, folds != fold], y[folds != fold]
        coef = least_squares_on(train, target, forward_columns(train, target))[0]
        total += np.sum((y - coef @ X)[folds == fold] ** 2)
    return total / len(y)


def _confirmed(
    X: Array, y: Array, suspect: Array, used: Array, intercept: bool
) -> tuple[Array, float]:
    """Return the errors of the suspects that a fit to the other rows misses widely, if they
    outweigh its noise, with 0 for any other row; and the root of that fit's sum of squares."""
    data = np.vstack([X, y])
    clean, rest = data.compress(~suspect, 1), data.compress(suspect, 1)
    means, spreads = centre_and_measure([clean], intercept)
    wild, n = np.zeros(len(y)), clean.shape[1]
    if not spreads[-1]:
        return wild, 0.0
    constant = spreads == 0
    spreads[constant] = 1.0
    clean = clean / spreads[:, None] * ~constant[:, None]
    with np.errstate(over="ignore"):
        rest = np.clip((rest - means) / spreads[:, None], -CELL_LIMIT, CELL_LIMIT)
    columns = np.arange(len(X))
    if 3 * len(X) > n:
        columns = np.union1d(forward_columns(clean[:-1], clean[-1]), used[: n // 4])
    # The ridge gives a huge leverage to a row that the others cannot predict, as in a rare level.
    gram = clean[columns] @ clean[columns].T + 1e-9 * np.eye(len(columns))
    solved = np.linalg.solve(gram, np.column_stack([clean[columns] @ clean[-1], rest[columns]]))
    rss = np.sum((clean[-1] - solved[:, 0] @ clean[columns]) ** 2) + 1e-14 * n
    leverage = np.einsum("ji,ji->i", solved[:, 1:], rest[columns])
    excess = (rest[-1] - solved[:, 0] @ rest[columns]) ** 2 / (1 + leverage)
    df = max(n - len(columns) - intercept, 1)

    variance = rss / df
    if (excess > _WILD**2 * variance).any() and len(columns) < len(X):
        variance = max(variance, _stepwise_error(clean[:-1], clean[-1]))
    far = excess > _WILD**2 * variance
    if excess[far].sum() > df * variance:
        with np.errstate(over="ignore"):
            wild[suspect] = far * np.sqrt(excess * (1 + leverage)) * spreads[-1]
    return wild, float(np.sqrt(df * variance) * spreads[-1])


def wild_rows(form: TaskForm, params: Array) -> Array:
    """Mark the rows whose squared errors, under a fit without them, exceed all others' together.

    With ``task=``, the others are those of all tasks.
    """
    data = form.data
    if data.references or len(data.keep):
        form = task_form(replace(data, references=(), keep=()))
    errors = np.zeros(data.Y.shape)
    coef = params[form.columns] * form.x_units[form.columns, None] / form.y_units
    resids, task = form.tasks.residuals(coef), 0
    others = np.concatenate([np.linalg.norm(R, axis=1) for R in resids]) * form.y_units
    designs = zip(form.tasks.X, form.tasks.Y, resids, form.rows, strict=True)
    for number, (X, Y, R, rows) in enumerate(designs):
        if len(rows) < _FEWEST_ROWS:
            task += len(Y)
            continue
        detached = _detached(X, data.X, form.columns, rows)
        for response, (y, resid) in enumerate(zip(Y, R, strict=True)):
            sizes, task = np.abs(coef[:, task]), task + 1
            used = np.argsort(-sizes)[: np.count_nonzero(sizes)]
            observed = data.Y[rows, response]
            scores = _suspicion(X, y, observed, resid, used)
            scores[detached] += 1 + scores.max()
            if scores.max() > 1:
                suspect = scores > max(0.7, np.quantile(scores, 1 - _MOST_SUSPECTS))
                raw, intercept = data.X.T[form.columns[:, None], rows], data.intercept
                if form.roots:
                    root = form.roots[number]
                    raw = np.vstack([raw, np.ones((int(intercept), len(rows)))]) * root
                    observed, intercept = observed * root, False
                found = _confirmed(raw, observed, suspect, used, intercept)
                errors[rows, response], others[task - 1] = found
    if not errors.any():
        return np.zeros(len(errors), bool)
    others = np.hypot.reduce(others.reshape(len(form.rows), -1))
    with np.errstate(over="ignore"):
        return np.count_nonzero(errors[:, np.hypot.reduce(errors) > others], axis=1) > 0
