"""Choose the rows to judge when some are identical, or stand for several.

Copies agree perfectly, which a trimmed fit would take for a tight majority. In a table of ratings
or counts, though, identical rows are separate observations, and their number is the evidence.
"""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from ..regression.problem import Problem

_MOST_REPEATED_ROWS = 200_000
_SPARE_ROWS = 6


@dataclass(frozen=True)
class JudgedRows:
    """The ``problem`` to search. It holds some ``rows`` of the original, and ``places`` gives the
    position there of each original row or of its copy. Both are None if it is the original."""

    problem: Problem
    rows: Array | None = None
    places: Array | None = None

    def spread(self, values: Array) -> Array:
        return values if self.places is None else values[self.places]

    def gather(self, values: Array) -> Array:
        return values if self.rows is None else values[self.rows]


def _distinct(fingerprints: Array) -> tuple[Array, Array]:
    """Return one row of each value, and each row's position among those."""
    order = fingerprints.argsort()
    ordered = fingerprints[order]
    new = np.append(True, np.diff(ordered) > 1e-12 * (1 + np.abs(ordered[1:])))
    positions = np.empty(len(order), np.intp)
    positions[order] = new.cumsum() - 1
    return order[new], positions


def judged_rows(problem: Problem) -> JudgedRows:
    """Take each distinct row once if chance cannot explain the copies, and else every time."""
    n, counts = problem.n, problem.counts
    if counts is None and problem.ties.count == 1:
        return JudgedRows(problem)
    predictors = np.sin(np.arange(1.0, problem.size + 1) ** 2) @ problem.data[:-1]
    rows, places = _distinct(predictors + problem.data[-1] / np.e)
    if counts is None and len(rows) == n:
        return JudgedRows(problem)
    totals = np.bincount(places, counts)
    # Where chance repeats rows, it also gives one set of predictors several responses, and the
    # responses few values.
    copied = len(_distinct(predictors)[0]) > 0.8 * len(rows) or len(
        _distinct(problem.data[-1])[0]
    ) > 0.5 * len(rows)
    enough = len(rows) >= problem.size + _SPARE_ROWS or not problem.narrow
    if copied and enough and 4 * totals.max() <= totals.sum():
        repeats = np.ones(len(rows), np.intp)
    elif counts is None:
        return JudgedRows(problem)
    else:
        repeats = np.ceil(totals * min(1.0, max(_MOST_REPEATED_ROWS, n) / totals.sum())).astype(int)
    ranks = np.empty(n, np.intp)
    ranks[problem.order] = np.arange(n)
    order = ranks[rows].argsort()
    firsts = np.empty(len(rows), np.intp)
    firsts[order] = repeats[order].cumsum() - repeats[order]
    taken = rows[order].repeat(repeats[order])
    return JudgedRows(problem.take(taken, np.arange(len(taken))), taken, firsts[places])
