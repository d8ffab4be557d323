"""What the results of dirtyreg and dantzig share."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..._design import Design
from ..._estimators.structured.fit import Options, StructuredFit, StructuredPath, fit_structured
from ..._estimators.structured.stability import resample_selection
from ..._estimators.structured.task_data import TaskData
from ..._estimators.structured.task_outliers import TaskFlags, search_outliers
from ..._options import (
    check_choice,
    check_count,
    check_penalty,
    check_seed,
)
from ..._parallel import working
from ..._typing import Array, Seed
from ...exceptions import (
    ConvergenceWarning,
    listing,
)
from ..base import per_row
from ..diagnostics.dispatch import checked_dispatch
from ..diagnostics.reports import Stability
from ..parts import from_part
from ..path import Path
from ..regression.base import RegressionResults
from ..regression.flags import DIAGNOSTIC_PLOTS, Flags
from ..summary import Section
from .notes import structured_notes
from .setup import Structure

_NOT_ROBUST = "It was fitted with robust=False."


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

    _fit: TaskFlags | None
    _structure: Structure
    _estimate: Any
    _options: Any
    _PLOTS: ClassVar[tuple[str, ...]] = ("path",)

    breakdown = from_part("_diagnostics", Flags.breakdown, _NOT_ROBUST)
    outlier_table = from_part("_diagnostics", Flags.outlier_table, _NOT_ROBUST)

    @classmethod
    def _of(
        cls, design: Design, structure: Structure, options: Options, fit: StructuredFit
    ) -> Self:
        return cls(
            notes=structured_notes(design, structure, options, fit),
            _design=design,
            _fit=fit.flags,
            _structure=structure,
            _estimate=fit.estimate,
            _options=options,
        )

    @property
    def _data(self) -> TaskData:
        return self._structure.data(self._design)

    def _with(self, options: Options) -> Self:
        """The result of other options, with the same outliers."""
        with working() as workers:
            fit = fit_structured(self._data, options, self._fit, self._structure.seed, workers)
        return self._of(self._design, self._structure, options, fit)

    @property
    def _params(self) -> Array:
        return self._estimate.params[:, 0]

    @property
    def _active(self) -> Array:
        active = self._estimate.params.any(axis=1)
        active[0] |= self._design.spec.intercept
        return active

    @property
    def selected(self) -> list[str]:
        """Names of the terms in the model."""
        return self._structure.selected(self._design.spec, self._active)

    @property
    def outliers(self) -> pd.Series:
        """Marks the input rows that were left out as outliers."""
        if not self._structure.robust:
            raise AttributeError(f"This fit has no outliers. {_NOT_ROBUST}")
        return per_row(~self._kept, self._design.used, self._design.index, "outlier")

    @cached_property
    def _diagnostics(self) -> Flags | None:
        """The flags, also of an automatic fit that has left out no row."""
        if self._fit is not None or not self._structure.robust:
            return self._flags
        with working() as workers:
            return replace(
                self, _fit=search_outliers(self._data, self._structure.seed, workers)
            )._flags

    def _outlier_sections(self) -> list[Section]:
        if self._fit is None and self._structure.robust:
            return [Section("Outliers: no row was left out", (), ())]
        return super()._outlier_sections()

    def _weighted(self, values: Array) -> Array:
        """Multiply each used row by the root of its weight."""
        weights = self._design.weights
        with np.errstate(over="ignore"):
            return values if weights is None else (values.T * np.sqrt(weights)).T

    @property
    def converged(self) -> bool:
        return self._estimate.converged and (self._fit is None or self._fit.converged)

    @property
    def df_resid(self) -> int:
        """Kept rows less nonzero coefficients, and at least 0."""
        return max(int(np.count_nonzero(self._kept) - np.count_nonzero(self._active)), 0)

    @property
    def scale(self) -> float:
        """Standard deviation of the kept rows' residuals at weight 1; shrinkage inflates it."""
        return residual_scale(self._weighted(self._resid)[self._kept], self.df_resid)

    @cached_property
    @abstractmethod
    def path(self) -> Path:
        """Coefficients along the penalty."""

    def plot(self, kind: str = "path", *, ax: Any = None) -> Any:
        """Draw the path of the coefficients, and return the Axes.

        Unless ``robust=False``, ``kind`` may also name the diagnostics of ``pmreg``: "panel",
        "map", "residuals", "qq" or "index".
        """
        diagnosed = bool(self._structure.robust) and len(self._design.spec.response_names) == 1
        check_choice("kind", kind, self._PLOTS + DIAGNOSTIC_PLOTS * diagnosed)
        if kind != "path" and self._diagnostics is not None:
            return self._diagnostics.plot(kind, ax=ax)
        return self.path.plot(ax=ax)

    def stability(
        self,
        n_resamples: int = 200,
        *,
        rng: Seed = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Stability:
        """Count how often each term is selected and each row left out under resampling.

        Each resample repeats the whole fit on the distinct rows of a bootstrap sample, about 63%
        of each task. Tuned penalties are tuned again, and given ones stay. With several tasks, a
        term counts as selected if it is in any of them.

        Parameters
        ----------
        n_resamples : int
            Number of resamples.
        rng : int or Generator
            Seed of the resamples.
        n_jobs : int, optional
            joblib workers; -1 is all cores. It never changes the answer.
        progress : bool, optional
            Show a progress bar. By default, only after two seconds.

        Returns
        -------
        Stability

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.dantzig("y ~ .", rs.datasets.simulate_sparse(p=20, s=2).data)
        >>> terms = fit.stability(20).terms
        >>> terms.index[terms > 0.9].tolist()
        ['x1', 'x2']
        """
        design, structure = self._design, self._structure
        count = check_count("n_resamples", n_resamples)
        active, flagged = resample_selection(
            self._data,
            self._options,
            flagged=~self._kept,
            factors=[codes for _, codes in (design.factors | design.cells).values()],
            seeds=(structure.seed, check_seed(rng)),
            count=count,
            dispatch=checked_dispatch("stability", n_jobs, progress),
        )
        terms = pd.Index(design.spec.term_names, name="term")
        selections = [terms.isin(structure.selected(design.spec, own)) for own in active]
        return Stability(
            terms=pd.Series(np.mean(selections, axis=0), terms, name="selected"),
            rows=per_row(flagged, design.used, design.index, "flagged"),
            n_resamples=count,
            selected=self.selected,
            outliers=per_row(~self._kept, design.used, design.index, "outlier"),
        )

    @property
    def _path_columns(self) -> pd.Index:
        return self._column_index

    @abstractmethod
    def _follow(self, lams: Array | None) -> Path: ...

    def _tuning_path(self) -> Path:
        """The path that cross-validation took, with its errors; or else one scored by EBIC."""
        if (curve := self._estimate.curve) is None:
            return self._follow(None)
        path = self._follow(curve[0])
        return replace(path, criterion=pd.Series(curve[1], path.params.index, name="cv"))

    def _labelled_path(self, path: StructuredPath, chosen: float) -> Path:
        if failed := [f"{lam:.4g}" for lam in path.lams[~path.converged]]:
            text = f"The solver did not converge at lam = {listing(failed)}. Use larger penalties."
            warnings.warn(text, ConvergenceWarning, stacklevel=3)
        index = pd.Index(path.lams, name="lam")
        return Path(
            pd.DataFrame(path.params, index, self._path_columns),
            pd.Series(path.ebic, index, name="ebic"),
            chosen,
        )
