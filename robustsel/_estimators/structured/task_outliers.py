"""Flag the outliers of a structured regression, whatever its penalties.

Every judgement is pmreg's. It first sees each task alone. Where a task has too few rows for that
to be sharp, it then judges the errors of a model that borrows from all tasks.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ..pmreg.fit import PMOptions, fit_pmreg
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit
from ..shared.scaling import MAD_TO_SD, robust_location_scale
from .influence import moves_estimate
from .task_data import TaskData
from .task_errors import errors_of, held_out_errors, pooled_errors, reweighted_errors, standardized

_ROUNDS = 3
_FAR = 3.0  # robust standard deviations
_CLUSTER = 0.04  # a share of remote rows that Gaussian predictors rarely give
_FEWEST_ALONE = 3  # rows, to have a majority and a row to spare
_ENOUGH_ALONE = 20  # rows; in fewer, a chance alignment often makes good rows look wild
_ROWS_PER_COLUMN, _FEW_COLUMNS = 2.5, 10  # for a mixed model of all columns


@saved_as("TaskFlags", disputed="rivals")
@dataclass(frozen=True)
class TaskFlags(RobustFit):
    """Flags with each design's own ``bound`` and ``capped``, as the guarantee holds for each."""

    task_bounds: Array
    task_capped: Array


def _far_clusters(columns: Array) -> Array:
    """Mark the rows far out in a column that has many such, as they could set its slope."""
    centres, spreads, tied = robust_location_scale(columns)
    far = np.abs(columns[~tied] / 2 - centres[~tied, None] / 2) > spreads[~tied, None] * _FAR / 2
    return far[far.mean(axis=1) > _CLUSTER].sum(axis=0) > 0


