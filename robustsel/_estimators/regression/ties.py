"""Keep tied responses from passing for an exact fit."""

from dataclasses import dataclass

import numpy as np

from ..._records import saved_as
from ..._typing import Array

# From this share on, the flat plane through one value can win a trimmed fit.
DOMINANT_SHARE = 0.45
_MOST_EXCEPTIONS, _FEWEST_AMOUNTS = 0.1, 5


@saved_as("Ties")
@dataclass(frozen=True)
class Ties:
    """The commonest response, its count, and the smallest scale on which rows may be judged."""

    value: float
    count: int
    floor: float


def find_ties(ordered: Array, repeats: Array | None = None) -> Ties:
    """Describe the ties among sorted responses, each of which may stand for several ``repeats``."""
    steps = np.diff(ordered)
    if np.count_nonzero(steps) == len(steps) and repeats is None:
        return Ties(float(ordered[0]), 1, 0.0)
    firsts = np.append(0, np.flatnonzero(steps) + 1)
    rows = np.diff(firsts, append=len(ordered))
    counts = rows if repeats is None else np.add.reduceat(repeats, firsts)
    values, mode, n = ordered[firsts], counts.argmax(), counts.sum()
    value, others, floor = float(values[mode]), n - counts[mode], 0.0
    # A few departures from one value are outliers, unless they look like rare events or amounts.
    amounts = value == 0 and others >= _FEWEST_AMOUNTS
    exceptional = others <= _MOST_EXCEPTIONS * n and not amounts
    if others and np.sum(counts[counts > 2]) > 0.5 * n:
        # On a scale of ratings or counts, one step away from the fit is no outlier.
        step = float(np.diff(values).min())
        floor = 0.5 * step if step == 1 or not exceptional else 0.0
    if counts[mode] > DOMINANT_SHARE * n and not exceptional:
        # Nor is it outlying merely to differ from the common value.
        distances = np.abs(values - value)
        order = distances.argsort()[1:]
        middle = order[counts[order].cumsum().searchsorted(others / 2)]
        floor = max(floor, 0.5 * float(distances[middle]))
    return Ties(value, int(rows[mode]), floor)
