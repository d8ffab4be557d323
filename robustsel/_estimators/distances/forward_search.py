"""Grow a clean reference set of rows, as in the forward search of Hadi (1992)."""

from collections.abc import Callable

import numpy as np

from ..._typing import Array
from ..shared.subsampling import evenly_spaced
from .standardize import squared_lengths

_SEARCH_ROWS = 2000
_ROUNDS = 50


def search_rows(Z: Array, per_column: int) -> Array:
    """List the rows to search among, evenly by length, so that their order has no effect."""
    order = np.lexsort((Z.sum(axis=1), squared_lengths(Z)))
    return evenly_spaced(order, min(len(Z), max(_SEARCH_ROWS, per_column * Z.shape[1])))


def grown(reference: Array, admitted_by: Callable[[Array], Array]) -> Array:
    """Add the rows that a reference admits, until it admits no new one."""
    for _ in range(_ROUNDS):
        if len(wider := np.union1d(reference, admitted_by(reference))) == len(reference):
            break
        reference = wider
    return reference