class _OutlierSearch:
    """The flags so far, each row's (rows, responses) errors, and the columns in use."""

    def __init__(self, data: TaskData, seed: int, workers: Workers) -> None:
        assert data.regression is not None
        self.data, self.regression, self.seed, self.workers = data, data.regression, seed, workers
        self.row_sets = data.row_sets()
        self.sizes = np.array([len(rows) for rows in self.row_sets])
        self.flagged, self.remote = np.zeros((2, len(data.X)), bool)
        self.errors, self.active = np.zeros(data.Y.shape), np.zeros(data.X.shape[1], bool)
        self.fits: list[RobustFit] = []
        self.explained = True  # with no flag, and with errors under half the response's spread
        self.sharp, self.capped = True, np.zeros(len(self.sizes), bool)
        # A task that is not searched alone rests on the majority of its rows.
        self.h, self.bounds = self.sizes // 2 + 1, (self.sizes + 1) // 2

    def _pmreg(self, problem: Problem) -> RobustFit:
        rng = np.random.default_rng(self.seed)
        return fit_pmreg(problem, PMOptions(), rng, self.workers).final

    def each_alone(self, designs: Array) -> None:
        """A row of several responses is an outlier if it is one in any of them."""
        for k in designs:
            rows, fits = self.row_sets[k], []
            for response, y in enumerate(self.data.Y.T):
                model = replace(self.regression, y=y)
                model = model if len(rows) == len(y) else model.take(rows)
                problem = prepare(model)
                fits.append(fit := self._pmreg(problem))
                self.flagged[rows] |= fit.flagged
                self.active |= fit.active
                self.errors[rows, response] = errors_of(model, fit.params)
                # Among many small tasks, chance alone gives some more flags than they tolerate.
                tolerated = len(self.sizes) == 1 or fit.flagged.sum() < fit.bound
                self.explained &= 2 * fit.scale < problem.unit and not fit.flagged.any()
                self.sharp &= problem.narrow and tolerated
            self.fits += fits
            self.h[k], self.bounds[k] = fits[0].h, min(fit.bound for fit in fits)
            self.capped[k] = any(fit.capped for fit in fits)
            if not problem.narrow:
                excess = np.sqrt(problem.remoteness) - np.median(np.sqrt(problem.remoteness))
                self.remote[rows] = excess > _FAR * MAD_TO_SD * np.median(np.abs(excess))

    def all_together(self, alone: Array) -> None:
        """Judge the rows under common slopes: as they are, and then about their task's median.

        The tasks that were searched ``alone`` keep their own errors.
        """
        model, data = self.regression, self.data
        self.fits.append(fit := self._pmreg(prepare(model)))
        flagged, errors = fit.flagged.copy(), errors_of(model, fit.params)
        shifts, judged = np.zeros(len(errors)), np.zeros(len(errors), bool)
        resid = errors_of(replace(model, weights=None), fit.params)
        for rows in self.row_sets if data.intercept else ():
            good = rows if flagged[rows].all() else rows[~flagged[rows]]
            if len(rows) >= _FEWEST_ALONE:
                # The median row would have an error of exactly 0, so it is not judged.
                middle = good[np.argsort(resid[good])[(len(good) - 1) // 2]]
                shifts[rows], judged[rows] = resid[middle], True
                judged[middle], flagged[middle], errors[middle] = False, False, 0.0
        if np.count_nonzero(judged) >= _ENOUGH_ALONE:
            model = replace(model, y=model.y - shifts).take(np.flatnonzero(judged))
            fit = self._pmreg(prepare(model))
            flagged[judged], errors[judged] = fit.flagged, errors_of(model, fit.params)
        flagged &= np.abs(standardized(errors[:, None], flagged, self.row_sets)[:, 0]) > _FAR
        own = np.zeros(len(errors), bool)
        for k in alone:
            own[self.row_sets[k]] = True
        self.errors[~own, 0] = errors[~own]
        self.remote |= flagged & own
        self.flagged |= self._sparing(flagged & ~own)
        self.sharp = self.explained = False

    def _sparing(self, wanted: Array, otherwise: Array | None = None) -> Array:
        """Take ``wanted`` in each design where it leaves a majority, or a row in a small task."""
        flagged = np.zeros(len(wanted), bool) if otherwise is None else otherwise.copy()
        for rows in self.row_sets:
            small = len(self.row_sets) > 1 and len(rows) < _ENOUGH_ALONE
            if np.count_nonzero(wanted[rows]) < len(rows) / (1 if small else 2):
                flagged[rows] = wanted[rows]
        return flagged

    def _judged(self, suspects: Array) -> Array:
        """Let pmreg judge the errors of all tasks as one sample."""
        outliers, ones = np.zeros((len(suspects)), bool), np.ones((len(suspects), 1))
        for scores in standardized(self.errors, suspects, self.row_sets).T:
            location = Regression(
                X=ones, y=scores, intercept=True, bounds=np.array([1]), noisy=True
            )
            outliers |= self._pmreg(prepare(location)).flagged
        return self._sparing(outliers, self.flagged)

    def reweight_together(self) -> None:
        """Add the flags of a sparse M-estimate of all tasks."""
        data = replace(self.data, standardize=True, exact=False)
        if len(self.row_sets) > 1:
            self.remote |= _far_clusters(data.X.T[int(data.intercept) :])
        self.errors = reweighted_errors(
            data, ~self._sparing(self.flagged | self.remote, self.flagged)
        )
        sizes = np.abs(self.errors[:, 0])
        outliers = self._judged(sizes > _FAR * MAD_TO_SD * np.median(sizes))
        self.flagged = self._sparing(self.flagged | outliers, self.flagged)

    def judge_again(self, mixed: bool) -> None:
        """Judge the errors of a model of all tasks, without the suspects, until flags settle."""
        data = replace(self.data, standardize=True, exact=False)
        self.flagged = self._sparing(self.flagged | self.remote, self.flagged)
        for _ in range(_ROUNDS):
            if mixed:
                self.errors = pooled_errors(data, ~self.flagged)
            else:
                self.errors, self.active = held_out_errors(
                    data, ~self.flagged, self.seed, self.workers
                )
            outliers = self._judged(self.flagged)
            if np.array_equal(outliers, self.flagged):
                break
            self.flagged = outliers

    def matters(self) -> bool:
        scores = standardized(self.errors, self.flagged, self.row_sets)
        return moves_estimate(self.data, scores, self.flagged, self.active)

    def flags(self) -> TaskFlags:
        """The flags and their guarantee over all rows; the coefficients are not the model's."""
        merged = replace(
            self.fits[0],
            flagged=self.flagged,
            h=int(self.h.sum()),
            bound=int(self.bounds.min()),
            converged=all(fit.converged for fit in self.fits),
            gaussian=all(fit.gaussian for fit in self.fits),
            capped=bool(self.capped.any()),
            disputed=max(fit.disputed for fit in self.fits) * self.sharp,
        )
        return TaskFlags(**vars(merged), task_bounds=self.bounds, task_capped=self.capped)


def search_outliers(data: TaskData, seed: int, workers: Workers) -> TaskFlags:
    """Flag every outlier, or under ``robust="auto"`` none unless they move the estimate."""
    search, auto = _OutlierSearch(data, seed, workers), data.robust == "auto"
    sizes, columns = search.sizes, data.X.shape[1]
    several = len(sizes) > 1
    mixed = several and columns <= max(_FEW_COLUMNS, sizes.mean() / _ROWS_PER_COLUMN)
    alone = np.flatnonzero(sizes >= (_ENOUGH_ALONE if auto and several else _FEWEST_ALONE))
    search.each_alone(alone)
    if len(alone) < len(sizes) or (auto and mixed):
        search.all_together(alone)
    doubtful = not search.sharp and all(fit.scale > 0 for fit in search.fits)
    if doubtful and not mixed and data.Y.shape[1] == 1 and not search.explained:
        search.reweight_together()
    # A search in wide data can miss a cluster of bad leverage points, so those are suspects.
    if doubtful and (not auto or mixed or search.remote.mean() > _CLUSTER or search.matters()):
        search.judge_again(mixed)
    if auto and not search.matters():
        search.flagged[:] = False
    return search.flags()


def find_flags(data: TaskData, seed: int, workers: Workers) -> TaskFlags | None:
    """The flags that ``data.robust`` asks for; None where a plain fit is wanted."""
    if not data.robust:
        return None
    flags = search_outliers(data, seed, workers)
    return flags if data.robust is True or flags.flagged.any() else None
