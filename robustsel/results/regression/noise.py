"""The part of a regression's result that presents the errors of its good rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Design
from ..._design.syntax import label
from ..._estimators.outliers.distribution import ErrorDistribution, Shape, fit_distribution
from ..._estimators.regression.refit import RobustFit
from ..._typing import Array
from ...exceptions import DataError, FormulaError, listing
from ..base import per_row
from ..summary import one_line
from .fixed_effects import SpreadByLevel, spread_by_level
from .predictors import numeric_terms

FITTED = "the fitted value"
_SKEWED, _HEAVY_TAILED = 0.3, 4.0  # the skewness and the kurtosis that are worth a word
_MOST_CANDIDATES = 200


@dataclass(frozen=True, repr=False, eq=False)
class Noise:
    """What a fit assumed of the errors of the good rows.

    Attributes
    ----------
    scale : Series
        The standard deviation of each input row's error.
    follows : list of str
        What that spread follows: terms, or "the fitted value". Empty if it is constant.
    skew : float
        The skewness of the errors over their spread; 0 if they are symmetric.
    description : str
        All this in words, as in the summary.
    """

    scale: pd.Series
    follows: list[str]
    skew: float
    description: str

    def __repr__(self) -> str:
        return f"<Noise: {self.description}>"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Errors:
    """The errors behind ``resid``. ``scale`` is their overall standard deviation at weight 1.

    The spread may follow the terms of the ``offered`` columns.
    """

    design: Design
    fit: RobustFit
    active: Array
    offered: Array
    fitted: Array
    resid: Array
    scale: float

    @cached_property
    def _terms(self) -> tuple[list[int], list[int]]:
        """The numeric terms and the factors that the spread may follow."""
        design, spec = self.design, self.design.spec
        offered = self.offered if len(spec.terms) <= _MOST_CANDIDATES else self.active
        factors = [
            number
            for number, term in enumerate(spec.terms)
            if len(term) == 1 and label(term[0]) in design.factors
        ]
        numeric, factors = (
            [t for t in terms if offered[spec.bounds[t] : spec.bounds[t + 1]].any()]
            for terms in (numeric_terms(design), factors)
        )
        return numeric, factors

    def _factor(self, group: int) -> tuple[tuple[Any, ...], Array]:
        return self.design.factors[label(self.design.spec.terms[self._terms[1][group]][0])]

    def _numbers(self, X: Array, fitted: Array) -> Array:
        return np.vstack([fitted, X.T[self.design.spec.bounds[self._terms[0]]]])

    @cached_property
    def _roots(self) -> Array | float:
        return 1.0 if self.design.weights is None else np.sqrt(self.design.weights)

    @cached_property
    def _by_level(self) -> SpreadByLevel | None:
        if self.fit.gaussian or not (self.design.absorbed and self.scale > 0):
            return None
        return spread_by_level(self.design, self.resid * self._roots, ~self.fit.flagged)

    @property
    def _level_spreads(self) -> Array | float:
        return 1.0 if self._by_level is None else self._by_level.spreads[self._by_level.codes]

    @cached_property
    def _distribution(self) -> ErrorDistribution | None:
        if self.fit.gaussian or not self.scale > 0:
            return None
        kept, groups = ~self.fit.flagged, range(len(self._terms[1]))
        return fit_distribution(
            (self.resid * self._roots / self._level_spreads)[kept] / np.sqrt(self.fit.trimming),
            self._numbers(self.design.X, self.fitted).compress(kept, axis=1),
            [self._factor(group)[1][kept] for group in groups],
            min(self.fit.df_resid, int(kept.sum())),
            self.fit.ties.floor,
        )

    @property
    def shape(self) -> Shape | None:
        return None if self._distribution is None else self._distribution.shape

    def interval_df(self, df: float) -> float:
        """A spread that is fitted with further parameters rests on fewer rows at any one point."""
        found = self._distribution
        return df if found is None else max(df / (1 + 2 * found.parameters), min(df, 4.0))

    def _spreads(self, X: Array, fitted: Array) -> Array:
        """The spread at weight 1 of rows with this design; NaN where a needed value is missing."""
        if (found := self._distribution) is None:
            return np.full(len(X), self.scale)
        members, bounds = {}, self.design.spec.bounds
        for group, level in found.levels:
            # A level is known by its row of the design, whatever the contrasts.
            term = self._terms[1][group]
            own, row = slice(*bounds[term : term + 2]), np.argmax(self._factor(group)[1] == level)
            distance = np.abs(X[:, own] - self.design.X[row, own]).max(axis=1)
            members[group, level] = (distance == 0) + 0 * distance
        return found.spreads(self._numbers(X, fitted), members)

    @cached_property
    def _own_spreads(self) -> Array:
        return self._spreads(self.design.X, self.fitted) * self._level_spreads

    @property
    def _to_sd(self) -> float:
        return 1.0 if self.shape is None else self.shape.root_mean_square

    @property
    def standard_deviations(self) -> Array:
        """Of the used rows, at weight 1."""
        return self._own_spreads * self._to_sd

    def new_standard_deviations(self, newdata: Any, fitted: Array) -> Array:
        """At weight 1."""
        found, levels = self._new_within_levels(newdata, fitted), self._by_level
        return found if levels is None else found * levels.of_new(newdata, self.design.spec)

    def _new_within_levels(self, newdata: Any, fitted: Array) -> Array:
        """At weight 1. Where a dropped term is missing, the spread is fitted again without it."""
        if self._distribution is None:
            return np.full(len(fitted), self.scale)
        spec, needed = self.design.spec, self.active.copy()
        for term in self._followed_terms:
            needed[spec.bounds[term] : spec.bounds[term + 1]] = True
        try:
            found = self._spreads(spec.new_rows(newdata, needed)[0], fitted) * self._to_sd
        except (FormulaError, DataError):
            found = np.full(len(fitted), np.nan)
        if np.isnan(found).any() and (needed & ~self.active).any():
            lean = replace(self, offered=self.active)._new_within_levels(newdata, fitted)
            found = np.where(np.isnan(found), lean, found)
        return found

    @property
    def std_resid(self) -> Array:
        """Residuals as normal scores."""
        with np.errstate(over="ignore"):
            ratios = self.resid * self._roots / self._own_spreads
        return ratios if self.shape is None else self.shape.normal_scores(ratios)

    @property
    def _followed_terms(self) -> list[int]:
        found, (numeric, factors) = self._distribution, self._terms
        if found is None:
            return []
        terms = [numeric[k - 1] for k in found.numbers if k] + [factors[g] for g, _ in found.levels]
        return list(dict.fromkeys(terms))

    def _spread_phrases(self, found: ErrorDistribution) -> list[str]:
        names, (numeric, factors) = self.design.spec.term_names, self._terms
        kinds: dict[str, list[str]] = {}
        for k in found.numbers:
            slope, bend = found.slopes[:, k]
            if abs(slope) >= abs(bend):
                kind = "grows with" if slope > 0 else "falls with"
            else:
                kind = "is larger at both ends of" if bend > 0 else "is smaller at both ends of"
            kinds.setdefault(kind, []).append(one_line(names[numeric[k - 1]]) if k else FITTED)
        for (group, level), value in found.levels.items():
            levels, name = self._factor(group)[0], one_line(names[factors[group]])
            if len(levels) == 2 and value < 0:
                level, value = 1 - level, -value
            kind = "is larger where" if value > 0 else "is smaller where"
            kinds.setdefault(kind, []).append(f"{name} = {one_line(levels[level])}")
        return [f"{kind} {listing(which, 6)}" for kind, which in kinds.items()]

    @property
    def _skew(self) -> float:
        return 0.0 if self.shape is None else self.shape.standardised_moment(3)

    @property
    def description(self) -> str:
        found, levels = self._distribution, self._by_level
        if found is None and levels is None:
            return "normal, with one variance"
        phrases = [f"differs by {one_line(levels.factor.name)}"] if levels else []
        spread = " and ".join(phrases + (self._spread_phrases(found) if found else []))
        if abs(self._skew) > _SKEWED:
            shape = f"skewed to the {'right' if self._skew > 0 else 'left'}"
        elif self.shape is not None and self.shape.standardised_moment(4) > _HEAVY_TAILED:
            shape = "heavy tails"
        else:
            shape = "about normal"
        return f"{f'spread {spread}' if spread else 'constant spread'}; {shape}"

    @property
    def noise(self) -> Noise:
        """What was assumed of the good rows' errors: their spread in each row, and their skew."""
        design, found = self.design, self._distribution
        follows = [FITTED] * (found is not None and 0 in found.numbers)
        follows += [self._by_level.factor.name] if self._by_level else []
        return Noise(
            scale=per_row(
                self.standard_deviations / self._roots, design.used, design.index, "scale"
            ),
            follows=follows + [design.spec.term_names[term] for term in self._followed_terms],
            skew=self._skew,
            description=self.description,
        )
