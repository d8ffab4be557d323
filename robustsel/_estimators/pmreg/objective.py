"""The pmreg objective for one start: its weights, its solutions and their scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._kernels.judge import flag_price
from ..._kernels.linear import cholesky, inverse_root, residuals, solve
from ..._solvers.huber import HuberLasso
from ..._typing import Array
from ..outliers.partition import Partition, fixed_partition
from ..regression.problem import Problem
from ..regression.refit import least_squares

_RESERVE_TERMS = 50
NO_SHIFTS = 1e250  # a penalty at which no row is flagged
# At its own penalties, the start's choices are this far from changing.
_MARGIN = 1.5


def _variance(problem: Problem, start: Partition) -> float:
    return max(start.rss / max(start.df, 1), problem.rounding**2)


def natural_penalties(problem: Problem, start: Partition) -> tuple[float, float]:
    """The adaptive ``lam`` and the ``mu`` at which the fit has the start's terms and flags.

    An adaptive penalty of ``2 * variance * t ** 2`` drops a term with that t statistic, so this one
    hardly shrinks a selected term.
    """
    variance, flagged = _variance(problem, start), problem.n - int(np.count_nonzero(start.kept))
    price = flag_price(problem.n, flagged, 1.0)
    return variance * problem.unit**2, 2 * max(variance, problem.floor**2) * problem.unit**2 * price


@dataclass(frozen=True)
class Point:
    """The penalised fit at one pair of penalties, which are in the user's units."""

    lam: float
    mu: float
    coef: Array
    kept: Array
    blocks: Array
    rss: float
    converged: bool


@dataclass(frozen=True)
class Refit:
    """Least squares on a point's terms and kept rows. ``weakest`` is the least evidence for any
    selected term, relative to its price."""

    coef: Array
    score: float
    weakest: float


