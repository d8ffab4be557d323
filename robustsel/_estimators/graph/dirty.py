"""The dirty graphical model (Yang and Lozano, 2017): its objective and solutions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._records import saved_as
from ..._solvers.definite import inverse
from ..._solvers.glasso import (
    ROUGH,
    EdgeBlocks,
    GlassoSolution,
    dirty_graphical_lasso,
    graphical_lasso,
)
from ..._typing import Array
from ...exceptions import DataError
from ...norms import MCP, SCAD
from ..covariance.moments import Moments
from ..structured.dirty import Pair, penalty_rays, scaled_to
from .criterion import SINGULAR, bounded, edge_price, full_rank_factor

CONCAVE = {"mcp": MCP, "scad": SCAD}
TOLERANCE, TUNING_TOLERANCE = 1e-5, 1e-2
_REWEIGHTINGS, _ROUGH_REWEIGHTINGS = 500, 30
# Ratios of the penalties, as powers of the ratio at which the grouped part vanishes.
_MIXTURES = (1.0, 0.75, 0.5, 0.25)

Given = tuple[float | None, float | None]


@saved_as("DirtyGraphOptions")
@dataclass(frozen=True)
class DirtyGraphOptions:
    """``lam`` holds None for a penalty that is tuned, and ``penalty`` is "auto" if it is."""

    lam: Given
    penalty: str
    gamma: float | None
    group_norm: float
    criterion: str
    refit: bool

    @property
    def tuned(self) -> bool:
        return None in self.lam


def _content_order(moments: Moments) -> Array:
    """Sort the columns by how strongly they are correlated, whatever their places and signs."""
    sizes = np.abs(moments.correlation)
    return np.lexsort((sizes.sum(axis=1).round(8), np.einsum("ij,ij->i", sizes, sizes).round(8)))


class DirtyGraph:
    """The objective on one sample.

    A concave fit depends on the order of the sweeps, and so do the ``rough`` solutions of tuning.
    For those, the columns are put in an order of their own, which ``restored`` undoes.
    """

    def __init__(self, moments: Moments, options: DirtyGraphOptions, rough: bool = False) -> None:
        self.places, self.concave, penalty = None, None, options.penalty
        if penalty != "l1":
            shape = CONCAVE[penalty]
            self.concave = shape() if options.gamma is None else shape(options.gamma)
        if rough or self.concave:
            order = _content_order(moments)
            self.places = np.argsort(order)
            moments = replace(moments, scores=None, gaps=None, values=None).of_columns(order)
        self.moments, self.options, self.d = moments, options, moments.p
        # What turns a correlation into an entry of the matrix that is penalised.
        self.sizes = 1.0 if moments.standardize else np.outer(moments.scales, moments.scales)
        labels = moments.groups
        self.blocks, self.top = None, 1.0
        if labels is not None and labels.max() + 1 < self.d:
            self.blocks = EdgeBlocks.between(labels, options.group_norm)
            self.top = float(self.blocks.spans.max() ** (1 - 1 / options.group_norm))

    def rays(self, fall: float, depth: float) -> list[list[Pair]]:
        """For each ratio of the penalties, those to try, from the empty graph downwards.

        The least is ``depth`` times the highest, for columns of one scale.
        """
        lowest = np.log(depth) + np.log(np.min(self.sizes)) - np.log(np.max(self.sizes))
        steps = np.exp(np.arange(0, max(lowest, -100), np.log(fall))).tolist()

        def ray(pair: Pair) -> list[Pair]:
            highest = self.highest(pair)
            return [scaled_to(pair, highest * step) for step in steps]

        given = self.options.lam
        if self.top == 1 and given == (None, None):
            given = (None, math.inf)  # there is no grouped part to tune
        return penalty_rays(given, self.top, _MIXTURES, ray)

    def restored(self, matrix: Array) -> Array:
        return matrix if self.places is None else matrix.take(self.places, 0).take(self.places, 1)

    @cached_property
    def bounded(self) -> tuple[Array, float]:
        correlation, _, ridge = bounded(self.moments.correlation, self.moments.n)
        return correlation, ridge

    @property
    def sample(self) -> tuple[Array, float]:
        """The correlations and their ridge. A penalty that levels off cannot bound the loss."""
        return (self.moments.correlation, 0.0) if self.concave is None else self.bounded

    @cached_property
    def last_entry(self) -> float:
        """The penalty below which no column is kept from its closest partner, if that is clear.

        Until then, worse graphs say little about those to come: in mixed units, the first edges
        are those of the largest columns, however weak.
        """
        sizes, n = np.abs(self.moments.correlation - np.eye(self.d)), self.moments.n
        closest = np.arange(self.d), sizes.argmax(axis=1)
        clear = n * sizes[closest] ** 2 > edge_price(1, self.d, n)
        return float(np.abs(self.moments.matrix[closest][clear]).min(initial=math.inf))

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
        gradient = np.abs(np.triu(self.moments.matrix, 1))
        highest = gradient.max() / cap
        if self.blocks and radii is not None:
            norms = self.blocks.dual_norms(self.blocks.entries(gradient))
            highest = max(highest, (norms / radii).max())
        return float(highest) or 1.0

    def _convex(
        self, caps: float | Array, radii: Array | None, start: GlassoSolution | None, tol: float
    ) -> GlassoSolution:
        """Solve on the correlations, whose conditioning does not depend on units."""
        correlation, start = self.sample[0], start and start.rescaled(1 / self.sizes)
        weights = np.full(correlation.shape, caps / self.sizes)
        if self.blocks is None or radii is None:
            return graphical_lasso(correlation, weights, start, tol).rescaled(self.sizes)
        sizes = self.sizes if isinstance(self.sizes, np.ndarray) else None
        return dirty_graphical_lasso(
            correlation, self.blocks, self.blocks.entries(weights), radii, sizes, start, tol**2
        ).rescaled(self.sizes)

    def _reweighted(
        self, cap: float, radii: Array | None, fit: GlassoSolution, tol: float
    ) -> GlassoSolution:
        """Follow local linear approximations from the convex fit to a stationary point."""
        concave = self.concave
        assert concave is not None
        slopes: tuple[float | Array, Array | None] = cap, radii
        for _ in range(_ROUGH_REWEIGHTINGS if tol > ROUGH else _REWEIGHTINGS):
            grouped = 0.0 if fit.grouped is None else fit.grouped
            before = fit.precision
            if cap < math.inf:
                slopes = concave.derivative(fit.precision - grouped, cap), slopes[1]
            if self.blocks and radii is not None and fit.grouped is not None:
                norms = self.blocks.norms(self.blocks.entries(fit.grouped))
                slopes = slopes[0], concave.derivative(norms, radii)
            fit = self._convex(*slopes, fit, tol)
            roots = np.sqrt(before.diagonal())
            if (
                not fit.converged
                or (np.abs(fit.precision - before) <= tol * roots * roots[:, None]).all()
            ):
                return fit
        return replace(fit, converged=tol > ROUGH)

    def follow(self, pairs: list[Pair], tol: float) -> Iterator[GlassoSolution]:
        """Solve along one ray."""
        convex = None
        for pair in pairs:
            cap, radii = self.thresholds(pair)
            if cap == 0:
                yield self._unpenalised()
                continue
            convex = self._convex(cap, radii, convex, tol)
            yield convex if self.concave is None else self._reweighted(cap, radii, convex, tol)

    def solve(self, pair: Pair, tol: float = TOLERANCE) -> GlassoSolution:
        return next(self.follow([pair], tol))

    def _unpenalised(self) -> GlassoSolution:
        correlation = self.moments.correlation
        if (factor := full_rank_factor(correlation, self.moments.n, SINGULAR)) is None:
            raise DataError(
                f"lam=0 needs a covariance that has an inverse, but this one of {self.d:,} columns "
                f"from {self.moments.n:,} rows is singular. Give a positive lam, or None."
            )
        return GlassoSolution(inverse(factor), correlation, True).rescaled(self.sizes)

    def refit(self, fit: GlassoSolution, tol: float) -> GlassoSolution:
        """The highest likelihood that the fit's graph allows, on the scale of correlations."""
        weights = np.where(fit.precision != 0, 0.0, np.inf)
        return graphical_lasso(self.bounded[0], weights, fit.rescaled(1 / self.sizes), tol)
