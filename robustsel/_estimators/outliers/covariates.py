"""What the spread of the errors may follow: the fitted value, a predictor or a factor level.

Numbers enter as normal scores, and as the size of those. They are bounded, so no spread is ever
extrapolated to a remote row, and a monotone transform of a predictor changes nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from ..._kernels.noise import normal_scores
from ..._typing import Array
from ..regression.problem import Problem

_KNOTS, _MOST_REACH = 9, 3.0
_MEAN_SIZE = math.sqrt(2 / math.pi)  # of a standard normal variable
# A variance from fewer rows is not known to within a factor of three.
_ROWS_PER_LEVEL = 8
_MOST_LEVELS = 60


@cache
def _knot_ranks(n: int) -> tuple[Array, float]:
    normal = NormalDist()
    reach = min(_MOST_REACH, normal.inv_cdf(1 - 1 / (n + 2)))
    shares = np.array([normal.cdf(z) for z in np.linspace(-reach, 0, _KNOTS // 2 + 1)])
    lower = np.minimum((shares * n).astype(np.intp), (n - 1) // 2)
    return np.append(lower, n - 1 - lower[-2::-1]), reach


def find_knots(numbers: Array) -> tuple[Array, float]:
    """Return each line's quantiles at evenly spaced normal scores, and the largest such score."""
    ranks, reach = _knot_ranks(numbers.shape[1])
    return np.sort(numbers, axis=1).take(ranks, axis=1), reach


def scores_and_sizes(numbers: Array, knots: Array, reach: float, out: Array) -> None:
    """Write the normal scores of each line of ``numbers``, and then their centred sizes."""
    scores, sizes = out[: len(numbers)], out[len(numbers) : 2 * len(numbers)]
    normal_scores(numbers, knots, reach, scores)
    np.abs(scores, out=sizes)
    sizes -= _MEAN_SIZE


@dataclass(frozen=True)
class Covariates:
    """Candidates for the log spread, a line of ``values`` each, with the price of using it.

    The scores of the numbers, of which the first is the fitted value, come first. Their sizes
    follow, and then an indicator for each (group, level) pair in ``levels``. ``sources`` says
    which number or group each line is of, counting the numbers first.
    """

    values: Array
    prices: Array
    knots: Array
    reach: float
    floor: float
    levels: list[tuple[int, int]]
    sources: Array


def _common_levels(groups: Sequence[Array], n: int) -> list[tuple[int, int]]:
    found = []
    for group, codes in enumerate(groups):
        counts = np.bincount(codes).tolist()
        common = [(-c, group, k) for k, c in enumerate(counts) if min(c, n - c) >= _ROWS_PER_LEVEL]
        found += [max(common)] if len(common) == 2 and -common[0][0] - common[1][0] == n else common
    return [(group, level) for _, group, level in sorted(found)[:_MOST_LEVELS]]


def covariates_of(numbers: Array, groups: Sequence[Array], floor: float) -> Covariates:
    """``numbers`` is (fitted value and predictors, rows), on a unit scale."""
    count, n = numbers.shape
    levels = _common_levels(groups, n)
    values = np.empty((2 * count + len(levels), n))
    knots, reach = find_knots(numbers)
    scores_and_sizes(numbers, knots, reach, values)
    for line, (group, level) in zip(values[2 * count :], levels, strict=True):
        np.equal(groups[group], level, out=line)
    # BIC, with half of the prior mass on the fitted value and the rest shared out.
    prices = np.full(len(values), math.log(n) + 2 * math.log(len(values)))
    prices[0] = math.log(n) + 2 * math.log(2)
    sources = np.array([*range(count), *range(count), *(count + group for group, _ in levels)])
    return Covariates(
        values=values,
        prices=prices,
        knots=knots,
        reach=reach,
        floor=floor,
        levels=levels,
        sources=sources,
    )


def spread_covariates(problem: Problem, coef: Array, sources: Array | None = None) -> Covariates:
    """The candidates for a fit with these coefficients, or those of them from some ``sources``.

    Wide data offers only the fit's own terms.
    """
    columns = (problem.continuous & (problem.narrow | (coef != 0))).nonzero()[0].tolist()
    groups = problem.groups if problem.narrow or len(problem.groups) <= _MOST_LEVELS else ()
    if sources is not None:
        groups = [codes for k, codes in enumerate(groups, len(columns) + 1) if k in sources]
        columns = [column for k, column in enumerate(columns, 1) if k in sources]
    numbers = problem.data.take([0, *columns], 0)
    numbers[0] = coef @ problem.data[:-1]
    if problem.root_weights is not None:
        numbers /= problem.root_weights
    return covariates_of(numbers, groups, problem.floor)
