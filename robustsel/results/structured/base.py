"""What the results of dirtyreg and dantzig share."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..._design import Design
from ..._estimators.structured.fit import Options, StructuredFit, StructuredPath, fit_structured
from ..._estimators.structured.task_form import TaskData
from ..._estimators.structured.task_outliers import TaskFlags
from ..._options import check_choice, check_penalty
from ..._parallel import working
from ..._typing import Array
from ...exceptions import (
    ConvergenceWarning,
    listing,
)
from ..path import Path
from ..regression.base import RegressionResults
from ..regression.flags import DIAGNOSTIC_PLOTS
from .notes import structured_notes
from .setup import Structure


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

    @property
    def _path_columns(self) -> pd.Index:
        return self._column_index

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
