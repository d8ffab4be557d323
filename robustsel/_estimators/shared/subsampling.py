"""Systematic subsamples, which need no random numbers."""

import numpy as np

from ..._typing import Array


def evenly_spaced(order: Array, count: int) -> Array:
    """Take the middle entry of each of ``count`` equal stretches of ``order``."""
    return order[((np.arange(count) + 0.5) * (len(order) / count)).astype(np.intp)]
