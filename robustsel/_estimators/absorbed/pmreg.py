"""pmreg with fixed effects.

Rows are judged within their levels, and the terms are then selected on the kept rows. A row's
shift is penalised by the inverse of its score under the start, so its flag at any ``mu`` is known
without solving again.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._kernels.judge import flag_price
from ..._parallel import Workers, single_threaded_blas, working
from ..._typing import Array
from ..inference.double_selection import Adjustment, fit_adjusted
from ..lts.search import THOROUGH, Effort
from ..pmreg.fit import PenalizedFit, PMFit, PMOptions, fit_from_start, shift_model
from ..pmreg.paths import coefficient_path
from ..pmreg.resume import ResumedFit
from ..pmreg.tracing import through, trace_shifts
from ..regression.problem import Regression
from ..regression.refit import RobustFit, robust_fit
from .effects import project
from .judging import WithinJudge
from .panel import Panel, as_panel
from .screening import Demeaning, Screening, screen

_NO_SHIFTS = math.inf  # a penalty at which none of the kept rows is flagged


def _start_fit(demeaning: Demeaning, keep: Sequence[int]) -> RobustFit:
    (problem, start), sparse = demeaning.prepared(keep), demeaning.screening.sparse_start
    return robust_fit(problem, start, problem.n, sparse, start.kept, start.blocks, start.coef)


@dataclass(frozen=True)
class PanelPMReg:
    """Solves at any penalties from the ``initial`` fit, which holds the start's flags."""

    model: Regression
    panel: Panel
    initial: RobustFit
    options: PMOptions

    @property
    def _price(self) -> float:
        return flag_price(self.panel.n, int(np.count_nonzero(self.initial.flagged)), 1.0)

    @property
    def natural_mu(self) -> float:
        """The penalty at which the flags are the start's."""
        scale = self.initial.scale if self.initial.scale > 0 else self.panel.spread[-1]
        return float(2 * scale**2 * self._price)

    @cached_property
    def entry(self) -> Array:
        """The largest ``mu`` that flags each row."""
        panel, kept = self.panel, np.zeros(self.panel.n + 1, bool)
        kept[panel.places] = ~self.initial.flagged
        kept = kept[:-1]
        active = self.initial.active
        slopes = (self.initial.params * panel.spread[:-1] / panel.spread[-1])[active]
        judge = WithinJudge(panel.with_columns(active), slopes, self.model.noisy, Workers())
        judged = judge.judge(kept)
        ratios = judged.scores / self._price
        ratios = np.where(kept, np.minimum(ratios, 1 - 1e-6), np.maximum(ratios, 1 + 1e-6))
        # Each level keeps its best row, or it would have no effect.
        order = np.argsort(ratios, kind="stable")
        for codes in panel.factors:
            ratios[order[np.unique(codes[order], return_index=True)[1]]] = 0.0
        return self.natural_mu * panel.for_model(ratios)

    def demeaning(self, mu: float | None) -> Demeaning:
        screening = Screening.of(self.initial, self.initial.active)
        if mu is not None and mu != self.natural_mu:
            screening = replace(screening, flagged=self.entry > mu)
        return Demeaning(self.model, self.panel, screening)

    def resid(self, params: Array, kept: Array) -> Array:
        model = self.model
        with np.errstate(over="ignore", invalid="ignore"):
            resid = model.y - model.X @ params
        resid = project(resid[None], model.absorbed, model.weights, kept).within[0]
        return resid if model.weights is None else resid * np.sqrt(model.weights)

    def solve(
        self,
        demeaning: Demeaning,
        relatives: Mapping[int, Collection[int]],
        adjustment: Adjustment | None,
        seed: int,
        workers: Workers,
    ) -> tuple[PMFit, Adjustment]:
        """Select the terms on the kept rows: with new confounders, or a known ``adjustment``."""
        options, within = self.options, demeaning.within
        held, final = replace(options, mu=_NO_SHIFTS), None
        lam, params, found = options.lam or 0.0, np.zeros(within.X.shape[1]), Adjustment()

        def select(model: Regression) -> PMFit:
            start, rng = _start_fit(demeaning, model.keep), np.random.default_rng(seed)
            return fit_from_start(*demeaning.prepared(model.keep), start, held, rng, workers)

        share = 1.0
        if not demeaning.empty:
            fit, found = fit_adjusted(within, held, relatives, seed, workers, solve=select)
            final = fit.final if adjustment is None else adjustment.completed(within, fit.final)
            share = fit.penalized.l1_ratio
            assert fit.penalized.params is not None
            lam, params = fit.penalized.lam, fit.penalized.params
        flagged = demeaning.screening.flagged
        # Only a fit that is not refitted shows these shifts.
        shifts = (
            np.zeros(0)
            if final is None or final.refitted
            else np.where(flagged, self.resid(params, ~flagged), 0)
        )
        mu = self.natural_mu if options.mu is None else options.mu
        penalized = PenalizedFit(lam=lam, mu=mu, params=params, shifts=shifts, l1_ratio=share)
        restored = demeaning.restore(final)
        return PMFit(final=restored, penalized=penalized, initial=self.initial), found


