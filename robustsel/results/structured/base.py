"""What the results of dirtyreg and dantzig share."""

import warnings
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..._design import Design
from ..._design.factors import Coding
from ..._estimators.regression.refit import RobustFit
from ..._estimators.structured.dantzig import DantzigFit
from ..._estimators.structured.dirty import DirtyFit
from ..._estimators.structured.task_form import TaskData, TaskForm, task_form
from ..._estimators.structured.task_outliers import TaskFlags, flag_rows
from ..._estimators.structured.wild_rows import wild_rows
from ..._options import check_choice, check_penalty
from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import (
    BreakdownWarning,
    ConvergenceWarning,
    Note,
    WildRowsWarning,
    counted,
    listing,
)
from ..path import Path
from ..regression.base import RegressionResults
from ..regression.flags import DIAGNOSTIC_PLOTS
from ..regression.notes import aliasing_notes, robust_notes
from ..regression.setup import Setup


@saved_as("TaskColumn")
@dataclass(frozen=True)
class TaskColumn:
    """The column that names each row's task, and the task of each used row."""

    name: str
    coding: Coding
    codes: Array


@saved_as("Structure")
@dataclass(frozen=True)
class Structure:
    """The link from a design to a structured estimator. ``labels`` numbers each slope's group."""

    labels: Array
    group_names: tuple[str, ...]
    task: TaskColumn | None
    standardize: bool
    exact: bool
    seed: int

    def data(self, design: Design) -> TaskData:
        Y = design.Y if design.offset is None else design.Y - design.offset[:, None]
        return TaskData(
            design.X, Y, design.spec.intercept, None if self.task is None else self.task.codes,
            self.labels, self.standardize, self.exact,
        )  # fmt: skip

    def form(self, design: Design, flags: RobustFit | None) -> TaskForm:
        return task_form(self.data(design), None if flags is None else ~flags.flagged)

    def most_in_a_task(self, marked: Array) -> int:
        """The largest number of marked rows that any task has."""
        return int(
            marked.sum() if self.task is None else np.bincount(self.task.codes, marked).max()
        )

    def flags(self, design: Design, workers: Workers) -> RobustFit:
        regression = Setup((), True, self.seed).regression(design)
        return flag_rows(self.data(design), regression, self.seed, workers)


def residual_scale(resid: Array, df: int) -> float:
    """The root of the sum of squares over ``df``, without overflow; NaN without any ``df``."""
    return float(np.hypot.reduce(resid, axis=None) / np.sqrt(df)) if df > 0 else np.nan


def check_lams(lams: Any) -> Array:
    """Sort the penalties of a path, largest first."""
    if np.ndim(lams) != 1 or not len(lams):
        raise ValueError("lams must be a list of penalties.")
    return np.unique([check_penalty("Each of lams", lam) for lam in lams])[::-1]


