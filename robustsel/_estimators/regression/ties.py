"""Keep tied responses from passing for an exact fit."""

from dataclasses import dataclass

import numpy as np

from ..._records import saved_as
from ..._typing import Array

# From this share on, the flat plane through one value can win a trimmed fit.
DOMINANT_SHARE = 0.45


@saved_as("Ties")
@dataclass(frozen=True)
class Ties:
    """The commonest response, its count, and the smallest scale on which rows may be judged."""

    value: float
    count: int
    floor: float


def find_ties(ordered: Array) -> Ties:
    """Describe the ties among sorted responses."""
    n = len(ordered)
    steps = np.diff(ordered)
    if np.count_nonzero(steps) == n - 1:
        return Ties(float(ordered[0]), 1, 0.0)
    edges = np.r_[0, np.flatnonzero(steps) + 1, n]
    counts = np.diff(edges)
    value, count = float(ordered[edges[counts.argmax()]]), int(counts.max())
    floor = 0.0
    if count < n and np.sum(counts[counts > 2]) > 0.5 * n:
        # On a scale of ratings or counts, one step away from the fit is no outlier.
        floor = 0.5 * float(steps[steps > 0].min())
    if DOMINANT_SHARE * n < count < n:
        # Nor is it outlying merely to differ from the common value.
        distances = np.sort(np.abs(ordered[ordered != value] - value))
        floor = max(floor, 0.5 * float(distances[(len(distances) - 1) // 2]))
    return Ties(value, count, floor)
