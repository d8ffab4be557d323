"""The results of regressions whose coefficients come from the fit that flags the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

from ..._estimators.regression.refit import RobustFit
from ..._typing import Array
from ..parts import from_part
from ..summary import Section, Summary
from .base import RegressionResults
from .flags import Flags
from .noise import Errors


@dataclass(frozen=True, repr=False, eq=False)
class RobustResults(RegressionResults):
    """A regression that flags outliers."""

    _fit: RobustFit

    plot = from_part("_flags", Flags.plot)
    noise = from_part("_errors", Errors.noise, "A family fit has its dispersion instead.")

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

    @cached_property
    def _errors(self) -> Errors | None:
        return Errors(
            design=self._design,
            fit=self._fit,
            active=self._active,
            offered=~self._fit.aliased,
            fitted=self._fitted,
            resid=self._resid,
            scale=self.scale,
        )

    @property
    def _std_resid(self) -> Array:
        if self._errors is None or self._fit.gaussian or self.scale == 0:
            return super()._std_resid
        return self._errors.std_resid

    @property
    def df_resid(self) -> int:
        return self._fit.df_resid

    @property
    def converged(self) -> bool:
        return self._fit.converged

    def _facts(self) -> list[tuple[str, str]]:
        facts = [fact for fact in super()._facts() if fact[0] != "Tuning"]
        flagged = int(self._fit.flagged.sum())
        facts.insert(2, ("Outliers", f"{flagged:,} flagged ({flagged / self.nobs:.1%})"))
        if self._errors is not None and self.scale > 0:
            facts.insert(3, ("Noise", self._errors.description))
        return facts

    def _report(self, sections: list[Section]) -> Summary:
        report = super()._report(sections)
        return replace(report, notes=[*report.notes, f"Tuning: {self._tuning_text()}."])