@dataclass(frozen=True, repr=False, eq=False)
class StructuredResults(RegressionResults):
    """A regression under a structured penalty, on all rows or on those that are not outliers."""

    _structure: Structure
    _estimate: Any
    _PLOTS: ClassVar[tuple[str, ...]] = ("path",)

    @classmethod
    def _assembled(
        cls,
        design: Design,
        structure: Structure,
        form: TaskForm,
        estimate: DirtyFit | DantzigFit,
        options: Any,
        flags: RobustFit | None,
        remarks: Sequence[Note] = (),
    ) -> Any:
        """Wrap an estimate, with all that the user must be told about it."""
        if flags is None:
            wild = wild_rows(structure.data(design), form, estimate.params)
            notes = [*design.notes, *aliasing_notes(design, form.aliased), *_wild(design, wild)]
        else:
            flags = replace(flags, aliased=form.aliased)
            notes = list(_flag_notes(design, structure, flags))
        if flags is None and not any(Y.any() for Y in form.tasks.Y):
            names = listing(design.spec.response_names)
            notes.append(Note(f"{names} is constant, so there is nothing to explain."))
        if not estimate.converged:
            remedy = "a larger lam" if structure.standardize else "standardize=True"
            text = f"The solver did not converge, so the coefficients may be off. Try {remedy}."
            notes.append(Note.warn(ConvergenceWarning, text))
        fields = {"_options": options}
        return cls(
            notes=(*notes, *remarks), _design=design, _structure=structure, _estimate=estimate,
            _fit=flags, **fields,
        )  # fmt: skip

    @property
    def _params(self) -> Array:
        return self._estimate.params[:, 0]

    @property
    def _active(self) -> Array:
        active = self._estimate.params.any(axis=1)
        active[0] |= self._design.spec.intercept
        return active

    @property
    def converged(self) -> bool:
        return self._estimate.converged and (self._fit is None or self._fit.converged)

    @property
    def df_resid(self) -> int:
        """Kept rows less nonzero coefficients, and at least 0."""
        return max(int(np.count_nonzero(self._kept) - np.count_nonzero(self._active)), 0)

    @property
    def scale(self) -> float:
        """Standard deviation of the kept rows' residuals; shrinkage of the slopes inflates it."""
        return residual_scale(self._resid[self._kept], self.df_resid)

    @cached_property
    @abstractmethod
    def path(self) -> Path:
        """Coefficients along the penalty."""

    def plot(self, kind: str = "path", *, ax: Any = None) -> Any:
        """Draw the path of the coefficients, and return the Axes.

        With ``robust=True``, ``kind`` may also name the diagnostics of ``pmreg``: "panel", "map",
        "residuals", "qq" or "index".
        """
        flags = self._flags if len(self._design.spec.response_names) == 1 else None
        check_choice("kind", kind, self._PLOTS + DIAGNOSTIC_PLOTS * (flags is not None))
        if kind != "path" and flags is not None:
            return flags.plot(kind, ax=ax)
        return self.path.plot(ax=ax)

    def _form(self) -> TaskForm:
        return self._structure.form(self._design, self._fit)

    @property
    def _path_columns(self) -> pd.Index:
        return self._column_index

    def _path(
        self, form: TaskForm, lams: Array, fits: Iterable[tuple[Array, bool]], chosen: float
    ) -> Path:
        """Label the working coefficients at each penalty, and score them by the extended BIC."""
        params, sizes = [], []
        failed: list[str] = []
        rows = sum(Y.size for Y in form.tasks.Y)
        scores, price = [], np.log(rows) + 2 * np.log(max(form.tasks.correlations.size, 1))
        for lam, (coef, converged) in zip(lams, fits, strict=True):
            params.append(form.params(coef).T.ravel())
            sizes.append(np.count_nonzero(coef))
            rss = sum(np.vdot(R, R) for R in form.tasks.residuals(coef))
            scores.append(rows * np.log(max(rss / rows, 1e-20)) + price * sizes[-1])
            failed += [] if converged else [f"{lam:.4g}"]
        if failed:
            text = f"The solver did not converge at lam = {listing(failed)}. Use larger penalties."
            warnings.warn(text, ConvergenceWarning, stacklevel=3)
        index = pd.Index(lams, name="lam")
        criterion = np.where(2 * np.array(sizes) <= rows, scores, np.inf)
        return Path(
            pd.DataFrame(np.array(params), index, self._path_columns),
            pd.Series(criterion, index, name="ebic"),
            chosen,
        )

    def _default_lams(self, highest: float, chosen: float, depth: float) -> Array:
        """Fall from the penalty that drops every term to ``depth`` times it, past the chosen."""
        lowest = max(min(depth * highest, chosen / 2) or depth * highest, 1e-300)
        return np.union1d(np.geomspace(max(highest, lowest), lowest, 50), chosen)[::-1]


def _flag_notes(design: Design, structure: Structure, flags: RobustFit) -> tuple[Note, ...]:
    """With ``task=``, each task's flags are held against its own guarantee."""
    task = structure.task
    if task is None:
        return robust_notes(design, flags)
    notes = robust_notes(design, replace(flags, bound=len(design.X) + 1, capped=False))
    assert isinstance(flags, TaskFlags)
    rows = np.bincount(task.codes)
    flagged = np.bincount(task.codes[flags.flagged], minlength=len(rows))
    over = np.flatnonzero((flagged >= flags.task_bounds) | flags.task_capped)
    if not len(over):
        return notes
    which = listing(
        f"{task.coding.levels[k]} (about half of {rows[k]:,} rows disagree)"
        if flags.task_capped[k]
        else f"{task.coding.levels[k]} ({flagged[k]:,} of {rows[k]:,} rows flagged, "
        f"{flags.task_bounds[k] - 1:,} tolerated)"
        for k in over
    )
    text = (
        f"{task.name} has more outliers than the fit is sure to tolerate in {which}. Check that "
        "one model suits those rows; a small task tolerates few."
    )
    return (*notes, Note.warn(BreakdownWarning, text))


def _wild(design: Design, wild: Array) -> list[Note]:
    if not wild.any():
        return []
    labels = design.index[np.flatnonzero(design.used)[wild]].tolist()
    text = (
        f"This fit is driven by {counted(len(labels), 'wild row')} ({listing(labels)}), far from "
        "the pattern of the others. Check the data, or pass robust=True."
    )
    return [Note.warn(WildRowsWarning, text)]
