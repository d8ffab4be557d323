"""What every regression result shares."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Design
from ..._estimators.inference.sampling import Sampling
from ..._estimators.regression.refit import RobustFit
from ..._typing import Array
from ...exceptions import counted, listing
from ..base import Results, per_row
from ..parts import from_part
from ..summary import MAX_ROWS, Section, number, one_line
from .fixed_effects import NO_EFFECTS, Within
from .flags import Flags
from .prediction import Predictor, linear_predictor

_NOT_ROBUST = "Fit with robust=True to flag outliers."


def spans_constant(X: Array) -> bool:
    X = X / np.maximum(np.abs(X).max(axis=0, initial=0), 1e-300)
    ones = np.ones(len(X))
    return bool(np.abs(X @ np.linalg.lstsq(X, ones)[0] - ones).max(initial=0) < 1e-11)


@dataclass(frozen=True, repr=False, eq=False)
class RegressionResults(Results):
    """A fitted regression with one response. ``_fit`` has judged the rows, if anything has."""

    _design: Design
    _fit: RobustFit | None

    outliers = from_part("_flags", Flags.outliers, _NOT_ROBUST)
    breakdown = from_part("_flags", Flags.breakdown, _NOT_ROBUST)
    outlier_table = from_part("_flags", Flags.outlier_table, _NOT_ROBUST)
    fixed_effects = from_part("_within", Within.fixed_effects, NO_EFFECTS)

    @property
    @abstractmethod
    def _params(self) -> Array: ...

    @property
    @abstractmethod
    def scale(self) -> float:
        """Residual standard deviation (at weight 1, in a weighted fit)."""

    @property
    @abstractmethod
    def df_resid(self) -> int:
        """Kept rows less estimated coefficients."""

    @property
    def _active(self) -> Array:
        """Marks the columns that were estimated and not dropped."""
        return self._params != 0

    @property
    def _kept(self) -> Array:
        """Marks the used rows that are not outliers."""
        return np.ones(self.nobs, bool) if self._fit is None else ~self._fit.flagged

    @cached_property
    def _within(self) -> Within | None:
        design = self._design
        if not design.absorbed:
            return None
        return Within(
            design=design,
            kept=self._kept,
            active=self._active,
            weights=self._final_weights,
            remainder=design.target - linear_predictor(design.X, self._params),
        )

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(
            spec=self._design.spec,
            params=self._params,
            active=self._active,
            effects=self._within.effects if self._within else None,
        )

    @cached_property
    def _linear(self) -> Array:
        linear, within = self._predictor.linear(self._design.X, self._design.offset), self._within
        return linear + within.effects.total(within.codes) if within else linear

    @cached_property
    def _fitted(self) -> Array:
        return self._predictor.on_scale(self._linear)

    @cached_property
    def _resid(self) -> Array:
        return self._design.Y[:, 0] - self._fitted

    @property
    def _std_resid(self) -> Array:
        """Residuals on a scale where those of the good rows are about standard normal."""
        weights = self._design.weights
        if self.scale == 0:
            return np.where(self._kept, 0.0, np.copysign(np.inf, self._resid))
        with np.errstate(over="ignore"):
            return self._resid * (1.0 if weights is None else np.sqrt(weights)) / self.scale

    @property
    def _shifts(self) -> Array:
        return np.where(self._kept, 0.0, self._resid)

    @cached_property
    def _flags(self) -> Flags | None:
        if self._fit is None:
            return None
        return Flags(
            design=self._design,
            fit=self._fit,
            active=self._active,
            observed=self._design.Y[:, 0],
            fitted=self._fitted,
            resid=self._resid,
            std_resid=self._std_resid,
            shifts=self._shifts,
            exact=not self.scale > 0,
            within=self._within,
        )

    def _per_row(self, values: Array, name: str) -> pd.Series:
        return per_row(values, self._design.used, self._design.index, name)

    def _per_column(self, values: Array, name: str | None = None) -> pd.Series:
        return pd.Series(values, index=self._column_index, name=name, copy=True)

    @cached_property
    def _column_index(self) -> pd.Index:
        return pd.Index(self._design.spec.column_names)

    @property
    def nobs(self) -> int:
        """Number of rows used, outliers included."""
        return len(self._design.X)

    @property
    def formula(self) -> str:
        """The formula as it was given."""
        return self._design.spec.formula

    @property
    def params(self) -> pd.Series:
        """Coefficients of all columns, in the data's units; 0 for a dropped term."""
        return self._per_column(self._params)

    @property
    def selected(self) -> list[str]:
        """Names of the terms in the model."""
        return self._design.spec.terms_of(self._active)

    @property
    def fittedvalues(self) -> pd.Series:
        """Fitted value of each input row."""
        return self._per_row(self._fitted, "fitted")

    @property
    def resid(self) -> pd.Series:
        """Response less fitted value, for each input row."""
        return self._per_row(self._resid, "resid")

    @property
    def dropped(self) -> pd.Series:
        """Marks the input rows left out for a gap, a zero weight or ``subset``."""
        return pd.Series(~self._design.used, index=self._design.index, name="dropped")

    @property
    def _sampling(self) -> Sampling:
        return Sampling()

    @cached_property
    def _final_weights(self) -> Array | None:
        return self._sampling.final_weights(self._design.weights, self._kept)

    @cached_property
    def _has_constant(self) -> bool:
        """Whether the model spans a constant, as a factor without an intercept does."""
        design = self._design
        if design.spec.intercept or design.absorbed:
            return True
        return spans_constant(design.X[np.ix_(self._kept, self._active)])

    @cached_property
    def rsquared(self) -> float:
        """Share of the kept rows' variation explained; uncentred if the model has no constant."""
        kept, centred = self._kept, self._has_constant
        y = self._design.target[kept]
        weights = None if self._final_weights is None else self._final_weights[kept]
        if not len(y) or (centred and np.ptp(y) == 0) or not y.any():
            return np.nan
        spread = y - np.average(y, weights=weights) * centred
        unit = np.abs(spread).max()
        with np.errstate(over="ignore"):
            left = np.average((self._resid[kept] / unit) ** 2, weights=weights)
        return float(1 - left / np.average((spread / unit) ** 2, weights=weights))

    def predict(self, newdata: Any = None, *, which: str = "mean") -> Any:
        """Predict the response.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            Columns are matched by name, and those of dropped terms are not needed. By default,
            the fitted data.
        which : {"mean", "linear"}
            The mean response, or the linear predictor. They differ only under a link.

        Returns
        -------
        Series
            One value per row, with NaN where a needed value is missing. With ``task=`` each row is
            predicted under its own task, and with ``cbind`` there is a column per response.
        """
        if newdata is None:
            return self._per_row(self._predictor.on_scale(self._linear, which), "fitted")
        return self._predictor.predict(newdata, which)

    def tidy(self) -> pd.DataFrame:
        """Return a frame with a row per column of the model."""
        return pd.DataFrame(
            {"estimate": self._params, "selected": self._active}, self._column_index.rename("term")
        )

    def _headline(self) -> str:
        terms = counted(len(self._design.spec.terms), "term")
        rows = counted(self.nobs, "row")
        flagged = "" if self._fit is None else f", {counted(int(np.sum(~self._kept)), 'outlier')}"
        return f"{one_line(self.formula)}; {rows}, {len(self.selected):,} of {terms}{flagged}"

    def _tuning_text(self) -> str:
        settings = self.tuning.items()
        return ", ".join(f"{k} = {number(v) if isinstance(v, float) else v}" for k, v in settings)

    def _rows_text(self) -> str:
        left_out, sampling = len(self._design.used) - self.nobs, self._sampling
        text = f"{self.nobs:,} used" + (f", {left_out:,} left out" if left_out else "")
        if sampling.counts is not None:
            text += f"; they count as {sampling.counts.sum():,.0f}"
        if sampling.survey_weights is not None:
            text += "; survey weights"
        return text + ("" if self._design.weights is None else "; weighted")

    def _facts(self) -> list[tuple[str, str]]:
        kept = int(self._kept.sum())
        rows = f"all {counted(kept, 'row')}" if kept == self.nobs else f"the {kept:,} kept rows"
        rsquared = number(self.rsquared) + ("" if self._has_constant else " (uncentred)")
        return [
            ("Formula", one_line(self.formula, 300)),
            ("Rows", self._rows_text()),
            *(self._within.facts(self._resid) if self._within else ()),
            ("Scale", f"{number(self.scale) or 'unknown'} on {self.df_resid:,} degrees of freedom"),
            ("R-squared", "undefined" if np.isnan(self.rsquared) else f"{rsquared}, over {rows}"),
            ("Tuning", self._tuning_text()),
            *(self._flags.facts() if self._flags else ()),
        ]

    def _coefficient_cells(self, columns: Array) -> dict[str, list[str]]:
        return {"coef": [number(value) for value in self._params[columns]]}

    def _sections(self) -> list[Section]:
        return [self._coefficient_section(self._coefficient_cells), *self._outlier_sections()]

    def _outlier_sections(self) -> list[Section]:
        return [self._flags.section()] if self._flags else []

    def _coefficient_section(self, cells_of: Callable[[Array], dict[str, list[str]]]) -> Section:
        spec, columns = self._design.spec, np.flatnonzero(self._active)
        cells = cells_of(columns[:MAX_ROWS])
        names = [spec.column_names[j] for j in columns[:MAX_ROWS]]
        selected = set(self.selected)
        dropped = [one_line(name) for name in spec.term_names if name not in selected]
        footer = f"... and {len(columns) - MAX_ROWS:,} more; see tidy(). " * (
            len(columns) > MAX_ROWS
        )
        if dropped:
            footer += f"Dropped: {listing(dropped, 15)}"
        title = f"Coefficients ({len(selected):,} of {counted(len(spec.terms), 'term')} kept)"
        return Section(title, ["", *cells], list(zip(names, *cells.values(), strict=True)), footer)
