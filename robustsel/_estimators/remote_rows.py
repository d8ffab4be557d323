"""Find the rows that lie far from the cloud of the others."""

from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .distances import robust_distances


@dataclass(frozen=True)
class RemoteRows:
    """Each row's robust distance, flagged beyond ``cutoff``. The search rested on ``h`` rows."""

    distances: Array
    cutoff: float
    h: int

    @property
    def flagged(self) -> Array:
        return self.distances > self.cutoff


def remote_rows(X: Array) -> RemoteRows:
    every = np.ones(X.shape[1], bool)
    found = robust_distances(X, every, every)
    return RemoteRows(found.values, 1.4 * found.cutoff, len(X) // 2 + 1)


def driving_rows(X: Array) -> Array:
    """Mark the rows that are remote enough to drive a covariance that is not robust."""
    found = remote_rows(X)
    return found.distances > 2 * found.cutoff
