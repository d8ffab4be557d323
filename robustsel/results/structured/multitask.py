"""Results of dirtyreg with several tasks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._design.frame import Table as Columns
from ..._design.frame import as_frame
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import counted, listing
from ..base import per_row
from ..regression.base import linear_predictor
from ..regression.robust import RobustResults
from ..summary import MAX_ROWS, Section, number, one_line
from .base import residual_scale
from .dirty import DirtyResults

_TASKS_PER_TABLE = 6
_MOST_TABLES = 4


@saved_as("MultiTaskResults")
@dataclass(frozen=True, repr=False, eq=False)
class MultiTaskResults(DirtyResults):
    """The result of :func:`robustsel.dirtyreg` with ``cbind`` or ``task=``.

    Coefficients have a column per task, and ``scale``, ``rsquared`` and ``df_resid`` an entry per
    task. Results for rows have a column per response with ``cbind``, and are Series with ``task=``.
    """

    @cached_property
    def _tasks(self) -> pd.Index:
        if (task := self._structure.task) is None:
            return pd.Index(self._design.spec.response_names)
        return pd.Index(task.coding.levels, name=task.name)

    def _labelled(self, values: Array) -> pd.DataFrame:
        return pd.DataFrame(values, self._column_index, self._tasks, copy=True)

    def _linear(self, X: Array, codes: Array | None) -> Array:
        """The (rows, responses) linear predictor; NaN for a row without a task."""
        params = self._estimate.params.T
        if codes is None:
            return np.column_stack([linear_predictor(X, own) for own in params])
        out = np.full((len(X), 1), np.nan)
        for code, own in enumerate(params):
            out[codes == code, 0] = linear_predictor(X[codes == code], own)
        return out

    @cached_property
    def _fitted(self) -> Array:
        design, task = self._design, self._structure.task
        fitted = self._linear(design.X, None if task is None else task.codes)
        return fitted if design.offset is None else fitted + design.offset[:, None]

    @cached_property
    def _resid(self) -> Array:
        return self._design.Y - self._fitted

    def _per_row(self, values: Array, name: str) -> Any:
        if values.ndim == 1 or self._structure.task is not None:
            return super()._per_row(values.ravel(), name)
        design = self._design
        columns = [per_row(column, design.used, design.index, name) for column in values.T]
        return pd.DataFrame(np.column_stack(columns), design.index, self._tasks)

    def _by_task(self, values: Array) -> list[Array]:
        """Split the kept rows of a (rows, responses) array."""
        row_sets = self._structure.data(self._design).row_sets(self._kept)
        return [column for rows in row_sets for column in values[rows].T]

    @property
    def params(self) -> pd.DataFrame:
        """Coefficients in the data's units, with a row per column and a column per task."""
        return self._labelled(self._estimate.params)

    @property
    def df_resid(self) -> Any:
        """Each task's kept rows less its nonzero coefficients, and at least 0."""
        first = int(self._design.spec.intercept)
        sizes = np.count_nonzero(self._estimate.params[first:], axis=0) + first
        rows = np.array([len(resid) for resid in self._by_task(self._resid)])
        return pd.Series(np.maximum(rows - sizes, 0), self._tasks, name="df_resid")

    @property
    def scale(self) -> Any:
        """Each task's residual standard deviation."""
        scales = map(residual_scale, self._by_task(self._resid), self.df_resid)
        return pd.Series(list(scales), self._tasks, name="scale")

    @cached_property
    def rsquared(self) -> Any:
        """Each task's share of variation explained; uncentred if there is no intercept."""
        shares, targets = [], self._by_task(self._structure.data(self._design).Y)
        for y, resid in zip(targets, self._by_task(self._resid), strict=True):
            if self._design.spec.intercept:
                y = (y - y.mean()) * (np.ptp(y) > 0)
            total = residual_scale(y, 1)
            shares.append(1 - (residual_scale(resid, 1) / total) ** 2 if total else np.nan)
        return pd.Series(shares, self._tasks, name="rsquared")

    def predict(self, newdata: Any = None) -> Any:
        """Predict each response, or with ``task=`` each row under its own task.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            Columns are matched by name. By default, the fitted data.

        Returns
        -------
        DataFrame or Series
            With NaN where a needed value is missing.
        """
        if newdata is None:
            return self.fittedvalues
        frame, task = as_frame(newdata), self._structure.task
        X, offset, index = self._design.spec.new_rows(frame, self._active)
        if task is None:
            return pd.DataFrame(self._linear(X, None) + offset[:, None], index, self._tasks)
        if task.name not in (table := Columns(frame)).positions:
            raise table.unknown(task.name)
        codes = task.coding.codes(pd.Series(table.column(task.name)), task.name)
        return pd.Series(self._linear(X, codes)[:, 0] + offset, index, name="predicted")

    @property
    def _path_columns(self) -> pd.Index:
        return pd.MultiIndex.from_product([self._tasks, self._column_index], names=["task", "term"])

    def tidy(self) -> pd.DataFrame:
        """Return a frame with a row per task and column, with both parts and the group."""
        fit, groups = self._estimate, self.groups.reindex(self._column_index)
        estimate = fit.params.T.ravel()
        columns = {
            "estimate": estimate,
            "selected": estimate != 0,
            "sparse": fit.sparse.T.ravel(),
            "grouped": fit.grouped.T.ravel(),
            "group": np.tile(groups, len(self._tasks)),
        }
        return pd.DataFrame(columns, self._path_columns)

    def _private(self) -> list[str]:
        names = self._design.spec.column_names
        return [
            f"{names[j]} ({listing(self._tasks[self._estimate.sparse[j] != 0], 3)})"
            for j in np.flatnonzero(self._estimate.sparse.any(axis=1))
        ]

    def _headline(self) -> str:
        return f"{super()._headline()}, {counted(len(self._tasks), 'task')}"

    def _general_facts(self) -> list[tuple[str, str]]:
        left_out = len(self._design.used) - self.nobs
        return [
            ("Formula", one_line(self.formula, 300)),
            ("Rows", f"{self.nobs:,} used" + f", {left_out:,} left out" * bool(left_out)),
            ("Tasks", f"{len(self._tasks):,}: {listing(map(one_line, self._tasks), 12)}"),
        ]

    def _sections(self) -> list[Section]:
        fit, spec, columns = self._estimate, self._design.spec, np.flatnonzero(self._active)
        totals = {"(scale)": self.scale.to_numpy(), "(R-squared)": self.rsquared.to_numpy()}
        kept = f"{len(self.selected):,} of {counted(len(spec.terms), 'term')} kept"
        shown = min(len(self._tasks), _TASKS_PER_TABLE * _MOST_TABLES)
        footer = "* marks an effect with a private part; the other slopes are shared."
        if len(columns) > MAX_ROWS or shown < len(self._tasks):
            footer += " Not all are shown; see tidy()."
        tables = []
        for first in range(0, shown, _TASKS_PER_TABLE):
            tasks = range(first, min(first + _TASKS_PER_TABLE, shown))
            rows = [
                [spec.column_names[j], *(_cell(fit.params[j, k], fit.sparse[j, k]) for k in tasks)]
                for j in columns[:MAX_ROWS]
            ]
            rows += [[name, *(_cell(row[k], 0) for k in tasks)] for name, row in totals.items()]
            title = f"Coefficients ({'continued' if first else kept})"
            header = ["", *(str(self._tasks[k]) for k in tasks)]
            tables.append(Section(title, header, rows, footer * (tasks[-1] == shown - 1)))
        return tables


