"""The final lasso of sparse LTS, when the rows have counts or survey weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._typing import Array
from ..lts.fit import RawFit
from ..lts.resume import ResumedSparseLTS
from ..regression.refit import RobustFit
from .sampling import final_weights

_MOST_CELLS = 20_000_000  # 160 MB of repeated rows


@dataclass(frozen=True)
class WeightedSparseLTS:
    """Solves a ``plain`` fit again for the population, with the same flags.

    Counted rows are repeated. If that takes too much memory they are weighted, like a survey's.
    """

    plain: ResumedSparseLTS

    @cached_property
    def _rows(self) -> Array:
        model = self.plain.model
        if model.counts is None or model.counts.sum() * model.X.shape[1] > _MOST_CELLS:
            return np.arange(len(model.y))
        return np.arange(len(model.y)).repeat(model.counts.astype(np.intp))

    @cached_property
    def _population(self) -> ResumedSparseLTS:
        model, fit, rows = self.plain.model, self.plain.fit, self._rows
        if len(rows) > len(model.y):
            h = fit.h * len(rows) // len(model.y)
            model, fit = model.take(rows), replace(fit, flagged=fit.flagged[rows], h=h)
        else:
            relative = model.survey_weights if model.counts is None else model.counts
            weights = final_weights(None, None, relative, ~fit.flagged)
            model = replace(
                model, weights=final_weights(model.weights, weights, None, ~fit.flagged)
            )
        return replace(self.plain, model=replace(model, counts=None, survey_weights=None), fit=fit)

    def at(self, lam: float) -> tuple[RobustFit, RawFit]:
        (fit, raw), own = self._population.at(lam), self.plain.fit
        subset = np.bincount(self._rows, raw.subset) > 0
        fit = replace(
            own, params=fit.params, active=fit.active, scale=fit.scale, df_resid=fit.df_resid,
            converged=fit.converged,
        )  # fmt: skip
        return fit, replace(raw, subset=subset)

    def along_lam(self) -> tuple[Array, Array, Array]:
        return self._population.along_lam()
