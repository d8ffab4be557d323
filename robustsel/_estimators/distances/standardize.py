"""Put columns, or any values, on a robust scale."""

import numpy as np

from ..._typing import Array
from ..shared.scaling import CELL_LIMIT, MAD_TO_SD, robust_location_scale


def robust_scores(X: Array) -> tuple[Array, Array]:
    """Standardise (rows, columns) data, and mark the columns that are mostly tied or two-valued.

    The scale of those is the usual size of a departure, so that a rare category is not remote.
    """
    Z = X / 4  # quartered, lest differences overflow
    center, spread, tied = robust_location_scale(Z.T)
    Z -= center
    discrete = tied | ((Z.min(axis=0) == Z) | (Z.max(axis=0) == Z)).all(axis=0)
    for j in np.flatnonzero(discrete):
        departures = np.sort(np.abs(Z[np.abs(Z[:, j]) > 1e-14 * abs(center[j]), j]))
        spread[j] = departures[(len(departures) - 1) // 2] if len(departures) else np.inf
    with np.errstate(over="ignore"):
        Z /= spread
    return np.clip(Z, -CELL_LIMIT, CELL_LIMIT, out=Z), discrete


def median_and_mad(values: Array) -> tuple[Array, Array]:
    """The median and the scaled MAD along the first axis."""
    center = np.median(values, axis=0)
    return center, MAD_TO_SD * np.median(np.abs(values - center), axis=0) + 1e-12


def robust_z(values: Array) -> Array:
    center, spread = median_and_mad(values)
    return (values - center) / spread


def squared_lengths(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)
