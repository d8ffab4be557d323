"""pmreg's objective for a generalised linear model: its weights, its solutions and their scores.

The objective is the deviance at the shifted linear predictor, plus a weighted lasso on the terms
and on the shifts. Solving the shifts out leaves a deviance whose score is clipped at a threshold
for each row, and each Newton step on that is a lasso.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..._kernels.judge import flag_price
from ..._kernels.lasso import penalty_value
from ..._kernels.linear import residuals
from ..._solvers.huber import HuberLasso
from ..._typing import Array
from ..pmreg.fit import PMOptions
from .flags import KeptFit, RowJudge
from .problem import FamilyProblem
from .start import FamilyStart

_MOST_STEPS = 100
_TOLERANCE = 1e-7
_MARGIN = 1.1  # by which the start's choices hold at the natural penalties


@dataclass(frozen=True)
class ShiftedFit:
    """The minimiser at one pair of penalties. ``eta`` is without the ``shifts``, and ``score`` is
    each row's weighted score with them."""

    lam: float
    mu: float
    coef: Array
    eta: Array
    shifts: Array
    score: Array
    blocks: Array
    converged: bool

    @property
    def kept(self) -> Array:
        return self.shifts == 0


class FamilyShiftModel:
    """Solves pmreg at any penalties, each time from the last solution.

    A term's weight is one over its size in the start, and a row's is one over its residual there.
    They are then adjusted until the solution at ``natural_lam`` and ``natural_mu`` has just the
    start's terms and flags.
    """

    def __init__(self, problem: FamilyProblem, start: FamilyStart, options: PMOptions) -> None:
        self.problem, self.start, self.options = problem, start, options
        self.l1_ratio = 1.0 if options.l1_ratio is None else options.l1_ratio
        pilot, outcome, fit = problem.pilot, problem.outcome, start.selected
        dispersion = fit.distribution.dispersion(outcome, fit.solution.mean)
        self.dispersion = float(np.mean((dispersion * np.ones(problem.n))[fit.kept]))
        self.rejected = int(np.count_nonzero(~fit.kept))
        self.natural_mu = 2 * self.dispersion * flag_price(problem.n, self.rejected, 1.0)
        # An adaptive weight drops a term whose squared z statistic is below 2 at this penalty.
        self.natural_lam = 4 * self.dispersion
        self.priced = pilot.penalty > 0
        self._coef, self._eta = np.zeros(pilot.size), fit.solution.eta
        self._coef[pilot.columns_of(fit.blocks)] = fit.solution.coef
        self._ridge = (0.5 * pilot.penalty**2 / pilot.sizes).repeat(pilot.sizes)
        self._refits: dict[bytes, KeptFit] = {}
        self.thresholds = self._natural_thresholds()
        sizes = np.maximum(pilot.block_norms(self._coef), 1e-12)
        self.weights = np.where(fit.blocks, pilot.sizes / sizes, np.inf) * 1.0
        self.weights[~self.priced] = 0.0
        self.natural = self._match_start()
        if not options.adaptive:
            self.weights = pilot.penalty

    def _natural_thresholds(self) -> Array:
        """Each row's bound on its score. In a Gaussian model that is price over residual."""
        judge, fit, outcome = self.start.judge, self.start.judged, self.problem.outcome
        excess = judge.surprise(fit) / judge.prices(fit.kept, fit.solution.eta, hold=True)
        score = np.abs(outcome.family.derivatives(outcome.y, fit.solution.mean)[0])
        thresholds = outcome.weights * (score + 1e-12) / (excess + 1e-300)
        if self.rejected:
            # All rejected rows together can then move the fit by about one standard error.
            reach = np.sqrt(fit.solution.variances(outcome)) * self.rejected / self.dispersion
            bounded = np.minimum(
                outcome.weights * score / np.maximum(excess, 2.0), 1 / (reach + 1e-100)
            )
            thresholds = np.where(fit.kept, thresholds, np.maximum(bounded, 1e-100))
        return thresholds

    def _match_start(self) -> ShiftedFit:
        """Solve with the start's choices imposed, and set the weights so that they need not be."""
        pilot, fit, lam = self.problem.pilot, self.start.selected, self.natural_lam
        for _ in range(12):
            thresholds = np.where(fit.kept, np.inf, self.thresholds)
            point = self._minimize(lam, self.natural_mu, thresholds)
            lost, unshifted = fit.blocks & ~pilot.with_margins(point.blocks), point.kept & ~fit.kept
            if not (lost.any() or unshifted.any()):
                break
            self.weights[lost] /= 4
            self.thresholds[unshifted] /= 10
        needed = _MARGIN * np.abs(point.score)
        self.thresholds[fit.kept] = np.maximum(self.thresholds, needed)[fit.kept]
        if not fit.blocks.all():
            X = self.problem.outcome.centered(pilot.data[:-1], fit.solution.curvature)
            gradient = pilot.block_norms(X @ point.score) + 1e-100
            mean, family = fit.solution.mean, self.problem.outcome.family
            curvature = self.problem.outcome.weights * family.derivatives(mean, mean)[1] * fit.kept
            lengths = np.add.reduceat(np.einsum("ji,ji,i->j", X, X, curvature), pilot.bounds[:-1])
            # A dropped term has the size that it would have if it were added.
            weights = np.maximum(lengths / gradient, _MARGIN * 2 * gradient / lam)
            self.weights = np.where(fit.blocks, self.weights, weights)
        return point

    def _clipped(self, eta: Array, thresholds: Array) -> tuple[float, Array, Array, Array]:
        """The loss with the shifts solved out, and each row's shift, score and curvature."""
        outcome, family = self.problem.outcome, self.problem.outcome.family
        y, weights, mean = outcome.y, outcome.weights, family.mean(eta)
        score, curvature = family.derivatives(y, mean)
        score, curvature, shifts = weights * score, weights * curvature, np.zeros(len(y))
        rows = np.flatnonzero(np.abs(score) > thresholds)
        if len(rows):
            score[rows] = np.copysign(thresholds[rows], score[rows])
            with np.errstate(divide="ignore"):
                reached = family.link(family.mean_at(y[rows], score[rows] / weights[rows]))
            reached = np.clip(reached, -250.0, 250.0)
            mean[rows], shifts[rows] = family.mean(reached), reached - eta[rows]
            # The loss is straight there. This much curvature keeps a step within the shift.
            curvature[rows] = thresholds[rows] / (1 + np.abs(shifts[rows]))
        loss = float(weights @ family.deviance(y, mean) + 2 * score[rows] @ shifts[rows])
        return loss, shifts, score, curvature + 1e-200

    def _minimize(
        self, lam: float, mu: float, thresholds: Array, l1_ratio: float = 1.0
    ) -> ShiftedFit:
        problem, bounds = self.problem, self.problem.pilot.bounds
        weights = np.where(self.weights < np.inf, lam * np.minimum(self.weights, 1e200), np.inf)
        weights, ridge = (
            weights * l1_ratio if l1_ratio else np.zeros(len(weights)),
            (1 - l1_ratio) * lam * self._ridge,
        )

        def penalty(coef: Array) -> float:
            return penalty_value(coef, bounds, weights) + float(ridge @ coef**2)

        coef, eta, resid = self._coef, self._eta, np.empty(problem.n)
        loss, shifts, score, curvature = self._clipped(eta, thresholds)
        value, converged = loss + penalty(coef), False
        for _ in range(_MOST_STEPS):
            working = problem.linearized(eta, score, curvature)
            lasso = HuberLasso(working.data, bounds, coef)
            lasso.solve(weights, np.full(problem.n, np.inf), ridge)
            step = lasso.coef - coef
            if problem.outcome.levels:
                residuals(working.data, lasso.coef, resid)
                change = score / curvature - resid / np.sqrt(curvature)
            else:
                change = step @ problem.pilot.data[:-1]
            converged = float(curvature @ change**2) <= _TOLERANCE * self.dispersion
            for _ in range(40):
                loss, shifts, score, curvature = self._clipped(eta + change, thresholds)
                trial = loss + penalty(coef + step)
                if converged or trial <= value * (1 + 1e-13):
                    break
                step, change = step / 2, change / 2
            coef, eta, value = coef + step, eta + change, trial
            if converged:
                break
        self._coef, self._eta = coef, eta
        return ShiftedFit(
            lam=lam,
            mu=mu,
            coef=coef,
            eta=eta,
            shifts=shifts,
            score=score,
            blocks=(problem.pilot.block_norms(coef) > 0) | ~self.priced,
            converged=converged,
        )

    def solve(self, lam: float, mu: float) -> ShiftedFit:
        with np.errstate(over="ignore"):
            thresholds = self.thresholds * (mu / self.natural_mu)
        return self._minimize(
            lam, mu, np.where(self.problem.absurd, 1e-100, thresholds), self.l1_ratio
        )

    def highest_lam(self, mu: float) -> float:
        """The smallest penalty that drops every term."""
        if not self.priced.any():
            return self.natural_lam
        pilot, state = self.problem.pilot, (self._coef, self._eta)
        gradient = pilot.block_norms(pilot.data[:-1] @ self.solve(1e100, mu).score)
        self._coef, self._eta = state
        highest = 2.0001 * float(np.max(gradient[self.priced] / self.weights[self.priced]))
        return max(highest, self.lowest_lam * 10)

    @property
    def lowest_lam(self) -> float:
        """About where a term with a z statistic of 0.2 enters; of 0.5, among very many."""
        share = 0.2 if self.problem.narrow else 0.5
        if self.options.adaptive:
            return 2 * self.dispersion * share**2
        information = self.start.selected.solution.curvature.sum() * self.dispersion**2
        return 2 * share * math.sqrt(information) / (self.problem.pilot.penalty.max() or 1.0)

    def can_refit(self, point: ShiftedFit) -> bool:
        """Whether the point keeps a row for each coefficient, and one of each class."""
        pilot, kept = self.problem.pilot, point.kept
        enough = np.count_nonzero(kept) >= len(pilot.columns_of(pilot.with_margins(point.blocks)))
        return bool(enough) and all((kept & each).any() for each in self.problem.outcome.classes)

    def refit(self, point: ShiftedFit) -> KeptFit:
        """The unpenalised fit of the point's terms to its kept rows, with its cost."""
        blocks, kept = self.problem.pilot.with_margins(point.blocks), point.kept
        if (key := blocks.tobytes() + kept.tobytes()) not in self._refits:
            judge = RowJudge(self.problem, blocks, self.start.judge.remoteness)
            self._refits[key] = judge.priced(judge.fit(kept, tolerance=0.01), selected=True)
        return self._refits[key]

    def extended_bic(self, point: ShiftedFit) -> float:
        """The published criterion, on the penalised fit."""
        outcome, pilot, n = self.problem.outcome, self.problem.pilot, self.problem.n
        deviances = outcome.family.deviance(
            outcome.y, outcome.family.mean(point.eta + point.shifts)
        )
        k = np.count_nonzero(point.coef[pilot.basis.intercept :]) + np.count_nonzero(point.shifts)
        price = math.log(n) + math.log(n + pilot.size - pilot.basis.intercept)
        misfit = float(outcome.weights @ deviances) / self.dispersion
        return misfit + k * price if k <= n / 2 else math.inf
