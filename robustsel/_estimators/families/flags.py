"""Settle which rows of a generalised linear model are outliers, under one set of terms."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._kernels.judge import flag_price
from ..._kernels.linear import inverse_root
from ..._typing import Array
from .cost import Cloud, Naming, even_price, name_flags, total_cost
from .dispersion import fit_distribution
from .distributions import Distribution
from .family import POISSON
from .newton import Solution, first_guess, maximize
from .problem import FamilyProblem

_ROUGH = 2.0  # a Newton step that gains less leaves an error of a few hundredths of that
_FREE_ROUNDS, _MOST_ROUNDS = 12, 40
_FEW_ROWS = 150


@dataclass(frozen=True)
class KeptFit:
    """A fit of the ``blocks`` to the ``kept`` rows, whose ``weights`` are inverse variances.

    ``cost`` covers all rows and the terms. ``capped`` says that more rows disagree with the fit
    than can be flagged.
    """

    kept: Array
    blocks: Array
    solution: Solution
    distribution: Distribution
    weights: Array
    cost: float = math.nan
    capped: bool = False


class RowJudge:
    """Fits one set of terms to subsets of the rows, and judges every row by each fit."""

    def __init__(
        self, problem: FamilyProblem, blocks: Array, remoteness: Array | None = None
    ) -> None:
        self.problem, self.blocks, self.outcome = problem, blocks, problem.outcome
        self.X = problem.columns(blocks)
        self.ridge = problem.ridge[problem.pilot.columns_of(blocks)]
        self.estimated = len(self.X) + self.outcome.absorbed_df
        self.remoteness = problem.remoteness(blocks) if remoteness is None else remoteness
        self.ordinary = self.remoteness <= 1
        self._last_naming: tuple[Array, Array, Naming] | None = None
        self._settled: dict[bytes, KeptFit] = {}

    @cached_property
    def _cloud(self) -> Cloud:
        return Cloud(self.remoteness, self.problem.numeric(self.blocks))

    def _distribution(self, solution: Solution, kept: Array) -> Distribution:
        return fit_distribution(self.outcome, solution.mean, kept, self.estimated, self.ordinary)

    def fit(self, kept: Array, last: KeptFit | None = None, tolerance: float = _ROUGH) -> KeptFit:
        """Fit the coefficients and the distribution in turn, from the ``last`` fit if any."""
        X, outcome = self.X, self.outcome
        if last is None:
            weights = outcome.weights * kept
            start = first_guess(X, outcome, weights, self.ridge)
            solution = maximize(X, outcome, weights, start, self.ridge, tolerance, 12)
            distribution = self._distribution(solution, kept)
            if outcome.binary:
                return KeptFit(kept, self.blocks, solution, distribution, weights)
        else:
            solution, distribution = last.solution, last.distribution
        dispersion = distribution.dispersion(outcome, solution.mean)
        for _ in range(4):
            weights, start = outcome.weights / dispersion * kept, (solution.coef, solution.eta)
            solution = maximize(X, outcome, weights, start, self.ridge, tolerance, 12)
            distribution = self._distribution(solution, kept)
            before, dispersion = dispersion, distribution.dispersion(outcome, solution.mean)
            if outcome.binary or np.max(np.abs(np.log(before / dispersion))) < 0.5:
                break
        return KeptFit(kept, self.blocks, solution, distribution, weights)

    def surprise(self, fit: KeptFit) -> Array:
        """Each row's squared score against the fit without it, whose own error is allowed for."""
        outcome, family, solution = self.outcome, self.outcome.family, fit.solution
        score, curvature = family.derivatives(outcome.y, solution.mean)
        own = fit.weights / np.maximum(outcome.mass, 1.0)
        variances = solution.variances(outcome)
        variances /= np.maximum(1 - own * curvature * variances, 1e-6)
        eta = solution.eta - variances * own * score
        if outcome.binary:
            # The mean of the logistic of a Gaussian (Spiegelhalter and Lauritzen, 1990).
            eta /= np.sqrt(1 + math.pi / 8 * variances)
            return fit.distribution.surprise(outcome, family.mean(eta))
        if not (outcome.levels and family is POISSON):
            return self._tail_scores(fit.distribution, eta, variances)
        # A level with few events may have a far lower effect, but not a far higher one. So move
        # each effect to suit the row, and charge the deviance of the level's other rows.
        effects = solution.effect_variances(outcome)
        share = np.minimum(effects / solution.variances(outcome), 1.0)
        information, mean = 1 / (share * variances), family.mean(eta)
        weights = outcome.size / fit.distribution.dispersion(outcome, mean)
        ratio = (weights * outcome.y + information) / (weights * mean + information)
        charge = 2 * information * (ratio - 1 - np.log(ratio))
        moved = self._tail_scores(fit.distribution, eta + np.log(ratio), variances * (1 - share))
        return moved + charge

    def _tail_scores(self, distribution: Distribution, eta: Array, variances: Array) -> Array:
        """Squared normal scores about a linear predictor that has the given variances."""
        outcome, mean = self.outcome, self.outcome.family.mean(eta)
        if len(eta) <= _FEW_ROWS:
            squares = distribution.surprise(outcome, mean)
        else:
            # A tail is dear to integrate, and that of a small deviance decides nothing.
            squares = outcome.family.deviance(outcome.y, mean) * outcome.size
            squares /= distribution.dispersion(outcome, mean)
            rows = np.flatnonzero(squares > 1)
            squares[rows] = distribution.surprise(outcome.take(rows), mean[rows])
        # On the scale of the linear predictor, a row's own variance is gap ** 2 / squares.
        return squares / (1 + squares * variances / ((outcome.linked - eta) ** 2 + 1e-300))

    def _naming(self, kept: Array, eta: Array) -> Naming:
        last = self._last_naming
        if last is None or last[1] is not eta or not np.array_equal(last[0], kept):
            last = self._last_naming = kept, eta, name_flags(self.outcome, ~kept, eta, self._cloud)
        return last[2]

    def prices(self, kept: Array, eta: Array, hold: bool = False) -> Array:
        """The surprise beyond which each row is flagged, given the flags of the others.

        A label that agrees with the fit is flagged only for the company that it keeps. If such
        flags ``hold``, they count towards the stratum, which then neither collapses nor shrinks.
        """
        total, count = round(self.outcome.total), round(float(self.outcome.mass @ ~kept))
        prices = np.where(kept, *(flag_price(total, max(count - own, 0), 1.0) for own in (0, 1)))
        agreeing = (self.outcome.binary and not hold) & ((eta > 0) == (self.outcome.y > 0))
        naming = self._naming(kept | agreeing, eta)
        prices[naming.stratum] = naming.price
        return prices

    def _too_few(self, kept: Array) -> bool:
        """Whether the flags take half of the rows, a whole class, or half of its ordinary rows."""
        mass, total = self.outcome.mass, self.outcome.total
        if (kept | self.problem.absurd).all():
            return False
        return 2 * (mass @ kept) < total + min(len(self.X), total) or any(
            2 * (mass @ (members & self.ordinary & ~kept)) > mass @ (members & self.ordinary)
            or not (members & kept).any()
            for members in self.outcome.classes
        )

    def priced(self, fit: KeptFit, selected: bool = False) -> KeptFit:
        """Fill in the cost. Until terms are ``selected``, none pays more than it explains."""
        if self._too_few(fit.kept):
            return replace(fit, cost=math.inf)
        pilot, solution = self.problem.pilot, fit.solution
        naming = self._naming(fit.kept, solution.eta)
        prices = self.problem.prices[self.blocks]
        if self.blocks.all() and not selected:
            root = inverse_root(solution.upper)
            wald = solution.coef**2 / (root * root).sum(axis=0)
            prices = np.minimum(prices, np.add.reduceat(wald, pilot.bounds[:-1]))
        rows = total_cost(self.outcome, fit.kept, solution, fit.distribution, naming)
        return replace(fit, cost=rows + float(prices.sum()))

    def settle(
        self, kept: Array, suspects: bool = False, last: KeptFit | None = None, hold: bool = False
    ) -> KeptFit:
        """Refit and judge in turn until the flags stay.

        With ``suspects``, the rows left out at first return only if they agree with the fit.
        """
        absurd = self.problem.absurd
        kept, met = kept & ~absurd, []
        for round_ in range(_MOST_ROUNDS):
            if (key := kept.tobytes() + bytes(hold)) in self._settled:
                last = self._settled[key]
                break
            if last is None or last.kept is not kept:
                last = self.fit(kept, last)
            prices = self.prices(kept, last.solution.eta, hold)
            if suspects and round_ == 0:
                prices[~kept] = even_price(self.outcome)
            wanted = (self.surprise(last) <= prices) & ~absurd
            if key in met or round_ >= _FREE_ROUNDS:
                wanted &= kept  # later rounds only remove, which ends any cycle
            met.append(key)
            if np.array_equal(wanted, kept):
                break
            if self._too_few(wanted):
                last = replace(last, capped=True)
                break
            kept = wanted
        assert last is not None
        last = self.priced(last) if math.isnan(last.cost) else last
        self._settled.update(dict.fromkeys(met, last))
        return last
