"""The norm for low rank."""

from dataclasses import dataclass

import numpy as np

from .._records import saved_as
from .._typing import Array
from .base import Norm


def _is_symmetric(matrix: Array) -> bool:
    return np.array_equal(matrix, matrix.T)


@saved_as("Nuclear")
@dataclass(frozen=True)
class Nuclear(Norm):
    """The sum of a matrix's singular values. Its dual is the largest of them.

    The prox of a symmetric matrix is exactly symmetric.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.norms.Nuclear().value([[3, 0], [0, -1]])
    4.0
    """

    def check_shape(self, shape: tuple[int, ...]) -> None:
        if len(shape) != 2:
            raise ValueError(f"The nuclear norm needs a matrix, not an array of shape {shape}.")

    def _value(self, x: Array) -> float:
        return float(np.linalg.svd(x, compute_uv=False, hermitian=_is_symmetric(x)).sum())

    def _dual(self, u: Array) -> float:
        return float(np.linalg.svd(u, compute_uv=False, hermitian=_is_symmetric(u))[0])

    def _prox(self, v: Array, step: float) -> Array:
        symmetric = _is_symmetric(v)
        left, values, right = np.linalg.svd(v, full_matrices=False, hermitian=symmetric)
        rank = np.count_nonzero(values > step)
        shrunk = (left[:, :rank] * (values[:rank] - step)) @ right[:rank]
        return (shrunk + shrunk.T) / 2 if symmetric else shrunk

    def _polar(self, x: Array) -> Array:
        left, _, right = np.linalg.svd(x, full_matrices=False)
        return left @ right