def _cell(value: float, private: float) -> str:
    return number(value, 3) + "*" * bool(private) if value else "."


@saved_as("RobustMultiTaskResults")
@dataclass(frozen=True, repr=False, eq=False)
class RobustMultiTaskResults(MultiTaskResults, RobustResults):
    """The result of a multi-task :func:`robustsel.dirtyreg` with ``robust=True``.

    With ``cbind``, a row that is an outlier in any response is left out of all.
    ``outlier_table()`` names each row's ``task``: with ``cbind``, the one that it fits worst.
    """

    @cached_property
    def _scores(self) -> Array:
        """The (rows, responses) residuals over their own task's scale."""
        scale, task = self.scale.to_numpy(), self._structure.task
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            scores = self._resid / (scale if task is None else scale[task.codes, None])
        return np.where(np.isnan(scores), 0.0, scores)

    def _worst(self, values: Array) -> Array:
        """From a (rows, responses) array, each row's entry for the response that it fits worst."""
        return values[np.arange(self.nobs), np.abs(self._scores).argmax(axis=1)]

    @property
    def _row_tasks(self) -> pd.Index:
        task = self._structure.task
        return self._tasks[np.abs(self._scores).argmax(axis=1) if task is None else task.codes]

    @property
    def _std_resid(self) -> Array:
        return self._worst(self._scores)

    @property
    def _shifts(self) -> Array:
        return np.where(self._kept, 0.0, self._worst(self._resid))

    def _row_details(self) -> dict[str, Any]:
        return {"task": self._row_tasks.to_numpy(), **super()._row_details()}

    def _general_facts(self) -> list[tuple[str, str]]:
        text = str(self.breakdown)
        if self._structure.task is not None:
            most = self._structure.most_in_a_task(~self._kept)
            rows = counted(self.breakdown.tolerated, "bad row")
            text = f"tolerates at least {rows} per task; up to {most:,} flagged"
        return [*super()._general_facts(), ("Breakdown", text)]

    def _outlier_cells(self, rows: Array) -> dict[str, list[str]]:
        parts = {"observed": self._design.Y, "fitted": self._fitted, "residual": self._resid}
        return {
            "task": list(map(str, self._row_tasks[rows])),
            **{name: list(map(number, self._worst(part)[rows])) for name, part in parts.items()},
        }

    def _sections(self) -> list[Section]:
        return [*super()._sections(), self._outlier_section()]
