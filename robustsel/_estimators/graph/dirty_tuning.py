"""Choose the penalties of the dirty graph by the extended BIC, and trace its path."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from ..._parallel import Workers
from ..._records import saved_as
from ..._solvers.definite import cholesky, log_determinant
from ..._solvers.glasso import GlassoSolution
from ..._typing import Array
from ...exceptions import DataError
from ..structured.dirty import Pair, penalty_rays, scaled_to
from .criterion import count_edges, edge_price, log_choices
from .dirty import DirtyGraph

TOLERANCE = 1e-5
_TUNING_TOLERANCE = 1e-2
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


@saved_as("DirtyGraphFit")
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


def _scored(model: DirtyGraph, pair: Pair, fit: GlassoSolution) -> _Point:
    edges, n = count_edges(fit.precision), model.moments.n
    price = edge_price(edges, model.d, n)
    if model.blocks and fit.grouped is not None:
        # The edges of a whole block are one choice among the blocks.
        whole = model.blocks.norms(model.blocks.entries(fit.grouped)) > 0
        price = edge_price(edges, model.d, n, int(np.count_nonzero(fit.grouped)) // 2)
        price += 2 * log_choices(len(whole), int(whole.sum()))
    # At the optimum the loss is d + logdet(fitted), which is exact long before the precision.
    factor = cholesky(model.refit(fit, _TUNING_TOLERANCE).fitted) if price < math.inf else None
    if factor is None:
        return _Point(pair, edges, -math.inf, math.inf)
    return _Point(pair, edges, n * log_determinant(factor), price)


def _ray(model: DirtyGraph, pair: Pair) -> list[Pair]:
    highest = model.highest(pair)
    lowest = np.log(_DEPTH) + np.log(np.min(model.sizes)) - np.log(np.max(model.sizes))
    return [
        scaled_to(pair, highest * math.exp(step))
        for step in np.arange(0, max(lowest, -100), np.log(_FALL))
    ]


def _last_entry(model: DirtyGraph) -> float:
    """The penalty below which no column is kept from its closest partner, if that is clear.

    Until then, worse graphs say little about those to come: in mixed units, the first edges
    are those of the largest columns, however weak.
    """
    sizes, n = np.abs(model.moments.correlation - np.eye(model.d)), model.moments.n
    closest = np.arange(model.d), sizes.argmax(axis=1)
    clear = n * sizes[closest] ** 2 > edge_price(1, model.d, n)
    return float(np.abs(model.moments.matrix[closest][clear]).min(initial=math.inf))


def _descend(
    model: DirtyGraph, pairs: list[Pair], last_entry: float, workers: Workers
) -> list[_Point]:
    """Score the points of a ray, until a few larger graphs in a row have done worse."""
    points: list[_Point] = []
    best, best_edges, worse, graph = math.inf, 0, 0, None
    for pair, fit in zip(pairs, model.follow(pairs, _TUNING_TOLERANCE), strict=True):
        workers.tick("tuning")
        if graph is not None and np.array_equal(graph, fit.precision != 0):
            point = replace(points[-1], pair=pair)
        else:
            graph, point = fit.precision != 0, _scored(model, pair, fit)
            worse += min(pair) < last_entry
            if point.score < best:
                best, best_edges, worse = point.score, point.edges, 0
        points.append(point)
        patience = _PATIENCE * (1 if point.edges >= 2 * best_edges else 3)
        # A full graph can thin out again, as long as the penalty still holds the fit back.
        full = point.edges == model.d * (model.d - 1) // 2
        if worse >= patience or (
            full and np.vdot(fit.precision, model.moments.matrix) > 0.9 * model.d
        ):
            break
    return points


def _bisect(model: DirtyGraph, points: list[_Point], best: float, workers: Workers) -> None:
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
        points.insert(place, _scored(model, pair, next(model.follow([pair], tol))))
        best = min(best, points[place].score)


def _tune(
    model: DirtyGraph, given: tuple[float | None, float | None], workers: Workers
) -> tuple[Pair, GlassoSolution, Array | None]:
    """Return the best pair, the exact solution there, and the curve of its ray."""
    first, second = given
    if first is not None and second is not None:
        return (first, second), next(model.follow([(first, second)], TOLERANCE)), None
    rough = DirtyGraph(model.moments, model.penalty, rough=True) if model.places is None else model
    if rough.top == 1 and given == (None, None):
        given = (None, math.inf)  # there is no grouped part to tune
    last_entry = _last_entry(rough)
    rays = [
        _descend(rough, pairs, last_entry, workers)
        for pairs in penalty_rays(given, rough.top, _MIXTURES, partial(_ray, rough))
    ]
    for points in rays:
        _bisect(rough, points, min(point.score for ray in rays for point in ray), workers)
    points = min(rays, key=lambda ray: min(point.score for point in ray))
    curve = np.array([(min(point.pair), point.score) for point in points])
    # Of the penalties that give the best graph, the smallest shrinks it least. But at the end
    # of their range, the exact solution can have edges that the rough one lacked.
    least = curve[:, 1].min()
    for point in (point for point in reversed(points) if point.score <= least + _SAME_SCORE):
        fit = next(model.follow([point.pair], TOLERANCE))
        if count_edges(fit.precision) <= point.edges:
            break
    return point.pair, fit, curve if len(points) > 1 else None


def fit_dirty_graph(
    model: DirtyGraph, given: tuple[float | None, float | None], refit: bool, workers: Workers
) -> DirtyGraphFit:
    pair, fit, curve = _tune(model, given, workers)
    final, grouped, ridge = fit, fit.grouped, model.sample[1]
    if refit:
        final, ridge = model.refit(fit, TOLERANCE).rescaled(model.sizes), model.bounded[1]
        grouped = None if grouped is None else np.where(grouped != 0, final.precision, 0.0)
    if cholesky(final.precision) is None:
        raise DataError(
            f"The columns are too nearly collinear for a penalty as small as {min(pair):.3g}. "
            "Raise lam, or leave out columns that others determine."
        )
    return DirtyGraphFit(
        pair, model.penalty, model.restored(final.precision),
        model.restored(fit.precision) if refit else None,
        None if grouped is None else model.restored(grouped), ridge,
        fit.converged and final.converged, curve,
    )  # fmt: skip


def dirty_graph_path(model: DirtyGraph, fit: DirtyGraphFit) -> tuple[Array, Array, list[csr_array]]:
    """The penalties, criteria and precisions from the empty graph to just past this fit."""
    if fit.curve is not None:
        lams = fit.curve[:, 0]
    else:
        highest, chosen = model.highest(fit.lam), min(fit.lam)
        lowest = min(chosen or highest / 100, highest) * _FALL**2
        lams = np.unique(np.append(np.geomspace(lowest, highest, _PATH_POINTS), chosen))[::-1]
    scores, precisions = [], []
    pairs = [scaled_to(fit.lam, lam) for lam in lams]
    for pair, point in zip(pairs, model.follow(pairs, _PATH_TOLERANCE), strict=True):
        precisions.append(csr_array(model.restored(point.precision)))
        if fit.curve is None:
            scores.append(_scored(model, pair, point).score)
    return lams, np.array(scores) if fit.curve is None else fit.curve[:, 1], precisions
