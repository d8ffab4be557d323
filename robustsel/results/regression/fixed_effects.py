"""The part of a regression's result that presents its absorbed fixed effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Design, Spec
from ..._design.absorbed import Absorbed
from ..._estimators.absorbed.covariance import within_covariance
from ..._estimators.absorbed.effects import Projection, connected_sets, project
from ..._estimators.absorbed.panel import count_effects
from ..._estimators.absorbed.spread import relative_spreads
from ..._estimators.inference.sampling import Sampling
from ..._estimators.inference.sandwich import Covariance
from ..._estimators.regression.refit import RobustFit
from ..._estimators.shared.scaling import robust_location_scale
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import DataError
from ..summary import number, one_line

NO_EFFECTS = "Name the factors to absorb after a bar, as in 'y ~ x | unit + year'."


@saved_as("FixedEffects")
@dataclass(frozen=True)
class FixedEffects:
    """The effect of each level of each factor, which is all that prediction needs.

    ``apart`` lists each two factors whose levels form several connected sets: their numbers, and
    then the set of each level of either.
    """

    factors: tuple[Absorbed, ...]
    values: tuple[Array, ...]
    apart: tuple[tuple[int, int, Array, Array], ...]

    def series(self) -> dict[str, pd.Series]:
        return {
            factor.name: pd.Series(values, factor.levels, name="effect", copy=True)
            for factor, values in zip(self.factors, self.values, strict=True)
        }

    def new_codes(self, frame: pd.DataFrame, spec: Spec) -> list[Array]:
        codes = [factor.new_codes(frame, spec) for factor in self.factors]
        for a, b, own, other in self.apart:
            crossing = (own[codes[a]] != other[codes[b]]) & (codes[a] >= 0) & (codes[b] >= 0)
            if crossing.any():
                one, two = (
                    f"{self.factors[k].name} = {self.factors[k].levels[codes[k][crossing][0]]}"
                    for k in (a, b)
                )
                raise DataError(
                    f"The fit cannot predict for {one} with {two}. No chain of its rows connects "
                    "these two levels, so the sum of their effects is unknown."
                )
        return codes

    def total(self, codes: Sequence[Array]) -> Array:
        """Each row's sum of effects; NaN for a gap."""
        parts = zip(self.values, codes, strict=True)
        return np.sum([np.append(values, np.nan)[rows] for values, rows in parts], axis=0)

    def only(self, levels: Sequence[Array]) -> "FixedEffects":
        """Keep the marked levels of each factor."""
        return FixedEffects(
            factors=tuple(f.only(own) for f, own in zip(self.factors, levels, strict=True)),
            values=tuple(v[own] for v, own in zip(self.values, levels, strict=True)),
            apart=tuple((a, b, s[levels[a]], t[levels[b]]) for a, b, s, t in self.apart),
        )


@dataclass(frozen=True, repr=False, eq=False)
class SpreadByLevel:
    """The relative ``spreads`` of the errors in the levels of a ``factor`` with these ``codes``."""

    factor: Absorbed
    codes: Array
    spreads: Array

    def of_new(self, newdata: Any, spec: Spec) -> Array:
        return np.append(self.spreads, np.nan)[self.factor.new_codes(newdata, spec)]


def spread_by_level(design: Design, resid: Array, kept: Array) -> SpreadByLevel | None:
    """Find the largest absorbed factor whose levels differ in spread, if any does."""
    for factor, codes in sorted(design.absorbed, key=lambda each: -len(each[0].cells)):
        if (spreads := relative_spreads(resid, kept, codes)) is not None:
            return SpreadByLevel(factor, codes, spreads)
    return None


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Within:
    """A fit's view within the levels, under its final ``weights`` and on its ``kept`` rows.

    ``remainder`` is what the terms leave of the response, which the effects and the errors share.
    """

    design: Design
    kept: Array
    active: Array
    weights: Array | None
    remainder: Array

    @property
    def codes(self) -> list[Array]:
        return [codes for _, codes in self.design.absorbed]

    def _project(self, columns: Array) -> Projection:
        return project(columns, self.codes, self.weights, self.kept)

    @cached_property
    def effects(self) -> FixedEffects:
        apart = []
        for (a, one), (b, other) in combinations(enumerate(self.codes), 2):
            own, others = connected_sets(one, other, self.kept)
            if own.any() or others.any():
                apart.append((a, b, own, others))
        return FixedEffects(
            factors=tuple(factor for factor, _ in self.design.absorbed),
            values=tuple(own[0] for own in self._project(self.remainder[None]).effects),
            apart=tuple(apart),
        )

    @property
    def fixed_effects(self) -> dict[str, pd.Series]:
        """A Series of effects for each absorbed factor, by its name.

        The first factor carries the constant, and each other is 0 in its first level.
        """
        return self.effects.series()

    def shared_effects(self) -> FixedEffects:
        """The effects without those of singletons, each of which describes one row."""
        return self.effects.only([np.bincount(codes) > 1 for codes in self.codes])

    @cached_property
    def _columns(self) -> Projection:
        return self._project(self.design.X.T[self.active])

    def covariance(self, resid: Array, sampling: Sampling, fit: RobustFit) -> Covariance:
        return within_covariance(
            self._columns.within.T,
            resid,
            self.weights,
            self.codes,
            sampling,
            self.kept,
            variance=fit.scale**2,
            df_resid=fit.df_resid,
            trimming=fit.trimming,
        )

    def mean_variances(self, X: Array, newdata: Any, covariance: Covariance, scale: float) -> Array:
        """The variances of predictions: from the slopes, and from the levels' few rows."""
        codes = self.codes
        if newdata is not None:
            codes = self.effects.new_codes(newdata, self.design.spec)
        centered = X[:, self.active] - self._columns.fitted(codes).T
        variances = covariance.variances(centered) + scale**2 * self._columns.variances(codes)
        return np.where(np.min(codes, axis=0) < 0, np.nan, variances)

    @cached_property
    def demeaned(self) -> Design:
        """The design with its continuous columns demeaned, in which leverage is measured."""
        X, spec = self.design.X, self.design.spec
        continuous = ~robust_location_scale(X.T)[2]
        for term, start in zip(spec.terms, spec.bounds.tolist(), strict=False):
            continuous[start] &= not self.design.factors_in(term)
        columns = X.T.copy()
        columns[continuous] = self._project(columns[continuous]).within
        return replace(self.design, X=columns.T)

    def _rsquared(self, resid: Array) -> float:
        within = self._project(self.design.target[None]).within[0][self.kept]
        if not (unit := np.abs(within).max()):
            return np.nan
        weights = None if self.weights is None else self.weights[self.kept]
        left = np.average((resid[self.kept] / unit) ** 2, weights=weights)
        return float(1 - left / np.average((within / unit) ** 2, weights=weights))

    @property
    def count(self) -> int:
        """The number of effects that the kept rows estimate."""
        return count_effects([codes[self.kept] for codes in self.codes])

    def facts(self, resid: Array) -> list[tuple[str, str]]:
        sizes = (f"{factor.name} ({len(factor.cells):,})" for factor, _ in self.design.absorbed)
        within = number(self._rsquared(resid)) or "undefined"
        return [("Fixed effects", f"{one_line(', '.join(sizes), 300)}; within R-squared {within}")]
