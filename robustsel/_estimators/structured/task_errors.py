"""The errors by which the rows of a structured regression are judged.

They are (rows, responses), in the user's units, and multiplied by the roots of any weights.
"""

import numpy as np

from ..._parallel import Workers
from ..._solvers.tasks import Tasks
from ..._typing import Array
from ..regression.problem import Regression
from ..shared.scaling import CELL_LIMIT, MAD_TO_SD
from .dirty import DirtyModel, DirtyOptions, scaled_to
from .pooling import pool_tasks
from .task_data import TaskData
from .task_form import TaskForm, partial_out, task_form

_MCP = DirtyOptions(lam=(None, None), penalty="mcp", max_norm=False)
# Widths of the Cauchy weights at each step, in robust standard deviations, and the penalty as a
# share of the universal one. Both suit the wide designs of benchmarks/structured_robust.py.
_WIDTHS, _PENALTY = (1.0,) * 16 + (2.0,) * 4, 0.8
_SETTLED = 0.03  # the residuals' mean change in a step, over their median size
_LARGE = 2.5  # typical standard deviations
_LEAST_SHARE = 0.05  # of large errors that any task is expected to have
_LEVEL = 0.01  # of the test for noisy tasks, over all tasks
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


def _with_residuals(errors: Array, form: TaskForm, resids: list[Array]) -> Array:
    """Replace the errors of the form's rows by working residuals."""
    weights = form.data.weights
    typical = 1.0 if weights is None else np.sqrt(weights[np.concatenate(form.rows)].mean())
    for rows, resid, units in zip(
        form.rows, resids, np.split(form.y_units, len(resids)), strict=True
    ):
        errors[rows] = resid.T * units * typical
    return errors


def held_out_errors(
    data: TaskData, kept: Array, seed: int, workers: Workers
) -> tuple[Array, Array]:
    """Each row's error under a tuned MCP fit that did not see it, and that fit's columns."""
    form = task_form(data, kept)
    model = DirtyModel(form, _MCP)
    pair, _, held_out = model.tune(seed, workers)
    params = form.params(next(model.follow([pair])).coef)
    resids = [held_out[:, rows] for rows in form.rows]
    return _with_residuals(_by_task(data, params), form, resids), np.count_nonzero(
        params, axis=1
    ) > 0


def reweighted_errors(data: TaskData, kept: Array) -> Array:
    """Errors under an M-estimate of all tasks, which can find effects that trimming misses.

    Each step is a weighted MCP fit. Its penalty follows the weighted residuals down, so that the
    strongest effects enter before any wild row can be fitted.
    """
    form = task_form(data, kept)
    # A task with many wild rows would pass for a noisy one, so all tasks get one unit.
    responses = [Y * (unit / form.unit) for Y, unit in zip(form.tasks.Y, form.y_units, strict=True)]
    model, tasks = DirtyModel(form, _MCP), Tasks(form.tasks.X, responses)
    universal = np.sqrt(2 * np.log(len(form.columns) + 1) / tasks.n) * form.unit
    free = form.free_blocks() or [np.ones((form.free, len(rows))) for rows in form.rows]
    resids = [Y - np.median(Y) * data.intercept for Y in tasks.Y]
    settled = None
    for width in _WIDTHS:
        if width == settled:
            continue
        sizes = np.abs(np.hstack(resids))
        limit = width * MAD_TO_SD * np.median(sizes) + 1e-9
        weights = 1 / (1 + (sizes[0] / limit) ** 2)
        weights /= weights.mean()
        roots = np.split(np.sqrt(weights), np.cumsum([len(rows) for rows in form.rows])[:-1])
        blocks = [np.vstack(own) * root for *own, root in zip(tasks.X, tasks.Y, roots, strict=True)]
        for block, own, root in zip(blocks, free, roots, strict=True):
            partial_out(block, own * root)
        weighted = Tasks([block[:-1] for block in blocks], [block[-1:] for block in blocks])
        lam = _PENALTY * universal * np.sqrt(np.mean((weights * sizes) ** 2))
        coef = next(model.follow([scaled_to((1.0, np.sqrt(model.top)), lam)], weighted, 1e-2)).coef
        resids = [R / root for R, root in zip(weighted.residuals(coef), roots, strict=True)]
        if np.mean(np.abs(np.abs(np.hstack(resids)) - sizes)) < _SETTLED * np.median(sizes):
            settled = width
    ratios = form.unit / form.y_units
    resids = [R * ratio for R, ratio in zip(resids, ratios, strict=True)]
    return _with_residuals(_by_task(data, form.params(coef * ratios)), form, resids)


def _noisy_tasks(scores: Array, row_sets: list[Array]) -> Array:
    """Mark the tasks with mostly large errors, if the usual share of those cannot explain it."""
    if len(row_sets) == 1:
        return np.zeros(1, bool)
    from scipy.special import bdtrc

    sizes = np.array([len(rows) for rows in row_sets])
    large = np.array([np.count_nonzero(np.abs(scores[rows]) > _LARGE) for rows in row_sets])
    chance = bdtrc(large - 1, sizes, max(float(np.median(large / sizes)), _LEAST_SHARE))
    return (2 * large > sizes) & (chance * len(sizes) < _LEVEL)


def standardized(errors: Array, flagged: Array, row_sets: list[Array]) -> Array:
    """Divide by the root mean square of each task's kept rows.

    In a noisy task the flags may only reflect the others' scale, so all its rows count.
    """
    sizes = np.abs(errors[~flagged])
    unit = MAD_TO_SD * np.median(sizes, axis=0) + 1e-9 * sizes.max(axis=0) + 1e-300
    with np.errstate(over="ignore"):
        scores = np.clip(errors / unit, -CELL_LIMIT, CELL_LIMIT)
    for rows, noisy in zip(row_sets, _noisy_tasks(scores, row_sets), strict=True):
        kept = scores[rows[~flagged[rows]]]
        prior = _PRIOR_ROWS if len(row_sets) > 1 else 0
        scale = np.sqrt((np.sum(kept**2, axis=0) + prior) / (len(kept) + prior))
        if noisy:
            scale = np.maximum(scale, MAD_TO_SD * np.median(np.abs(scores[rows])))
        scores[rows] /= scale + 1e-9
    return scores
