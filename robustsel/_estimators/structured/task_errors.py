"""The errors by which the rows of a structured regression are judged.

They are (rows, responses), in the user's units, and multiplied by the roots of any weights.
"""

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..regression.problem import Regression
from ..shared.scaling import CELL_LIMIT, MAD_TO_SD
from .dirty import DirtyModel, DirtyOptions
from .pooling import pool_tasks
from .task_data import TaskData
from .task_form import task_form

_PRIOR_ROWS = 10  # a task's scale is drawn towards the typical one as if by this many rows


def _errors(X: Array, y: Array, weights: Array | None, params: Array) -> Array:
    used = np.flatnonzero(params)
    with np.errstate(over="ignore", invalid="ignore"):
        errors = y - X[:, used] @ params[used]
        return np.nan_to_num(errors if weights is None else errors * np.sqrt(weights), nan=1e308)


def errors_of(model: Regression, params: Array) -> Array:
    return _errors(model.X, model.y, model.weights, params)


def _by_task(data: TaskData, params: Array) -> Array:
    errors, row_sets = np.empty(data.Y.shape), data.row_sets()
    for rows, own in zip(row_sets, np.hsplit(params, len(row_sets)), strict=True):
        X, weights = data.X[rows], None if data.weights is None else data.weights[rows]
        for response, column in enumerate(own.T):
            errors[rows, response] = _errors(X, data.Y[rows, response], weights, column)
    return errors


def pooled_errors(data: TaskData, kept: Array) -> Array:
    """Errors under a mixed model of all columns, fitted to the kept rows."""
    form = task_form(data, kept)
    every = np.ones((len(form.columns), form.tasks.count))
    return _by_task(data, pool_tasks(form, 0 * every, every).params)


def held_out_errors(
    data: TaskData, kept: Array, seed: int, workers: Workers
) -> tuple[Array, Array]:
    """Each row's error under a tuned MCP fit that did not see it, and that fit's columns."""
    form = task_form(data, kept)
    model = DirtyModel(form, DirtyOptions(lam=(None, None), penalty="mcp", max_norm=False))
    pair, _, held_out = model.tune(seed, workers)
    params = form.params(next(model.follow([pair])).coef)
    errors = _by_task(data, params)
    typical = 1.0 if data.weights is None else np.sqrt(data.weights[kept].mean())
    for rows, units in zip(form.rows, np.split(form.y_units, len(form.rows)), strict=True):
        errors[rows] = held_out.T[rows] * units * typical
    return errors, np.count_nonzero(params, axis=1) > 0


def standardized(errors: Array, flagged: Array, row_sets: list[Array]) -> Array:
    """Divide by the root mean square of each task's kept rows."""
    sizes = np.abs(errors[~flagged])
    unit = MAD_TO_SD * np.median(sizes, axis=0) + 1e-9 * sizes.max(axis=0) + 1e-300
    with np.errstate(over="ignore"):
        scores = np.clip(errors / unit, -CELL_LIMIT, CELL_LIMIT)
    for rows in row_sets:
        kept = scores[rows[~flagged[rows]]]
        prior = _PRIOR_ROWS if len(row_sets) > 1 else 0
        scores[rows] /= np.sqrt((np.sum(kept**2, axis=0) + prior) / (len(kept) + prior)) + 1e-9
    return scores
