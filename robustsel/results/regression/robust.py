"""The results of regressions whose coefficients come from the fit that flags the rows."""

from dataclasses import dataclass

from ..._estimators.regression.refit import RobustFit
from ..._typing import Array
from ..parts import from_part
from .base import RegressionResults
from .flags import Flags


@dataclass(frozen=True, repr=False, eq=False)
class RobustResults(RegressionResults):
    """A regression that flags outliers."""

    _fit: RobustFit

    plot = from_part("_flags", Flags.plot)

    @property
    def _params(self) -> Array:
        return self._fit.params

    @property
    def _active(self) -> Array:
        return self._fit.active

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
