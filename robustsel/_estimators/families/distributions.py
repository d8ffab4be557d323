"""The distribution of a good row about its mean, under which rows are judged.

The coefficients need only a mean and a variance, but to call a row extreme takes a tail. Each
distribution here is wider than its family where the data asks for it.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..._records import saved_as
from ..._typing import Array
from .family import BINOMIAL, GAMMA
from .outcome import Outcome

T_DF = 4  # of the t distribution, as Lange, Little and Taylor (1989) advise
_TINY = 1e-300
_LEAST_EXCESS = 1e-7  # so little overdispersion is none, yet leaves a log gamma its digits


class Distribution(ABC):
    """All methods take the outcome and its rows' means."""

    name: ClassVar[str]

    @abstractmethod
    def dispersion(self, outcome: Outcome, mean: Array) -> Array | float:
        """Each row's variance over that of its family."""

    @abstractmethod
    def tails(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        """The probabilities of a response at most, and at least, as large as the observed one."""

    @abstractmethod
    def log_density(self, outcome: Outcome, mean: Array) -> Array:
        """The log probability of a count, or the log density of the logarithm of an amount."""

    def surprise(self, outcome: Outcome, mean: Array) -> Array:
        """The squared normal score of the smaller tail, with half of a count's own probability."""
        from scipy.special import ndtri

        lower, upper = self.tails(outcome, mean)
        tail = np.minimum(lower, upper)
        tail -= np.minimum(np.maximum(lower + upper - 1, 0.0), tail) / 2
        return ndtri(np.maximum(tail, _TINY)) ** 2

    def quantile(self, outcome: Outcome, mean: Array, level: float) -> Array:
        """The smallest response whose lower tail reaches ``level``, by bisection."""
        if outcome.family is GAMMA:
            low, high = np.log(mean) - 100, np.log(mean) + 100
        else:
            low = np.full(len(mean), -1.0)
            high = outcome.size if outcome.family is BINOMIAL else 1e6 * (1 + mean * outcome.size)

        def response(point: Array) -> Array:
            return np.exp(point) if outcome.family is GAMMA else np.ceil(point) / outcome.size

        for _ in range(80):
            middle = (low + high) / 2
            y = np.maximum(response(middle), 0.0)
            enough = self.tails(replace(outcome, y=y), mean)[0] >= level
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.abs(np.maximum(response(high), 0.0))

    def quantile_residuals(self, outcome: Outcome, mean: Array, uniform: Array) -> Array:
        """Dunn and Smyth's (1996) residuals, each at its ``uniform`` place within a count."""
        from scipy.special import ndtri

        lower, upper = self.tails(outcome, mean)
        below = uniform * lower + (1 - uniform) * np.minimum(1 - upper, lower)
        above = uniform * np.minimum(1 - lower, upper) + (1 - uniform) * upper
        return np.sign(above - below) * ndtri(np.maximum(np.minimum(below, above), _TINY))


@saved_as("Bernoulli")
@dataclass(frozen=True)
class Bernoulli(Distribution):
    name = "Bernoulli"

    def dispersion(self, outcome: Outcome, mean: Array) -> float:
        return 1.0

    def tails(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        return np.where(outcome.y > 0, 1.0, 1 - mean), np.where(outcome.y > 0, mean, 1.0)

    def log_density(self, outcome: Outcome, mean: Array) -> Array:
        return np.log(np.abs(mean - (1 - outcome.y)))

    def surprise(self, outcome: Outcome, mean: Array) -> Array:
        """The deviance. Few rows are near certain, so a tail probability would be too timid."""
        return -2 * self.log_density(outcome, mean)


@saved_as("BetaBinomial")
@dataclass(frozen=True)
class BetaBinomial(Distribution):
    """Trials of one row have the given ``correlation``."""

    name = "beta-binomial"
    correlation: float

    def dispersion(self, outcome: Outcome, mean: Array) -> Array:
        return 1 + (outcome.size - 1) * self.correlation

    def tails(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        """Those of the binomial with fewer trials that has the same variance, which need no sum."""
        from scipy.special import betainc

        trials = outcome.size / self.dispersion(outcome, mean)
        successes, failures = outcome.y * trials, (1 - outcome.y) * trials
        step = (1 + trials / outcome.size) / 2  # the correction for continuity shrinks likewise
        lower = betainc(failures + 1 - step + _TINY, successes + step, 1 - mean)
        upper = betainc(successes + 1 - step + _TINY, failures + step, mean)
        return np.where(failures > 0, lower, 1.0), np.where(successes > 0, upper, 1.0)

    def log_density(self, outcome: Outcome, mean: Array) -> Array:
        from scipy.special import betaln

        total = 1 / max(self.correlation, _LEAST_EXCESS) - 1
        a, b = total * mean, total * (1 - mean)
        successes, failures = outcome.y * outcome.size, (1 - outcome.y) * outcome.size
        ways = -np.log1p(outcome.size) - betaln(successes + 1, failures + 1)
        return ways + betaln(successes + a, failures + b) - betaln(a, b)


@saved_as("NegativeBinomial")
@dataclass(frozen=True)
class NegativeBinomial(Distribution):
    """A count of mean m has the variance ``m (1 + linear + quadratic m)``, and is zero with a
    probability of at least ``zeros``."""

    name = "negative binomial"
    linear: float
    quadratic: float
    zeros: float = 0.0

    def dispersion(self, outcome: Outcome, mean: Array) -> Array:
        return (1 + self.linear + _LEAST_EXCESS) + self.quadratic * (mean * outcome.size)

    def _shape(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        """The number of successes, and the odds of a failure."""
        odds = self.dispersion(outcome, mean) - 1
        return mean * outcome.size / odds, odds

    def log_zero(self, outcome: Outcome, mean: Array) -> Array:
        shape, odds = self._shape(outcome, mean)
        return -shape * np.log1p(odds)

    def tails(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        from scipy.special import betainc

        (shape, odds), counts = self._shape(outcome, mean), outcome.y * outcome.size
        high = outcome.y > mean
        # Only the smaller tail needs an integral.
        near = betainc(
            np.where(high, counts, shape),
            np.where(high, shape, counts + 1),
            np.where(high, odds, 1.0) / (1 + odds),
        )
        own = np.exp(np.minimum(self._log_mass(counts, shape, odds), 0.0))
        far = np.minimum(1 - near + own, 1.0)
        lower, upper = np.where(high, far, near), np.where(high, near, far)
        return np.where(counts == 0, np.maximum(lower, self.zeros), lower), upper

    @staticmethod
    def _log_mass(counts: Array, shape: Array, odds: Array) -> Array:
        from scipy.special import betaln

        ways = -betaln(shape, counts + 1) - np.log(shape + counts)
        return ways - shape * np.log1p(odds) - counts * np.log1p(1 / odds)

    def log_density(self, outcome: Outcome, mean: Array) -> Array:
        mass = self._log_mass(outcome.y * outcome.size, *self._shape(outcome, mean))
        return np.where(outcome.y > 0, mass, np.maximum(mass, math.log(self.zeros + _TINY)))


@saved_as("Gamma")
@dataclass(frozen=True)
class Gamma(Distribution):
    """``variation`` is the squared coefficient of variation."""

    name = "gamma"
    variation: float

    def dispersion(self, outcome: Outcome, mean: Array) -> float:
        return self.variation

    def tails(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        from scipy.special import gammainc, gammaincc

        shape = outcome.size / self.variation
        scaled = shape * outcome.y / mean
        return gammainc(shape, scaled), gammaincc(shape, scaled)

    def log_density(self, outcome: Outcome, mean: Array) -> Array:
        from scipy.special import gammaln

        shape, ratio = outcome.size / self.variation, outcome.y / mean
        return shape * (np.log(shape * ratio) - ratio) - gammaln(shape)


@saved_as("LogNormal")
@dataclass(frozen=True)
class LogNormal(Distribution):
    """``variance`` is that of the logarithm."""

    name = "log-normal"
    variance: float

    def dispersion(self, outcome: Outcome, mean: Array) -> float:
        return math.expm1(min(self.variance, 20.0))

    def _scores(self, outcome: Outcome, mean: Array) -> Array:
        variance = self.variance / outcome.size
        return (outcome.linked - np.log(mean) + variance / 2) / np.sqrt(variance)

    def tails(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        from scipy.special import ndtr

        scores = self._scores(outcome, mean)
        return ndtr(scores), ndtr(-scores)

    def log_density(self, outcome: Outcome, mean: Array) -> Array:
        normalizer = np.log(2 * math.pi * self.variance / outcome.size)
        return -0.5 * (self._scores(outcome, mean) ** 2 + normalizer)


@saved_as("LogStudent")
@dataclass(frozen=True)
class LogStudent(Distribution):
    """The log of the response over its mean is ``center`` plus ``scale`` times a Student's t."""

    name = "log-t"
    center: float
    scale: float

    def dispersion(self, outcome: Outcome, mean: Array) -> float:
        return math.expm1(min(self.scale**2 * T_DF / (T_DF - 2), 20.0))

    def _scores(self, outcome: Outcome, mean: Array) -> Array:
        return (outcome.linked - np.log(mean) - self.center) * np.sqrt(outcome.size) / self.scale

    def tails(self, outcome: Outcome, mean: Array) -> tuple[Array, Array]:
        from scipy.special import stdtr

        scores = self._scores(outcome, mean)
        near = stdtr(T_DF, -np.abs(scores))
        return np.where(scores < 0, near, 1 - near), np.where(scores < 0, 1 - near, near)

    def log_density(self, outcome: Outcome, mean: Array) -> Array:
        peak = math.lgamma((T_DF + 1) / 2) - math.lgamma(T_DF / 2) - math.log(self.scale)
        decay = (T_DF + 1) / 2 * np.log1p(self._scores(outcome, mean) ** 2 / T_DF)
        return peak + 0.5 * np.log(outcome.size / (T_DF * math.pi)) - decay