class ShiftModel:
    """Solves pmreg at any penalties, each time from the last solution.

    With ``guard``, a row that the start rejects has its shift made cheaper by the influence that
    all rejected rows could have on it, so that they cannot drag the fit back through themselves.
    If the start has selected terms, the guard also weights the rows so that the natural ``mu``
    gives the start's flags. :meth:`anchor_terms` does the same for ``lam`` and the terms.
    """

    def __init__(
        self, problem: Problem, start: Partition, adaptive: bool, guard: bool, l1_ratio: float = 1.0
    ) -> None:
        self.problem, self.start, self.adaptive, self.l1_ratio = problem, start, adaptive, l1_ratio
        self.variance = _variance(problem, start)
        self.flag_variance = max(self.variance, problem.floor**2)
        self.rejected = problem.n - int(np.count_nonzero(start.kept))
        self.prices = problem.prices if start.prices is None else start.prices
        self.weights = self._adaptive_weights() if adaptive else problem.penalty
        self.priced = (problem.penalty > 0) & np.isfinite(self.weights)
        self.distances = np.abs(start.resid)
        self.distances[start.kept & (self.distances <= problem.rounding)] = 0.0
        if guard:
            typical = max(problem.n - self.rejected - start.df, 1) / max(start.df, 1)
            self.distances[~start.kept] *= 1 + self.rejected * typical * start.leverage[~start.kept]
        self.mu_unit = 2 * self.flag_variance * problem.unit**2
        # About where a term whose t statistic is 1 leaves the model.
        if adaptive:
            self.lam_unit = 2 * self.variance * problem.unit**2
        else:
            self.lam_unit = 2 * np.sqrt(self.variance * problem.n) / (problem.penalty.max() or 1.0)
        self.ridge = (
            ((problem.penalty > 0) / problem.unit**2).repeat(problem.sizes)
            if adaptive
            else problem.ridge
        )
        self.natural_lam, self.natural_mu = natural_penalties(problem, start)
        self.terms_anchored = False
        self.rows_anchored = guard and start.selected is not None
        if self.rows_anchored:
            self._anchor_rows()
        self.solver = HuberLasso(problem.data, problem.bounds, start.coef)
        self._thresholds: tuple[float, Array] = (np.nan, np.empty(0))
        self._last_refit: tuple[Point, Refit] | None = None

    def _adaptive_weights(self) -> Array:
        problem, start = self.problem, self.start
        sizes = problem.sizes
        norms = problem.block_norms(start.coef)
        if not start.blocks.all():
            # The best of the terms that the start dropped get the size they would have if added.
            X = problem.data[:-1]
            lengths = problem.block_squares @ start.kept.astype(float) / sizes
            gradient = problem.block_norms(X @ (start.resid * start.kept)) * ~start.blocks
            count = min(_RESERVE_TERMS, problem.n // 4)
            reserve = np.argsort(-(gradient**2) / (lengths + 1e-300) / sizes)[:count]
            norms[reserve] += gradient[reserve] / (lengths[reserve] + 1e-300)
        with np.errstate(divide="ignore"):
            return np.where(problem.penalty > 0, sizes / norms / problem.unit**2, 0.0)

    @cached_property
    def _selected_fit(self) -> Partition:
        return fixed_partition(self.problem, self.start.kept, self.start.selected)

    def _anchor_rows(self) -> None:
        """A row is flagged when its residual times its distance exceeds half of ``mu``."""
        kept, sizes = self.start.kept, np.abs(self._selected_fit.resid) + 1e-300
        neutral = 0.5 * self.natural_mu / self.problem.unit**2 / sizes
        # Squashing, unlike clipping, keeps the order in which rows are flagged as mu falls.
        squashed = np.tanh(_MARGIN * self.distances / neutral) * neutral / _MARGIN
        self.distances = np.where(kept, squashed, np.maximum(self.distances, _MARGIN * neutral))

    def anchor_terms(self) -> "ShiftModel":
        """Take the adaptive weights from the selected model, and raise the others as needed."""
        problem, selected = self.problem, self.start.selected
        self.terms_anchored = self.rows_anchored and self.adaptive and self.l1_ratio == 1
        if self.terms_anchored:
            assert selected is not None
            others, norms = self.weights, problem.block_norms(self._selected_fit.coef)
            own = (
                (problem.penalty > 0) * problem.sizes / (norms + problem.rounding) / problem.unit**2
            )
            self.weights = np.where(selected, own, np.inf)
            self.solve(self.natural_lam, self.natural_mu)
            gradient = problem.block_norms(problem.data[:-1] @ self.solver.clipped)
            entering = 2 * _MARGIN * gradient / self.natural_lam
            self.weights = np.where(selected, own, np.maximum(others, entering))
            self.priced = (problem.penalty > 0) & np.isfinite(self.weights)
        return self

    def thresholds(self, mu: float) -> Array:
        if mu != self._thresholds[0]:
            with np.errstate(divide="ignore", over="ignore"):
                self._thresholds = mu, 0.5 * mu / self.problem.unit**2 / self.distances
        return self._thresholds[1]

    def solve(self, lam: float, mu: float) -> Point:
        solver = self.solver
        weights = self.l1_ratio * lam * np.minimum(self.weights, 1e200)
        weights[self.weights == np.inf] = np.inf if self.l1_ratio else 0.0
        ridge = (1 - self.l1_ratio) * lam * self.ridge
        converged = solver.solve(weights, self.thresholds(mu), ridge)
        blocks = (self.problem.block_norms(solver.coef) > 0) | (self.problem.penalty == 0)
        rss = float(solver.clipped @ solver.clipped)
        return Point(lam, mu, solver.coef.copy(), solver.inside.copy(), blocks, rss, converged)

    def highest_lam(self, mu: float) -> float:
        """The smallest penalty that drops every term."""
        problem = self.problem
        if not self.priced.any():
            return self.lam_unit
        free = problem.columns_of(problem.penalty == 0)
        null = HuberLasso(
            problem.data, problem.bounds, least_squares(problem, free, self.start.kept)[0]
        )
        null.solve(np.where(problem.penalty == 0, 0.0, np.inf), self.thresholds(mu))
        gradient = problem.block_norms(problem.data[:-1] @ null.clipped)
        return max(
            self.lam_unit, 2.0001 * float(np.max(gradient[self.priced] / self.weights[self.priced]))
        )

    def lam_grid(self, mu: float, count: int) -> Array:
        """Falling lasso penalties, from an empty model to a nearly unpenalised one."""
        crowded = not self.adaptive and not self.start.blocks.all()
        return np.geomspace(self.highest_lam(mu), (0.5 if crowded else 0.05) * self.lam_unit, count)

    def refit(self, point: Point) -> Refit:
        """Refit and score the point that was solved last.

        The score is the kept rows' sum of squares in units of the start's variance, plus the
        price of each flagged row and of each selected term.
        """
        if self._last_refit is not None:
            last, refit = self._last_refit
            if np.array_equal(last.blocks, point.blocks) and np.array_equal(last.kept, point.kept):
                return refit
        problem, solver = self.problem, self.solver
        blocks = problem.with_margins(point.blocks)
        columns = problem.columns_of(blocks)
        if (blocks > solver.blocks).any():
            coef, root = least_squares(problem, columns, point.kept)
        else:
            places = solver.columns.searchsorted(columns)
            upper = cholesky(solver.gram.take(places, 0).take(places, 1), len(places))
            coef, root = np.zeros(problem.size), inverse_root(upper)
            coef[columns] = solve(upper, solver.gram[-1, places])
        resid = np.empty(problem.n)
        residuals(problem.data, coef, resid)
        resid *= point.kept
        row_prices = flag_price(problem.n, self.rejected, 1.0) * np.count_nonzero(~point.kept)
        score = (resid @ resid + self.flag_variance * row_prices) / self.variance
        evidence = np.zeros(problem.size)
        evidence[columns] = coef[columns] ** 2 / (root * root).sum(axis=0) / self.variance
        selected = blocks & self.priced
        ratios = (
            np.maximum.reduceat(evidence, problem.bounds[:-1])[selected] / self.prices[selected]
        )
        refit = Refit(
            coef, float(score + self.prices[blocks].sum()), float(ratios.min(initial=np.inf))
        )
        self._last_refit = point, refit
        return refit

    def published_ebic(self, point: Point) -> float:
        """The paper's criterion, on the penalised fit."""
        n, slopes = self.problem.n, self.problem.size - self.problem.basis.intercept
        k = (
            np.count_nonzero(point.coef[self.problem.basis.intercept :])
            + n
            - np.count_nonzero(point.kept)
        )
        rss = max(point.rss, n * self.problem.rounding**2)
        return n * np.log(rss / n) + k * (np.log(n) + np.log(n + slopes)) if k <= n / 2 else np.inf
