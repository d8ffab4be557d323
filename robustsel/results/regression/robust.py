"""What the results of robust regressions share: outliers and breakdown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.distances.predictors import Distances
from ..._estimators.regression.refit import RobustFit
from ..._options import check_choice, check_flag
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import counted
from ...plots import residuals
from ...plots.style import is_single, panel
from ..summary import Section, number
from .base import RegressionResults
from .predictors import predictor_distances

_MAX_OUTLIERS = 15
_KINDS = ("regular", "good leverage", "vertical outlier", "bad leverage")


@saved_as("Level")
@dataclass(frozen=True)
class Level:
    """One level of a factor, with its number of rows and how many of them are flagged."""

    factor: str
    level: Any
    rows: int
    flagged: int

    @property
    def tolerated(self) -> int:
        """The most bad rows that leave the level's good rows in the majority."""
        return (self.rows - 1) // 2

    @property
    def margin(self) -> int:
        """Further bad rows in this level that would be tolerated."""
        return self.tolerated - self.flagged

    def __str__(self) -> str:
        rows = counted(self.tolerated, "bad row")
        return (
            f"{self.factor} = {self.level} tolerates {rows} of {self.rows:,}; "
            f"{self.flagged:,} flagged"
        )


@saved_as("Breakdown")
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
    weakest_level : Level or None
        The factor level with the smallest margin, if the model has a factor. A level's effect
        rests on that level's rows alone, so far fewer bad rows can move it.
    """

    point: float
    h: int
    tolerated: int
    flagged: int
    nobs: int
    weakest_level: Level | None = None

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
        weakest = min(self._weakest_levels(), key=lambda level: level.margin, default=None)
        return Breakdown(
            fit.bound / self.nobs, fit.h, fit.bound - 1, int(fit.flagged.sum()), self.nobs, weakest
        )

    def _weakest_levels(self) -> Iterator[Level]:
        for name, (levels, codes) in self._design.factors.items():
            rows = np.bincount(codes)
            flagged = np.bincount(codes[self._fit.flagged], minlength=len(rows))
            k = np.argmin(np.where(rows > 0, (rows - 1) // 2 - flagged, self.nobs))
            yield Level(name, levels[k], int(rows[k]), int(flagged[k]))

    @property
    def _shifts(self) -> Array:
        return np.where(self._fit.flagged, self._resid, 0.0)

    @cached_property
    def _labels(self) -> pd.Index:
        return self._design.index[self._design.used]

    @cached_property
    def _distances(self) -> Distances:
        return predictor_distances(self._design, self._fit.aliased, self._active)

    def _row_details(self) -> dict[str, Any]:
        return {"shift": self._shifts, "std_resid": self._std_resid}

    def outlier_table(self, all_rows: bool = False) -> pd.DataFrame:
        """List the outliers and the good leverage points, in the data's order and by its labels.

        Parameters
        ----------
        all_rows : bool
            List every input row, with NaN for those left out of the fit.

        Returns
        -------
        DataFrame
            ``shift`` is the estimated shift in the response's units, and 0 unless the row is
            flagged. ``std_resid`` is the residual over ``scale``. ``distance`` is the robust
            distance of the continuous predictors, remote beyond ``attrs["distance_cutoff"]``.
            ``kind`` is "vertical outlier" (flagged), "bad leverage" (flagged and remote), "good
            leverage" (remote only) or "regular".

        Examples
        --------
        >>> import robustsel as rs
        >>> table = rs.ltsreg("Y ~ .", rs.datasets.load("hbk")).outlier_table()
        >>> table.index[table["kind"] == "good leverage"].tolist()
        [10, 11, 12, 13]
        """
        distances = self._distances
        codes = 2 * self._fit.flagged + (distances.values > distances.cutoff)
        columns = self._row_details() | {
            "distance": distances.values,
            "kind": pd.Categorical.from_codes(codes, _KINDS),
        }
        table = pd.DataFrame(columns, np.flatnonzero(self._design.used))
        if check_flag("all_rows", all_rows):
            table = table.reindex(range(len(self._design.used)))
        else:
            table = table[codes > 0]
        table.index = self._design.index[table.index.to_numpy()]
        table.attrs["distance_cutoff"] = distances.cutoff
        return table

    def plot(self, kind: str = "panel", *, ax: Any = None) -> Any:
        """Draw diagnostics, with the outliers labelled.

        Parameters
        ----------
        kind : {"panel", "map", "residuals", "qq", "index"}
            The outlier map, or the standardised residuals against the fitted values, normal
            quantiles or the rows' order. "panel" draws all four.
        ax : Axes, optional
            Where to draw; four of them for the panel. Given just one, it draws the outlier map.

        Returns
        -------
        Figure or Axes
            The figure for the panel, and otherwise the axes. Nothing is shown.
        """
        drawers: dict[str, Callable[..., Any]] = {
            "map": partial(residuals.outlier_map, cutoff=self._distances.cutoff),
            "residuals": residuals.residual_plot,
            "qq": residuals.qq_plot,
            "index": residuals.index_plot,
        }
        check_choice("kind", kind, ("panel", *drawers))
        kind = "map" if kind == "panel" and is_single(ax) else kind
        rows = self.outlier_table(all_rows=True)[self._design.used].assign(fitted=self._fitted)
        if exact := not np.all(self.scale > 0):
            rows["std_resid"] = self._shifts
        chosen = list(drawers) if kind == "panel" else [kind]
        places = panel(2, 2, ax) if kind == "panel" else panel(1, 1, ax)
        for name, place in zip(chosen, places, strict=True):
            drawers[name](rows, ax=place)
            if exact:
                place.set_ylabel("Residual (exact fit)")
        return places[0].figure if kind == "panel" else places[0]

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
        breakdown = self.breakdown
        weakest = [("Weakest level", str(breakdown.weakest_level))] * bool(breakdown.weakest_level)
        return [*super()._facts(), ("Breakdown", str(breakdown)), *weakest]

    def _outlier_cells(self, rows: Array) -> dict[str, list[str]]:
        parts = {"observed": self._design.Y[:, 0], "fitted": self._fitted, "residual": self._resid}
        return {name: list(map(number, part[rows])) for name, part in parts.items()}

    def _outlier_section(self) -> Section:
        rows, scores = np.flatnonzero(self._fit.flagged), self._std_resid
        if not len(rows):
            return Section("Outliers: none", (), ())
        # An exact fit makes every score infinite, and then the shifts rank the rows.
        ranks = np.lexsort((-np.abs(self._shifts[rows]), -np.abs(scores[rows])))
        shown = np.sort(rows[ranks[:_MAX_OUTLIERS]])
        cells = self._outlier_cells(shown) | {"std. resid": [number(v, 3) for v in scores[shown]]}
        lines = list(zip(map(str, self._labels[shown].tolist()), *cells.values(), strict=True))
        footer = f"The {len(shown)} largest are shown; see outlier_table()."
        title = f"Outliers ({len(rows):,} of {counted(self.nobs, 'row')}, by row label)"
        return Section(title, ["", *cells], lines, footer * (len(rows) > len(shown)))

    def _sections(self) -> list[Section]:
        return [*super()._sections(), self._outlier_section()]
