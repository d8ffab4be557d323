"""Flag the outliers of a structured regression, whatever its penalties.

pmreg's start and adaptive shifts judge each task. Where a task has too few rows for that to be
sharp, the flags are then judged again by a tuned dirty model, which borrows from all tasks.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._kernels.judge import flag_price
from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ..pmreg.fit import PMOptions, fit_pmreg
from ..regression.problem import Regression, prepare
from ..regression.refit import RobustFit
from ..shared.scaling import CELL_LIMIT, MAD_TO_SD
from .dirty import DirtyModel
from .task_form import TaskData, task_form

_ROUNDS = 3


@saved_as("TaskFlags", disputed="rivals")
@dataclass(frozen=True)
class TaskFlags(RobustFit):
    """Flags with each design's own ``bound`` and ``capped``, as the guarantee holds for each."""

    task_bounds: Array
    task_capped: Array


def flag_rows(data: TaskData, regression: Regression, seed: int, workers: Workers) -> TaskFlags:
    """Return the flags and their guarantee over all rows; the coefficients are not the model's.

    A row of several responses is an outlier if it is one in any of them.
    """
    n, row_sets = len(data.X), data.row_sets()
    flagged, remote, fits, sharp = np.zeros(n, bool), np.zeros(n, bool), [], True
    for rows in row_sets:
        for y in data.Y.T:
            problem = prepare(replace(regression, y=y).take(rows))
            fit = fit_pmreg(problem, PMOptions(), np.random.default_rng(seed), workers).final
            flagged[rows] |= fit.flagged
            # Among many small tasks, chance alone gives some more flags than they can tolerate.
            sharp &= problem.narrow and (len(row_sets) == 1 or fit.flagged.sum() < fit.bound)
            fits.append(fit)
        distance = np.sqrt(problem.remoteness)
        excess = distance - np.median(distance)
        remote[rows] = excess > 3 * MAD_TO_SD * np.median(np.abs(excess))
    if not sharp and all(fit.scale > 0 for fit in fits):
        flagged = _judge_again(data, _minority(flagged | remote, flagged, row_sets), seed, workers)
    merged = replace(
        fits[0],
        flagged=flagged,
        h=sum(fit.h for fit in fits[:: data.Y.shape[1]]),
        bound=min(fit.bound for fit in fits),
        converged=all(fit.converged for fit in fits),
        capped=any(fit.capped for fit in fits),
        disputed=max(fit.disputed for fit in fits) * sharp,
    )
    bounds = np.reshape([fit.bound for fit in fits], (len(row_sets), -1))
    capped: Array = np.reshape([fit.capped for fit in fits], bounds.shape).sum(axis=1) > 0
    return TaskFlags(**vars(merged), task_bounds=bounds.min(axis=1), task_capped=capped)


def _minority(wanted: Array, otherwise: Array, row_sets: list[Array]) -> Array:
    """Take ``wanted`` in each design where it leaves a majority of the rows."""
    flagged = otherwise.copy()
    for rows in row_sets:
        if 2 * np.count_nonzero(wanted[rows]) < len(rows):
            flagged[rows] = wanted[rows]
    return flagged


def _judge_again(data: TaskData, flagged: Array, seed: int, workers: Workers) -> Array:
    """Judge each row by its error under a fit that did not see it, until the flags settle."""
    data, row_sets = replace(data, standardize=True, exact=False), data.row_sets()
    for _ in range(_ROUNDS):
        form = task_form(data, ~flagged)
        model = DirtyModel(form, "mcp", False)
        pair, _, held_out = model.tune((None, None), seed, workers)
        params = form.params(next(model.follow([pair])).coef)
        resid, partition = np.empty(data.Y.shape), np.zeros(len(flagged), bool)
        owns, units = np.hsplit(params, len(row_sets)), np.split(form.y_units, len(row_sets))
        for rows, own, unit in zip(row_sets, owns, units, strict=True):
            with np.errstate(over="ignore", invalid="ignore"):
                resid[rows] = (data.Y[rows] - data.X[rows] @ own) / unit
            resid[rows[~flagged[rows]]] = held_out.T[np.cumsum(~flagged)[rows[~flagged[rows]]] - 1]
            sizes = np.fmin(np.abs(resid[rows]), CELL_LIMIT)
            kept = sizes[~flagged[rows]]
            rough = MAD_TO_SD * np.median(kept, axis=0)
            variance = np.mean(np.minimum(kept, 3 * rough) ** 2, axis=0) + 1e-16
            price = flag_price(sizes.size, len(rows) - len(kept), 1.0)
            partition[rows] = (sizes**2 > price * variance).any(axis=1)
        partition = _minority(partition, flagged, row_sets)
        if np.array_equal(partition, flagged):
            break
        flagged = partition
    return flagged
