"""The dirty graphical model (Yang and Lozano, 2017): its objective and solutions."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._solvers.definite import cholesky, inverse
from ..._solvers.glasso import EdgeBlocks, GlassoSolution, dirty_graphical_lasso, graphical_lasso
from ..._typing import Array
from ...exceptions import DataError
from ...norms import MCP, SCAD
from ..covariance.moments import Moments
from ..structured.dirty import Pair, scaled_to
from .criterion import bounded

_CONCAVE = {"mcp": MCP(), "scad": SCAD()}
_REWEIGHTINGS = 500


def _content_order(moments: Moments) -> Array:
    """Sort the columns by how strongly they are correlated, whatever their places and signs."""
    sizes = np.abs(moments.correlation)
    return np.lexsort((sizes.sum(axis=1).round(8), np.einsum("ij,ij->i", sizes, sizes).round(8)))


class DirtyGraph:
    """The objective on one sample.

    A concave fit depends on the order of the sweeps, and so do the ``rough`` solutions of tuning.
    For those, the columns are put in an order of their own, which ``restored`` undoes.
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
        self.blocks = EdgeBlocks.between(labels) if grouped and labels is not None else None
        self.top = math.sqrt(self.blocks.spans.max()) if self.blocks else 1.0

    def restored(self, matrix: Array) -> Array:
        return matrix if self.places is None else matrix.take(self.places, 0).take(self.places, 1)

    @cached_property
    def bounded(self) -> tuple[Array, float]:
        correlation, _, ridge = bounded(self.moments.correlation, self.moments.n)
        return correlation, ridge

    @property
    def sample(self) -> tuple[Array, float]:
        """The correlations and their ridge. A penalty that levels off cannot bound the loss."""
        return (self.moments.correlation, 0.0) if self.penalty == "l1" else self.bounded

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
            highest = max(highest, (self.blocks.norms(self.blocks.entries(gradient)) / radii).max())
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

    def follow(self, pairs: list[Pair], tol: float) -> Iterator[GlassoSolution]:
        """Solve along one ray."""
        convex = None
        for pair in pairs:
            cap, radii = self.thresholds(pair)
            if cap == 0:
                yield self._unpenalised()
                continue
            convex = self._convex(cap, radii, convex, tol)
            yield convex if self.penalty == "l1" else self._reweighted(cap, radii, convex, tol)

    def _unpenalised(self) -> GlassoSolution:
        correlation, ridge = self.bounded
        factor = None if ridge else cholesky(correlation)
        if factor is None:
            raise DataError(
                f"lam=0 needs a covariance that has an inverse, but this one of {self.d:,} columns "
                f"from {self.moments.n:,} rows is singular. Give a positive lam, or None."
            )
        return GlassoSolution(inverse(factor), correlation, True).rescaled(self.sizes)

    def refit(self, fit: GlassoSolution, tol: float) -> GlassoSolution:
        """The highest likelihood that the fit's graph allows, on the scale of correlations."""
        weights = np.where(fit.precision != 0, 0.0, np.inf)
        return graphical_lasso(self.bounded[0], weights, fit.rescaled(1 / self.sizes), tol)