def fit_panel_pmreg(
    model: Regression,
    panel: Panel,
    options: PMOptions,
    relatives: Mapping[int, Collection[int]],
    seed: int,
    workers: Workers,
    effort: Effort = THOROUGH,
) -> tuple[PMFit, Adjustment]:
    """The counterpart of :func:`fit_adjusted`."""
    rng = np.random.default_rng(seed)
    screening = screen(model, panel, options.start, options.h, rng, workers, effort)
    demeaning = Demeaning(model, panel, screening)
    initial = None if demeaning.empty else _start_fit(demeaning, () if relatives else model.keep)
    solver = PanelPMReg(model, panel, demeaning.restore(initial), options)
    demeaning = demeaning if options.mu is None else solver.demeaning(options.mu)
    return solver.solve(demeaning, relatives, None, seed, workers)


@dataclass(frozen=True)
class ResumedPanelFit(ResumedFit):
    adjustment: Adjustment | None

    @cached_property
    def _solver(self) -> PanelPMReg:
        return PanelPMReg(self.model, as_panel(self.model), self.initial, self.options)

    def at(self, options: PMOptions) -> PMFit:
        with working() as workers:
            solver = replace(self._solver, options=options)
            adjustment = self.adjustment if options.lam == self.lam else None
            return solver.solve(solver.demeaning(options.mu), {}, adjustment, self.seed, workers)[0]

    def along_lam(self) -> tuple[Array, Array, Array]:
        with single_threaded_blas:
            demeaning, options = self._solver.demeaning(self.mu), self.options
            if demeaning.empty:
                return np.array([self.lam]), self.initial.params[None], np.full(1, math.nan)
            model = shift_model(*demeaning.prepared(self.model.keep), options)
            return coefficient_path(
                model, self.lam, _NO_SHIFTS, options.criterion, options.refit, self.seed
            )

    def along_mu(self) -> tuple[Array, Array, Array, Array]:
        with single_threaded_blas:
            entry = self._solver.entry
            resid = self._solver.resid(self.initial.params, ~self.initial.flagged)
        mus = through(np.geomspace(max(1.1 * entry.max(), 2 * self.mu), self.mu / 3, 40), self.mu)
        if self.model.weights is not None:
            resid /= np.sqrt(self.model.weights)
        return mus, *trace_shifts(
            mus, lambda mu: np.where(entry > mu, resid * (1 - mu / np.maximum(entry, mu)), 0.0)
        )

    def surface(self) -> tuple[Array, Array, Array]:
        raise ValueError(
            "With fixed effects the criterion chooses lam alone, so there is no surface. "
            "See path.criterion, and path.shifts for mu."
        )
