"""Choose the penalties of the dirty graph by the extended BIC of each graph's refit."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..._parallel import Workers
from ..._solvers.definite import cholesky, log_determinant
from ..._solvers.glasso import GlassoSolution
from ..._typing import Array
from ..structured.dirty import Pair, scaled_to
from .criterion import count_edges, edge_price, log_choices, overfit
from .dirty import TUNING_TOLERANCE, DirtyGraph

FALL = 0.85
_DEPTH = 1e-6
_PATIENCE = 3
_FINEST = 0.005  # the least relative step between two graphs that differ by one edge
_FEW_COLUMNS = 50  # up to here, fits are so quick that the search can look between any two graphs
_BISECTIONS = (60, 12)  # for few columns, and for more
_JUMP = 0.1  # with more columns, the growth in edges that is worth a look in between
_SAME_SCORE = 1e-3
_EXACT_TRIALS = 4


@dataclass(frozen=True)
class ScoredGraph:
    """A graph on a ray, with the two terms of its extended BIC."""

    pair: Pair
    edges: int
    deviance: float
    price: float

    @property
    def score(self) -> float:
        return self.deviance + self.price if self.price < math.inf else math.inf


def scored(model: DirtyGraph, pair: Pair, fit: GlassoSolution) -> ScoredGraph:
    edges, n = count_edges(fit.precision), model.moments.n
    price = edge_price(edges, model.d, n)
    if model.blocks and fit.grouped is not None:
        # The edges of a whole block are one choice among the blocks.
        whole = model.blocks.norms(model.blocks.entries(fit.grouped)) > 0
        price = edge_price(edges, model.d, n, int(np.count_nonzero(fit.grouped)) // 2)
        price += 2 * log_choices(len(whole), int(whole.sum()))
    # At the optimum the loss is d + logdet(fitted), which is exact long before the precision.
    factor = cholesky(model.refit(fit, TUNING_TOLERANCE).fitted) if price < math.inf else None
    if factor is None:
        return ScoredGraph(pair=pair, edges=edges, deviance=-math.inf, price=math.inf)
    return ScoredGraph(pair=pair, edges=edges, deviance=n * log_determinant(factor), price=price)


def _descend(model: DirtyGraph, pairs: list[Pair], workers: Workers) -> list[ScoredGraph]:
    """Score the points of a ray, until no larger graph can be expected to do better.

    A larger graph costs more, and beats the full graph's deviance by nothing. It even falls short
    by what the full graph gains from noise. A singular sample gives no such bound.
    """
    d, n, (correlation, ridge) = model.d, model.moments.n, model.bounded
    pairs_of_columns = d * (d - 1) // 2
    saturated, noise = (
        (math.inf, 0.0) if ridge else (n * np.linalg.slogdet(correlation)[1], overfit(d, n))
    )
    points: list[ScoredGraph] = []
    best, best_edges, worse, graph = math.inf, 0, 0, None
    for pair, fit in zip(pairs, model.follow(pairs, TUNING_TOLERANCE), strict=True):
        workers.tick("tuning")
        # Smaller penalties are harder still, and an exact fit there would take minutes.
        if model.concave and points and not fit.converged:
            break
        if graph is not None and np.array_equal(graph, fit.precision != 0):
            point = replace(points[-1], pair=pair)
        else:
            graph, point = fit.precision != 0, scored(model, pair, fit)
            worse += min(pair) < model.last_entry
            if point.score < best:
                best, best_edges, worse = point.score, point.edges, 0
        points.append(point)
        bound = saturated + noise * (1 - point.edges / pairs_of_columns) + point.price
        patience = _PATIENCE * (1 if point.edges >= 2 * best_edges else 3)
        # With many columns the bound is slow to bite, and graphs far too large are slow to fit.
        exhausted = bound >= best or (d > _FEW_COLUMNS and point.edges > 3 * best_edges + d)
        # A full graph can thin out again, as long as the penalty still holds the fit back.
        if (worse >= patience and exhausted) or (
            point.edges == pairs_of_columns
            and np.vdot(fit.precision, model.moments.matrix) > 0.9 * d
        ):
            break
    return points


def _bisect(model: DirtyGraph, points: list[ScoredGraph], best: float, workers: Workers) -> None:
    """Add points between graphs that differ, while a graph there could beat the ``best`` score.

    Such a graph fits no better than the better neighbour, and costs no less than the cheaper.
    """
    many = model.d > _FEW_COLUMNS
    for _ in range(_BISECTIONS[many]):
        bounds = [
            (min(low.deviance, high.deviance) + min(low.price, high.price), place)
            for place, (high, low) in enumerate(pairwise(points), 1)
            if abs(low.edges - high.edges) >= many * max(2, _JUMP * high.edges)
            and abs(low.deviance - high.deviance) > _SAME_SCORE
            and 1 - min(low.pair) / min(high.pair)
            > _FINEST / max(abs(low.edges - high.edges), 1) ** 2
            and high.price < math.inf
        ]
        bound, place = min(bounds, default=(math.inf, 0))
        if bound >= best - _SAME_SCORE:
            return
        workers.tick("tuning")
        high, low = points[place - 1].pair, points[place].pair
        pair = scaled_to(high, math.sqrt(min(high)) * math.sqrt(min(low)))
        # A finer step needs a finer solution to tell its graphs apart.
        tol = TUNING_TOLERANCE * math.log(min(low) / min(high)) / math.log(FALL)
        points.insert(place, scored(model, pair, model.solve(pair, tol)))
        best = min(best, points[place].score)


def tuned_by_ebic(
    model: DirtyGraph, rough: DirtyGraph, workers: Workers
) -> tuple[ScoredGraph, GlassoSolution, Array]:
    """Return the best point, the exact solution there, and the curve of its ray."""
    rays = [_descend(rough, pairs, workers) for pairs in rough.rays(FALL, _DEPTH)]
    for points in rays:
        _bisect(rough, points, min(point.score for ray in rays for point in ray), workers)
    points = min(rays, key=lambda ray: min(point.score for point in ray))
    # The exact solution can have other edges than the rough one, so the leaders are scored again.
    exact: dict[int, GlassoSolution] = {}
    for _ in range(_EXACT_TRIALS):
        if (place := _leader(points, range(len(points)))) in exact:
            break
        exact[place] = model.solve(points[place].pair)
        points[place] = scored(model, points[place].pair, exact[place])
    place = _leader(points, sorted(exact))
    return points[place], exact[place], np.array([(min(p.pair), p.score) for p in points])


def _leader(points: list[ScoredGraph], places: range | list[int]) -> int:
    """Of the penalties that give the best graph, the smallest, which shrinks it least."""
    least = min(points[place].score for place in places)
    return [place for place in places if points[place].score <= least + _SAME_SCORE][-1]
