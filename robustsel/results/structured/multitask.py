"""Results of dirtyreg with several tasks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._records import saved_as
from ..._typing import Array
from ...exceptions import counted, listing
from ..base import per_row
from ..regression.flags import Flags
from ..regression.prediction import Predictor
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

    In a robust fit with ``cbind``, a row that is an outlier in any response is left out of all.
    ``outlier_table()`` names each row's ``task``: with ``cbind``, the one that it fits worst.
    """

    _PART_NAMES = ("Shared", "Private")

    @cached_property
    def _tasks(self) -> pd.Index:
        if (task := self._structure.task) is None:
            return pd.Index(self._design.spec.response_names)
        return pd.Index(task.coding.levels, name=task.name)

    def _labelled(self, values: Array) -> pd.DataFrame:
        return pd.DataFrame(values, self._column_index, self._tasks, copy=True)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(
            spec=self._design.spec,
            params=self._estimate.params,
            active=self._active,
            tasks=self._tasks,
            common=None if self._structure.task is None else self.common.to_numpy(),
        )

    @cached_property
    def _linear(self) -> Array:
        design, task = self._design, self._structure.task
        codes = None if task is None else task.codes
        return self._predictor.linear(design.X, design.offset, codes).reshape(self.nobs, -1)

    @cached_property
    def _resid(self) -> Array:
        return self._design.Y - self._fitted

    def _per_row(self, values: Array, name: str) -> Any:
        if values.ndim == 1 or self._structure.task is not None:
            return super()._per_row(values.ravel(), name)
        design = self._design
        columns = [per_row(column, design.used, design.index, name) for column in values.T]
        return pd.DataFrame(np.column_stack(columns), design.index, self._tasks)

    @cached_property
    def _row_sets(self) -> list[Array]:
        return self._data.row_sets(self._kept)

    def _by_task(self, values: Array) -> list[Array]:
        """Split the kept rows of a (rows, responses) array."""
        return [column for rows in self._row_sets for column in values[rows].T]

    @property
    def params(self) -> pd.DataFrame:
        """Coefficients in the data's units, with a row per column and a column per task."""
        return self._labelled(self._estimate.params)

    @property
    def common(self) -> pd.Series:
        """The intercept and slopes that the tasks have in common, which predict a new task.

        If the tasks were not pooled, they are the means of the tasks' coefficients, by row.
        """
        if (task := self._structure.task) is None:
            raise AttributeError("Responses in cbind() have no common slopes. Those need task=.")
        if (common := self._estimate.common) is None:
            common = np.average(self._estimate.params, 1, np.bincount(task.codes, self._kept))
        return self._per_column(common, "common")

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
        scales = map(residual_scale, self._by_task(self._weighted(self._resid)), self.df_resid)
        return pd.Series(list(scales), self._tasks, name="scale")

    @cached_property
    def rsquared(self) -> Any:
        """Each task's share of variation explained; uncentred if there is no intercept."""
        ones = np.ones(self._design.Y.shape)
        parts = (self._data.Y, self._weighted(self._resid), self._weighted(ones))
        shares = []
        for y, resid, root in zip(*map(self._by_task, parts), strict=True):
            if self._design.spec.intercept:
                y = (y - np.average(y, weights=root**2)) * (np.ptp(y) > 0)
            total = residual_scale(y * root, 1)
            shares.append(1 - (residual_scale(resid, 1) / total) ** 2 if total else np.nan)
        return pd.Series(shares, self._tasks, name="rsquared")

    @cached_property
    def _flags(self) -> Flags | None:
        if self._fit is None:
            return None
        scale, task = self.scale.to_numpy(), self._structure.task
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            scores = self._weighted(self._resid) / (
                scale if task is None else scale[task.codes, None]
            )
        scores = np.where(np.isnan(scores), 0.0, scores)
        worst = np.arange(self.nobs), np.abs(scores).argmax(axis=1)
        return Flags(
            design=self._design,
            fit=self._fit,
            active=self._active,
            observed=self._design.Y[worst],
            fitted=self._fitted[worst],
            resid=self._resid[worst],
            std_resid=scores[worst],
            shifts=np.where(self._kept, 0.0, self._resid[worst]),
            exact=not np.all(scale > 0),
            tasks=self._tasks[worst[1] if task is None else task.codes],
        )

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

    def _sparse_names(self) -> list[str]:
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
            *([("Breakdown", self._breakdown_text())] if self._flags else []),
        ]

    def _breakdown_text(self) -> str:
        if self._structure.task is None:
            return str(self.breakdown)
        most = self._structure.most_in_a_task(~self._kept)
        rows = counted(self.breakdown.tolerated, "bad row")
        return f"tolerates at least {rows} per task; up to {most:,} flagged"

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
        return [*self._common_sections(), *tables, *self._outlier_sections()]

    def _common_sections(self) -> list[Section]:
        fit, names = self._estimate, self._design.spec.column_names
        if fit.common is None:
            return []
        rows = [
            [names[j], *(number(v) for v in (fit.common[j], *np.quantile(fit.params[j], [0, 1])))]
            for j in np.flatnonzero(fit.common)[:MAX_ROWS]
        ]
        header = ["", "common", "lowest task", "highest task"]
        return [Section("Coefficients that the tasks have in common", header, rows)] * bool(rows)


def _cell(value: float, private: float) -> str:
    return number(value, 3) + "*" * bool(private) if value else "."
