"""Repeat a fit with fixed effects on resampled or spoilt data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..inference.sampling import final_weights
from ..lts.search import THOROUGH, Effort
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit
from ..resampling.procedure import Procedure
from ..resampling.stress import StressTest
from .effects import project
from .panel import as_panel, renumbered
from .pmreg import fit_panel_pmreg
from .trimmed import fit_panel_lts

_LONG_LEVEL = 50


@dataclass(frozen=True)
class _Prepared:
    model: Regression

    @cached_property
    def layout(self) -> Problem:
        if not self.model.X.shape[1]:
            raise ValueError(
                "The model has only fixed effects, so there is nothing to estimate again."
            )
        return prepare(self.model)


@dataclass(frozen=True)
class PanelProcedure(Procedure):
    def prepare(self, model: Regression) -> _Prepared:
        return _Prepared(replace(model, absorbed=[renumbered(codes) for codes in model.absorbed]))

    def layout(self, prepared: _Prepared) -> Problem:
        return prepared.layout

    def clusters(self, model: Regression) -> Sequence[Array]:
        """Drawing rows would leave short levels with nothing to compare, so those go whole."""
        first = model.absorbed[0]
        return model.clusters or [first] * bool(len(first) < _LONG_LEVEL * (first.max() + 1))

    def refit(self, prepared: _Prepared, columns: Array, weights: Array) -> Array:
        model, kept = prepared.model, weights > 0
        own = final_weights(model.weights, model.counts, model.survey_weights, kept)
        weights = weights if own is None else weights * own
        columns, params = prepared.layout.basis.columns[columns], np.zeros(model.X.shape[1])
        data = np.vstack([model.X.T[columns], model.y])
        within = project(data, model.absorbed, weights, kept).within[:, kept] * np.sqrt(
            weights[kept]
        )
        lengths = np.linalg.norm(within[:-1], axis=1) + 1e-300
        params[columns] = np.linalg.lstsq(within[:-1].T / lengths, within[-1], 1e-9)[0] / lengths
        return params

    def fit(
        self, prepared: _Prepared, h: int | None = None, effort: Effort = THOROUGH
    ) -> RobustFit:
        model, rng = prepared.model, np.random.default_rng(self.seed)
        size = self.share if h is None else h
        if self.options is None:
            return fit_panel_lts(model, as_panel(model), size, rng, Workers())[0]
        options = replace(self.options, h=size)
        found, _ = fit_panel_pmreg(
            model, as_panel(model), options, self.relatives, self.seed, Workers(), effort
        )
        return found.final


@dataclass(frozen=True)
class PanelStressTest(StressTest):
    def _bias(self, params: Array, unit: float) -> float:
        """The effects would make up for any change between the levels."""
        model, kept = self.model, ~self.original.flagged
        within = project(model.X.T, model.absorbed, model.weights, kept).within
        return StressTest._bias(replace(self, model=replace(model, X=within.T)), params, unit)
