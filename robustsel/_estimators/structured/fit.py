"""A whole structured fit, and its path."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from .dantzig import DantzigFit, DantzigOptions, fit_dantzig, follow_selector, form_selector
from .dirty import DirtyFit, DirtyModel, DirtyOptions, Pair, fit_dirty, scaled_to
from .pooling import between_tasks
from .task_data import TaskData
from .task_form import TaskForm, task_form
from .task_outliers import TaskFlags
from .wild_rows import wild_rows

Options = DirtyOptions | DantzigOptions
_PATH_POINTS = 50


@dataclass(frozen=True, kw_only=True)
class StructuredFit:
    """The estimate, and what the user must be told about it.

    ``wild`` marks the rows that drive a fit without flags, and ``task_sizes`` counts kept rows.
    """

    estimate: DirtyFit | DantzigFit
    flags: TaskFlags | None
    aliased: Array
    wild: Array
    constant_response: bool
    task_sizes: Array


@dataclass(frozen=True, kw_only=True)
class StructuredPath:
    """``params`` has a row for each penalty, with one task's columns after another's."""

    lams: Array
    params: Array
    ebic: Array
    converged: Array


def _form(data: TaskData, flags: TaskFlags | None) -> TaskForm:
    return task_form(data, None if flags is None else ~flags.flagged)


def fit_structured(
    data: TaskData, options: Options, flags: TaskFlags | None, seed: int, workers: Workers
) -> StructuredFit:
    """Fit the rows that are not flagged."""
    form = _form(data, flags)
    aliased = form.aliased
    estimate: DirtyFit | DantzigFit
    if isinstance(options, DirtyOptions):
        estimate = fit_dirty(form, options, seed, workers)
        params = estimate.params if estimate.penalized is None else estimate.penalized
        if options.pool:
            aliased = aliased & ~between_tasks(form)
    else:
        estimate = fit_dantzig(form, options, seed)
        params = estimate.params
    return StructuredFit(
        estimate=estimate,
        flags=flags and replace(flags, aliased=aliased),
        aliased=aliased,
        wild=np.zeros(len(data.X), bool) if data.robust else wild_rows(form, params),
        constant_response=not any(Y.any() for Y in form.tasks.Y),
        task_sizes=np.array([len(rows) for rows in form.rows]),
    )


def _falling(highest: float, chosen: float, depth: float) -> Array:
    """Fall from the penalty that drops every term to ``depth`` times it, past the chosen."""
    lowest = max(min(depth * highest, chosen / 2) or depth * highest, 1e-300)
    return np.union1d(np.geomspace(max(highest, lowest), lowest, _PATH_POINTS), chosen)[::-1]


def _scored(form: TaskForm, lams: Array, fits: Iterable[tuple[Array, bool]]) -> StructuredPath:
    """Put each fit in the user's units, and score it by the extended BIC."""
    params, scores, converged = [], [], []
    rows = sum(Y.size for Y in form.tasks.Y)
    price = np.log(rows) + 2 * np.log(max(form.tasks.correlations.size, 1))
    for coef, solved in fits:
        size = np.count_nonzero(coef)
        rss = sum(np.vdot(R, R) for R in form.tasks.residuals(coef))
        score = rows * np.log(max(rss / rows, 1e-20)) + price * size
        params.append(form.params(coef).T.ravel())
        scores.append(score if 2 * size <= rows else np.inf)
        converged.append(solved)
    return StructuredPath(
        lams=lams, params=np.array(params), ebic=np.array(scores), converged=np.array(converged)
    )


def dirty_path(
    data: TaskData, options: DirtyOptions, flags: TaskFlags | None, pair: Pair, lams: Array | None
) -> StructuredPath:
    """Let both penalties fall at the ratio of ``pair``; ``lams`` are the smaller ones."""
    form = _form(data, flags)
    model = DirtyModel(form, options)
    if lams is None:
        lams = _falling(model.highest(pair), min(pair), 0.01)
    fits = model.follow([scaled_to(pair, lam) for lam in lams.tolist()])
    return _scored(form, lams, ((fit.coef, fit.converged) for fit in fits))


def dantzig_path(
    data: TaskData, options: DantzigOptions, flags: TaskFlags | None, lam: float, lams: Array | None
) -> StructuredPath:
    """The selector's own coefficients, without a refit."""
    form = _form(data, flags)
    solver = form_selector(form, options.norm)
    if lams is None:
        lams = _falling(solver.highest * form.unit, lam, 0.1)
    return _scored(form, lams, follow_selector(form, solver, lams))
