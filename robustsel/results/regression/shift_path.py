"""pmreg's paths in both penalties."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.pmreg.paths import coefficient_path, criterion_surface, shift_path
from ..._options import check_choice
from ..._parallel import single_threaded_blas
from ...plots.paths import path_plot, surface_plot
from ..path import Path


@dataclass(frozen=True, repr=False, eq=False)
class PMPath(Path):
    """Coefficients along ``lam``, shifts along ``mu``, and the criterion over both."""

    _results: Any

    @cached_property
    def _along_mu(self) -> tuple[pd.DataFrame, pd.Series]:
        fit = self._results
        with single_threaded_blas:
            mus, rows, shifts, entry = shift_path(
                fit._shift_model(), self.chosen, fit._penalized.mu
            )
        if (weights := fit._design.weights) is not None:
            shifts /= np.sqrt(weights[rows])
        frame = pd.DataFrame(shifts, pd.Index(mus, name="mu"), fit._labels[rows])
        return frame, fit._per_row(entry, "entry")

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
        fit = self._results
        with single_threaded_blas:
            lams, mus, scores = criterion_surface(
                fit._shift_model(), self.chosen, fit._penalized.mu, fit._options.criterion
            )
        return pd.DataFrame(scores, pd.Index(lams, name="lam"), pd.Index(mus, name="mu"))

    def plot(self, kind: str = "params", *, ax: Any = None) -> Any:
        """Draw the "params", "criterion", "shifts" or "surface", and return the axes."""
        check_choice("kind", kind, ("params", "criterion", "shifts", "surface"))
        mu = self._results._penalized.mu
        if kind == "shifts":
            return path_plot(self.shifts, mu, "Shift", ax)
        if kind == "surface":
            return surface_plot(self.surface, self.chosen, mu, ax)
        return super().plot(kind, ax=ax)


def trace_path(fit: Any) -> PMPath:
    lam, mu = fit._penalized.lam, fit._penalized.mu
    with single_threaded_blas:
        lams, params, scores = coefficient_path(
            fit._shift_model(), lam, mu, fit._options, fit._initial, fit._setup.seed
        )
    index = pd.Index(lams, name="lam")
    criterion = pd.Series(scores, index, name=fit._options.criterion)
    return PMPath(pd.DataFrame(params, index, fit._column_index), criterion, lam, fit)
