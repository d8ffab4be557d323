"""The response of a generalised linear model, with all that belongs to each of its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._typing import Array
from ..absorbed.demeaning import Absorber
from ..absorbed.panel import count_effects
from ..regression.ties import find_ties
from .family import BINOMIAL, GAMMA, Family


@dataclass(frozen=True)
class Outcome:
    """``y`` is on the scale of the mean, and is an average over ``size`` units: the trials of a
    proportion, the exposure of a rate, or the relative precision of a positive amount. ``mass`` is
    the number of rows that each row stands for. ``levels`` holds the codes of absorbed factors.
    ``survey`` weights count only in the final fit.
    """

    family: Family
    y: Array
    offset: Array
    size: Array
    mass: Array
    levels: tuple[Array, ...] = ()
    survey: Array | None = None

    def take(self, rows: Array) -> "Outcome":
        return Outcome(
            family=self.family,
            y=self.y[rows],
            offset=self.offset[rows],
            size=self.size[rows],
            mass=self.mass[rows],
            levels=tuple(codes[rows] for codes in self.levels),
            survey=None if self.survey is None else self.survey[rows],
        )

    @cached_property
    def total(self) -> float:
        return float(self.mass.sum())

    @cached_property
    def absorber(self) -> Absorber | None:
        return Absorber(self.levels) if self.levels else None

    @cached_property
    def absorbed_df(self) -> int:
        """The number of absorbed effects, if the factors are connected."""
        return count_effects(self.levels) if self.levels else 0

    def centered(self, columns: Array, weights: Array, tolerance: float = 1e-8) -> Array:
        """The (columns, rows) array less its weighted fit on the absorbed factors."""
        if self.absorber is None:
            return columns
        return self.absorber.demean(columns, weights, tolerance).columns

    @cached_property
    def weights(self) -> Array:
        """The prior weights of the estimating equations."""
        return self.size * self.mass

    @property
    def final_weights(self) -> Array:
        return self.weights if self.survey is None else self.weights * self.survey

    @cached_property
    def binary(self) -> bool:
        return self.family is BINOMIAL and bool((self.size == 1).all())

    @cached_property
    def linked(self) -> Array:
        """The response on the scale of the linear predictor, with half a count added."""
        if self.family is GAMMA:
            return np.log(self.y)
        counts = self.y * self.size + 0.5
        return self.family.link(counts / (self.size + (self.family is BINOMIAL)))

    @cached_property
    def least_variance(self) -> float:
        """Of ``linked``, so that tied amounts do not pass for an exact fit."""
        return max(find_ties(np.sort(self.linked)).floor ** 2, 1e-10)

    @cached_property
    def classes(self) -> tuple[Array, ...]:
        """Marks the rows with an event and, for proportions, those with a failure."""
        return (self.y > 0, self.y < 1) if self.family is BINOMIAL else (self.y > 0,)

    @cached_property
    def informative(self) -> float:
        """The number of rows that the fit can rest on: rare events limit it."""
        rarest = min(float(self.mass @ members) for members in self.classes)
        return min(len(self.y) - self.absorbed_df, 2 * rarest)

    @cached_property
    def resolution(self) -> Array:
        """The number of possible responses in one unit of ``linked``; 1 for an amount."""
        if self.family is GAMMA:
            return np.ones(len(self.y))
        return self.family.slope(self.family.mean(self.linked)) * (
            self.size + (self.family is BINOMIAL)
        )
