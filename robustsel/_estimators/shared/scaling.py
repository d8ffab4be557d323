"""Robust centres and spreads of columns, and the change of basis that they define."""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array

MAD_TO_SD = 1.482602218505602
# Standardised cells are held within this, so that no sum of squares overflows.
CELL_LIMIT = 1e40


def _median_in_place(columns: Array) -> Array:
    half, odd = divmod(columns.shape[1], 2)
    if half < 256:
        columns.sort(axis=1)
        return 0.5 * columns[:, half - 1 + odd] + 0.5 * columns[:, half]
    columns.partition(half, axis=1)
    return (
        0.5 * (columns[:, half] if odd else columns[:, :half].max(axis=1)) + 0.5 * columns[:, half]
    )


def robust_location_scale(columns: Array) -> tuple[Array, Array, Array]:
    """Return the median and the spread of each row of ``columns``, and which are mostly tied.

    The spread is the MAD, scaled to a standard deviation. Where most values are tied it comes
    from the others, so that a 0/1 column gets its standard deviation. It is 0 for a constant.
    """
    center, spread = np.empty((2, len(columns)))
    step = max(1, 500_000 // columns.shape[1])  # bounds the temporary copy
    for first in range(0, len(columns), step):
        piece = slice(first, first + step)
        work = np.array(columns[piece], order="C")
        center[piece] = _median_in_place(work)
        work -= center[piece, None]
        spread[piece] = _median_in_place(np.abs(work, out=work))
    # Differences in the last digits, as between 0.3 and 0.1 + 0.2, are ties.
    rounding = 8 * np.finfo(float).eps * np.abs(center)
    tied = spread <= rounding
    spread *= MAD_TO_SD
    for j in np.flatnonzero(tied):
        distances = np.abs(columns[j] - center[j])
        others = np.sort(distances[distances > rounding[j]])
        share = len(others) / len(distances)
        spread[j] = others[(len(others) - 1) // 2] * np.sqrt(share * (1 - share)) if share else 0.0
    return center, spread, tied


@dataclass(frozen=True)
class BlockChange:
    """The working columns ``block`` are ``(block - margins @ projection) @ rotation``."""

    block: Array
    margins: Array
    projection: Array
    rotation: Array


@dataclass(frozen=True)
class Basis:
    """Maps coefficients of the working columns back to the user's columns and units."""

    columns: Array
    center: Array
    spread: Array
    changes: tuple[BlockChange, ...]
    y_center: float
    y_spread: float
    intercept: bool

    def linear_map(self, working: Array) -> Array:
        """Apply the linear part to each row of a (vectors, working columns) array."""
        coefs = np.zeros((len(working), len(self.center)))
        coefs[:, self.columns] = working
        for change in self.changes:
            coefs[:, change.block] = coefs[:, change.block] @ change.rotation.T
            coefs[:, change.margins] -= coefs[:, change.block] @ change.projection.T
        coefs *= self.y_spread / self.spread
        if self.intercept:
            coefs[:, 0] -= coefs @ self.center
        return coefs

    def params(self, working: Array) -> Array:
        """Convert one vector of coefficients, or a row of them for each of several fits."""
        coefs = self.linear_map(np.atleast_2d(working))
        coefs[:, 0] += self.y_center
        return coefs.reshape(*working.shape[:-1], -1)
