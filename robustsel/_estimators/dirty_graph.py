"""The dirty graphical model (Yang and Lozano, 2017): its penalties and their tuning."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from .._parallel import Workers
from .._solvers.definite import cholesky, inverse, log_determinant
from .._solvers.glasso import Blocks, Solution, dirty_graphical_lasso, graphical_lasso
from .._typing import Array
from ..exceptions import DataError
from ..norms import MCP, SCAD
from .dirty import Pair, scaled_to
from .graph_criterion import bounded, count_edges, edge_price, log_choices
from .sample import Moments

TOLERANCE = 1e-5
_TUNING_TOLERANCE = 1e-2
_CONCAVE = {"mcp": MCP(), "scad": SCAD()}
_REWEIGHTINGS = 500
# Ratios of the penalties, as powers of the ratio at which the grouped part vanishes.
_MIXTURES = (1.0, 0.75, 0.5, 0.25)
_FALL = 0.85
_DEPTH = 1e-6  # of the least penalty over the highest, for columns of one scale
_PATIENCE = 3
_PATH_POINTS = 20
_PATH_TOLERANCE = 1e-4


@dataclass(frozen=True)
class DirtyGraphFit:
    """Matrices are on the scale of the moments' ``matrix``. ``penalized`` is the precision
    before a refit. ``curve`` holds the smaller penalty and the criterion along the chosen ray."""

    lam: Pair
    penalty: str
    precision: Array
    penalized: Array | None
    grouped: Array | None
    ridge: float
    converged: bool
    curve: Array | None


class DirtyGraph:
    """The objective on one sample."""

    def __init__(self, moments: Moments, penalty: str) -> None:
        self.moments, self.penalty, self.d = moments, penalty, moments.p
        # What turns a correlation into an entry of the matrix that is penalised.
        self.sizes = 1.0 if moments.standardize else np.outer(moments.scales, moments.scales)
        labels = moments.groups
        grouped = labels is not None and labels.max() + 1 < self.d
        self.blocks = Blocks.between(labels) if grouped and labels is not None else None
        self.top = math.sqrt(self.blocks.spans.max()) if self.blocks else 1.0

    @cached_property
    def _bounded(self) -> tuple[Array, float]:
        correlation, _, ridge = bounded(self.moments.correlation, self.moments.n)
        return correlation, ridge

    @property
    def _sample(self) -> tuple[Array, float]:
        """The correlations and their ridge. A penalty that levels off cannot bound the loss."""
        return (self.moments.correlation, 0.0) if self.penalty == "l1" else self._bounded

    def thresholds(self, pair: Pair) -> tuple[float, Array | None]:
        """The penalty on entries, and that on each block unless the grouped part is zero.

        As in the regression, a smaller block's ratio is the same power of its own ``top``.
        """
        first, second = pair
        if self.blocks is None or not second or second >= self.top * first * (1 - 1e-12):
            return min(pair), None
        spans = self.blocks.spans
        if second <= first:
            return math.inf, np.full(len(spans), second)
        return first, first * (second / first) ** (np.log(spans) / math.log(spans.max()))

    def highest(self, pair: Pair) -> float:
        """The smaller penalty from which there is no edge, at this pair's ratio."""
        cap, radii = self.thresholds(scaled_to(pair, 1.0))
        pull = np.abs(np.triu(self.moments.matrix, 1))
        highest = pull.max() / cap
        if self.blocks and radii is not None:
            highest = max(highest, (self.blocks.norms(self.blocks.entries(pull)) / radii).max())
        return float(highest) or 1.0

    def _convex(
        self, caps: float | Array, radii: Array | None, start: Solution | None, tol: float
    ) -> Solution:
        """Solve on the correlations, whose conditioning does not depend on units."""
        correlation, start = self._sample[0], start and start.rescaled(1 / self.sizes)
        weights = np.full(correlation.shape, caps / self.sizes)
        if self.blocks is None or radii is None:
            return graphical_lasso(correlation, weights, start, tol).rescaled(self.sizes)
        sizes = self.sizes if isinstance(self.sizes, np.ndarray) else None
        return dirty_graphical_lasso(
            correlation, self.blocks, self.blocks.entries(weights), radii, sizes, start, tol**2
        ).rescaled(self.sizes)

    def _reweighted(self, cap: float, radii: Array | None, fit: Solution, tol: float) -> Solution:
        """Follow local linear approximations from the convex fit to a stationary point."""
        concave = _CONCAVE[self.penalty]
        slopes: tuple[float | Array, Array | None] = cap, radii
        for _ in range(_REWEIGHTINGS):
            grouped = 0.0 if fit.grouped is None else fit.grouped
            before = fit.precision
            if cap < math.inf:
                slopes = concave.derivative(fit.precision - grouped, cap), slopes[1]
            if self.blocks and radii is not None and fit.grouped is not None:
                norms = self.blocks.norms(self.blocks.entries(fit.grouped))
                slopes = slopes[0], concave.derivative(norms, radii)
            fit = self._convex(*slopes, fit, tol)
            roots = np.sqrt(before.diagonal())
            if (np.abs(fit.precision - before) <= tol * roots * roots[:, None]).all():
                return fit
        return replace(fit, converged=False)

    def follow(self, pairs: list[Pair], tol: float) -> Iterator[Solution]:
        """Solve along one ray."""
        convex = None
        for pair in pairs:
            cap, radii = self.thresholds(pair)
            if cap == 0:
                yield self._unpenalised()
                continue
            convex = self._convex(cap, radii, convex, tol)
            yield convex if self.penalty == "l1" else self._reweighted(cap, radii, convex, tol)

    def _unpenalised(self) -> Solution:
        correlation, ridge = self._bounded
        factor = None if ridge else cholesky(correlation)
        if factor is None:
            raise DataError(
                f"lam=0 needs a covariance that has an inverse, but this one of {self.d:,} columns "
                f"from {self.moments.n:,} rows is singular. Give a positive lam, or None."
            )
        return Solution(inverse(factor), correlation, True).rescaled(self.sizes)

    def _refit(self, fit: Solution, tol: float) -> Solution:
        """The highest likelihood that the fit's graph allows, on the scale of correlations."""
        weights = np.where(fit.precision != 0, 0.0, np.inf)
        return graphical_lasso(self._bounded[0], weights, fit.rescaled(1 / self.sizes), tol)

    def criterion(self, fit: Solution) -> float:
        """The extended BIC of the fit's graph."""
        edges, n = count_edges(fit.precision), self.moments.n
        price = edge_price(edges, self.d, n)
        if self.blocks and fit.grouped is not None:
            # The edges of a whole block are one choice among the blocks.
            whole = self.blocks.norms(self.blocks.entries(fit.grouped)) > 0
            price = edge_price(edges, self.d, n, int(np.count_nonzero(fit.grouped)) // 2)
            price += 2 * log_choices(len(whole), int(whole.sum()))
        # At the optimum the loss is d + logdet(fitted), which is exact long before the precision.
        factor = cholesky(self._refit(fit, _TUNING_TOLERANCE).fitted) if price < math.inf else None
        return math.inf if factor is None else n * log_determinant(factor) + price

    def ray(self, pair: Pair) -> list[Pair]:
        highest = self.highest(pair)
        lowest = np.log(_DEPTH) + np.log(np.min(self.sizes)) - np.log(np.max(self.sizes))
        return [
            scaled_to(pair, highest * math.exp(step))
            for step in np.arange(0, max(lowest, -100), np.log(_FALL))
        ]

    def _rays(self, given: tuple[float | None, float | None]) -> list[list[Pair]]:
        first, second = given
        if math.inf in given:
            return [self.ray((math.inf, 1.0) if first else (1.0, math.inf))]
        ratios = [self.top**power for power in _MIXTURES] if self.top > 1 else [1.0]
        if first is not None:
            return [[(first, first * ratio)] for ratio in ratios]
        if second is not None:
            return [[(second / ratio, second)] for ratio in ratios]
        return [self.ray((1.0, ratio if self.top > 1 else math.inf)) for ratio in ratios]

    def _curve(self, pairs: list[Pair], workers: Workers) -> Array:
        """Score the points of a ray, until a few larger graphs in a row have done worse."""
        rows: list[tuple[float, float]] = []
        best, best_edges, worse, graph, score = math.inf, 0, 0, None, math.inf
        for pair, fit in zip(pairs, self.follow(pairs, _TUNING_TOLERANCE), strict=True):
            workers.tick("tuning")
            edges = count_edges(fit.precision)
            if graph is None or not np.array_equal(graph, fit.precision != 0):
                graph, score = fit.precision != 0, self.criterion(fit)
                worse += 1
                if score < best:
                    best, best_edges, worse = score, edges, 0
            rows.append((min(pair), score))
            patience = _PATIENCE * (1 if edges >= 2 * best_edges else 3)
            # A full graph can thin out again, as long as the penalty still holds the fit back.
            full = edges == self.d * (self.d - 1) // 2
            if worse >= patience or (
                full and np.vdot(fit.precision, self.moments.matrix) > 0.9 * self.d
            ):
                break
        return np.array(rows)

    def tune(
        self, given: tuple[float | None, float | None], workers: Workers
    ) -> tuple[Pair, Array | None]:
        first, second = given
        if first is not None and second is not None:
            return (first, second), None
        rays = self._rays(given)
        curves = [self._curve(pairs, workers) for pairs in rays]
        ray = int(np.argmin([curve[:, 1].min() for curve in curves]))
        scores = curves[ray][:, 1]
        # Of the penalties that give the best graph, the smallest shrinks it least.
        pair = rays[ray][np.flatnonzero(scores == scores.min())[-1]]
        return pair, curves[ray] if len(rays[ray]) > 1 else None

    def fit(
        self, given: tuple[float | None, float | None], refit: bool, workers: Workers
    ) -> DirtyGraphFit:
        pair, curve = self.tune(given, workers)
        fit = next(self.follow([pair], TOLERANCE))
        final, grouped, ridge = fit, fit.grouped, self._sample[1]
        if refit:
            final, ridge = self._refit(fit, TOLERANCE).rescaled(self.sizes), self._bounded[1]
            grouped = None if grouped is None else np.where(grouped != 0, final.precision, 0.0)
        if cholesky(final.precision) is None:
            raise DataError(
                f"The columns are too nearly collinear for a penalty as small as {min(pair):.3g}. "
                "Raise lam, or leave out columns that others determine."
            )
        return DirtyGraphFit(
            pair, self.penalty, final.precision, fit.precision if refit else None, grouped, ridge,
            fit.converged and final.converged, curve,
        )  # fmt: skip

    def path(self, fit: DirtyGraphFit) -> tuple[Array, Array, list[csr_array]]:
        """The penalties, criteria and precisions from the empty graph to just past this fit."""
        if fit.curve is not None:
            lams = fit.curve[:, 0]
        else:
            highest, chosen = self.highest(fit.lam), min(fit.lam)
            lowest = min(chosen or highest / 100, highest) * _FALL**2
            lams = np.unique(np.append(np.geomspace(lowest, highest, _PATH_POINTS), chosen))[::-1]
        scores, precisions = [], []
        for point in self.follow([scaled_to(fit.lam, lam) for lam in lams], _PATH_TOLERANCE):
            precisions.append(csr_array(point.precision))
            if fit.curve is None:
                scores.append(self.criterion(point))
        return lams, np.array(scores) if fit.curve is None else fit.curve[:, 1], precisions
