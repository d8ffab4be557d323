"""Factor and invert positive definite matrices, with one LAPACK call each."""

import numpy as np
from scipy.linalg import lapack

from .._kernels.graph import mirror
from .._typing import Array


def cholesky(matrix: Array) -> Array | None:
    """The lower factor of a symmetric matrix, or None if it is not positive definite."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    return None if failed or not np.isfinite(factor[-1, -1]) else factor


def log_determinant(factor: Array) -> float:
    return 2 * float(np.log(factor.diagonal()).sum())


def inverse(factor: Array) -> Array:
    """The inverse of the matrix that has this Cholesky factor."""
    upper = lapack.dpotri(factor, lower=True)[0].T
    mirror(upper)
    return upper


def gaussian_loss(sample: Array, precision: Array) -> float:
    """``tr(sample @ precision) - logdet(precision)``; infinite unless positive definite."""
    factor = cholesky(precision)
    if factor is None:
        return np.inf
    return float(np.vdot(sample, precision)) - log_determinant(factor)
