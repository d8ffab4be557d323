"""Repeat the fit of a family on resampled or spoilt data."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..lts.search import THOROUGH, Effort
from ..regression.problem import Problem, Regression
from ..regression.refit import RobustFit
from ..resampling.procedure import Procedure
from ..resampling.stress import StressTest
from .family import BINOMIAL, POISSON
from .fit import fit_family_adjusted
from .problem import FamilyModel, FamilyProblem, prepare_family
from .refit import refit_family


@dataclass(frozen=True)
class FamilyProcedure(Procedure):
    """pmreg with a family."""

    def prepare(self, model: Regression) -> tuple[Regression, FamilyProblem]:
        return model, prepare_family(cast(FamilyModel, model))

    def layout(self, prepared: Any) -> Problem:
        return prepared[1].pilot

    def strata(self, model: Regression) -> list[Array]:
        classes = cast(FamilyModel, model).outcome.classes
        return [members.astype(np.intp) for members in classes]

    def fit(self, prepared: Any, h: int | None = None, effort: Effort = THOROUGH) -> RobustFit:
        assert self.options is not None
        model, problem = prepared
        options = replace(self.options, h=self.size_of(problem.pilot, h))
        found, _ = fit_family_adjusted(model, options, self.relatives, self.seed, Workers())
        return found.final.fit

    def refit(self, prepared: Any, columns: Array, weights: Array) -> Array:
        problem = prepared[1]
        pilot, outcome = problem.pilot, problem.outcome
        weighted = replace(outcome, mass=outcome.mass * np.where(weights > 0, weights, 1.0))
        blocks = np.isin(pilot.bounds[:-1], columns)
        found = refit_family(replace(problem, outcome=weighted), weights > 0, blocks)
        return pilot.basis.params(found.coef)


@dataclass(frozen=True)
class FamilyStressTest(StressTest):
    """A spoilt label is the unlikelier one. A count or an amount is multiplied by ``size``."""

    def _spoiled(self, X: Array, rows: Array) -> tuple[Regression, float]:
        model = cast(FamilyModel, self.model)
        outcome, params = model.outcome, self.original.params
        y, change = outcome.y.copy(), (X[rows] - model.X[rows]) @ params
        if outcome.family is BINOMIAL:
            y[rows] = X[rows] @ params + outcome.offset[rows] < 0
        elif outcome.family is POISSON:
            counts = (
                (y[rows] * outcome.size[rows] + 1) * self.size * np.exp(np.clip(change, -30, 30))
            )
            y[rows] = counts.round() / outcome.size[rows]
        else:
            y[rows] *= self.size * np.exp(np.clip(change, -30, 30))
        return replace(model, X=X, outcome=replace(outcome, y=y)), 1.0
