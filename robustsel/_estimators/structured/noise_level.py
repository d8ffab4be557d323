"""The noise level of a regression, estimated without any penalty."""

import math

import numpy as np

from ..._typing import Array
from ..regression.selection import prune_columns

_AMPLE_DF = 30
_EXACT_FIT = 1e-7  # residuals below this share of the response are rounding


def forward_columns(X: Array, y: Array, price: float | None = None) -> Array:
    """Choose rows of the centred (columns, rows) ``X`` stepwise, by the extended BIC.

    ``price`` replaces the squared t statistic that a column must earn.

    The forward pass looks well past the best model so far, since with many equal effects the
    first few gain little. A backward pass then removes what later columns made needless.
    """
    p, n = X.shape
    lengths = np.einsum("ji,ji->j", X, X)
    left, gradient, rss = lengths.copy(), X @ y, float(y @ y)
    floor, most = _EXACT_FIT**2 * rss, min(p, n // 2)
    # Each column costs about what the best of the remaining ones would gain by chance.
    price = price or max(math.log(n), 2 * math.log(max(p, 1)) + 1)
    basis = np.empty((most, n))
    chosen: list[int] = []

    if not rss:
        return np.array(chosen, np.intp)
    best, best_size = np.inf, 0
    while len(chosen) < min(most, 2 * best_size + 15) and rss > floor:
        gains = np.divide(gradient**2, left, out=np.zeros(p), where=left > 1e-8 * lengths)
        if not gains.any():
            break
        j, size = int(gains.argmax()), len(chosen)
        direction = X[j] - (basis[:size] @ X[j]) @ basis[:size]
        basis[size] = direction / np.linalg.norm(direction)
        overlap, along = X @ basis[size], basis[size] @ y
        gradient, left, rss = gradient - along * overlap, left - overlap**2, rss - along**2
        chosen.append(j)
        value = math.log(max(rss, floor)) + price * math.log((n - 0.5) / max(n - 1.5 - size, 0.5))
        if value < best:
            best, best_size = value, size + 1
    return _prune(X, y, np.array(chosen, np.intp), price)


def _prune(X: Array, y: Array, columns: Array, price: float) -> Array:
    if not len(columns):
        return columns
    data = np.vstack([X[columns], y])
    data /= np.sqrt(np.mean(data**2, axis=1, keepdims=True))
    return columns[prune_columns(data, price, _EXACT_FIT)]


def least_squares_on(X: Array, y: Array, columns: Array) -> tuple[Array, Array]:
    """Coefficients of all columns and residuals, from a fit to some columns."""
    coef = np.zeros(len(X))
    lengths = np.linalg.norm(X[columns], axis=1)
    lengths[lengths == 0] = 1.0
    coef[columns] = np.linalg.lstsq(X[columns].T / lengths, y, rcond=1e-12)[0] / lengths
    return coef, y - coef[columns] @ X[columns]


def working_model(X: Array, y: Array, free: int) -> Array:
    """All columns if rows abound, or else a stepwise choice. ``free`` others were taken out."""
    p, n = X.shape
    ample = n - p - max(free - 1, 0) >= min(_AMPLE_DF, max(p, 5))
    return np.arange(p) if ample else forward_columns(X, y)


def noise_level(X: Array, y: Array, free: int) -> float:
    """The residual standard deviation of the :func:`working_model`."""
    columns = working_model(X, y, free)
    resid = least_squares_on(X, y, columns)[1]
    return math.sqrt(resid @ resid / max(len(y) - len(columns) - free, 1))
