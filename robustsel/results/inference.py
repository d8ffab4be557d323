"""Standard errors, tests and intervals for fits that end in least squares on the kept rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._typing import Array
from .robust import RobustResults
from .summary import number, p_value


@dataclass(frozen=True, repr=False, eq=False)
class InferenceResults(RobustResults):
    """A robust regression with standard errors. Those of a dropped term are NaN."""

    @property
    def _bse(self) -> Array:
        errors = np.full(len(self._params), np.nan)
        if self._fit.covariance is not None:
            errors[self._active] = np.sqrt(self._fit.covariance.diagonal())
        return errors

    @property
    def bse(self) -> pd.Series:
        """Standard errors, corrected for trimming."""
        return self._per_column(self._bse)

    @property
    def tvalues(self) -> pd.Series:
        """Coefficients over their standard errors."""
        return self.params / self.bse.where(self._bse > 0)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values from the t distribution."""
        from scipy.special import stdtr

        return 2 * stdtr(self.df_resid, -self.tvalues.abs())

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Confidence intervals, in columns 0 and 1."""
        from scipy.special import stdtrit

        reach = stdtrit(self.df_resid, 1 - alpha / 2) * self.bse
        return pd.DataFrame({0: self.params - reach, 1: self.params + reach})

    def _coefficient_cells(self, columns: Array) -> dict[str, list[str]]:
        cells = super()._coefficient_cells(columns)
        if self._fit.covariance is None or not self.scale > 0:
            return cells
        lower, upper = self.conf_int().to_numpy()[columns].T
        return cells | {
            "std err": [number(value) for value in self._bse[columns]],
            "t": [number(value, 3) for value in self.tvalues.to_numpy()[columns]],
            "P>|t|": [p_value(value) for value in self.pvalues.to_numpy()[columns]],
            "[0.025": [number(value) for value in lower],
            "0.975]": [number(value) for value in upper],
        }
