"""What a set of flags costs, as minus twice a log likelihood, so that sets can be compared.

The cost has three parts: the kept rows under the fitted distribution, the naming of the flagged
rows among all, and their responses under a distribution that says little.

One wrong label is never very unlikely, so mislabelled leverage points can only be found together.
They are cheap to name if they are most of a *stratum*: the rows that are most remote in their
predictors, in one direction, or in their linear predictor.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._kernels.linear import cholesky, inverse_root
from ..._typing import Array
from .distributions import Distribution
from .newton import Solution
from .outcome import Outcome

COIN = 2 * math.log(2)  # the deviance of a label that is the toss of a coin
_TWO_SIDED_TENTH = 2.71
# benchmarks/families.py measures the next five on both sides: with smaller ones real data loses
# good rows, and with larger ones the simulated bad rows stay.
_LEAST_SHARE, _PURE_SHARE = 0.4, 0.9  # of a stratum's rows that are flagged
_STRAY_LABEL = 3.5  # the cost of a wrong label outside the stratum, beyond naming its row
_DIRECTION = 3.0  # for each column, of a direction that was chosen to suit the flags
_BOUND = 10.0  # on a cell, so that one wild row does not set the covariance
_REACH = 6.0  # a lone outlier falls anywhere in a range of so many times its distance from the fit


@dataclass(frozen=True)
class Naming:
    """``cost`` names the flagged rows. In the ``stratum``, a flag costs only ``price``."""

    cost: float
    stratum: Array
    price: float


@dataclass(frozen=True)
class Cloud:
    """The rows in the space of their continuous ``columns``, which are (columns, rows)."""

    remoteness: Array
    columns: Array

    @cached_property
    def remote_first(self) -> Array:
        return np.argsort(-self.remoteness.round(8))[: len(self.remoteness) // 2]

    @cached_property
    def _centered(self) -> Array:
        bounded = self.columns.clip(-_BOUND, _BOUND)
        return bounded - bounded.mean(axis=1, keepdims=True)

    @cached_property
    def _whitened(self) -> Array:
        centered = self._centered
        return inverse_root(cholesky(centered @ centered.T, len(centered))) @ centered

    def sides(self, marked: Array) -> list[tuple[Array, float]]:
        """Scores that are high in the marked rows, each with the cost of having chosen it.

        They are Fisher's discriminant, and the one column in which those rows stand out most.
        """
        if not (size := len(self.columns)):
            return []
        means = self._centered @ marked
        column = np.abs(means).round(6).argmax()
        return [
            ((self._whitened @ marked) @ self._whitened, _DIRECTION * size),
            (np.sign(means[column]) * self.columns[column], 2 * math.log(2 * size)),
        ]


def even_price(outcome: Outcome) -> float:
    """The surprise beyond which a row is flagged, if half of the rows like it are bad."""
    return COIN if outcome.binary else _TWO_SIDED_TENTH


def _choices(rows: Array | float, chosen: Array | float) -> Array:
    """Twice the log of the binomial coefficient."""
    from scipy.special import gammaln

    return 2 * (gammaln(rows + 1) - gammaln(chosen + 1) - gammaln(rows - chosen + 1))


def name_flags(outcome: Outcome, flagged: Array, eta: Array, cloud: Cloud) -> Naming:
    """Find the stratum that names the flags most cheaply."""
    mass, total = outcome.mass, outcome.total
    count = float(mass @ flagged)
    plain = Naming(float(_choices(total, count)), np.empty(0, np.intp), 0.0)
    if np.count_nonzero(flagged) < 2:
        return plain
    linear, half = (eta - outcome.offset).round(8), len(eta) // 2
    rising, sides = np.argsort(linear), cloud.sides(mass * flagged)
    extreme_first = np.argsort(-np.abs(linear - linear[rising[half]]))[:half]
    chosen = [np.argsort(-scores.round(8))[:half] for scores, _ in sides]
    orders = np.array(
        [cloud.remote_first, extreme_first, rising[:half], rising[::-1][:half], *chosen]
    )
    surcharges = np.array([0.0] * 4 + [cost for _, cost in sides])
    marks, masses = flagged[orders], mass[orders]
    rows, bad = masses.cumsum(axis=1), (masses * marks).cumsum(axis=1)
    which, ends = (marks & (bad >= _LEAST_SHARE * rows)).nonzero()
    if not len(ends):
        return plain
    rows, bad = rows[which, ends], bad[which, ends]
    # The last part names the stratum's size and its number of flags.
    costs = (
        _choices(rows, bad) + _choices(total - rows, count - bad) + 2 * np.log(total * (rows + 1))
    )
    costs += surcharges[which]
    k = costs.argmin()
    if costs[k] >= plain.cost:
        return plain
    price = even_price(outcome) + 2 * math.log((rows[k] - bad[k] + 1) / (bad[k] + 1))
    stratum = orders[which[k], : ends[k] + 1]
    if outcome.binary:
        return Naming(float(costs[k]), stratum, max(price, 1e-9))
    # A count or an amount can speak for itself, and a curve also misfits the most remote rows.
    pure = (which == 0) & (bad >= _PURE_SHARE * rows)
    cost = costs.min(initial=plain.cost, where=pure)
    return Naming(float(cost), stratum, max(price, _TWO_SIDED_TENTH))


def _labels_cost(outcome: Outcome, flagged: Array, deviances: Array, stratum: Array) -> float:
    """In the stratum, labels that are nearly all wrong, or nearly all alike, cost little."""
    mass = (outcome.mass * flagged)[stratum]
    count = float(mass.sum())
    ways = (_choices(count, mass @ marks[stratum]) for marks in (deviances < COIN, outcome.y))
    inside = min(float(min(ways)) + 2 * math.log(count + 1), COIN * count)
    return inside + _STRAY_LABEL * (float(outcome.mass @ flagged) - count)


def _values_cost(outlying: Outcome, eta: Array, distribution: Distribution, total: float) -> float:
    """Outliers lie each on its own, or in one Gaussian group: at a distance, or at a value."""
    mass, gaps = outlying.mass, outlying.linked - eta
    surprise = distribution.surprise(outlying, outlying.family.mean(eta))
    spreads = (np.abs(gaps) + 1e-9) / np.sqrt(np.maximum(surprise, 1e-9))
    best = float(2 * mass @ np.log(_REACH * np.maximum(np.abs(gaps), 2 * spreads)))
    for values in (gaps, outlying.linked):
        variance = max(values.var(), np.mean(spreads**2))
        entropy = math.log(2 * math.pi * math.e * variance)
        best = min(best, outlying.total * entropy + 2 * math.log(total))
    return best + float(2 * mass @ np.log(outlying.resolution))


def total_cost(
    outcome: Outcome, kept: Array, solution: Solution, distribution: Distribution, naming: Naming
) -> float:
    """The cost of all rows, given the fit to the kept ones."""
    deviances = -2 * distribution.log_density(outcome, solution.mean)
    cost = float(outcome.mass[kept] @ deviances[kept])
    if kept.all():
        return cost
    if outcome.binary:
        return cost + naming.cost + _labels_cost(outcome, ~kept, deviances, naming.stratum)
    rows = np.flatnonzero(~kept)
    values = _values_cost(outcome.take(rows), solution.eta[rows], distribution, outcome.total)
    return cost + naming.cost + values
