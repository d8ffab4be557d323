"""What the results of robust regressions share: outliers and breakdown."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._estimators.robust_fit import RobustFit
from .._typing import Array
from ..exceptions import counted
from .regression import RegressionResults
from .summary import Table, number

_MAX_OUTLIERS = 15


@dataclass(frozen=True)
class Breakdown:
    """How many bad rows the fit is guaranteed to withstand.

    The bound is the theorem's, which holds for fixed penalties and an exact search.

    Attributes
    ----------
    point : float
        The smallest share of bad rows that might carry the coefficients away.
    h : int
        Rows in the trimmed fit.
    tolerated, flagged : int
        Bad rows that cannot do so, and rows flagged.
    nobs : int
        Rows used.
    """

    point: float
    h: int
    tolerated: int
    flagged: int
    nobs: int

    @property
    def margin(self) -> int:
        """Further bad rows that would be tolerated."""
        return self.tolerated - self.flagged

    def __str__(self) -> str:
        rows = counted(self.tolerated, "bad row")
        return f"tolerates {rows} of {self.nobs:,}; {self.flagged:,} flagged"


@dataclass(frozen=True, repr=False, eq=False)
class RobustResults(RegressionResults):
    """A regression that flags outliers."""

    _fit: RobustFit

    @property
    def _params(self) -> Array:
        return self._fit.params

    @property
    def _active(self) -> Array:
        return self._fit.active

    @property
    def _kept(self) -> Array:
        return ~self._fit.flagged

    @property
    def scale(self) -> float:
        """Standard deviation of the good rows' errors, corrected for trimming; 0 if exact."""
        return float(self._fit.scale)

    @property
    def df_resid(self) -> int:
        return self._fit.df_resid

    @property
    def converged(self) -> bool:
        return self._fit.converged

    @property
    def outliers(self) -> pd.Series:
        """Marks the flagged rows among all input rows."""
        return self._per_row(self._fit.flagged, "outlier")

    @property
    def breakdown(self) -> Breakdown:
        """How many bad rows the fit withstands, and how many it found."""
        fit = self._fit
        return Breakdown(
            fit.bound / self.nobs, fit.h, fit.bound - 1, int(fit.flagged.sum()), self.nobs
        )

    @property
    def _std_resid(self) -> Array:
        weights = self._design.weights
        if self.scale == 0:
            return np.where(self._fit.flagged, np.copysign(np.inf, self._resid), 0.0)
        with np.errstate(over="ignore"):
            return self._resid * (1.0 if weights is None else np.sqrt(weights)) / self.scale

    def _headline(self) -> str:
        return f"{super()._headline()}, {counted(int(self._fit.flagged.sum()), 'outlier')}"

    def _facts(self) -> list[tuple[str, str]]:
        return [*super()._facts(), ("Breakdown", str(self.breakdown))]

    def _sections(self) -> list[Table]:
        rows, scores = np.flatnonzero(self._fit.flagged), self._std_resid
        if not len(rows):
            return [*super()._sections(), Table("Outliers: none", (), ())]
        shown = np.sort(
            rows[
                np.argsort(-np.abs(self._resid[rows] if self.scale == 0 else scores[rows]))[
                    :_MAX_OUTLIERS
                ]
            ]
        )
        labels = self._design.index[np.flatnonzero(self._design.used)[shown]]
        cells = [
            (
                str(label),
                number(self._design.Y[i, 0]),
                number(self._fitted[i]),
                number(self._resid[i]),
                number(scores[i], 3),
            )
            for label, i in zip(labels.tolist(), shown, strict=True)
        ]
        footer = f"The {len(shown)} largest are shown; see outlier_table()." * (
            len(rows) > len(shown)
        )
        title = f"Outliers ({len(rows):,} of {counted(self.nobs, 'row')}, by row label)"
        header = ["", "observed", "fitted", "residual", "std. resid"]
        return [*super()._sections(), Table(title, header, cells, footer)]
