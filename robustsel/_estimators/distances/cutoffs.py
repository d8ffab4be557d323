"""The squared distances that a share ``tail`` of good rows exceeds."""

import numpy as np

from ..._typing import Array
from .standardize import median_and_mad


def gaussian_cutoff(columns: int, rows: int, tail: float) -> float:
    """For a Gaussian row outside a reference of ``rows``, by Hotelling's distribution."""
    from scipy.special import fdtri

    factor = columns * (rows**2 - 1) / (rows * (rows - columns))
    return float(factor * fdtri(columns, rows - columns, 1 - tail))


def empirical_cutoff(squared: Array, deviations: float) -> float:
    """So many robust standard deviations above the median of these squared distances.

    Their cube roots are nearly Gaussian (Wilson and Hilferty, 1931).
    """
    center, spread = median_and_mad(np.cbrt(squared))
    return float((center + deviations * spread) ** 3)
