"""pmreg's paths in both penalties."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ..._design import Design
from ..._estimators.pmreg.resume import ResumedFit
from ..._options import check_choice
from ...plots.paths import path_plot, surface_plot
from ..base import per_row
from ..path import Path
from .flags import row_labels


@dataclass(frozen=True, repr=False, eq=False)
class PMPath(Path):
    """Coefficients along ``lam``, shifts along ``mu``, and the criterion over both."""

    _design: Design
    _resumed: ResumedFit

    @cached_property
    def _along_mu(self) -> tuple[pd.DataFrame, pd.Series]:
        design, (mus, rows, shifts, entry) = self._design, self._resumed.along_mu()
        frame = pd.DataFrame(shifts, pd.Index(mus, name="mu"), row_labels(design)[rows])
        return frame, per_row(entry, design.used, design.index, "entry")

    @property
    def shifts(self) -> pd.DataFrame:
        """Penalised shifts at the chosen ``lam``, with a row per ``mu``, largest first.

        The columns are row labels, in the order in which they become outliers; the first 500.
        """
        return self._along_mu[0]

    @property
    def entry(self) -> pd.Series:
        """For each input row, the largest ``mu`` of the path that flags it; 0 if none does."""
        return self._along_mu[1]

    @cached_property
    def surface(self) -> pd.DataFrame:
        """The criterion, with a row per ``lam`` and a column per ``mu``.

        Cross-validation cannot score ``mu``, so under "cv" this is the default criterion.
        """
        lams, mus, scores = self._resumed.surface()
        return pd.DataFrame(scores, pd.Index(lams, name="lam"), pd.Index(mus, name="mu"))

    def plot(self, kind: str = "params", *, ax: Any = None) -> Any:
        """Draw the "params", "criterion", "shifts" or "surface", and return the axes."""
        check_choice("kind", kind, ("params", "criterion", "shifts", "surface"))
        mu = self._resumed.mu
        if kind == "shifts":
            return path_plot(self.shifts, mu, "Shift", ax)
        if kind == "surface":
            return surface_plot(self.surface, self.chosen, mu, ax)
        return super().plot(kind, ax=ax)


def trace_path(design: Design, resumed: ResumedFit) -> PMPath:
    lams, params, scores = resumed.along_lam()
    index = pd.Index(lams, name="lam")
    return PMPath(
        params=pd.DataFrame(params, index, pd.Index(design.spec.column_names)),
        criterion=pd.Series(scores, index, name=resumed.options.criterion),
        chosen=resumed.lam,
        _design=design,
        _resumed=resumed,
    )
