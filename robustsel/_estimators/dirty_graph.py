"""The dirty graphical model (Yang and Lozano, 2017): its penalties and their tuning."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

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
_JUMP = 0.1  # the growth in edges between two penalties that is worth a look between them
_BISECTIONS = 12
_SAME_SCORE = 1e-3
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


@dataclass(frozen=True)
class _Point:
    """A graph on a ray, with the two terms of its extended BIC."""

    pair: Pair
    edges: int
    deviance: float
    price: float

    @property
    def score(self) -> float:
        return self.deviance + self.price if self.price < math.inf else math.inf


def _content_order(moments: Moments) -> Array:
    """Sort the columns by how strongly they are correlated, whatever their places and signs."""
    sizes = np.abs(moments.correlation)
    return np.lexsort((sizes.sum(axis=1).round(8), np.einsum("ij,ij->i", sizes, sizes).round(8)))


class DirtyGraph:
    """The objective on one sample.

    A concave fit depends on the order of the sweeps, and so do the ``rough`` solutions of tuning.
    For those, the columns are put in an order of their own, which ``fit`` and ``path`` undo.
    """

    def __init__(self, moments: Moments, penalty: str, rough: bool = False) -> None:
        self.places = None
        if rough or penalty != "l1":
            order, groups = _content_order(moments), moments.groups
            self.places = np.argsort(order)
            moments = replace(
                moments, correlation=moments.correlation.take(order, 0).take(order, 1), scores=None,
                scales=moments.scales[order], groups=None if groups is None else groups[order],
            )  # fmt: skip
        self.moments, self.penalty, self.d = moments, penalty, moments.p
        # What turns a correlation into an entry of the matrix that is penalised.
        self.sizes = 1.0 if moments.standardize else np.outer(moments.scales, moments.scales)
        labels = moments.groups
        grouped = labels is not None and labels.max() + 1 < self.d
        self.blocks = Blocks.between(labels) if grouped and labels is not None else None
        self.top = math.sqrt(self.blocks.spans.max()) if self.blocks else 1.0

    def _restored(self, matrix: Array) -> Array:
        return matrix if self.places is None else matrix.take(self.places, 0).take(self.places, 1)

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

    def _scored(self, pair: Pair, fit: Solution) -> _Point:
        edges, n = count_edges(fit.precision), self.moments.n
        price = edge_price(edges, self.d, n)
        if self.blocks and fit.grouped is not None:
            # The edges of a whole block are one choice among the blocks.
            whole = self.blocks.norms(self.blocks.entries(fit.grouped)) > 0
            price = edge_price(edges, self.d, n, int(np.count_nonzero(fit.grouped)) // 2)
            price += 2 * log_choices(len(whole), int(whole.sum()))
        # At the optimum the loss is d + logdet(fitted), which is exact long before the precision.
        factor = cholesky(self._refit(fit, _TUNING_TOLERANCE).fitted) if price < math.inf else None
        if factor is None:
            return _Point(pair, edges, -math.inf, math.inf)
        return _Point(pair, edges, n * log_determinant(factor), price)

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

    @cached_property
    def _last_entry(self) -> float:
        """The penalty below which no column is kept from its closest partner, if that is clear.

        Until then, worse graphs say little about those to come: in mixed units, the first edges
        are those of the largest columns, however weak.
        """
        sizes, n = np.abs(self.moments.correlation - np.eye(self.d)), self.moments.n
        closest = np.arange(self.d), sizes.argmax(axis=1)
        clear = n * sizes[closest] ** 2 > edge_price(1, self.d, n)
        return float(np.abs(self.moments.matrix[closest][clear]).min(initial=math.inf))

    def _descend(self, pairs: list[Pair], workers: Workers) -> list[_Point]:
        """Score the points of a ray, until a few larger graphs in a row have done worse."""
        points: list[_Point] = []
        best, best_edges, worse, graph = math.inf, 0, 0, None
        for pair, fit in zip(pairs, self.follow(pairs, _TUNING_TOLERANCE), strict=True):
            workers.tick("tuning")
            if graph is not None and np.array_equal(graph, fit.precision != 0):
                point = replace(points[-1], pair=pair)
            else:
                graph, point = fit.precision != 0, self._scored(pair, fit)
                worse += min(pair) < self._last_entry
                if point.score < best:
                    best, best_edges, worse = point.score, point.edges, 0
            points.append(point)
            patience = _PATIENCE * (1 if point.edges >= 2 * best_edges else 3)
            # A full graph can thin out again, as long as the penalty still holds the fit back.
            full = point.edges == self.d * (self.d - 1) // 2
            if worse >= patience or (
                full and np.vdot(fit.precision, self.moments.matrix) > 0.9 * self.d
            ):
                break
        return points

    def _bisect(self, points: list[_Point], best: float, workers: Workers) -> None:
        """Add points where the edges jump, while a graph in between could beat the ``best`` score.

        Such a graph fits no better than the larger neighbour, and costs more than the smaller.
        """
        for _ in range(_BISECTIONS):
            hopes = [
                (low.deviance + high.price, place)
                for place, (high, low) in enumerate(pairwise(points), 1)
                if low.edges - high.edges > max(1, _JUMP * high.edges) and high.price < math.inf
            ]
            hope, place = min(hopes, default=(math.inf, 0))
            if hope >= best:
                return
            workers.tick("tuning")
            high, low = points[place - 1].pair, points[place].pair
            pair = scaled_to(high, math.sqrt(min(high)) * math.sqrt(min(low)))
            # A finer step needs a finer solution to tell its graphs apart.
            tol = _TUNING_TOLERANCE * math.log(min(low) / min(high)) / math.log(_FALL)
            points.insert(place, self._scored(pair, next(self.follow([pair], tol))))
            best = min(best, points[place].score)

    def tune(
        self, given: tuple[float | None, float | None], workers: Workers
    ) -> tuple[Pair, Solution, Array | None]:
        """Return the best pair, the exact solution there, and the curve of its ray."""
        first, second = given
        if first is not None and second is not None:
            return (first, second), next(self.follow([(first, second)], TOLERANCE)), None
        rough = DirtyGraph(self.moments, self.penalty, rough=True) if self.places is None else self
        rays = [rough._descend(pairs, workers) for pairs in rough._rays(given)]
        for points in rays:
            rough._bisect(points, min(point.score for ray in rays for point in ray), workers)
        points = min(rays, key=lambda ray: min(point.score for point in ray))
        curve = np.array([(min(point.pair), point.score) for point in points])
        # Of the penalties that give the best graph, the smallest shrinks it least. But at the end
        # of their range, the exact solution can have edges that the rough one lacked.
        least = curve[:, 1].min()
        for point in (point for point in reversed(points) if point.score <= least + _SAME_SCORE):
            fit = next(self.follow([point.pair], TOLERANCE))
            if count_edges(fit.precision) <= point.edges:
                break
        return point.pair, fit, curve if len(points) > 1 else None

    def fit(
        self, given: tuple[float | None, float | None], refit: bool, workers: Workers
    ) -> DirtyGraphFit:
        pair, fit, curve = self.tune(given, workers)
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
            pair, self.penalty, self._restored(final.precision),
            self._restored(fit.precision) if refit else None,
            None if grouped is None else self._restored(grouped), ridge,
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
        pairs = [scaled_to(fit.lam, lam) for lam in lams]
        for pair, point in zip(pairs, self.follow(pairs, _PATH_TOLERANCE), strict=True):
            precisions.append(csr_array(self._restored(point.precision)))
            if fit.curve is None:
                scores.append(self._scored(pair, point).score)
        return lams, np.array(scores) if fit.curve is None else fit.curve[:, 1], precisions
