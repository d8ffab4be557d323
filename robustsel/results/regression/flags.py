"""The part of a regression's result that presents its outliers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Design
from ..._estimators.distances.predictors import Distances
from ..._estimators.regression.refit import RobustFit
from ..._options import check_choice, check_flag
from ..._typing import Array
from ...exceptions import counted
from ...plots import residuals
from ...plots.style import is_single, panel
from ..base import per_row
from ..summary import Section, number
from .breakdown import Breakdown, breakdown_of
from .fixed_effects import Within
from .predictors import predictor_distances

DIAGNOSTIC_PLOTS = ("panel", "map", "residuals", "qq", "index")
_MAX_OUTLIERS, _MAX_GOOD_LEVERAGE = 15, 10
_KINDS = ("regular", "good leverage", "vertical outlier", "bad leverage")


def row_labels(design: Design) -> pd.Index:
    return design.index[design.used]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Flags:
    """The flags of ``fit``, beside what the reported model says of each used row.

    ``std_resid`` is about standard normal in the good rows, unless the fit is ``exact``. With
    several ``tasks``, each row's entries are those of the task named there.
    """

    design: Design
    fit: RobustFit
    active: Array
    observed: Array
    fitted: Array
    resid: Array
    std_resid: Array
    shifts: Array
    exact: bool
    tasks: pd.Index | None = None
    within: Within | None = None

    @property
    def outliers(self) -> pd.Series:
        """Marks the flagged rows among all input rows."""
        return per_row(self.fit.flagged, self.design.used, self.design.index, "outlier")

    @property
    def breakdown(self) -> Breakdown:
        """How many bad rows the fit withstands, and how many it found."""
        return breakdown_of(self.design, self.fit)

    @cached_property
    def distances(self) -> Distances:
        design = self.within.demeaned if self.within else self.design
        return predictor_distances(design, self.fit.aliased, self.active)

    def outlier_table(self, all_rows: bool = False) -> pd.DataFrame:
        """List the outliers, and after them the ten most remote good leverage points.

        Both come in the data's order and under its labels.

        Parameters
        ----------
        all_rows : bool
            List every input row in the data's order, with NaN for those left out of the fit.

        Returns
        -------
        DataFrame
            ``shift`` is the estimated shift in the response's units, and 0 unless the row is
            flagged. ``std_resid`` is the residual over its standard deviation, or its normal score
            if the errors are not normal. ``distance`` is the robust distance of the continuous
            predictors, remote beyond ``attrs["distance_cutoff"]``. ``kind`` is "vertical outlier"
            (flagged), "bad leverage" (flagged and remote), "good leverage" (remote only) or
            "regular".

        Examples
        --------
        >>> import robustsel as rs
        >>> table = rs.ltsreg("Y ~ .", rs.datasets.load("hbk")).outlier_table()
        >>> table.index[table["kind"] == "good leverage"].tolist()
        [10, 11, 12, 13]
        """
        distances = self.distances
        codes = 2 * self.fit.flagged + (distances.values > distances.cutoff)
        columns = ({} if self.tasks is None else {"task": self.tasks.to_numpy()}) | {
            "shift": self.shifts,
            "std_resid": self.std_resid,
            "distance": distances.values,
            "kind": pd.Categorical.from_codes(codes, _KINDS),
        }
        table = pd.DataFrame(columns, np.flatnonzero(self.design.used))
        if check_flag("all_rows", all_rows):
            table = table.reindex(range(len(self.design.used)))
        else:
            good = np.flatnonzero(codes == 1)
            remote = good[np.argsort(-distances.values[good], kind="stable")[:_MAX_GOOD_LEVERAGE]]
            table = table.iloc[np.append(np.flatnonzero(self.fit.flagged), np.sort(remote))]
        table.index = self.design.index[table.index.to_numpy()]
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
            "map": partial(residuals.outlier_map, cutoff=self.distances.cutoff),
            "residuals": residuals.residual_plot,
            "qq": residuals.qq_plot,
            "index": residuals.index_plot,
        }
        check_choice("kind", kind, ("panel", *drawers))
        kind = "map" if kind == "panel" and is_single(ax) else kind
        rows = self.outlier_table(all_rows=True)[self.design.used].assign(fitted=self.fitted)
        if self.exact:
            rows["std_resid"] = self.shifts
        chosen = list(drawers) if kind == "panel" else [kind]
        places = panel(2, 2, ax) if kind == "panel" else panel(1, 1, ax)
        for name, place in zip(chosen, places, strict=True):
            drawers[name](rows, ax=place)
            if self.exact:
                place.set_ylabel("Residual (exact fit)")
        return places[0].figure if kind == "panel" else places[0]

    def facts(self) -> list[tuple[str, str]]:
        breakdown = self.breakdown
        weakest = [("Weakest level", str(breakdown.weakest_level))] * bool(breakdown.weakest_level)
        return [("Breakdown", str(breakdown)), *weakest]

    def _cells(self, rows: Array) -> dict[str, list[str]]:
        parts = {"observed": self.observed, "fitted": self.fitted, "residual": self.resid}
        tasks = {} if self.tasks is None else {"task": list(map(str, self.tasks[rows]))}
        return tasks | {name: list(map(number, part[rows])) for name, part in parts.items()}

    def section(self) -> Section:
        rows, scores = np.flatnonzero(self.fit.flagged), self.std_resid
        if not len(rows):
            return Section("Outliers: none", (), ())
        # An exact fit makes every score infinite, and then the shifts rank the rows.
        ranks = np.lexsort((-np.abs(self.shifts[rows]), -np.abs(scores[rows])))
        shown = np.sort(rows[ranks[:_MAX_OUTLIERS]])
        cells = self._cells(shown) | {"std. resid": [number(v, 3) for v in scores[shown]]}
        lines = list(
            zip(map(str, row_labels(self.design)[shown].tolist()), *cells.values(), strict=True)
        )
        footer = f"The {len(shown)} largest are shown; see outlier_table()."
        title = f"Outliers ({len(rows):,} of {counted(len(scores), 'row')}, by row label)"
        return Section(title, ["", *cells], lines, footer * (len(rows) > len(shown)))
