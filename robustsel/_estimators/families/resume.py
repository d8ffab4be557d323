"""Take a finished fit of a family up again, to solve it at other penalties."""

from dataclasses import dataclass

import numpy as np

from ..._parallel import Workers, single_threaded_blas, working
from ..._typing import Array
from ..pmreg.fit import PMOptions
from ..pmreg.tracing import through, trace_shifts
from .fit import FamilyFit, fit_family, start_of
from .objective import FamilyShiftModel
from .problem import FamilyModel, prepare_family
from .tuning import cross_validate, lam_grid, score


@dataclass(frozen=True)
class ResumedFamilyFit:
    """``lam`` and ``mu`` are the fit's own penalties, through which every path runs."""

    model: FamilyModel
    options: PMOptions
    lam: float
    mu: float
    seed: int

    def _shift_model(self, rng: np.random.Generator | None = None) -> FamilyShiftModel:
        problem, rng = prepare_family(self.model), rng or np.random.default_rng(self.seed)
        start = start_of(problem, self.options, rng, Workers())
        return FamilyShiftModel(problem, start, self.options)

    def at(self, options: PMOptions) -> FamilyFit:
        with working() as workers:
            rng = np.random.default_rng(self.seed)
            return fit_family(prepare_family(self.model), options, rng, workers)

    def _mus(self, model: FamilyShiftModel, count: int) -> Array:
        """From flagging nothing down to a third of the fit's penalty."""
        reach = np.max(np.abs(model.solve(self.lam, 1e100).score) / model.thresholds)
        highest = model.natural_mu * np.clip(1.5 * reach, 2.0, 1e6)
        return through(np.geomspace(max(highest, 2 * self.mu), self.mu / 3, count), self.mu)

    def along_lam(self) -> tuple[Array, Array, Array]:
        rng, criterion = np.random.default_rng(self.seed), self.options.criterion
        with single_threaded_blas:
            model = self._shift_model(rng)
            lams = through(lam_grid(model, self.mu, 30 if criterion == "cv" else 50), self.lam)
            points = [model.solve(lam, self.mu) for lam in lams]
            if criterion == "cv":
                losses = cross_validate(model, lams, self.mu, self.options.refit, rng, Workers())
                scores = losses.mean(axis=1)
            else:
                scores = np.array([score(model, point, criterion) for point in points])
        return lams, model.problem.pilot.basis.params(np.array([p.coef for p in points])), scores

    def along_mu(self) -> tuple[Array, Array, Array, Array]:
        with single_threaded_blas:
            model = self._shift_model()
            mus = self._mus(model, 40)
            return mus, *trace_shifts(mus, lambda mu: model.solve(self.lam, mu).shifts)

    def surface(self) -> tuple[Array, Array, Array]:
        with single_threaded_blas:
            model, criterion = self._shift_model(), self.options.criterion
            lams, mus = through(lam_grid(model, self.mu, 20), self.lam), self._mus(model, 15)
            scores = [[score(model, model.solve(lam, mu), criterion) for lam in lams] for mu in mus]
        return lams, mus, np.array(scores).T
