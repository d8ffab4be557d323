"""Find columns that repeat what earlier columns already say."""

import numpy as np

from ..._kernels.linear import cholesky
from ..._typing import Array

# The share of a column's sum of squares that must be its own; Gram matrices resolve no less.
_OWN_SHARE = 1e-11


def dependent_columns(gram: Array) -> Array:
    """Mark the columns that are linear combinations of earlier ones."""
    size = 1e8  # so large that the kernel's ridge is nothing beside it
    norms = np.sqrt(np.maximum(gram.diagonal(), 1e-300) / size)
    pivots = cholesky(gram / norms / norms[:, None], len(gram)).diagonal()
    return pivots**2 < _OWN_SHARE * size


def twin_columns(columns: Array, fingerprints: Array) -> Array:
    """Mark later copies, up to sign, among standardised columns. Copies share a fingerprint."""
    order = np.argsort(fingerprints, kind="stable")
    close = np.diff(fingerprints[order]) <= 1e-9 * fingerprints[order[1:]]
    twins = np.zeros(len(columns), bool)
    first = 0
    for position in np.flatnonzero(close):
        if position == 0 or not close[position - 1]:
            first = order[position]
        other = order[position + 1]
        a, b = columns[first], columns[other]
        if min(np.abs(a - b).max(), np.abs(a + b).max()) <= 1e-8:
            twins[max(first, other)] = True
            first = min(first, other)
    return twins
